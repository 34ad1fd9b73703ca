#include "daemon/report/history.h"

#include <string.h>

#include "common/regex.h"
#include "common/text.h"
#include "daemon/framework/pytest/nodeid.h"
#include "daemon/intake/settings.h"
#include "daemon/report/markdown.h"
#include "daemon/report/report.h"
#include "daemon/store/record.h"
#include "daemon/store/runs.h"

char *repro_of_node(struct store *store, struct scope run, const char *nodeid)
{
	run.run = run.run ? run.run : 1;
	SCOPED(json) cJSON *row = store_run(store, run);
	SCOPED(json) cJSON *project = store_document(store, run, "project");
	SCOPED(json) cJSON *origins = store_document(store, run, "origins");

	return framework_of(json_get(row, "options"))
		->repro((struct project){ json_get(row, "options"), project }, origins,
			&(struct strv){ (char *[]){ (char *)nodeid, NULL }, 1 });
}

cJSON *history_of_node(struct store *store, struct scope scope, long node, struct err *e)
{
	cJSON *shown = store_result(store, scope, node);

	if (!shown) {
		err_format(e, ERR_INPUT, "that node is not part of %s",
			   scope.run ? "this run" : "the latest view: name its run, as ID:RUN");
		return NULL;
	}
	SCOPED(str) char *nodeid = xstrdup(json_str(shown, "nodeid"));
	SCOPED(str) char *repro =
		repro_of_node(store, (struct scope){ scope.campaign, (int)json_int(shown, "run", 1) }, nodeid);
	SCOPED(json) cJSON *notes = store_notes(store, scope.campaign);

	json_set_str(shown, "repro", repro);
	JSON_EACH(attempt, json_set(shown, "attempts", store_attempts(store, scope, node)))
		json_remove(attempt, "id");
	json_set(shown, "history", store_node_history(store, nodeid));
	json_array_at(shown, "notes");
	JSON_EACH(note, notes)
		if (str_equal(json_str(note, "nodeid"), nodeid))
			cJSON_AddItemToArray(json_get(shown, "notes"), json_copy(note));
	return shown;
}

/* In PyTorch's words. The list is of alternatives, so it names the narrowest that covers each setting. */
static cJSON *platforms_of(const char *settings)
{
	SCOPED(strv) struct strv list = { 0 };
	SCOPED(strv) struct strv platforms = { 0 };

	strv_split(&list, settings, ",");
	STRV_EACH(setting, &list) {
		const char *platform = str_ends(setting, "wrapped") ? "inductor"
				       : str_starts(setting, "gfx") ? "rocm"
								    : "linux";

		if (!strv_contains(&platforms, platform))
			strv_push(&platforms, platform);
	}
	return json_from_strv(&platforms);
}

cJSON *flaky_nodes(struct store *store, struct signer *signer, const char *pattern)
{
	static const char *const copied[] = { "nodeid",    "passes",  "failures", "campaigns",
					      "last_seen", "message", "traceback" };
	SCOPED(json) cJSON *rows = store_flaky(store);
	SCOPED(regex) struct regex *regex = regex_of(pattern);
	cJSON *nodes = cJSON_CreateArray();

	JSON_EACH(row, rows) {
		struct result_row sample = { .nodeid = json_str(row, "nodeid"),
					     .cause = json_str(row, "cause"),
					     .message = json_str(row, "message"),
					     .traceback = json_str(row, "traceback"),
					     .outcome = outcome_parse(json_str(row, "outcome")) };

		if (regex && !regex_search(regex, sample.nodeid))
			continue;
		SCOPED(str) char *signature = signature_of(signer, &sample);
		SCOPED(str) char *repro = repro_of_node(
			store, (struct scope){ json_int(row, "campaign", 0), (int)json_int(row, "run", 1) },
			sample.nodeid);
		cJSON *node = json_push_object(nodes);

		for (size_t i = 0; i < ARRAY_LEN(copied); i++)
			json_set(node, copied[i], json_copy(json_get(row, copied[i])));
		json_set_num(node, "rate",
			     share_of(json_num(row, "failures", 0),
				      json_num(row, "failures", 0) + json_num(row, "passes", 0)));
		json_set_str(node, "signature", signature);
		json_set(node, "platforms", platforms_of(json_str(row, "settings")));
		json_set_str(node, "repro", repro);
	}
	return nodes;
}

/* A function outside any class is "(__main__.)": the empty class is a prefix of every class. */
static char *pytorch_name(const cJSON *node)
{
	SCOPED(str) char *class = nodeid_class(json_str(node, "nodeid"));

	return xasprintf("%s (__main__.%s)", nodeid_name(json_str(node, "nodeid")), class);
}

cJSON *flaky_as_disabled_tests(const cJSON *nodes)
{
	cJSON *tests = cJSON_CreateObject();

	JSON_EACH(node, nodes) {
		SCOPED(str) char *name = pytorch_name(node);
		cJSON *entry = json_set(tests, name, cJSON_CreateArray());

		json_push_str(entry, ""); /* there is no issue to link to yet */
		cJSON_AddItemToArray(entry, json_copy(json_get(node, "platforms")));
	}
	return tests;
}

cJSON *flaky_as_issues(const cJSON *nodes)
{
	cJSON *issues = cJSON_CreateArray();

	JSON_EACH(node, nodes) {
		SCOPED(str) char *name = pytorch_name(node);
		SCOPED(str) char *title = xasprintf("DISABLED %s", name);
		SCOPED(strv) struct strv platforms = { 0 };
		SCOPED(buf) struct buf body = { 0 };
		cJSON *issue = json_push_object(issues);

		json_to_strv(json_get(node, "platforms"), &platforms);
		SCOPED(str) char *listed = strv_join(&platforms, ", ");

		buf_printf(
			&body,
			"Platforms: %s\n\nThis test is flaky: on the same code and environment it had %ld failures and %ld successes, "
			"in %ld campaign(s). It last failed at %s.\n\nTest: ",
			listed, json_int(node, "failures", 0), json_int(node, "passes", 0),
			json_int(node, "campaigns", 0), str_or(json_str(node, "last_seen"), "an unknown time"));
		markdown_add_code(&body, json_str(node, "nodeid"), false);
		buf_puts(&body, "\n\nSample error message:\n\n");
		markdown_add_block(&body, str_or(json_str(node, "traceback"), str_or(json_str(node, "message"), "")));
		buf_puts(&body, "\nTo reproduce:\n\n");
		markdown_add_block(&body, json_str(node, "repro"));
		json_set_str(issue, "nodeid", json_str(node, "nodeid"));
		json_set_str(issue, "title", title);
		json_set_str(issue, "body", body.data);
	}
	return issues;
}
