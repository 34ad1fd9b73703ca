#include "tests/sim/collection.h"

#include "common/text.h"

static bool lists(const cJSON *files, const char *file)
{
	JSON_EACH(listed, files)
		if (str_equal(listed->valuestring, file) || str_equal(listed->valuestring, "."))
			return true;
	return false;
}

static bool is_wanted(const cJSON *job, const char *file)
{
	const cJSON *chosen = json_get(job, json_get(job, "only") ? "only" : "paths");

	return (!json_first(chosen) || lists(chosen, file)) && !lists(json_get(job, "skip"), file);
}

static void report_broken(struct worker *worker, long process, const struct suite *suite)
{
	worker_send(worker, "uncollectable", ",\"process\":%ld,\"file\":\"%s\",\"message\":\"ImportError\"", process,
		    suite->file);
}

static void list_suite(struct worker *worker, long process, const struct suite *suite, size_t *position)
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
	worker_send(worker, "suite",
		    ",\"process\":%ld,\"file\":\"%s\",\"nodes\":[%s],\"positions\":[%s],\"serial\":[%s],\"traits\":{}",
		    process, suite->file, buf_str(&ids), buf_str(&positions), buf_str(&serial));
}

bool collection_report(struct worker *worker, long process, const cJSON *job, bool sees_no_gpu, double seconds)
{
	const struct project *project = worker->project;
	bool discovers = json_bool(job, "discover"), runs = !discovers || json_bool(job, "then_runs");
	const char *blindness = sees_no_gpu ? ",\"sees_no_gpu\":true" : "";
	size_t count = 0;

	for (const struct suite *suite = project->suites; suite < project->suites + project->suite_count; suite++) {
		if (!is_wanted(job, suite->file))
			continue;
		if (discovers) {
			list_suite(worker, process, suite, &count);
		} else if (suite_is_uncollectable(suite) && !json_bool(job, "together")) {
			report_broken(worker, process, suite);
			return false;
		} else {
			count += suite->count;
		}
	}
	if (discovers)
		worker_send(worker, "collected", ",\"process\":%ld,\"conftests\":[],\"warnings\":[]%s", process,
			    blindness);
	if (runs)
		worker_send(worker, "ready", ",\"process\":%ld,\"count\":%zu,\"memory\":1e9,\"seconds\":%.3f%s",
			    process, count, seconds, discovers ? "" : blindness);
	return runs;
}
