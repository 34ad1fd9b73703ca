#include "daemon/report/baseline_file.h"

#include "common/textfile.h"
#include "daemon/core/ledger.h"
#include "daemon/import/export_reader.h"
#include "daemon/model/attempt.h"
#include "daemon/store/runs.h"
#include "proto/limits.h"

/* The results of an export's runs are laid over each other, as in the latest view of its campaign. */
struct exported {
	struct diff_side *side;
	cJSON **fingerprint;
	struct signer *signer;
	bool run_counts;

	/* The failed attempts, whose texts a signature needs. The index has their positions by id, counted from 1. */
	cJSON **attempts;
	size_t attempt_count;
	struct string_index attempt_positions;

	struct string_index decided; /* When each failure or pass was decided, in milliseconds, by the test's id. */
};

static void exported_drop(struct exported *exported)
{
	ARRAY_EACH(attempt, exported->attempts, exported->attempt_count)
		cJSON_Delete(*attempt);
	free(exported->attempts);
	string_index_drop(&exported->attempt_positions);
	string_index_drop(&exported->decided);
	signer_drop(&exported->signer);
}

static size_t *attempt_position(struct exported *exported, const cJSON *record, const char *key)
{
	SCOPED(str) char *id = xasprintf("%ld", json_int(record, key, 0));

	return string_index_at(&exported->attempt_positions, id);
}

static size_t milliseconds_of(const cJSON *record, const char *key)
{
	return (size_t)fmin(fmax(1000 * time_from_json(record, key, 0), 0), 1e15);
}

static enum outcome outcome_so_far(const struct diff_side *side, const char *nodeid)
{
	size_t position = string_index_get(&side->positions, nodeid);

	return position ? side->tests[position - 1].outcome : OUTCOME_PENDING;
}

static void take_result(struct exported *exported, const cJSON *record, struct result_row row)
{
	size_t position = json_get(record, "attempt") ? *attempt_position(exported, record, "attempt") : 0;
	const cJSON *attempt = position ? exported->attempts[position - 1] : NULL;

	if (!exported->run_counts || !overlay_replaces(outcome_so_far(exported->side, row.nodeid), row.outcome))
		return;
	row.cause = json_str(record, "cause");
	row.message = json_str(record, "message");
	row.traceback = json_str(attempt, "traceback");
	row.output = json_str(attempt, "output");
	/* An export of version 1.0 does not say which attempt it quotes, and a guessed signature would seem to change.
	 */
	diff_side_set(exported->side, &row, attempt ? exported->signer : NULL);
	*string_index_at(&exported->decided, row.nodeid) = milliseconds_of(record, "decided");
}

static void take_correction(struct exported *exported, const cJSON *record, struct result_row row)
{
	row.cause = "corrected";
	row.message = json_str(record, "reason");
	if (milliseconds_of(record, "time") >= string_index_get(&exported->decided, row.nodeid) ||
	    outcome_so_far(exported->side, row.nodeid) == OUTCOME_MISSED)
		diff_side_set(exported->side, &row, exported->signer);
}

static int take_line(struct exported *exported, const char *line, struct err *e)
{
	SCOPED(json) cJSON *record = json_count_values(line) <= MAX_JSON_VALUES ? json_parse(line) : NULL;
	const char *type = json_str(record, "type");
	struct result_row row = { .nodeid = json_str(record, "nodeid"),
				  .outcome = outcome_parse(json_str(record, "outcome")),
				  .duration = NAN };
	bool is_result = str_equal(type, "result"), is_correction = str_equal(type, "correction");

	if (!type || ((is_result || is_correction) && (!row.nodeid || row.outcome == OUTCOME_UNKNOWN)))
		return err_input(e, "it is not a record of 'campaign export'; was the file cut short?");
	if (str_equal(type, "run")) {
		exported->run_counts = run_kind_counts(run_kind_of(record)) && !json_str(record, "invalid_reason");
		if (exported->run_counts && !*exported->fingerprint)
			*exported->fingerprint = json_copy(json_get(record, "fingerprint"));
		if (exported->run_counts)
			diff_side_add_outside(exported->side, json_get(record, "session_failures"), exported->signer);
	} else if (str_equal(type, "attempt") && outcome_is_unresolved(row.outcome)) {
		*attempt_position(exported, record, "id") = exported->attempt_count + 1;
		*ARRAY_PUSH(exported->attempts, exported->attempt_count) = json_steal(&record);
	} else if (is_result) {
		take_result(exported, record, row);
	} else if (is_correction) {
		take_correction(exported, record, row);
	}
	return 0;
}

static int parse_export(struct baseline_file *file, char *text, struct err *e)
{
	SCOPED(exported) struct exported exported = { .side = &file->results,
						      .fingerprint = &file->fingerprint,
						      .signer = signer_new(NULL, NULL, e) };
	long number = 0;

	for (const char *line; (line = text_next_line(&text));) {
		number++;
		if (line[strspn(line, " \t")] && take_line(&exported, line, e) < 0)
			return err_input(e, "%s, line %ld: %s", file->path, number, e->msg);
	}
	return 0;
}

static int parse_list(struct baseline_file *file, const char *text, struct err *e)
{
	const struct buf bytes = { .data = (char *)text, .len = strlen(text) };
	char first = text[strspn(text, " \t\n")];

	if (bytes.len <= MAX_LIST_BYTES && skiplist_parse(&file->list, &bytes, file->path, e) == 0)
		return 0;
	if (first && strchr("<{[", first))
		return err_input(
			e,
			"%s is neither an export nor a list of test ids: 'campaign import' reads reports and logs, "
			"and 'campaign baseline' then lists their failures",
			file->path);
	if (bytes.len > MAX_LIST_BYTES)
		return err_input(e, "%s is larger than the limit of %d MiB for a list", file->path,
				 MAX_LIST_BYTES >> 20);
	return -1;
}

int baseline_file_parse(struct baseline_file *file, const char *path, char *text, struct err *e)
{
	*file = (struct baseline_file){ .path = xstrdup(path), .is_export = export_reader_recognises(text) };
	return file->is_export ? parse_export(file, text, e) : parse_list(file, text, e);
}

int baseline_file_read(struct baseline_file *file, const char *path, struct err *e)
{
	SCOPED(buf) struct buf text = { 0 };

	if (textfile_read(path, MAX_PIPED_BYTES, &text, e) < 0)
		return -1;
	return baseline_file_parse(file, path, text.data ? text.data : (char[]){ "" }, e);
}

void baseline_file_drop(struct baseline_file *file)
{
	skiplist_drop(&file->list);
	free(file->path);
	cJSON_Delete(file->fingerprint);
	diff_side_drop(&file->results);
}
