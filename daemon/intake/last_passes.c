#include "daemon/intake/last_passes.h"

#include <unistd.h>

#include "common/secrets.h"
#include "daemon/intake/fingerprint.h"
#include "daemon/intake/settings.h"
#include "daemon/store/runs.h"

/* The bounds keep a long history from using up the budget, since each further value of a key costs a trial. */
enum { MOST_TESTS = 8, MOST_RUNS = 30, MOST_VALUES_OF_A_KEY = 3 };

struct search {
	const struct submission *submission;
	struct store *reader;
	const struct failure_cluster *cluster;
	double limit;
	struct trial_changes *changes;
};

/* Adds a change to what `run` had, as one that suits every signature. */
static void add_change(const struct search *search, struct scope run, struct trial_change wanted)
{
	int values = 0;

	ARRAY_EACH(change, search->changes->items, search->changes->count)
		if (str_equal(change->key, wanted.key) && change->has_passed)
			values++;
	if (values >= MOST_VALUES_OF_A_KEY)
		return;
	struct trial_change *change = switches_add(search->changes, &wanted);

	change->has_passed = true;
	change_set_text(&change->suits, "^");
	if (!change->points_to)
		change->points_to =
			xasprintf("a difference from run %ld:%d, in which it passed", run.campaign, run.run);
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
		struct trial_change change = { .key = json_str(difference, "key"), .text = json_str(difference, "b") };

		if (last_passes_can_try_variable(change.key + strlen("env."), change.text))
			add_change(search, run, change);
	}
}

static void add_options(const struct search *search, struct scope run, const char *nodeid)
{
	SCOPED(run_spec) struct run_spec spec = store_spec(search->reader, run);
	SCOPED(settings) struct settings settings = { 0 };
	const struct build *build = &search->submission->build;
	struct err ignored;

	if (build->python && spec.python && !str_equal(build->python, spec.python) && access(spec.python, X_OK) == 0)
		add_change(search, run, (struct trial_change){ .key = "python", .text = spec.python });
	if (!search->cluster->is_timeout ||
	    settings_parse(&settings, (struct project){ .spec = &spec, .build = build }, &ignored) < 0)
		return;
	double limit = settings_timeout_for(&settings, build, nodeid);

	if (limit > search->limit)
		add_change(search, run, (struct trial_change){ .key = "timeout", .seconds = limit });
}

void last_passes_add_changes(const struct submission *submission, struct store *reader,
			     const struct failure_cluster *cluster, double limit, struct trial_changes *changes)
{
	struct search search = {
		.submission = submission, .reader = reader, .cluster = cluster, .limit = limit, .changes = changes
	};
	SCOPED(strv) struct strv seen = { 0 };

	for (size_t i = 0; i < cluster->nodeids.count && i < MOST_TESTS; i++) {
		SCOPED(json) cJSON *passes = store_runs_that_passed(reader, cluster->nodeids.items[i], MOST_RUNS);

		JSON_EACH(pass, passes) {
			struct scope run = { .campaign = json_int(pass, "campaign", 0),
					     .run = (int)json_int(pass, "run", 1) };
			SCOPED(str) char *name = xasprintf("%ld:%d", run.campaign, run.run);

			if (strv_contains(&seen, name))
				continue;
			strv_push(&seen, name);
			add_options(&search, run, cluster->nodeids.items[i]);
			add_variables(&search, run);
		}
	}
}
