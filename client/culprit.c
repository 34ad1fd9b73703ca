/* culprit.c - `campaign culprit`, which follows its search and prints the answer, and `campaign findings`. */
#include "client/actions.h"
#include "client/audit.h"
#include "client/baseline.h"
#include "client/comparison.h"
#include "client/daemon.h"
#include "client/follow.h"
#include "client/render.h"

enum { MOST_LISTED = 20 };

static void put_more(struct screen *screen, long count)
{
	if (count > MOST_LISTED)
		put(screen, DIM, "  and %ld more; --json lists each\n", count - MOST_LISTED);
}

static void put_culprit(struct screen *screen, const cJSON *culprit)
{
	long revisions = json_count(culprit, "revisions");

	if (revisions > 1)
		put(screen, BOLD, "One of these %ld revisions, which could not be tested one by one:\n", revisions);
	JSON_EACH(commit, json_get(culprit, "commits")) {
		put_inline(screen, YELLOW, "", json_str(commit, "revision"));
		put_inline(screen, BOLD, " ", json_str(commit, "subject"));
		put_inline(screen, PLAIN, ", by ", json_str(commit, "author"));
		put(screen, PLAIN, "\n");
	}
	if (json_str(culprit, "merge"))
		put(screen, PLAIN, "It came with the merge %.12s.\n", json_str(culprit, "merge"));
	put(screen, DIM, "Each test failed at least %ld times there, and passed at least %ld times before it.\n",
	    json_int(culprit, "failures", 0), json_int(culprit, "passes", 0));
	put_test_list(screen, culprit, "nodeids", "Tests", RED);
	put_test_list(screen, culprit, "after_others", "Of those, these fail only after other tests", YELLOW);
	put(screen, PLAIN, "\n");
}

static void put_reasons(struct screen *screen, const cJSON *tests, const char *title)
{
	long shown = 0;

	if (json_first(tests))
		put(screen, YELLOW, "%s (%d)\n", title, cJSON_GetArraySize(tests));
	JSON_EACH(test, tests) {
		if (shown++ >= MOST_LISTED)
			continue;
		put_inline(screen, PLAIN, "  ", json_str(test, "nodeid"));
		put_inline(screen, DIM, ": ", json_str(test, "reason"));
		put(screen, PLAIN, "\n");
	}
	put_more(screen, shown);
}

static void put_failed_builds(struct screen *screen, const cJSON *answer)
{
	long shown = 0;

	JSON_EACH(build, json_get(answer, "built")) {
		if (json_bool(build, "ok") || shown++ >= MOST_LISTED)
			continue;
		if (shown == 1)
			put(screen, YELLOW, "Revisions that did not build\n");
		put_inline(screen, PLAIN, "  ", json_str(build, "revision"));
		put_inline(screen, PLAIN, ": ", json_str(build, "problem"));
		put_inline(screen, DIM, "\n    ", json_str(build, "log"));
		put(screen, PLAIN, "\n");
	}
	put_more(screen, shown);
}

static void put_culprits(struct screen *screen, const cJSON *answer)
{
	JSON_EACH(culprit, json_get(answer, "culprits"))
		put_culprit(screen, culprit);
	put_test_list(screen, answer, "flaky", "Flaky", YELLOW);
	put_test_list(screen, answer, "fails_on_good", "Fail at the good end too", YELLOW);
	put_test_list(screen, answer, "not_reproduced", "Not reproduced at the bad end", YELLOW);
	put_reasons(screen, json_get(answer, "undecided"), "Undecided");
	put_reasons(screen, json_get(answer, "notes"), "Notes");
	put_failed_builds(screen, answer);
	put(screen, BOLD, "Run %ld:%ld", json_int(answer, "id", 0), json_int(answer, "run", 0));
	put_inline(screen, BOLD, ": ", json_str(answer, "summary"));
	put(screen, PLAIN, "\n");
}

int action_culprit(struct invocation *call, struct err *e)
{
	SCOPED(json) cJSON *reply =
		baseline_resolve(call->params, e) < 0 ? NULL : daemon_call("culprit", call->params, e);
	SCOPED(str) char *run = xasprintf("%ld:%ld", json_int(reply, "id", 0), json_int(reply, "run", 0));
	SCOPED(json) cJSON *params = campaign_params(run);

	if (!reply)
		return -1;
	detach_on_ctrl_c();
	print_warnings(reply);
	tell("searching as run %s, which goes on after Ctrl-C; 'campaign findings %s --culprits' shows its answer", run,
	     run);
	SCOPED(json) cJSON *status = follow_experiment(run, "the search is", e);

	json_set_bool(params, "culprits", true);
	SCOPED(json) cJSON *answer = status ? daemon_call("findings", params, e) : NULL;

	if (!answer)
		return -1;
	print_reply(answer, call->json, put_culprits);
	if (json_bool(answer, "complete"))
		return 0;
	tell("the search is %s. %s", json_str(status, "state"), str_or(json_str(status, "detail"), ""));
	return EXIT_INCOMPLETE;
}

int action_findings(struct invocation *call, struct err *e)
{
	SCOPED(json) cJSON *reply = daemon_call("findings", call->params, e);

	if (!reply)
		return -1;
	if (cJSON_IsObject(reply) && json_get(reply, "entries"))
		return audit_print(reply, json_bool(call->params, "write"), call->json, e);
	print_reply(reply, call->json, json_bool(call->params, "culprits") ? put_culprits : put_diagnosis);
	return 0;
}
