#include "client/console.h"

#include "client/comparison.h"
#include "client/github.h"
#include "client/status.h"
#include "common/clock.h"
#include "common/index.h"
#include "proto/logline.h"
#include "proto/options.h"
#include "proto/outcome.h"

/* These keep the log of a job in which everything fails to a size that can be read. */
enum { MOST_TRACEBACKS = 30, MOST_CLUSTERS = 200, MOST_TESTS_OF_A_CLUSTER = 20, MOST_FLAKY = 50 };

/* Progress is printed at a quarter of the time so far, within these bounds. */
static const double SHORTEST_INTERVAL = 10, LONGEST_INTERVAL = 60;

/* Asking for the clusters takes longer as failures grow, so we pause for a multiple of the time that it last took. */
static const double PAUSE_FACTOR = 10;

/* An aborted job is killed within seconds, so it gets only the tracebacks that can be fetched in this time. */
static const double ABORTED_SECONDS = 0.5;

struct console {
	FILE *out;
	long campaign;
	double began, progress_due, clusters_due;

	/* Events tell us only that there may be a new cluster, since a failure that awaits its retry has no signature.
	 */
	bool may_have_new_cluster;
	struct string_index hints, shown; /* What those events said, and the signatures that have been printed. */
	long shown_count, flaky_count;
};

struct console *console_new(bool json)
{
	screen_begin_ci_log();
	return NEW(struct console, .out = json ? stderr : stdout, .began = mono_now(),
		   .progress_due = mono_now() + SHORTEST_INTERVAL);
}

void console_drop(struct console **console)
{
	if (!*console)
		return;
	string_index_drop(&(*console)->hints);
	string_index_drop(&(*console)->shown);
	free(*console);
	*console = NULL;
}

void console_follow(struct console *console, long campaign)
{
	console->campaign = campaign;
}

static struct screen screen_of(const struct console *console)
{
	return (struct screen){ .stream = console->out };
}

static void note_failure(struct console *console, const cJSON *event)
{
	const char *hint = str_or(json_str(event, "signature"), json_str(event, "excerpt"));
	size_t *times = string_index_at(&console->hints, str_or(hint, ""));

	/* One excerpt may stand for several signatures, so it is looked into again whenever its count has doubled. */
	++*times;
	if (!(*times & (*times - 1)) && !string_index_get(&console->shown, str_or(hint, "")))
		console->may_have_new_cluster = true;
}

void console_event(void *context, const char *text)
{
	struct console *console = context;
	SCOPED(json) cJSON *event = json_parse(text);
	const char *type = str_or(json_str(event, "type"), "");
	bool is_verdict = str_equal(type, "node_finished");
	bool is_flaky = is_verdict && json_bool(event, "flaky") && console->flaky_count++ < MOST_FLAKY;

	if (json_bool(event, "provisional_failure") ||
	    (is_verdict && outcome_is_unresolved(outcome_parse(json_str(event, "outcome")))))
		note_failure(console, event);
	if (is_flaky || !is_choice("node_started|attempt_finished|node_finished|eta", type)) {
		SCOPED(screen) struct screen screen = screen_of(console);

		logline_add(&screen.text, event, true);
	}
}

/* An id may hold a line break, which must not begin a line of the log. */
static void put_line(struct screen *screen, const char *before, const char *text, const char *after)
{
	put(screen, PLAIN, "%s", before);
	text_add_printable(&screen->text, text, false);
	put(screen, PLAIN, "%s\n", after);
}

static bool is_shown(const struct console *console, const struct cluster *cluster)
{
	return string_index_get(&console->shown, cluster->signature);
}

static void print_first_failure(struct console *console, const struct cluster *cluster)
{
	SCOPED(screen) struct screen screen = screen_of(console);
	const struct failure *failure = &cluster->failure;

	*string_index_at(&console->shown, cluster->signature) = true;
	if (console->shown_count++ == MOST_TRACEBACKS)
		put(&screen, PLAIN, "Further kinds of failure have no traceback here; 'campaign show' prints it.\n");
	put(&screen, PLAIN, "%s==== %s: ", failure->traceback ? "\n" : "", str_or(failure->outcome, "failed"));
	put_line(&screen, "", cluster->tests.items[0],
		 cluster->provisional == (long)cluster->tests.count ? " (no verdict yet)" : "");
	put_line(&screen, "", cluster->excerpt, "");
	if (!failure->traceback)
		return;
	put(&screen, PLAIN, "---- traceback\n");
	put_indented(&screen, failure->traceback, 2);
	if (failure->output)
		put(&screen, PLAIN, "---- output\n");
	put_indented(&screen, failure->output, 2);
	if (failure->repro)
		put(&screen, PLAIN, "---- to reproduce\n");
	put_indented(&screen, failure->repro, 2);
	put(&screen, PLAIN, "\n");
}

static void fetch_failure(const struct console *console, struct cluster *cluster, double deadline)
{
	if (!cluster->failure.outcome && mono_now() < deadline)
		cluster->failure = failure_fetch(console->campaign, cluster->tests.items[0]);
}

static void print_new_clusters(struct console *console, struct clusters *clusters, double deadline)
{
	ARRAY_EACH(cluster, clusters->items, clusters->count) {
		if (is_shown(console, cluster) || console->shown_count >= MOST_CLUSTERS)
			continue;
		if (console->shown_count < MOST_TRACEBACKS)
			fetch_failure(console, cluster, deadline);
		print_first_failure(console, cluster);
	}
}

static void put_longest_running(struct screen *screen, const cJSON *status)
{
	const cJSON *longest = NULL;

	JSON_EACH(active, json_get(status, "active"))
		if (json_num(active, "seconds", 0) > json_num(longest, "seconds", SHORTEST_INTERVAL / 2))
			longest = active;
	if (!longest)
		return;
	put(screen, PLAIN, "  running for %s: ", format_duration(floor(json_num(longest, "seconds", 0))).text);
	put_line(screen, "", json_str(longest, "nodeid"), "");
}

static void print_progress(const struct console *console)
{
	SCOPED(json) cJSON *status = ask_about(console->campaign, "status", NULL);
	SCOPED(screen) struct screen screen = screen_of(console);
	const cJSON *progress = json_get(status, "progress"),
		    *left = json_get(json_get(status, "eta"), "active_seconds");
	long total = json_int(progress, "total", 0), done = json_int(progress, "done", 0);
	long provisional = json_int(json_get(status, "provisional_failures"), "count", 0);

	put(&screen, PLAIN, "[%s] %s", format_duration(floor(mono_now() - console->began)).text,
	    str_or(json_str(status, "state"), "the daemon does not answer"));
	if (total)
		put(&screen, PLAIN, ": %ld of %ld done (%ld%%)", done, total, 100 * done / total);
	JSON_EACH(count, json_get(progress, "counts"))
		if (count->valueint)
			put(&screen, PLAIN, ", %d %s", count->valueint, count->string);
	if (provisional)
		put(&screen, PLAIN, ", %ld failed with no verdict yet", provisional);
	if (left)
		put(&screen, PLAIN, "; about %s to go", format_duration(ceil(json_num(left, "point", 0))).text);
	put_line(&screen, json_str(status, "detail") ? "; " : "", json_str(status, "detail"), "");
	put_longest_running(&screen, status);
}

void console_tick(struct console *console)
{
	double now = mono_now();

	if (console->may_have_new_cluster && now >= console->clusters_due && console->shown_count < MOST_CLUSTERS) {
		SCOPED(clusters) struct clusters clusters = clusters_fetch(console->campaign, NULL);

		console->may_have_new_cluster = false;
		console->clusters_due = mono_now() + PAUSE_FACTOR * (mono_now() - now);
		print_new_clusters(console, &clusters, INFINITY);
	}
	if (console->campaign && now >= console->progress_due) {
		print_progress(console);
		console->progress_due =
			now + fmin(fmax((now - console->began) / 4, SHORTEST_INTERVAL), LONGEST_INTERVAL);
	}
}

static void put_cluster(struct screen *screen, const struct cluster *cluster)
{
	size_t count = cluster->tests.count;

	put(screen, PLAIN, "%zu x ", count);
	put_line(screen, "", cluster->signature, "");
	for (size_t i = 0; i < count && i < MOST_TESTS_OF_A_CLUSTER; i++)
		put_line(screen, "  ", cluster->tests.items[i], i < count - cluster->known ? "" : " (known)");
	if (count > MOST_TESTS_OF_A_CLUSTER)
		put(screen, PLAIN, "  and %zu more\n", count - MOST_TESTS_OF_A_CLUSTER);
}

static void print_closing_list(const struct console *console, const cJSON *status, const struct clusters *clusters)
{
	SCOPED(screen) struct screen screen = screen_of(console);

	if (clusters->count)
		put(&screen, PLAIN, "\n==== Failures, by their signature\n");
	for (size_t i = 0; i < clusters->count && i < MOST_CLUSTERS; i++)
		put_cluster(&screen, &clusters->items[i]);
	if (clusters->count > MOST_CLUSTERS)
		put(&screen, PLAIN, "and %zu more signatures\n", clusters->count - MOST_CLUSTERS);
	if (clusters->count)
		put(&screen, PLAIN, "'campaign results %ld --select unresolved' lists them all.\n", console->campaign);
	put(&screen, PLAIN, "\n");
	put_tests_not_run(&screen, status);
	if (json_get(status, "baseline"))
		put_baseline(&screen, json_get(status, "baseline"));
	put_summary(&screen, status);
}

/* Returns a copy of the status with the ids of the tests that a time limit left out, as `not_run_tests`. */
static cJSON *with_tests_not_run(const struct console *console, const cJSON *status)
{
	SCOPED(json) cJSON *params = json_parse("{\"select\": \"not_run\", \"group_by\": \"suite\"}");
	SCOPED(json) cJSON *files =
		json_int(status, "not_run", 0) ? ask_about(console->campaign, "results", params) : NULL;
	cJSON *copy = json_copy(status), *tests = json_array_at(copy, "not_run_tests");

	JSON_EACH(file, files)
		JSON_EACH(nodeid, json_get(file, "nodeids"))
			json_push_str(tests, nodeid->valuestring);
	return copy;
}

void console_close(struct console *console, const cJSON *final_status)
{
	SCOPED(json) cJSON *status = with_tests_not_run(console, final_status);
	bool has_failures = status_unresolved(status) || json_int(json_get(status, "provisional_failures"), "count", 0);
	SCOPED(clusters) struct clusters clusters =
		has_failures ? clusters_fetch(console->campaign, json_get(status, "baseline")) : (struct clusters){ 0 };
	bool has_ended_itself = is_choice("completed|halted", str_or(json_str(status, "state"), ""));
	double deadline = has_ended_itself ? INFINITY : mono_now() + ABORTED_SECONDS;
	const char *summary = str_or(getenv("GITHUB_STEP_SUMMARY"), NULL);

	print_new_clusters(console, &clusters, deadline);
	for (size_t i = 0; (summary || is_on_github()) && i < clusters.count && i < GITHUB_MOST_DETAILED; i++)
		fetch_failure(console, &clusters.items[i], deadline);
	if (is_on_github())
		github_annotate(console->out, status, &clusters);
	print_closing_list(console, status, &clusters);
	if (summary)
		github_summarise(summary, status, &clusters);
}
