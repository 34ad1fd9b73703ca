/* The answer of `export`: each run with its manifest, attempts and results, as one JSON record a line. */
#include "daemon/report/report.h"
#include "daemon/store/annotations.h"
#include "daemon/store/notices.h"
#include "daemon/store/runs.h"
#include "daemon/store/shards.h"
#include "daemon/triage/culprit_findings.h"
#include "daemon/triage/findings.h"

struct exporter {
	struct output_stream *out;
	int run;
	const cJSON *suites, *suite; /* The second is that of the latest test, which the next is likely to share. */
};

/*
 * Writes a record with the members of `fields`, and then frees that object. They are not copied, since an aborted CI
 * job has only seconds for its export.
 */
static void write_record(const struct exporter *exporter, const char *type, cJSON *fields)
{
	SCOPED(json) cJSON *record = fields;

	if (exporter->run)
		json_set_int(record, "run", exporter->run);
	SCOPED(str) char *text = json_text(record);

	buf_printf(&exporter->out->text, "{\"type\":\"%s\"%s", type, json_first(record) ? "," : "");
	buf_puts(&exporter->out->text, text + strlen("{"));
	buf_putc(&exporter->out->text, '\n');
	output_stream_flush_if_full(exporter->out);
}

static bool write_manifest_entry(void *context, const struct result_row *row)
{
	struct exporter *exporter = context;
	cJSON *entry = cJSON_CreateObject();

	for (const cJSON *suite = json_first(exporter->suites);
	     suite && json_int(exporter->suite, "id", 0) != row->suite; suite = suite->next)
		exporter->suite = suite;
	json_set_str(entry, "suite", json_str(exporter->suite, "path"));
	json_set_str(entry, "cause", row->outcome == OUTCOME_EXCLUDED ? row->cause : NULL);
	json_set_str(entry, "nodeid", row->nodeid);
	json_set_str(entry, "excluded", row->outcome == OUTCOME_EXCLUDED ? str_or(row->message, "excluded") : NULL);
	write_record(exporter, "manifest", entry);
	return true;
}

static void write_divided_test(void *exporter, const struct divided_test *test)
{
	write_record(exporter, "division", divided_test_encode(test));
}

static void write_attempt(void *exporter, const cJSON *attempt)
{
	static const char *const of_start[] = { "nodeid", "started", "slot", "host" };
	cJSON *started = cJSON_CreateObject();

	for (size_t i = 0; i < ARRAY_LEN(of_start); i++)
		json_set_str(started, of_start[i], json_str(attempt, of_start[i]));
	write_record(exporter, "started", started);
	write_record(exporter, "attempt", json_copy(attempt));
}

static bool write_result(void *exporter, const struct result_row *row)
{
	if (!outcome_is_verdict(row->outcome) && row->outcome != OUTCOME_NOT_RUN)
		return true;
	cJSON *result = result_to_json(row);

	json_set_int(result, "attempt", row->attempt);
	json_set_time(result, "decided", row->decided);
	write_record(exporter, "result", result);
	return true;
}

static cJSON *describe_run(struct store *store, struct scope run)
{
	cJSON *row = store_run(store, run);
	SCOPED(shard) struct shard shard = store_shard(store, run);

	if (shard.count)
		codec_encode(SHARD_FIELDS, &shard, json_object_at(row, "shard"));
	json_set_time(row, "created", json_num(row, "created", 0));
	json_set_time(row, "finished", json_num(row, "finished", 0));
	json_set(row, "fingerprint", store_document(store, run, "fingerprint"));
	json_set(row, "findings", findings_of_run(store, run));
	if (run_kind_of(row) == KIND_CULPRIT)
		json_set(row, "culprit_search", culprits_of_run(store, run));
	json_set(row, "stretches", store_intervals(store, run));
	json_set(row, "session_failures", store_session_failures(store, run));
	json_remove(row, "memory");
	json_remove(row, "parent");
	json_remove(row, "token");
	json_remove(row, "code");
	json_remove(row, "number");
	return row;
}

void export_journals(struct store *store, struct scope scope, struct output_stream *out)
{
	SCOPED(json) cJSON *corrections = store_corrections(store, scope.campaign);
	SCOPED(json) cJSON *notes = store_notes(store, scope.campaign);
	SCOPED(json) cJSON *suites = store_suites(store, scope.campaign);
	struct exporter exporter = { .out = out, .suites = suites };
	int last;

	for (scope_runs(store, scope, &exporter.run, &last); exporter.run <= last; exporter.run++) {
		struct scope run = { .campaign = scope.campaign, .run = exporter.run };

		write_record(&exporter, "run", describe_run(store, run));
		store_each_divided_test(store, run, write_divided_test, &exporter);
		store_each_result(store, run, 0, write_manifest_entry, &exporter);
		store_each_attempt(store, run, write_attempt, &exporter);
		store_each_result(store, run, 0, write_result, &exporter);
	}
	if (scope.run) /* Corrections and notes belong to the whole campaign. */
		return;
	exporter.run = 0;
	JSON_EACH(correction, corrections)
		write_record(&exporter, "correction", json_copy(correction));
	JSON_EACH(note, notes)
		if (json_int(note, "campaign", 0) == scope.campaign)
			write_record(&exporter, "note", json_copy(note));
}
