/*
 * The method `bundle`. With `no_run` or `from_run` it answers with the files. Otherwise it starts the trials, and
 * answers with their `run`, or with the reason that they were `not_run`.
 */
#include "daemon/control/methods.h"
#include "daemon/report/bundle.h"
#include "daemon/service/bundle_run.h"
#include "daemon/service/run_status.h"

static int choose(struct bundle *bundle, const struct query *query, struct signer *signer, struct err *e)
{
	bundle->source = (struct report_source){
		.store = query->store, .scope = query->in.scope, .status = query->in.status, .signer = signer
	};
	return signer ? bundle_choose(bundle, query->in.params, loop.home, e) : -1;
}

static int make_files(struct query *query, struct err *e)
{
	SCOPED(signer) struct signer *signer = query_signer(query, e);
	SCOPED(bundle) struct bundle bundle = { 0 };
	int run = (int)json_int(query->in.params, "from_run", 0);

	if (choose(&bundle, query, signer, e) < 0 || (run && bundle_read_trials(&bundle, run, e) < 0))
		return -1;
	return query_answer(query, bundle_files(&bundle));
}

static int plan_trials(struct query *query, struct err *e)
{
	SCOPED(signer) struct signer *signer = query_signer(query, e);
	SCOPED(bundle) struct bundle bundle = { 0 };

	if (choose(&bundle, query, signer, e) < 0)
		return -1;
	cJSON *plan = cJSON_CreateObject();

	json_set_str(plan, "obstacle", bundle_obstacle(&bundle));
	json_set_int(plan, "base", bundle_base(&bundle).run);
	json_set(plan, "tests", json_from_strv(&bundle.clusters->tests));
	json_set_bool(plan, "is_named", bundle.is_lead_named);
	json_set_str(plan, "script", bundle.clusters->script.text);
	json_set(plan, "script_env", json_from_strv(&bundle.clusters->script.local));
	return query_answer(query, plan);
}

static int reply_not_run(struct request *request, const char *reason)
{
	cJSON *reply = cJSON_CreateObject();

	json_set_int(reply, "id", request->scope.campaign);
	json_set_str(reply, "not_run", reason);
	return request_reply(request, reply);
}

/* The files are of use without trials, as when the checkout is gone, so a failure here is no error. */
static void on_started(void *request, cJSON *answer, const struct err *failure)
{
	if (failure)
		reply_not_run(request, failure->msg);
	else
		request_reply(request, answer);
}

static int start_trials(struct request *request, struct err *e)
{
	const cJSON *plan = request->answer;
	const char *obstacle = str_or(json_str(plan, "obstacle"), loop.outage);
	SCOPED(strv) struct strv tests = { 0 };
	SCOPED(strv) struct strv script_env = { 0 };
	SCOPED(strv) struct strv env = { 0 };

	if (obstacle)
		return reply_not_run(request, obstacle);
	json_to_strv(json_get(plan, "tests"), &tests);
	json_to_strv(json_get(plan, "script_env"), &script_env);
	request_environment(request, &env);
	struct bundle_order order = {
		.failed_in = { .campaign = request->scope.campaign, .run = (int)json_int(plan, "base", 1) },
		.tests = &tests,
		.may_break_gpu = json_bool(plan, "is_named"),
		.env = &env,
		.cwd = json_str(request->params, "cwd"),
		.script = json_str(plan, "script"),
		.script_env = &script_env,
	};
	struct caller caller = { .done = on_started, .owner = request, .client = &request->client };

	request->writes = true;
	return bundle_run_start(&order, caller, e) < 0 ? reply_not_run(request, e->msg) : 0;
}

static void on_planned(void *owner, cJSON *plan, const struct err *failure)
{
	struct request *request = owner;

	request->answer = plan;
	if (failure)
		request_finish(request, NULL, failure);
	else
		request_run(request, start_trials);
}

static int handle_bundle(struct request *request, struct err *e)
{
	bool no_run = json_bool(request->params, "no_run"), has_run = json_get(request->params, "from_run");

	if (no_run && has_run)
		return err_input(e, "--no-run leaves out the trials that --from-run takes: give only one of them");
	if (no_run || has_run)
		return request_query(request, make_files, status_of(request->scope));
	SCOPED(json) cJSON *status = status_of(request->scope);

	query_start(plan_trials,
		    (struct query_input){ .params = request->params, .status = status, .scope = request->scope },
		    (struct caller){ .done = on_planned, .owner = request, .client = &request->client }, NULL);
	return 0;
}

const struct method BUNDLE_METHODS[] = {
	{ .name = "bundle", .handle = handle_bundle, .flags = NEEDS_JUDGEMENT },
	{ 0 },
};
