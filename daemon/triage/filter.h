/* filter.h - --select, --regex and --signature, which intersect. */
#pragma once

#include "common/regex.h"
#include "daemon/triage/signature.h"

struct filter {
	unsigned outcomes; /* a bit for each */
	bool flaky, disabled;
	struct regex *regex, *signature_pattern;
	const char *signature;
	struct signer *signer;
};

/* `fallback` is the selection when `params` has none. It points into `params`. The caller drops it either way. */
int filter_parse(struct filter *filter, const cJSON *params, const char *fallback, const char *home, struct err *e);
bool filter_passes(const struct filter *filter, const struct result_row *row);
void filter_drop(struct filter *filter);
