/* signatures.h - the ways in which a run's nodes fail, as they do. */
#pragma once

#include "daemon/engine/run.h"
#include "daemon/engine/work.h"
#include "daemon/store/results.h"

/* Both by the built-in rules. The caller frees the first. */
char *signatures_name(const struct result_row *row);
bool account_names_resource(const struct account *account);
void signatures_close(void);

/* An attempt has ended. Returns its signature if it is an ordinary exception, which may be waived. */
int signatures_hear(struct run *run, int node, const struct message *attempt, bool on_shared_gpu);

struct signature_evidence *signatures_evidence(const struct work *work, int signature);

/* After the node's ledger has heard of it. */
void signatures_note_judged(struct run *run, int node, int signature, struct judged judged, bool is_verdict);

/* Whether the node, which failed in company, may follow others into a process. */
bool signatures_cover(const struct work *work, int node);

/* For the status; or NULL. */
cJSON *signatures_prevailing(const struct run *run);
