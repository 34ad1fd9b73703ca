#include "daemon/service/bundle_run.h"

#include "daemon/store/journal.h"
#include "daemon/store/results.h"
#include "daemon/triage/bundle_trials.h"

struct bundle_start {
	struct caller caller;
	cJSON *params;
	struct bundle_trials trials;
};

static void start_free(struct bundle_start *start)
{
	bundle_trials_drop(&start->trials);
	cJSON_Delete(start->params);
	free(start);
}

/* This is in the cycle that has added the run, so the two are committed together. */
static void on_started(void *owner, cJSON *answer, const struct err *failure)
{
	struct bundle_start *start = owner;
	struct scope run = { .campaign = json_int(answer, "id", 0), .run = (int)json_int(answer, "run", 0) };

	if (!failure)
		bundle_trials_save(loop.store, run, &start->trials);
	start->caller.done(start->caller.owner, answer, failure);
	start_free(start);
}

int bundle_run_start(const struct bundle_order *order, struct caller caller, struct err *e)
{
	const char *test = order->tests->items[order->tests->count - 1];
	long node = store_find_node(loop.store, order->failed_in.campaign, test);
	SCOPED(json) cJSON *result = store_result(loop.store, order->failed_in, node);
	const char *cause = json_str(result, "cause");

	if (ledger_is_hazard(cause_parse(cause)) && !order->may_break_gpu)
		return err_input(e, "%s is not run again, since %s: name it to run it", test, cause_in_words(cause));
	struct bundle_start *start =
		NEW(struct bundle_start, .caller = caller, .params = cJSON_CreateObject(),
		    .trials = { .script = xstrdup(order->script), .failed_in = order->failed_in.run });

	strv_extend(&start->trials.tests, order->tests->items);
	if (order->script_env)
		strv_extend(&start->trials.script_env, order->script_env->items);
	json_push_str(json_array_at(start->params, "nodes"), test);
	json_set_str(start->params, "cwd", order->cwd);
	struct start_order run = {
		.kind = KIND_BUNDLE, .scope = order->failed_in, .params = start->params, .env = order->env
	};

	if (start_run(&run, (struct caller){ .done = on_started, .owner = start, .client = caller.client }, e) == 0)
		return 0;
	start_free(start);
	return -1;
}
