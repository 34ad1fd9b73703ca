#include "client/status.h"

#include "client/comparison.h"
#include "proto/gpu_clients.h"
#include "proto/outcome.h"

enum { LABEL = 9, USUAL_WIDTH = 80, FIXED_LINES = 12 };
static const double QUIET_SECONDS = 30, LATE_FACTOR = 3, LATE_SECONDS = 5;

static int width_of(const struct screen *screen)
{
	return screen->width ? screen->width : USUAL_WIDTH;
}

static long count_of(const cJSON *status, enum outcome outcome)
{
	return json_int(json_get(status, "counts"), outcome_name(outcome), 0);
}

long status_unresolved(const cJSON *status)
{
	return count_of(status, OUTCOME_FAILED) + count_of(status, OUTCOME_ERROR) + count_of(status, OUTCOME_TIMEDOUT) +
	       count_of(status, OUTCOME_MISSED);
}

static void put_label(struct screen *screen, const char *label)
{
	put(screen, DIM, "%-*s", LABEL, label);
}

static void put_title(struct screen *screen, const cJSON *status)
{
	enum run_state state = run_state_parse(json_str(status, "state"));
	long run = json_int(json_get(status, "progress"), "run", 1);
	enum style style = state == RUN_HALTED ? RED : state == RUN_COMPLETED || state == RUN_RUNNING ? GREEN : YELLOW;
	const char *name = str_or(json_str(status, "name"), json_str(json_get(status, "series"), "name"));

	put(screen, BOLD, "Campaign %ld%s%s", json_int(status, "id", 0), name ? " " : "", str_or(name, ""));
	if (run > 1)
		put(screen, PLAIN, ", run %ld (%s)", run,
		    json_str(status, "invalid") ? "invalid" : str_or(json_str(status, "kind"), "rerun"));
	put(screen, PLAIN, ": ");
	put(screen, style, "%s%s", run_state_name(state), json_bool(status, "pausing") ? ", pausing" : "");
	if (json_str(status, "reason"))
		put(screen, style, " (%s)", json_str(status, "reason"));
}

static void put_bar(struct screen *screen, const cJSON *progress)
{
	long total = json_int(progress, "total", 0), done = json_int(progress, "done", 0);
	SCOPED(str) char *figures = xasprintf(" %3ld%%  %ld/%ld", total ? 100 * done / total : 0, done, total);
	int cells = (int)fmax(4, fmin(width_of(screen), 100) - text_width(figures) - 3);
	int filled = total ? (int)(cells * done / total) : 0;

	if (!total)
		return;
	put(screen, PLAIN, "[");
	for (int cell = 0; cell < cells; cell++)
		put(screen, cell < filled ? CYAN : DIM, cell < filled ? "#" : ".");
	put(screen, PLAIN, "]%s\n", figures);
}

static void put_count(struct screen *screen, long count, const char *name, enum style style, bool *first)
{
	SCOPED(str) char *text = xasprintf("%ld %s", count, name);

	if (!count)
		return;
	if (!*first)
		put(screen, PLAIN,
		    screen->width && screen->column + 3 + text_width(text) > screen->width ? ",\n" : ", ");
	put(screen, style, "%s", text);
	*first = false;
}

static void put_counts(struct screen *screen, const cJSON *status)
{
	bool first = true;

	for (enum outcome outcome = 0; outcome_is_verdict(outcome); outcome++) {
		put_count(screen, count_of(status, outcome), outcome_name(outcome),
			  outcome_style(outcome_name(outcome)), &first);
		if (outcome == OUTCOME_PASSED)
			put_count(screen, json_int(status, "passed_with_crashed_rank", 0),
				  "of them with a crashed rank", YELLOW, &first);
		if (outcome == OUTCOME_SKIPPED)
			put_count(screen, json_int(status, "skipped_for_gpus", 0), "of them for want of GPUs", YELLOW,
				  &first);
	}
	put_count(screen, json_int(status, "flaky", 0), "flaky among them", YELLOW, &first);
	put_count(screen, count_of(status, OUTCOME_NOT_RUN), "not run", YELLOW, &first);
	put_count(screen, json_int(status, "pending", 0), "pending", PLAIN, &first);
	put_count(screen, json_int(json_get(status, "provisional_failures"), "count", 0), "failed with no verdict yet",
		  RED, &first);
	put_count(screen, json_int(status, "excluded", 0), "excluded", DIM, &first);
	put(screen, PLAIN, first ? "no tests collected\n" : "\n");
}

/* A diagnostic run does not change the campaign's counts, so its own are shown too. */
static void put_all_counts(struct screen *screen, const cJSON *status)
{
	const cJSON *progress = json_get(status, "progress");

	put_counts(screen, status);
	if (!str_equal(json_str(status, "kind"), "diagnostic") ||
	    cJSON_Compare(json_get(progress, "counts"), json_get(status, "counts"), true))
		return;
	put(screen, PLAIN,
	    "Those are the campaign's counts, which a diagnostic run does not change. The run %ld itself: ",
	    json_int(progress, "run", 0));
	put_counts(screen, progress);
}

static void put_notices(struct screen *screen, const cJSON *status)
{
	if (json_str(status, "unfinished") && str_equal(json_str(status, "state"), "completed"))
		put(screen, YELLOW, "The campaign is unfinished: %s\n", json_str(status, "unfinished"));
	if (count_of(status, OUTCOME_NOT_RUN))
		put(screen, PLAIN, "'campaign results %ld --select not_run' lists the tests that were not run.\n",
		    json_int(status, "id", 0));
	JSON_EACH(warning, json_get(status, "warnings")) {
		put(screen, YELLOW, "warning: ");
		put_wrapped(screen, warning->valuestring, LABEL);
	}
	JSON_EACH(failure, json_get(status, "session_failures")) {
		const cJSON *file = json_first(json_get(failure, "files"));
		long others = json_count(failure, "files") - 1;

		put(screen, RED, "A failure outside the tests%s%s", file ? " of " : "", file ? file->valuestring : "");
		if (others > 0)
			put(screen, RED, " and of %ld more file%s", others, plural(others));
		put(screen, RED, ":\n");
		put_indented(screen, json_str(failure, "message"), 2);
	}
}

void put_summary(struct screen *screen, const cJSON *status)
{
	put_title(screen, status);
	put(screen, PLAIN, ": ");
	put_all_counts(screen, status);
	put_indented(screen, json_str(status, "detail"), 0);
	JSON_EACH(failure, json_get(json_get(status, "provisional_failures"), "latest"))
		put(screen, RED, "No verdict yet for %s: %s\n", str_or(json_str(failure, "nodeid"), "?"),
		    str_or(json_str(failure, "message"), "it failed"));
	put_notices(screen, status);
}

static void put_times(struct screen *screen, const cJSON *status)
{
	static const char *const shares[][2] = {
		{ "tests", "tests" }, { "startup", "start-up" }, { "checks", "checks" }, { "idle", "idle" }
	};
	const cJSON *slot_seconds = json_get(status, "slot_seconds");
	long pauses = json_int(status, "pauses", 0);
	double total = 0;

	put_label(screen, "Time");
	put(screen, PLAIN, pauses ? "%s active, %s in all, %ld pause%s\n" : "%s active, %s in all\n",
	    format_duration(json_num(status, "active_seconds", 0)).text,
	    format_duration(json_num(status, "wall_seconds", 0)).text, pauses, plural(pauses));
	JSON_EACH(share, slot_seconds)
		total += share->valuedouble;
	if (total <= 0)
		return;
	put_label(screen, "Slots");
	for (size_t i = 0; i < ARRAY_LEN(shares); i++)
		put(screen, PLAIN, "%.0f%% %s%s", 100 * json_num(slot_seconds, shares[i][0], 0) / total, shares[i][1],
		    i + 1 < ARRAY_LEN(shares) ? ", " : "\n");
}

static void put_eta(struct screen *screen, const cJSON *status)
{
	const cJSON *eta = json_get(status, "eta"), *left = json_get(eta, "active_seconds"),
		    *schedule = json_get(status, "schedule");
	const char *zone = json_str(schedule, "timezone");

	if (eta) {
		put_label(screen, "ETA");
		put(screen, PLAIN, "%s of testing (%s to %s), %s confidence\n",
		    format_duration(json_num(left, "point", 0)).text, format_duration(json_num(left, "fast", 0)).text,
		    format_duration(json_num(left, "conservative", 0)).text, str_or(json_str(eta, "confidence"), "?"));
		put(screen, PLAIN, "%*s%s", LABEL, "", local_time(json_get(eta, "finish"), "point", zone).text);
		put(screen, DIM, ", or as late as %s\n",
		    local_time(json_get(eta, "finish"), "conservative", zone).text);
	} else if (str_equal(json_str(status, "state"), "running") && json_int(status, "pending", 0)) {
		put_label(screen, "ETA");
		put(screen, DIM, "not known yet: too few files have run, and no earlier campaign timed them\n");
	}
	if (json_str(schedule, "time_limit")) {
		put_label(screen, "Limit");
		put(screen, PLAIN, "the run ends by %s\n", local_time(schedule, "time_limit", zone).text);
	}
	if (json_str(schedule, "next_boundary")) {
		put_label(screen, "Window");
		put(screen, PLAIN, "%s %s\n", json_bool(schedule, "open") ? "open; closes" : "closed; opens",
		    local_time(schedule, "next_boundary", zone).text);
	}
}

/* A search for culprits is measured in builds, since those take the time. */
static void put_search(struct screen *screen, const cJSON *search)
{
	long left = json_int(search, "builds_left", 0), culprits = json_int(search, "culprits", 0);
	double each = json_num(search, "build_seconds", 0);

	put_label(screen, "Builds");
	put(screen, PLAIN, "%ld made", json_int(search, "builds", 0));
	if (left)
		put(screen, PLAIN, ", about %ld left", left);
	if (left && each >= 1)
		put(screen, DIM, " (%s of building)", format_duration(round(each * (double)left)).text);
	put(screen, PLAIN, "\n");
	put_label(screen, "Search");
	put(screen, PLAIN, "%ld of %ld tests decided, %ld culprit%s",
	    json_int(search, "tests", 0) - json_int(search, "undecided", 0), json_int(search, "tests", 0), culprits,
	    plural(culprits));
	if (str_equal(json_str(search, "doing"), "testing"))
		put(screen, PLAIN, "; testing %.40s", json_str(search, "revision"));
	put(screen, PLAIN, "\n");
}

static void put_series_result(struct screen *screen, const cJSON *series)
{
	long regressions = json_int(series, "regressions", 0);

	if (regressions) {
		put_label(screen, "Red");
		put(screen, RED, "%ld regression%s, since %s\n", regressions, plural(regressions),
		    format_night(series, "red_since", "red_since_time").text);
	}
	if (!json_get(series, "baseline"))
		return;
	put_label(screen, "Series");
	put(screen, json_bool(series, "failed") ? RED : PLAIN, "%ld new, %ld changed, %ld lost since campaign %ld\n",
	    json_int(series, "new", 0), json_int(series, "changed", 0), json_int(series, "lost", 0),
	    json_int(series, "baseline", 0));
}

static const cJSON *test_in_slot(const cJSON *status, const cJSON *slot)
{
	JSON_EACH(active, json_get(status, "active"))
		if (str_equal(json_str(active, "slot"), json_str(slot, "slot")))
			return active;
	return NULL;
}

/* Says if a test seems stuck or late. Most tests print nothing, so only one that uses no CPU either is "quiet". */
static char *describe_slowness(const cJSON *active)
{
	double seconds = json_num(active, "seconds", 0), usual = json_num(active, "usual_seconds", INFINITY);
	double quiet = json_num(active, "quiet_seconds", 0);
	bool is_quiet = quiet >= fmin(QUIET_SECONDS, json_num(active, "timeout", INFINITY) / 4) &&
			json_num(active, "cpu_percent", 100) < 5;
	bool is_late = seconds >= fmax(LATE_FACTOR * usual, usual + LATE_SECONDS);

	return xasprintf("%s%s%s%s", is_quiet ? " quiet " : "", is_quiet ? format_duration(floor(quiet)).text : "",
			 is_late ? " usually " : "", is_late ? format_duration(usual).text : "");
}

static void put_slot(struct screen *screen, const cJSON *status, const cJSON *slot)
{
	const cJSON *active = test_in_slot(status, slot);
	double seconds = json_num(active, "seconds", 0), limit = json_num(active, "timeout", INFINITY);
	SCOPED(str) char *clock =
		xasprintf(" %s / %s", format_duration(floor(seconds)).text, format_duration(limit).text);

	put(screen, CYAN, "%-*s ", LABEL - 1, str_or(json_str(slot, "slot"), "?"));
	if (str_equal(json_str(status, "device"), "cluster") && json_str(slot, "host"))
		put(screen, PLAIN, "%s ", json_str(slot, "host"));
	if (!active) {
		put(screen, DIM, "%s %s\n", str_or(json_str(slot, "doing"), ""), str_or(json_str(slot, "file"), ""));
		return;
	}
	const char *nodeid = str_or(json_str(active, "nodeid"), "");
	SCOPED(str) char *slowness = describe_slowness(active);

	put_fitted(screen, PLAIN, nodeid,
		   screen->width ? screen->width - screen->column - text_width(slowness) - text_width(clock)
				 : text_width(nodeid));
	put(screen, YELLOW, "%s", slowness);
	put(screen, seconds > 0.8 * limit ? RED : DIM, "%s\n", clock);
}

void put_gpu_clients(struct screen *screen, const cJSON *gpu)
{
	SCOPED(str) char *names = gpu_clients_text(json_get(gpu, "client_details"));
	bool is_held = json_get(gpu, "owner");

	if (*names)
		put(screen, is_held ? YELLOW : PLAIN, "%s is %s %s\n", str_or(json_str(gpu, "bus"), "?"),
		    is_held ? "shared with another program:" : "in use by", names);
}

static void put_gpus(struct screen *screen, const cJSON *status)
{
	JSON_EACH(gpu, json_get(status, "gpus")) {
		bool unhealthy = str_equal(json_str(gpu, "state"), "unhealthy");
		const char *health = !json_get(gpu, "last_check") || !str_equal(json_str(gpu, "state"), "running")
					     ? json_str(gpu, "state")
					     : "healthy";

		if (gpu == json_first(json_get(status, "gpus")))
			put_label(screen, "GPUs");
		else
			put(screen, PLAIN, screen->column + 24 > width_of(screen) ? "\n%*s" : ", ", LABEL, "");
		put(screen, unhealthy ? RED : PLAIN, "gpu%ld %s", json_int(gpu, "index", -1), str_or(health, "?"));
		if (json_get(gpu, "temperature"))
			put(screen, DIM, " %.0fC", json_num(gpu, "temperature", 0));
		if (!gpu->next)
			put(screen, PLAIN, "\n");
	}
	JSON_EACH(gpu, json_get(status, "gpus"))
		if (json_get(gpu, "owner"))
			put_gpu_clients(screen, gpu);
	JSON_EACH(host, json_get(status, "differing_hosts")) {
		put_label(screen, "Hosts");
		put(screen, YELLOW, "%s differs from the others: see 'campaign env'\n", host->valuestring);
	}
}

/* Shows the last `most` failures, in two lines each. One that an earlier release stored has only its signature. */
static void put_failures(struct screen *screen, const char *title, const cJSON *failures, int most)
{
	int count = cJSON_GetArraySize(failures);

	if (count && most > 0)
		put(screen, BOLD, "\n%s\n", title);
	for (int i = count > most ? count - most : 0; i < count; i++) {
		const cJSON *failure = cJSON_GetArrayItem(failures, i);
		const char *nodeid = str_or(json_str(failure, "nodeid"), "");
		const char *text = str_or(json_str(failure, "excerpt"), json_str(failure, "message"));

		put(screen, RED, "%-*s", LABEL, str_or(json_str(failure, "outcome"), ""));
		put_fitted(screen, PLAIN, nodeid,
			   screen->width && text_width(nodeid) > screen->width - LABEL ? screen->width - LABEL
										       : text_width(nodeid));
		put(screen, DIM, "\n%*s%s\n", LABEL, "", str_or(text, str_or(json_str(failure, "signature"), "")));
	}
}

static void put_latest_failures(struct screen *screen, const cJSON *status, int most)
{
	const cJSON *provisional = json_get(json_get(status, "provisional_failures"), "latest");
	int verdicts = (int)json_count(status, "failures");

	put_failures(screen, "Latest failures", json_get(status, "failures"), most);
	/* The second title takes as many lines as one failure. */
	put_failures(screen, "Failed, with no verdict yet (a retry or a GPU check comes first)", provisional,
		     verdicts ? most - verdicts - 1 : most);
}

void put_status(struct screen *screen, const cJSON *status)
{
	const cJSON *common_failure = json_get(status, "common_failure"), *jobs = json_get(status, "sharing");
	const cJSON *search = json_get(status, "search");
	int height = screen->height, slots = (int)json_count(status, "slots");
	int fixed_rows = FIXED_LINES + (search ? 1 : 0) + (common_failure ? 1 : 0) +
			 (json_str(jobs, "detail") ? 1 : 0) +
			 (json_str(json_get(status, "schedule"), "time_limit") ? 1 : 0);
	int free_rows = height ? (int)fmax(height - fixed_rows, 2) : INT16_MAX;
	int shown = slots > free_rows ? free_rows - 1 : slots;

	put_title(screen, status);
	put(screen, PLAIN, "\n");
	if (json_str(status, "detail"))
		put_wrapped(screen, json_str(status, "detail"), 0);
	if (!search)
		put_bar(screen, json_get(status, "progress"));
	put_all_counts(screen, status);
	put(screen, PLAIN, "\n");
	if (common_failure) {
		const char *signature = json_str(common_failure, "signature");
		const cJSON *example = json_find(json_get(status, "failures"), "signature", signature);

		put_label(screen, "Failing");
		put(screen, RED, "%ld of %ld tests with the same error: %s\n", json_int(common_failure, "nodes", 0),
		    json_int(common_failure, "of", 0), str_or(json_str(example, "excerpt"), signature));
	}
	if (search)
		put_search(screen, search);
	put_series_result(screen, json_get(status, "series"));
	put_eta(screen, status);
	put_times(screen, status);
	if (json_str(jobs, "detail")) {
		put_label(screen, "Jobs");
		put(screen, PLAIN, "%ld of at most %ld on each device: %s\n", json_int(jobs, "jobs", 0),
		    json_int(jobs, "most", 0), json_str(jobs, "detail"));
	}
	put_gpus(screen, status);
	if (slots)
		put(screen, PLAIN, "\n");
	for (int i = 0; i < shown; i++)
		put_slot(screen, status, cJSON_GetArrayItem(json_get(status, "slots"), i));
	if (shown < slots)
		put(screen, DIM, "and %d more slot%s\n", slots - shown, plural(slots - shown));
	put_latest_failures(screen, status, (free_rows - slots) / 2);
	long notices = json_count(status, "warnings") + json_count(status, "session_failures");

	if (notices && height)
		put(screen, YELLOW, "%ld warning%s: see 'campaign status'\n", notices, plural(notices));
	else if (notices)
		put(screen, PLAIN, "\n");
	if (!height)
		put_notices(screen, status);
}
