/* signature.h - one line that names the cause of a failure, and is the same for all tests with that cause. */
#pragma once

#include "daemon/store/results.h"

/* It holds compiled patterns, so it belongs to one thread. */
struct signer;

/* Reads the user's rules from `rules_path`, or else from the state folder if that has any. Either may be NULL. */
struct signer *signer_new(const char *rules_path, const char *home, struct err *e);

/* Adds rules from lines of "NAME = REGEX". `name` is the file's name, for errors. */
int signer_add_rules(struct signer *signer, char *text, const char *name, struct err *e);
void signer_drop(struct signer **signer);

/* The caller frees it. */
char *signature_of(struct signer *signer, const struct result_row *row);

/* Returns one line of the failure in its own words, with the numbers that a signature drops. The caller frees it. */
char *excerpt_of(struct signer *signer, const struct result_row *row);

/* Returns the name of the first rule that matches, or NULL. The caller frees it. */
char *signer_rule_for(struct signer *signer, const struct result_row *row);

/* Returns the signature as version 1.0 made it, which finds the failures that a note of that version is about. */
char *coarse_signature_of(struct signer *signer, const struct result_row *row);
