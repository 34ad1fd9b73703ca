#include "daemon/intake/durations_file.h"

#include "common/index.h"
#include "common/textfile.h"
#include "daemon/framework/pytest/nodeid.h"
#include "daemon/import/export_file.h"
#include "daemon/import/export_reader.h"
#include "daemon/model/attempt.h"
#include "daemon/store/runs.h"
#include "proto/jsonfile.h"
#include "proto/limits.h"

static const double LONGEST_SECONDS = 365 * 86400;
static const char KINDS[] = "give an export, PyTorch's test-times.json, or a JSON object of tests and their seconds";

struct gaps {
	double *seconds;
	size_t count;
};

/* The attempt that a slot ran last. */
struct last_attempt {
	char *file;
	double ended; /* It is NAN if the attempt did not go smoothly, since a check or a restart then follows. */
};

struct reading {
	struct durations *durations;
	struct string_index positions; /* Each test's position in `durations`, plus one. */
	bool run_counts;

	struct string_index slot_positions; /* Each slot's position in `slots`, plus one. */
	struct last_attempt *slots;
	size_t slot_count;
	struct gaps between_files, between_tests;
};

static bool is_plausible(double seconds)
{
	return seconds >= 0 && seconds <= LONGEST_SECONDS;
}

/* A shorter time says nothing, and whole milliseconds come out of the store exactly as they went in. */
static double in_whole_milliseconds(double seconds)
{
	return round(seconds * 1000) / 1000;
}

/* A later time for the same name replaces the earlier one. */
static int put(struct reading *reading, struct timings *timings, const char *name, double seconds, struct err *e)
{
	size_t *position = string_index_at(&reading->positions, name);

	if (!*position) {
		ARRAY_PUSH(timings->items, timings->count)->name = xstrdup(name);
		*position = timings->count;
	}
	timings->items[*position - 1].seconds = in_whole_milliseconds(seconds);
	return timings->count > MAX_NODES ? err_input(e, "it has more than the limit of %d tests", MAX_NODES) : 1;
}

static void note_gap(struct reading *reading, const cJSON *record)
{
	struct attempt attempt = attempt_from_json(0, record);
	SCOPED(str) char *slot = xasprintf("%s %s", str_or(attempt.host, ""), attempt.slot);
	size_t *position = string_index_at(&reading->slot_positions, slot);
	char *file = nodeid_file(json_str(record, "nodeid"));
	bool is_smooth = outcome_is_verdict(attempt.outcome) && !outcome_is_unresolved(attempt.outcome);

	if (!*position) {
		ARRAY_PUSH(reading->slots, reading->slot_count)->ended = NAN;
		*position = reading->slot_count;
	}
	struct last_attempt *last = &reading->slots[*position - 1];
	struct gaps *gaps = str_equal(file, last->file) ? &reading->between_tests : &reading->between_files;
	double gap = attempt.started - last->ended;

	/* Times are rounded, so a gap of nothing may come out a little below 0. */
	if (is_smooth && is_plausible(fabs(gap)))
		*ARRAY_PUSH(gaps->seconds, gaps->count) = fmax(gap, 0);
	str_assign_owned(&last->file, file);
	last->ended = is_smooth ? attempt.started + attempt.duration : NAN;
}

static int take_record(void *context, const cJSON *record, struct err *e)
{
	struct reading *reading = context;
	const char *type = json_str(record, "type"), *nodeid = json_str(record, "nodeid");
	double seconds = json_num(record, "duration", -1);

	if (str_equal(type, "run")) {
		reading->run_counts = run_kind_counts(run_kind_of(record)) && !json_str(record, "invalid_reason");
		ARRAY_EACH(slot, reading->slots, reading->slot_count)
			slot->ended = NAN;
	}
	if (!reading->run_counts || !nodeid)
		return 1;
	if (str_equal(type, "attempt") && json_str(record, "slot"))
		note_gap(reading, record);
	if (str_equal(type, "result") && is_plausible(seconds))
		return put(reading, &reading->durations->tests, nodeid, seconds, e);
	return 1;
}

static int by_seconds(const void *a, const void *b)
{
	return COMPARE(*(const double *)a, *(const double *)b);
}

/* A pause or a closed window is a gap too, so the mean would not do. */
static double median(struct gaps *gaps)
{
	ARRAY_SORT(gaps->seconds, gaps->count, by_seconds);
	return gaps->count ? in_whole_milliseconds(gaps->seconds[(gaps->count - 1) / 2]) : 0;
}

static int conclude(struct reading *reading)
{
	timings_sort(&reading->durations->tests);
	timings_sort(&reading->durations->files);
	reading->durations->between_files = median(&reading->between_files);
	reading->durations->between_tests = median(&reading->between_tests);
	return 0;
}

static void reading_drop(struct reading *reading)
{
	string_index_drop(&reading->positions);
	string_index_drop(&reading->slot_positions);
	ARRAY_EACH(slot, reading->slots, reading->slot_count)
		free(slot->file);
	free(reading->slots);
	free(reading->between_files.seconds);
	free(reading->between_tests.seconds);
}

/* Takes the entries of { NAME: SECONDS } for which there is no time yet. */
static int take_table(struct reading *reading, const cJSON *table, struct err *e)
{
	if (table && !cJSON_IsObject(table))
		return err_input(e, "'%.200s' is not a table of times: %s", str_or(table->string, ""), KINDS);
	JSON_EACH(entry, table) {
		struct durations *durations = reading->durations;

		if (cJSON_IsNull(entry) || string_index_get(&reading->positions, entry->string))
			continue;
		if (!cJSON_IsNumber(entry) || !is_plausible(entry->valuedouble))
			return err_input(e, "the value of '%.200s' is not a number of seconds: %s", entry->string,
					 KINDS);
		if (put(reading, strstr(entry->string, "::") ? &durations->tests : &durations->files, entry->string,
			entry->valuedouble, e) < 0)
			return -1;
	}
	return 0;
}

/*
 * The file is { JOB: { CONFIGURATION: { FILE: SECONDS } } }, and PyTorch's runner takes one table from it, by these
 * variables. Here a file that this table lacks is also looked for in the default job's other tables, because a
 * campaign may have the files of any stage.
 */
static int take_test_times(struct reading *reading, const cJSON *jobs, const struct strv *env, struct err *e)
{
	const char *full_name = str_or(env_get(env, "JOB_NAME"), str_or(env_get(env, "BUILD_ENVIRONMENT"), ""));
	const char *end = strstr(full_name, " / test ("),
		   *configuration = str_or(env_get(env, "TEST_CONFIG"), "default");
	SCOPED(str) char *name = xstrndup(full_name, end ? (size_t)(end - full_name) : strlen(full_name));
	const cJSON *job = json_get(jobs, name), *fallback = json_get(jobs, "default");

	if (!fallback)
		fallback = job;
	/* A file with a single job needs no variable to choose it. */
	if (!fallback && !jobs->child->next)
		fallback = jobs->child;
	if (!cJSON_IsObject(fallback))
		return err_input(e, "it has no job 'default', nor one that JOB_NAME or BUILD_ENVIRONMENT names: %s",
				 KINDS);
	if (take_table(reading, json_get(job, configuration), e) < 0 ||
	    take_table(reading, json_get(fallback, configuration), e) < 0 ||
	    take_table(reading, json_get(fallback, "default"), e) < 0)
		return -1;
	JSON_EACH(table, fallback)
		if (take_table(reading, table, e) < 0)
			return -1;
	return 0;
}

int durations_parse(const char *text, const char *name, const struct strv *env, struct durations *durations,
		    struct err *e)
{
	SCOPED(reading) struct reading reading = { .durations = durations };

	if (export_reader_recognises(text))
		return export_text_each(text, name, take_record, &reading, e) < 0 ? -1 : conclude(&reading);
	if (text[strspn(text, " \t\n")] != '{')
		return err_input(e, "%s %s: %s", name, *text ? "is no file of durations" : "is empty", KINDS);
	SCOPED(json) cJSON *object = json_parse_file(text, name, e);

	if (!object)
		return -1;
	if (cJSON_IsObject(object->child) ? take_test_times(&reading, object, env, e) < 0
					  : take_table(&reading, object, e) < 0)
		return err_input(e, "%s: %s", name, e->msg);
	return conclude(&reading);
}

int durations_read(const char *path, const struct strv *env, struct durations *durations, struct err *e)
{
	SCOPED(reading) struct reading reading = { .durations = durations };
	SCOPED(buf) struct buf text = { 0 };

	if (export_file_is(path))
		return export_file_each(path, take_record, &reading, e) < 0 ? -1 : conclude(&reading);
	if (textfile_read(path, MAX_LOG_BYTES, &text, e) < 0)
		return -1;
	return durations_parse(buf_str(&text), path, env, durations, e);
}
