#include "daemon/import/convert.h"

#include <unistd.h>

#include "common/fs.h"
#include "daemon/import/export_set.h"
#include "daemon/import/import.h"
#include "proto/limits.h"

static void write_attempt(struct imported *imported, const struct imported_node *node, size_t index, bool is_first,
			  FILE *out)
{
	struct imported_attempt *attempt = &imported->attempts[index];
	SCOPED(json) cJSON *record = cJSON_CreateObject();
	SCOPED(str) char *host = import_origin_name(attempt);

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

static int fail_to_write(struct err *e)
{
	return err_system(e, "cannot write in the state folder: %s", strerror(errno));
}

static int write_tests(struct imported *imported, const char *path, struct err *e)
{
	FILE *out = fopen(path, "r+e");

	if (!out)
		return fail_to_write(e);
	ARRAY_EACH(node, imported->nodes, imported->node_count)
		for (size_t i = node->first, written = 0; node->verdict.is_verdict && i < node->first + node->count;
		     i++)
			if (imported->attempts[i].outcome != OUTCOME_EXCLUDED || (long)i == node->verdict.attempt)
				write_attempt(imported, node, i, !written++, out);
	bool failed = ferror(out) || ferror(imported->spill);

	return fclose(out) || failed ? fail_to_write(e) : 0;
}

static int find_exports(const cJSON *job, cJSON *reply, struct err *e)
{
	SCOPED(strv) struct strv paths = { 0 };
	SCOPED(export_set) struct export_set set = { 0 };

	json_to_strv(json_get(job, "files"), &paths);
	if (export_set_find(&set, &paths, e) < 0)
		return -1;
	if (!set.files.count)
		return 0;
	json_set(reply, "exports", json_from_strv(&set.files));
	json_set(reply, "warnings", json_from_strv(&set.warnings));
	ARRAY_EACH(index, set.shards, set.shard_count)
		json_push_num(json_array_at(reply, "shards"), *index);
	return 0;
}

static int convert(const cJSON *job, struct imported *imported, cJSON *reply, struct err *e)
{
	SCOPED(strv) struct strv warnings = { 0 };
	size_t verdicts = 0;

	if (find_exports(job, reply, e) < 0)
		return -1;
	if (json_get(reply, "exports"))
		return 0;
	imported->spill = fdopen(fs_open_spool(json_str(job, "folder")), "r+");
	if (!imported->spill)
		return fail_to_write(e);
	JSON_EACH(file, json_get(job, "files"))
		if (import_path(imported, file->valuestring, e) < 0)
			return -1;
	import_conclude(imported);
	import_warnings(imported, &warnings);
	ARRAY_EACH(node, imported->nodes, imported->node_count)
		if (node->verdict.is_verdict && node->verdict.outcome != OUTCOME_EXCLUDED)
			verdicts++;
	if (!verdicts && !imported->job_failures.count)
		return err_input(
			e,
			"%s proves no verdict%s%s; import reads JUnit XML, GoogleTest's reports, and the logs of pytest, GoogleTest, ctest and run_tests.py",
			json_first(json_get(job, "files"))->valuestring, warnings.count ? ": " : "",
			warnings.count ? warnings.items[0] : "");
	if (verdicts > MAX_NODES)
		return err_input(e, "that is %zu tests, and the limit of a campaign is %d", verdicts, MAX_NODES);
	json_set(reply, "warnings", json_from_strv(&warnings));
	codec_encode(IMPORT_PROBLEM_FIELDS, imported, reply);
	return write_tests(imported, json_str(job, "out"), e);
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
