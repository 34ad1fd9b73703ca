/* signature.h - one line that names the cause of an unresolved node, and is the same for nodes with the same cause. */
#pragma once

#include "common/err.h"
#include "daemon/store/results.h"

/* Holds compiled patterns, so it belongs to one thread. */
struct signer;

/* With the user's rules from `rules_path`, or else from the state folder if it has any. Either may be NULL. */
struct signer *signer_new(const char *rules_path, const char *home, struct err *e);

/* Ordered "NAME = REGEX" lines. `name` is the file's, for errors. */
int signer_add_rules(struct signer *signer, char *text, const char *name, struct err *e);
void signer_drop(struct signer **signer);

/* The caller frees it. */
char *signature_of(struct signer *signer, const struct result_row *row);

/* The name of the first rule that matches, or NULL. The caller frees it. */
char *signer_rule_for(struct signer *signer, const struct result_row *row);

/* As version 1.0 gave it: scripts select by it, and its notes are stored on it. */
char *coarse_signature_of(struct signer *signer, const struct result_row *row);
