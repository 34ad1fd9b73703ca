#include "daemon/intake/rerun.h"

#include "daemon/framework/pytest/nodeid.h"
#include "daemon/intake/exclusions.h"
#include "daemon/intake/idlist.h"
#include "daemon/store/journal.h"
#include "daemon/triage/filter.h"

enum { MOST_HAZARD_WARNINGS = 10, MOST_WARNINGS = 50 };

struct chooser {
	struct submission *submission;
	struct store *reader;
	struct filter filter;
	bool uses_filter;
	struct strv named; /* The tests that were named exactly, sorted. */

	/* The classes and files that were named. They are matched as exclusions are, so they are kept as such rules. */
	struct exclusions prefixes;
	struct exclusion_index prefix_index;
	struct strv typed_prefixes, matched_prefixes;

	long failures, hazards;
};

/* A search for culprits finds out for itself which tests need others before them. */
static bool is_search(const struct submission *submission)
{
	return submission->kind == KIND_CULPRIT;
}

static void add_with_predecessors(struct chooser *chooser, const struct result_row *row)
{
	struct strv *nodeids = &chooser->submission->nodeids;
	struct scope run = { .campaign = chooser->submission->base.campaign, .run = row->run };

	strv_remove(nodeids, row->nodeid); /* If it was named, it is there already, and must move behind the others. */
	store_predecessors(chooser->reader, run, row->attempt, nodeids);
	strv_push(nodeids, row->nodeid);
}

static bool consider(void *context, const struct result_row *row)
{
	struct chooser *chooser = context;
	const struct exclusion *prefix = exclusions_match(&chooser->prefix_index, row->nodeid);
	bool is_named = strv_find(&chooser->named, row->nodeid) >= 0;
	bool is_hazard = ledger_is_hazard(cause_parse(row->cause));
	bool is_selected = filter_passes(&chooser->filter, row) ||
			   (row->provisional && filter_passes(&chooser->filter, row->provisional));
	bool is_wanted = prefix ? !chooser->filter.regex || regex_search(chooser->filter.regex, row->nodeid)
				: chooser->uses_filter && is_selected;

	if (prefix && !strv_contains(&chooser->matched_prefixes, prefix->nodeid))
		strv_push(&chooser->matched_prefixes, prefix->nodeid);
	if (row->outcome == OUTCOME_EXCLUDED && !(chooser->filter.disabled && str_equal(row->cause, "disabled")))
		is_wanted = false;
	if (!is_named && is_wanted && is_hazard && chooser->hazards++ < MOST_HAZARD_WARNINGS)
		json_push_format(chooser->submission->warnings, "%s is left out, since %s: name it to run it again",
				 row->nodeid, cause_in_words(row->cause));
	/* It would pass alone if the teardown that failed is that of a fixture which it shares with earlier tests. */
	if ((is_named || is_wanted) && cause_parse(row->cause) == CAUSE_TEARDOWN && !is_search(chooser->submission))
		add_with_predecessors(chooser, row);
	else if (!is_named && is_wanted && !is_hazard)
		strv_push(&chooser->submission->nodeids, row->nodeid);
	if ((is_named || (is_wanted && !is_hazard)) && outcome_is_failure(row->outcome))
		chooser->failures++;
	return true;
}

/* What the user names is a test of the campaign, or else is taken for a prefix. */
static int add_name(struct chooser *chooser, const char *name, bool is_typed, struct err *e)
{
	struct submission *submission = chooser->submission;
	SCOPED(str) char *nodeid = nodeid_relative(submission->build.dir, name, e);

	if (!nodeid)
		return -1;
	if (store_find_node(chooser->reader, submission->base.campaign, nodeid)) {
		strv_push(&submission->nodeids, nodeid);
		strv_push(&chooser->named, nodeid);
		return 0;
	}
	exclusions_add(&chooser->prefixes, &(struct exclusion){ .nodeid = nodeid });
	if (is_typed)
		strv_push(&chooser->typed_prefixes, nodeid);
	return 0;
}

static int read_names(struct chooser *chooser, const struct run_spec *given, struct err *e)
{
	SCOPED(json) cJSON *entries = cJSON_CreateArray();

	if (given->from_file && idlist_read(given->from_file, entries, e) < 0)
		return -1;
	STRV_EACH(name, &given->nodes)
		if (add_name(chooser, name, true, e) < 0)
			return -1;
	JSON_EACH(entry, entries)
		if (add_name(chooser, json_str(entry, "node"), false, e) < 0)
			return -1;
	strv_sort(&chooser->named);
	chooser->prefix_index = exclusion_index_of(&chooser->prefixes);
	return 0;
}

static void chooser_drop(struct chooser *chooser)
{
	filter_drop(&chooser->filter);
	strv_drop(&chooser->named);
	exclusion_index_drop(&chooser->prefix_index);
	exclusions_drop(&chooser->prefixes);
	strv_drop(&chooser->typed_prefixes);
	strv_drop(&chooser->matched_prefixes);
}

int rerun_choose(struct submission *submission, struct store *reader, struct err *e)
{
	SCOPED(chooser) struct chooser chooser = { .submission = submission, .reader = reader };
	const struct run_spec *given = &submission->given;
	long campaign = submission->base.campaign;
	struct scope view = { .campaign = campaign, .run = is_search(submission) ? submission->view.run : LATEST_VIEW };

	chooser.uses_filter =
		given->select || given->signature || (!run_spec_has(given, OPT_nodes) && !given->from_file);
	if (filter_parse(&chooser.filter, given->json, "unresolved", submission->home, e) < 0 ||
	    read_names(&chooser, given, e) < 0)
		return -1;
	store_each_result(reader, view, 0, consider, &chooser);
	/* A typed name that matches nothing is a mistake, but a list may have been made for another campaign. */
	ARRAY_EACH(prefix, chooser.prefixes.items, chooser.prefixes.count) {
		if (strv_contains(&chooser.matched_prefixes, prefix->nodeid))
			continue;
		if (strv_contains(&chooser.typed_prefixes, prefix->nodeid))
			return err_input(
				e,
				"campaign %ld has no test '%s': give the whole id, or a part of it with --regex. A new test needs a new campaign",
				campaign, prefix->nodeid);
		if (cJSON_GetArraySize(submission->warnings) < MOST_WARNINGS)
			json_push_format(submission->warnings, "%s is not in this campaign, and is left out",
					 prefix->nodeid);
	}
	if (!submission->nodeids.count)
		return err_input(
			e, "there is nothing to %s: no test of campaign %ld is in that selection (%s)%s",
			is_search(submission) ? "search" : "rerun", campaign, str_or(given->select, "unresolved"),
			chooser.hazards ? ", except those that broke a GPU or a host, which must be named" : "");
	submission->plan.failure_rate = (double)chooser.failures / (double)submission->nodeids.count;
	return 0;
}

int bisection_choose(struct submission *submission, struct store *reader, struct err *e)
{
	const char *victim = json_str(submission->params, "node");
	struct scope *base = &submission->base, scope = *base;
	long node = store_find_node(reader, scope.campaign, victim);
	SCOPED(json) cJSON *failure = store_failure_after_others(reader, scope, node);
	SCOPED(json) cJSON *attempts = store_attempts(reader, scope, node);

	base->run = (int)json_int(failure, "run", 0);
	JSON_EACH(attempt, attempts)
		if (!failure && !base->run && outcome_is_failure(outcome_parse(json_str(attempt, "outcome"))))
			base->run = (int)json_int(attempt, "run", 0);
	if (!base->run)
		return err_input(e, "%s has not failed in campaign %ld, so there is nothing to bisect", victim,
				 scope.campaign);
	if (failure)
		store_predecessors(reader, *base, json_int(failure, "id", 0), &submission->nodeids);
	strv_push(&submission->nodeids, victim);
	return 0;
}
