/* filter.h - choosing tests by --select, --regex and --signature. A test must match all that are given. */
#pragma once

#include "common/regex.h"
#include "daemon/triage/signature.h"

struct filter {
	unsigned selected; /* It has a bit for each outcome, one for flaky tests and one for disabled ones. */
	bool disabled;     /* --select names the disabled tests. */
	struct regex *regex, *signature_pattern;
	const char *signature;
	struct signer *signer;
};

/* `fallback` is used if `params` has no --select. The filter points into `params`. Drop it even after a failure. */
int filter_parse(struct filter *filter, const cJSON *params, const char *fallback, const char *home, struct err *e);
bool filter_passes(const struct filter *filter, const struct result_row *row);
void filter_drop(struct filter *filter);
