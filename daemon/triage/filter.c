#include "daemon/triage/filter.h"

#include <strings.h>

#include "common/text.h"
#include "proto/options.h"

#define BIT(name) (1U << OUTCOME_##name)

static int select_one(struct filter *filter, const char *word, struct err *e)
{
	static const struct {
		const char *name;
		unsigned outcomes;
	} groups[] = { { "p1", BIT(TIMEDOUT) | BIT(MISSED) },
		       { "p2", BIT(FAILED) | BIT(ERROR) },
		       { "unresolved", BIT(TIMEDOUT) | BIT(MISSED) | BIT(FAILED) | BIT(ERROR) },
		       { "all", (BIT(EXCLUDED) << 1) - 1 } };
	unsigned named = 0;
	bool flaky = !strcasecmp(word, "flaky"), disabled = !strcasecmp(word, "disabled");

	for (size_t i = 0; i < ARRAY_LEN(groups); i++)
		named |= strcasecmp(word, groups[i].name) ? 0 : groups[i].outcomes;
	for (enum outcome outcome = 0; outcome <= OUTCOME_EXCLUDED; outcome++)
		named |= strcasecmp(word, outcome_name(outcome)) ? 0 : 1U << outcome;
	if (!named && !flaky && !disabled)
		return err_input(
			e,
			"--select: '%s' is not one of passed, skipped, xfailed, failed, error, timedout, missed, pending, "
			"excluded, unresolved, p1, p2, flaky, disabled, all",
			word);
	filter->outcomes |= named;
	filter->flaky |= flaky;
	filter->disabled |= disabled;
	return 0;
}

int filter_parse(struct filter *filter, const cJSON *params, const char *fallback, const char *home, struct err *e)
{
	SCOPED(strv) struct strv words = { 0 };

	*filter = (struct filter){ .regex = regex_of(option_text(params, OPT_regex)),
				   .signature = option_text(params, OPT_signature),
				   .signature_pattern = regex_of(option_text(params, OPT_signature)) };
	strv_split(&words, str_or(option_text(params, OPT_select), fallback), ", ");
	STRV_EACH(word, &words)
		if (select_one(filter, word, e) < 0)
			return -1;
	if (filter->signature && !(filter->signer = signer_new(option_text(params, OPT_rules), home, e)))
		return -1;
	return 0;
}

static bool is_wanted(const struct filter *filter, char *owned_signature)
{
	SCOPED(str) char *signature = owned_signature;

	return str_equal(signature, filter->signature) || regex_search(filter->signature_pattern, signature);
}

bool filter_passes(const struct filter *filter, const struct result_row *row)
{
	bool selected = (filter->outcomes & 1U << row->outcome) || (filter->flaky && row->flaky) ||
			(filter->disabled && row->outcome == OUTCOME_EXCLUDED && str_equal(row->cause, "disabled"));

	if (!selected || (filter->regex && !regex_search(filter->regex, row->nodeid)))
		return false;
	if (!filter->signature)
		return true;
	return outcome_is_unresolved(row->outcome) && (is_wanted(filter, signature_of(filter->signer, row)) ||
						       is_wanted(filter, coarse_signature_of(filter->signer, row)));
}

void filter_drop(struct filter *filter)
{
	regex_drop(&filter->regex);
	regex_drop(&filter->signature_pattern);
	signer_drop(&filter->signer);
}
