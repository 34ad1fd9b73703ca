/* waiver.h - when so many nodes have failed in one way that the next ones need no fresh process and no retry. */
#pragma once

#include "daemon/core/ledger.h"

/* Their verdicts wait for the batch's end, and for a check. */
enum { MOST_WAIVED_IN_A_BATCH = 500 };

/* What a run has seen of one signature. */
struct signature_evidence {
	int first_attempts;
	int failed_on_shared_gpu;
	int failed_for_good; /* since a fresh process last cleared one */
	long waived;
};

/* A node has its verdict, and this signature on every attempt that counted. */
void waiver_note_verdict(struct signature_evidence *evidence, const struct ledger *ledger);
void waiver_withdraw(struct signature_evidence *evidence);
bool waiver_is_established(const struct signature_evidence *evidence);

/* Whether a batch goes on after such a failure. */
bool waiver_excuses(const struct signature_evidence *evidence, bool on_shared_gpu);

enum waiver {
	WAIVER_NONE,
	WAIVER_OF_RESTART, /* it counts although its process had failed before, and is retried */
	WAIVER_AT_ONCE,
	WAIVER_AFTER_SAMPLE,
};

struct waiver_facts {
	bool on_shared_gpu, is_first_in_process;
	bool wants_retries;       /* the user asked for some */
	bool has_several_domains; /* one of which may be what fails them all */
};

enum waiver waiver_for(const struct signature_evidence *evidence, const struct ledger *ledger,
		       struct waiver_facts facts);

/* Counts one more that waits for a sample, and returns whether it is one. The last of a batch is one as well. */
bool waiver_takes_sample(struct signature_evidence *evidence);

/* Whether most of what has run has failed in this way. */
bool signature_prevails(const struct signature_evidence *evidence, int all_first_attempts);
