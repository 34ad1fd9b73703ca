/* audit.h - how the submission of an audit differs from that of any other campaign. */
#pragma once

#include "daemon/intake/submission.h"

/* Sets the defaults of an audit, and removes the exclusions that are its list. */
void audit_adapt_options(struct run_spec *spec);

/* It takes the place of choice_of_options. It reads the list into `audited`, and finds what to collect for it. */
int audit_choose_tests(struct submission *submission, struct err *e);

/* Excludes the tests that have broken a GPU or a host of this kind, unless they are asked for. */
void audit_exclude_hazards(const struct run_spec *spec, struct store *reader, const char *arch,
			   struct exclusions *rules);
