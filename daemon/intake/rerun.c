#include "daemon/intake/rerun.h"

#include "common/text.h"
#include "daemon/framework/pytest/nodeid.h"
#include "daemon/intake/exclusions.h"
#include "daemon/intake/idlist.h"
#include "daemon/store/journal.h"
#include "daemon/triage/filter.h"

struct chooser {
	const struct rerun *rerun;
	struct store *reader;
	struct filter filter;
	bool uses_filter;
	struct strv named;          /* exact ids, sorted */
	struct exclusions prefixes; /* classes and files that were named */
	struct strv matched_prefixes;
	long failures, hazards;
};

static void add_with_predecessors(struct chooser *chooser, const struct result_row *row)
{
	struct strv *nodeids = chooser->rerun->nodeids;

	strv_remove(nodeids, row->nodeid); /* if it was named, it is there already */
	store_predecessors(chooser->reader, (struct scope){ chooser->rerun->campaign, row->run }, row->attempt,
			   nodeids);
	strv_push(nodeids, row->nodeid);
}

static bool consider(void *context, const struct result_row *row)
{
	struct chooser *chooser = context;
	const cJSON *prefix = exclusions_match(&chooser->prefixes, row->nodeid);
	bool is_named = strv_find(&chooser->named, row->nodeid) >= 0;
	bool is_hazard = ledger_is_hazard(cause_parse(row->cause));
	bool is_selected = filter_passes(&chooser->filter, row) ||
			   (row->provisional && filter_passes(&chooser->filter, row->provisional));
	bool is_wanted = prefix ? !chooser->filter.regex || regex_search(chooser->filter.regex, row->nodeid)
				: chooser->uses_filter && is_selected;

	if (prefix && !strv_contains(&chooser->matched_prefixes, json_str(prefix, "node")))
		strv_push(&chooser->matched_prefixes, json_str(prefix, "node"));
	if (row->outcome == OUTCOME_EXCLUDED && !(chooser->filter.disabled && str_equal(row->cause, "disabled")))
		is_wanted = false;
	if (!is_named && is_wanted && is_hazard && chooser->hazards++ < 10)
		json_push_format(chooser->rerun->warnings, "%s is left out (%s): name it to run it again", row->nodeid,
				 row->cause);
	/* Alone it would pass: the teardown that failed is that of all the nodes that shared the fixture. */
	if ((is_named || is_wanted) && cause_parse(row->cause) == CAUSE_TEARDOWN)
		add_with_predecessors(chooser, row);
	else if (!is_named && is_wanted && !is_hazard)
		strv_push(chooser->rerun->nodeids, row->nodeid);
	chooser->failures += (is_named || (is_wanted && !is_hazard)) && outcome_is_failure(row->outcome);
	return true;
}

/* Sorts what the user named into nodes of the manifest, in the order given, and prefixes. */
static int read_names(struct chooser *chooser, struct store *reader, cJSON *prefixes, struct err *e)
{
	const struct rerun *rerun = chooser->rerun;
	const char *list = json_str(rerun->params, "from_file");
	SCOPED(json) cJSON *entries = cJSON_CreateArray();

	JSON_EACH(node, json_get(rerun->params, "nodes"))
		json_set_str(json_push_object(entries), "node", node->valuestring);
	if (list && idlist_read(list, entries, e) < 0)
		return -1;
	JSON_EACH(entry, entries) {
		SCOPED(str) char *nodeid = nodeid_relative(rerun->dir, json_str(entry, "node"), e);

		if (!nodeid)
			return -1;
		if (store_find_node(reader, rerun->campaign, nodeid)) {
			strv_push(rerun->nodeids, nodeid);
			continue;
		}
		cJSON *prefix = json_push_object(prefixes);

		json_set_str(prefix, "node", nodeid);
		json_set_bool(prefix, "listed", json_get(entry, "line"));
	}
	strv_extend(&chooser->named, rerun->nodeids->items);
	strv_sort(&chooser->named);
	return 0;
}

static int choose(struct chooser *chooser, struct store *reader, cJSON *prefixes, struct err *e)
{
	const struct rerun *rerun = chooser->rerun;
	const cJSON *params = rerun->params;
	long campaign = rerun->campaign;

	chooser->uses_filter = json_get(params, "select") || json_get(params, "signature") ||
			       (!json_get(params, "nodes") && !json_get(params, "from_file"));
	if (filter_parse(&chooser->filter, params, "unresolved", rerun->home, e) < 0 ||
	    read_names(chooser, reader, prefixes, e) < 0)
		return -1;
	exclusions_index(&chooser->prefixes, prefixes);
	store_each_result(reader, (struct scope){ campaign, LATEST_VIEW }, 0, consider, chooser);
	JSON_EACH(prefix, prefixes) {
		if (strv_contains(&chooser->matched_prefixes, json_str(prefix, "node")))
			continue;
		if (!json_bool(prefix, "listed"))
			return err_input(e, "campaign %ld has no node '%s': a new node needs a new campaign", campaign,
					 json_str(prefix, "node"));
		if (cJSON_GetArraySize(rerun->warnings) < 50)
			json_push_format(rerun->warnings, "%s is not in this campaign, and is left out",
					 json_str(prefix, "node"));
	}
	if (!rerun->nodeids->count)
		return err_input(e, "there is nothing to rerun: no node of campaign %ld is in that selection (%s)%s",
				 campaign, str_or(json_str(params, "select"), "unresolved"),
				 chooser->hazards ? ", but for those that broke a GPU or a host, which must be named"
						  : "");
	*rerun->failure_rate = (double)chooser->failures / (double)rerun->nodeids->count;
	return 0;
}

int rerun_choose(const struct rerun *rerun, struct store *reader, struct err *e)
{
	struct chooser chooser = { .rerun = rerun, .reader = reader };
	SCOPED(json) cJSON *prefixes = cJSON_CreateArray();
	int status = choose(&chooser, reader, prefixes, e);

	filter_drop(&chooser.filter);
	strv_drop(&chooser.named);
	strv_drop(&chooser.matched_prefixes);
	exclusions_drop(&chooser.prefixes);
	return status;
}

int bisection_choose(const cJSON *params, struct scope *base, struct store *reader, struct strv *nodeids, struct err *e)
{
	const char *victim = json_str(params, "node");
	struct scope scope = *base;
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
		store_predecessors(reader, *base, json_int(failure, "id", 0), nodeids);
	strv_push(nodeids, victim);
	return 0;
}
