#include "tests/sim/bisection.h"

#include "common/text.h"
#include "tests/sim/chance.h"
#include "tests/sim/client.h"
#include "tests/sim/tally.h"
#include "tests/sim/trace.h"
#include "tests/sim/worker.h"

static bool must_find_polluter;

static bool is_spoiled_by_fault(const struct execution *execution)
{
	return execution->mishap != MISHAP_NONE && execution->mishap != MISHAP_INTERRUPTED &&
	       execution->mishap != MISHAP_TOO_FEW_GPUS;
}

/* Whether the test has failed in that campaign, and no injected fault has touched any of its executions there. */
static bool failed_by_itself(const struct test *test, long campaign)
{
	bool has_failed = false;

	LIST_EACH(execution, test->executions) {
		if (execution->run->campaign != campaign)
			continue;
		if (is_spoiled_by_fault(execution))
			return false;
		has_failed |= outcome_is_failure(execution->outcome);
	}
	return has_failed;
}

static bool was_disturbed(const struct run *bisection)
{
	const struct project *project = bisection->project;

	for (const struct suite *suite = project->suites; suite < project->suites + project->suite_count; suite++)
		for (size_t i = 0; i < suite->count; i++)
			LIST_EACH(execution, suite->tests[i]->executions)
				if (execution->run == bisection &&
				    (is_spoiled_by_fault(execution) || worker_had_failing_host(execution->worker) ||
				     execution->worker->exit_status))
					return true;
	return false;
}

static bool is_right(const cJSON *answer, const struct test *test)
{
	const char *result = json_str(answer, "result");
	const cJSON *polluter = json_first(json_get(answer, "polluters"));

	/* A file that cannot be collected has no test that a trial could run. */
	if (test->kind == TEST_UNCOLLECTABLE)
		return str_equal(result, "inconclusive");
	if (test->kind != TEST_VICTIM)
		return str_equal(result, "fails_alone");
	return str_equal(result, "found") && polluter && !polluter->next &&
	       str_equal(polluter->valuestring, test->polluter->nodeid);
}

static void on_answered(struct call *call, const cJSON *answer)
{
	if (!answer)
		return;
	const struct run *bisection = record_run(call->run->campaign, (int)json_int(answer, "run", 0));
	const struct test *test = test_named(json_str(call->params, "node"));
	const char *result = json_str(answer, "result");

	tally("bisection", result);
	if (bisection->state != RUN_COMPLETED || test_is_unsteady(test) || is_right(answer, test) ||
	    !failed_by_itself(test, bisection->campaign) ||
	    (str_equal(result, "inconclusive") && was_disturbed(bisection)))
		return;
	SCOPED(str) char *text = json_text(json_get(answer, "polluters"));

	violation("the bisection of %s has the wrong answer: %s %s", test->nodeid, result, text);
}

static void on_findings(struct call *call, const cJSON *findings)
{
	const cJSON *first = findings ? json_first(findings) : NULL;

	if (must_find_polluter &&
	    (!str_equal(json_str(first, "finding"), "order") || json_count(first, "polluters") != 1))
		violation("an undisturbed diagnosis does not find the polluter: %s",
			  str_or(json_str(first, "summary"), ""));
	JSON_EACH(finding, findings) {
		const struct test *lead = test_named(json_first(json_get(finding, "nodeids"))->valuestring);
		const char *kind = json_str(finding, "finding"),
			   *polluter = cJSON_GetStringValue(json_first(json_get(finding, "polluters")));

		tally("finding", kind);
		if (str_equal(kind, "change") || json_str(finding, "stage") ||
		    (polluter && json_count(finding, "polluters") == 1 &&
		     !(lead->polluter && str_equal(polluter, lead->polluter->nodeid))))
			violation("the diagnosis of %s is false: %s", lead->nodeid, json_str(finding, "summary"));
	}
}

static void on_diagnosed(struct call *call, const cJSON *status)
{
	if (status)
		client_call("findings", json_copy(call->params), call->run, on_findings);
}

static void on_diagnosis_begun(struct call *call, const cJSON *made)
{
	if (!made)
		return;
	struct run *diagnosis = record_run(call->run->campaign, (int)json_int(made, "run", 0));

	client_call("wait", params_for(diagnosis, true), diagnosis, on_diagnosed);
}

static bool is_under_way(long campaign)
{
	LIST_EACH(call, calls)
		if ((call->ended == on_answered || call->ended == on_diagnosis_begun) &&
		    call->run->campaign == campaign)
			return true;
	LIST_EACH(run, runs)
		if (run->campaign == campaign && run->is_bisection && run_state_is_live(run->state))
			return true;
	return false;
}

bool bisection_ask(struct run *run)
{
	for (int tries = 0; tries < 40 && !is_under_way(run->campaign); tries++) {
		const struct test *test = project_pick_test(run->project);

		if (!failed_by_itself(test, run->campaign) || (test->kind != TEST_VICTIM && chance(0.97)))
			continue;
		cJSON *params = params_for(run, false);

		json_set_str(params, "node", test->nodeid);
		client_call("bisect", params, run, on_answered);
		return true;
	}
	return false;
}

bool diagnosis_ask(struct run *run)
{
	if (is_under_way(run->campaign))
		return false;
	cJSON *params = params_for(run, false);

	json_set_num(params, "budget", chance_seconds(10, 600));
	client_call("diagnose", params, run, on_diagnosis_begun);
	return true;
}

void diagnosis_expect_polluter(struct run *run)
{
	must_find_polluter = true;
	client_call("diagnose", params_for(run, false), run, on_diagnosis_begun);
}
