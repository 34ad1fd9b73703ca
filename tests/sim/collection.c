#include "tests/sim/collection.h"

#include "common/text.h"
#include "tests/sim/widths.h"

static bool lists(const cJSON *files, const char *file)
{
	JSON_EACH(listed, files)
		if (str_equal(listed->valuestring, file) || str_equal(listed->valuestring, "."))
			return true;
	return false;
}

static bool is_wanted(const cJSON *job, const struct suite *suite)
{
	const cJSON *chosen = json_get(job, json_get(job, "only") ? "only" : "paths");

	return (!json_first(chosen) || lists(chosen, suite->file)) && !lists(json_get(job, "skip"), suite->file) &&
	       (!suite->label || str_equal(json_str(job, "label"), suite->label));
}

static void report_broken(struct worker *worker, long process, const struct suite *suite)
{
	worker_send(worker, "uncollectable", ",\"process\":%ld,\"file\":\"%s\",\"message\":\"ImportError\"", process,
		    suite->file);
}

/*
 * The number of GPUs in view changes what a file defines. With the wrong number it has a test that no project has, so
 * the seed fails if the daemon keeps that list.
 */
static void list_suite(struct worker *worker, long process, const struct suite *suite, bool has_right_width,
		       size_t *position)
{
	SCOPED(buf) struct buf ids = { 0 };
	SCOPED(buf) struct buf positions = { 0 };
	SCOPED(buf) struct buf serial = { 0 };

	worker_send(worker, "collecting", ",\"process\":%ld,\"file\":\"%s\"", process, suite->file);
	if (suite_is_uncollectable(suite))
		report_broken(worker, process, suite);
	for (size_t i = 0; i < suite->count && !suite_is_uncollectable(suite); i++) {
		buf_printf(&ids, "%s\"%s\"", i ? "," : "", suite->tests[i]->nodeid);
		buf_printf(&positions, "%s%zu", i ? "," : "", (*position)++);
		if (suite->tests[i]->serial)
			buf_printf(&serial, "%s%zu", serial.len ? "," : "", i);
	}
	if (!has_right_width && ids.len) {
		buf_printf(&ids, ",\"%s::collected_with_the_wrong_number_of_gpus\"", suite->file);
		buf_printf(&positions, ",%zu", (*position)++);
	}
	worker_send(worker, "suite",
		    ",\"process\":%ld,\"file\":\"%s\",\"nodes\":[%s],\"positions\":[%s],\"serial\":[%s],\"traits\":{}",
		    process, suite->file, buf_str(&ids), buf_str(&positions), buf_str(&serial));
}

bool collection_report(const struct pytest *process, bool sees_no_gpu)
{
	struct worker *worker = process->worker;
	const cJSON *job = process->job;
	const struct project *project = worker->project;
	bool discovers = json_bool(job, "discover"), goes_on = !discovers || json_bool(job, "then_runs");
	const char *blindness = sees_no_gpu ? ",\"sees_no_gpu\":true" : "";
	size_t count = 0;

	for (const struct suite *suite = project->suites; suite < project->suites + project->suite_count; suite++) {
		if (!is_wanted(job, suite))
			continue;
		if (discovers) {
			list_suite(worker, process->id, suite, widths_suit_file(process, suite), &count);
		} else if (suite_is_uncollectable(suite) && !json_bool(job, "together")) {
			report_broken(worker, process->id, suite);
			return false;
		} else {
			count += suite->count;
		}
	}
	if (discovers)
		worker_send(worker, "collected", ",\"process\":%ld,\"conftests\":[],\"warnings\":[]%s", process->id,
			    blindness);
	if (goes_on)
		worker_send(worker, "ready", ",\"process\":%ld,\"count\":%zu,\"memory\":1e9,\"seconds\":%.3f%s",
			    process->id, count, mono_now() - process->began, discovers ? "" : blindness);
	return goes_on;
}

double collection_seconds(const struct pytest *process)
{
	const struct project *project = process->worker->project;
	double seconds = project->import_seconds;

	if (!json_bool(process->job, "discover"))
		return seconds;
	ARRAY_EACH(suite, project->suites, project->suite_count)
		if (is_wanted(process->job, suite))
			seconds += project->seconds_to_list_file;
	return seconds;
}
