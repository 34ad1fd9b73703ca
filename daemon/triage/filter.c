#include "daemon/triage/filter.h"

#include "proto/options.h"

#define BIT(name) (1U << OUTCOME_##name)
enum { FLAKY = BIT(NOT_RUN) << 1, DISABLED = FLAKY << 1, ALL_OUTCOMES = FLAKY - 1 };

/* Returns the bits that a word of --select stands for, or 0. */
static unsigned bits_of(const char *word)
{
	static const struct {
		const char *name;
		unsigned bits;
	} groups[] = { { "p1", BIT(TIMEDOUT) | BIT(MISSED) },
		       { "p2", BIT(FAILED) | BIT(ERROR) },
		       { "unresolved", BIT(TIMEDOUT) | BIT(MISSED) | BIT(FAILED) | BIT(ERROR) },
		       { "all", ALL_OUTCOMES },
		       { "flaky", FLAKY },
		       { "disabled", DISABLED } };

	for (size_t i = 0; i < ARRAY_LEN(groups); i++)
		if (!strcasecmp(word, groups[i].name))
			return groups[i].bits;
	for (enum outcome outcome = 0; outcome <= OUTCOME_NOT_RUN; outcome++)
		if (!strcasecmp(word, outcome_name(outcome)))
			return 1U << outcome;
	return 0;
}

int filter_parse(struct filter *filter, const cJSON *params, const char *fallback, const char *home, struct err *e)
{
	SCOPED(strv) struct strv words = { 0 };

	*filter = (struct filter){ .regex = regex_of(option_text(params, OPT_regex)),
				   .signature = option_text(params, OPT_signature),
				   .signature_pattern = regex_of(option_text(params, OPT_signature)) };
	strv_split(&words, str_or(option_text(params, OPT_select), fallback), ", ");
	STRV_EACH(word, &words) {
		if (!bits_of(word))
			return err_input(
				e,
				"--select: '%s' is not one of passed, skipped, xfailed, failed, error, timedout, "
				"missed, pending, excluded, not_run, unresolved, p1, p2, flaky, disabled, all",
				word);
		filter->selected |= bits_of(word);
	}
	filter->disabled = filter->selected & DISABLED;
	if (filter->signature && !(filter->signer = signer_new(option_text(params, OPT_rules), home, e)))
		return -1;
	return 0;
}

bool filter_passes(const struct filter *filter, const struct result_row *row)
{
	bool is_disabled = row->outcome == OUTCOME_EXCLUDED && str_equal(row->cause, "disabled");
	unsigned bits = 1U << row->outcome | (row->flaky ? FLAKY : 0) | (is_disabled ? DISABLED : 0);

	if (!(filter->selected & bits) || (filter->regex && !regex_search(filter->regex, row->nodeid)))
		return false;
	if (!filter->signature)
		return true;
	SCOPED(str) char *signature = outcome_is_unresolved(row->outcome) ? signature_of(filter->signer, row) : NULL;

	return signature &&
	       (str_equal(signature, filter->signature) || regex_search(filter->signature_pattern, signature));
}

void filter_drop(struct filter *filter)
{
	regex_drop(&filter->regex);
	regex_drop(&filter->signature_pattern);
	signer_drop(&filter->signer);
}
