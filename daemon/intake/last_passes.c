#include "daemon/intake/last_passes.h"

#include <string.h>
#include <unistd.h>

#include "common/secrets.h"
#include "common/text.h"
#include "daemon/intake/fingerprint.h"
#include "daemon/intake/settings.h"
#include "daemon/store/other_runs.h"
#include "daemon/triage/switches.h"

/* The bounds keep a long history from using up the budget, since each further value of a key costs a trial. */
enum { MOST_TESTS = 8, MOST_RUNS = 30, MOST_VALUES_OF_A_KEY = 3 };

struct search {
	const struct submission *submission;
	struct store *reader;
	const cJSON *cluster_state;
	double limit;
	cJSON *changes;
};

/* Adds a change to what `run` had, as one that suits every signature. */
static void add_change(const struct search *search, struct scope run, const char *key, const cJSON *value)
{
	int values = 0;

	JSON_EACH(change, search->changes)
		if (str_equal(json_str(change, "key"), key) && json_bool(change, "has_passed"))
			values++;
	if (values >= MOST_VALUES_OF_A_KEY)
		return;
	cJSON *change = switches_add(search->changes, key, value);
	SCOPED(str) char *hint = xasprintf("a difference from run %ld:%d, in which it passed", run.campaign, run.run);

	json_set_bool(change, "has_passed", true);
	json_set_str(change, "suits", "^");
	if (!json_str(change, "points_to"))
		json_set_str(change, "points_to", hint);
}

/* A trial must stay on the GPU that it was given, and the value of a secret was never stored. */
bool last_passes_can_try_variable(const char *name, const char *value)
{
	return !str_ends(name, "_VISIBLE_DEVICES") && !str_ends(name, "_ORDINAL") && !secret_name(name) &&
	       !(value && strstr(value, SECRET_MASK));
}

static void add_variables(const struct search *search, struct scope run)
{
	SCOPED(json) cJSON *fingerprint = store_document(search->reader, run, "fingerprint");
	SCOPED(json) cJSON *differences = cJSON_CreateArray();

	if (fingerprint)
		json_differences("env", json_get(search->submission->fingerprint, "env"), json_get(fingerprint, "env"),
				 differences);
	JSON_EACH(difference, differences) {
		const char *key = json_str(difference, "key");

		if (last_passes_can_try_variable(key + strlen("env."), json_str(difference, "b")))
			add_change(search, run, key, json_get(difference, "b"));
	}
}

static void add_options(const struct search *search, struct scope run, const char *nodeid)
{
	SCOPED(run_spec) struct run_spec spec = store_spec(search->reader, run);
	SCOPED(settings) struct settings settings = { 0 };
	SCOPED(json) cJSON *theirs = cJSON_CreateString(spec.python);
	const struct build *build = &search->submission->build;
	struct err ignored;

	if (build->python && spec.python && !str_equal(build->python, spec.python) && access(spec.python, X_OK) == 0)
		add_change(search, run, "python", theirs);
	if (!json_bool(search->cluster_state, "is_timeout") ||
	    settings_parse(&settings, (struct project){ .spec = &spec, .build = build }, &ignored) < 0)
		return;
	SCOPED(json) cJSON *limit = cJSON_CreateNumber(settings_timeout_for(&settings, build, nodeid));

	if (limit->valuedouble > search->limit)
		add_change(search, run, "timeout", limit);
}

void last_passes_add_changes(const struct submission *submission, struct store *reader, const cJSON *cluster_state,
			     double limit, cJSON *changes)
{
	struct search search = { .submission = submission,
				 .reader = reader,
				 .cluster_state = cluster_state,
				 .limit = limit,
				 .changes = changes };
	SCOPED(strv) struct strv seen = { 0 };
	const cJSON *nodeid = json_first(json_get(cluster_state, "nodeids"));

	for (int tests = 0; nodeid && tests < MOST_TESTS; tests++, nodeid = nodeid->next) {
		SCOPED(json) cJSON *passes = store_runs_that_passed(reader, nodeid->valuestring, MOST_RUNS);

		JSON_EACH(pass, passes) {
			struct scope run = { .campaign = json_int(pass, "campaign", 0),
					     .run = (int)json_int(pass, "run", 1) };
			SCOPED(str) char *name = xasprintf("%ld:%d", run.campaign, run.run);

			if (strv_contains(&seen, name))
				continue;
			strv_push(&seen, name);
			add_options(&search, run, nodeid->valuestring);
			add_variables(&search, run);
		}
	}
}
