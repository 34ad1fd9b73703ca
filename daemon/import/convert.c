#include "daemon/import/convert.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "common/fs.h"
#include "common/json.h"
#include "common/text.h"
#include "daemon/import/export_reader.h"
#include "daemon/import/import.h"
#include "proto/limits.h"

static cJSON *totals_json(const struct totals *totals)
{
	cJSON *object = cJSON_CreateObject();

	for (enum total total = 0; total < TOTAL_COUNT; total++)
		if (totals->of[total] != NOT_COUNTED)
			json_set_int(object, total_name(total), totals->of[total]);
	return object;
}

static cJSON *mismatches_json(const struct mismatches *mismatches)
{
	cJSON *list = cJSON_CreateArray();

	for (size_t i = 0; i < mismatches->count; i++) {
		const struct mismatch *mismatch = &mismatches->items[i];
		cJSON *entry = json_push_object(list);

		json_set_str(entry, "file", mismatch->file);
		json_set_str(entry, "message", mismatch->message);
		json_set(entry, "counted", totals_json(&mismatch->counted));
		json_set(entry, "found", totals_json(&mismatch->found));
	}
	return list;
}

static cJSON *job_failures_json(const struct imported *imported)
{
	cJSON *list = cJSON_CreateArray();

	ARRAY_EACH(failure, imported->job_failures, imported->job_failure_count) {
		cJSON *entry = json_push_object(list);

		json_set_str(entry, "message", failure->message);
		json_set_str(entry, "traceback", failure->details);
	}
	return list;
}

static void write_attempt(struct imported *imported, const struct imported_node *node, size_t index, bool is_first,
			  FILE *out)
{
	struct imported_attempt *attempt = &imported->attempts[index];
	SCOPED(json) cJSON *record = cJSON_CreateObject();
	SCOPED(str) char *host = import_origin(attempt);

	import_unspill(imported, attempt);
	json_set_str(record, "nodeid", node->nodeid);
	json_set_str(record, "outcome", outcome_name(attempt->outcome));
	json_set_str(record, "cause", attempt->cause);
	json_set_str(record, "host", host);
	json_set_bool(record, "inner", attempt->inner);
	json_set_num(record, "started", attempt->started);
	json_set_num(record, "duration", attempt->duration);
	json_set_str(record, "message", attempt->message);
	json_set_str(record, "traceback", attempt->traceback);
	json_set_str(record, "output", attempt->output);
	json_set_bool(record, "first", is_first);
	if ((long)index == node->verdict.attempt) {
		json_set_int(record, "attempts", (long)node->count);
		json_set_bool(record, "flaky", node->verdict.flaky);
	}
	SCOPED(str) char *line = json_text(record);

	long before = ftell(out);

	fs_pace_spool(fileno(out), before, before + fprintf(out, "%s\n", line));
	import_free_texts(attempt);
}

static int write_nodes(struct imported *imported, const char *path, struct err *e)
{
	FILE *out = fopen(path, "r+e");

	ARRAY_EACH(node, imported->nodes, out ? imported->node_count : 0)
		for (size_t i = node->first, written = 0; node->verdict.is_verdict && i < node->first + node->count;
		     i++)
			if (imported->attempts[i].outcome != OUTCOME_EXCLUDED || (long)i == node->verdict.attempt)
				write_attempt(imported, node, i, !written++, out);
	bool failed = !out || ferror(out) || ferror(imported->spill);

	if ((out && fclose(out)) || failed)
		return err_system(e, "cannot write in the state folder: %s", strerror(errno));
	return 0;
}

static int convert(const cJSON *job, struct imported *imported, cJSON *reply, struct err *e)
{
	SCOPED(strv) struct strv warnings = { 0 };
	size_t verdicts = 0;
	char start[64];

	JSON_EACH(file, json_get(job, "files"))
		if (fs_read_small(file->valuestring, start, sizeof start) && handover_is_export(start))
			json_set_bool(reply, "is_export", true);
	if (json_bool(reply, "is_export"))
		return 0;
	if (!(imported->spill = fdopen(fs_open_spool(json_str(job, "folder")), "r+")))
		return err_system(e, "cannot write in the state folder: %s", strerror(errno));
	JSON_EACH(file, json_get(job, "files"))
		if (import_path(imported, file->valuestring, e) < 0)
			return -1;
	import_conclude(imported);
	import_warnings(imported, &warnings);
	for (size_t i = 0; i < imported->node_count; i++)
		verdicts +=
			imported->nodes[i].verdict.is_verdict && imported->nodes[i].verdict.outcome != OUTCOME_EXCLUDED;
	if (!verdicts && !imported->job_failure_count)
		return err_input(
			e,
			"%s proves no verdict%s%s; import reads JUnit XML, GoogleTest's reports, and the logs of pytest, GoogleTest, ctest and run_tests.py",
			json_first(json_get(job, "files"))->valuestring, warnings.count ? ": " : "",
			warnings.count ? warnings.items[0] : "");
	if (verdicts > MAX_NODES)
		return err_input(e, "that is %zu nodes, and the limit of a campaign is %d", verdicts, MAX_NODES);
	json_set(reply, "warnings", json_from_strv(&warnings));
	json_set(reply, "mismatches", mismatches_json(&imported->mismatches));
	json_set(reply, "job_failures", job_failures_json(imported));
	return write_nodes(imported, json_str(job, "out"), e);
}

int convert_main(void)
{
	SCOPED(buf) struct buf input = { 0 };
	SCOPED(json) cJSON *job = fd_read_all(STDIN_FILENO, MAX_REQUEST_BYTES, &input) ? json_parse(input.data) : NULL;
	SCOPED(json) cJSON *reply = cJSON_CreateObject();
	SCOPED(imported) struct imported imported = { .program = json_str(job, "program") };
	struct err e;

	if (!json_count(job, "files") || !json_str(job, "folder") || !json_str(job, "out"))
		return 2;
	if (convert(job, &imported, reply, &e) < 0) {
		json_set_str(reply, "error", e.msg);
		json_set_bool(reply, "is_bad_input", e.kind == ERR_INPUT);
	}
	if (imported.spill && fflush(imported.spill) == 0)
		fs_empty_spool(fileno(imported.spill));
	SCOPED(str) char *text = json_text(reply);

	return puts(text) < 0;
}
