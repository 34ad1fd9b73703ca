#include "daemon/import/export_reader.h"

#include "common/regex.h"
#include "daemon/framework/pytest/nodeid.h"
#include "daemon/store/annotations.h"
#include "daemon/store/journal.h"
#include "daemon/store/notices.h"
#include "daemon/store/results.h"
#include "daemon/store/runs.h"
#include "daemon/triage/culprit_findings.h"
#include "proto/limits.h"
#include "proto/params.h"

enum { MOST_RUNS = 10000 };

bool export_reader_recognises(const char *start)
{
	return regex_occurs("^(?:\ufeff)?\\s*\\{\\s*\"type\"\\s*:\\s*\"run\"", start);
}

static struct scope present_run(const struct export_reader *reader)
{
	return (struct scope){ .campaign = reader->campaign, .run = reader->run };
}

static size_t *our_id(struct string_index *index, const cJSON *record, const char *key)
{
	SCOPED(str) char *theirs = xasprintf("%ld", json_int(record, key, 0));

	return string_index_at(index, theirs);
}

/* A rerun would import the file that an id names, so that file must be inside the project. */
static bool stays_inside(const char *nodeid)
{
	SCOPED(str) char *file = nodeid_file(nodeid);

	return *file != '/' && !str_starts(file, "../") && !strstr(file, "/../");
}

/* Returns the test's key, or -1. */
static long add_test(struct export_reader *reader, const cJSON *record, const char *excluded, struct err *e)
{
	const char *nodeid = json_str(record, "nodeid");

	if (!str_or(nodeid, NULL) || strlen(nodeid) > MAX_NODEID_BYTES || !stays_inside(nodeid))
		return err_input(e, "'%.200s' is not the id of a test inside a project", str_or(nodeid, ""));
	if (!store_find_node(reader->store, reader->campaign, nodeid) && ++reader->nodes > MAX_NODES)
		return err_input(e, "a campaign holds at most %d tests", MAX_NODES);
	SCOPED(str) char *file = nodeid_file(nodeid);

	return store_add_node(
		reader->store, present_run(reader), false,
		&(struct new_node){ .suite = store_add_suite(reader->store, reader->campaign,
							     str_or(json_str(record, "suite"), file), NULL),
				    .position = reader->nodes,
				    .nodeid = nodeid,
				    .exclusion_cause = excluded ? str_or(json_str(record, "cause"), "excluded") : NULL,
				    .exclusion_reason = excluded });
}

static int take_divided_test(struct export_reader *reader, const cJSON *record, struct err *e)
{
	struct shard_join *join = &reader->join;
	struct divided_test test = divided_test_decode(record);

	if (reader->run != 1 || !shard_join_takes_list(join))
		return 0;
	if (!test.shard || test.shard > join->first.count)
		return err_input(e, "'%.200s' is in none of the %d shards", str_or(test.nodeid, ""), join->first.count);
	/* A shard may have taken an exclusion back, so for one that is given, its own manifest decides. */
	if (join->is_given[test.shard] && !str_equal(test.cause, "disabled"))
		test.excluded = NULL;
	long node = add_test(reader, record, test.excluded, e);

	if (node < 0)
		return -1;
	shard_join_add_test(join, reader->store, present_run(reader), node, &test,
			    time_from_json(json_first(reader->runs), "created", 0));
	return 0;
}

/* Returns the key of the test that a record is about, or -1. */
static long find_test(const struct export_reader *reader, const cJSON *record, struct err *e)
{
	const char *nodeid = json_str(record, "nodeid");
	long node = store_find_node(reader->store, reader->campaign, nodeid);

	if (!node || (reader->join.present && reader->run == 1 && !shard_join_owns(&reader->join, node)))
		return err_input(e, "'%.200s' is not among its tests", str_or(nodeid, ""));
	return node;
}

static int take_manifest_entry(struct export_reader *reader, const cJSON *record, struct err *e)
{
	const char *excluded = json_str(record, "excluded");

	if (!reader->join.present || reader->run > 1)
		return add_test(reader, record, excluded, e) < 0 ? -1 : 0;
	long node = find_test(reader, record, e);

	if (node > 0 && excluded)
		store_exclude(reader->store, present_run(reader), false, node, excluded);
	return node < 0 ? -1 : 0;
}

static void take_attempt(struct export_reader *reader, long node, const cJSON *record)
{
	struct attempt attempt = attempt_from_json(node, record);

	if (json_get(record, "batch")) {
		size_t *batch = our_id(&reader->batches, record, "batch");

		if (!*batch)
			*batch =
				(size_t)store_begin_batch(reader->store, present_run(reader), str_or(attempt.slot, "?"),
							  attempt.host, 0, fmax(attempt.started, 0));
		attempt.batch = (long)*batch;
	}
	*our_id(&reader->attempts, record, "id") =
		(size_t)store_add_attempt(reader->store, present_run(reader), &attempt);
}

/* Returns the attempt that a result quotes. An export of version 1.0 does not name it, so it is found by its text. */
static long quoted_attempt(struct export_reader *reader, long node, const cJSON *record)
{
	SCOPED(json) cJSON *attempts =
		json_get(record, "attempt") ? NULL : store_attempts(reader->store, present_run(reader), node);

	JSON_EACH(attempt, attempts)
		if (str_equal(json_str(attempt, "outcome"), json_str(record, "outcome")) &&
		    str_equal(json_str(attempt, "message"), json_str(record, "message")))
			return json_int(attempt, "id", 0);
	return (long)*our_id(&reader->attempts, record, "attempt");
}

static void take_result(struct export_reader *reader, long node, const cJSON *record)
{
	const cJSON *run = cJSON_GetArrayItem(reader->runs, present_run(reader).run - 1);
	struct decision decision = { .is_verdict = true,
				     .flaky = json_bool(record, "flaky"),
				     .outcome = outcome_parse(json_str(record, "outcome")),
				     .attempt = quoted_attempt(reader, node, record) };

	store_set_verdict(
		reader->store, present_run(reader), false,
		&(struct verdict_row){ .node = node,
				       .decision = decision,
				       .attempts = (int)json_int(record, "attempts", 1),
				       .time = time_from_json(record, "decided", time_from_json(run, "created", 0)),
				       .expected = -1,
				       .retry_waived = json_bool(record, "retry_waived") });
}

static int take_test_record(struct export_reader *reader, const char *type, const cJSON *record, struct err *e)
{
	long node = find_test(reader, record, e);
	enum outcome outcome = outcome_parse(json_str(record, "outcome"));

	if (node < 0)
		return -1;
	bool is_final = outcome_is_verdict(outcome) || (outcome == OUTCOME_NOT_RUN && str_equal(type, "result"));

	if (str_equal(type, "attempt") ? outcome == OUTCOME_UNKNOWN : !is_final)
		return err_input(e, "'%.40s' is not an outcome", str_or(json_str(record, "outcome"), ""));
	if (str_equal(type, "attempt"))
		take_attempt(reader, node, record);
	else if (str_equal(type, "result"))
		take_result(reader, node, record);
	else
		store_add_correction(reader->store, reader->campaign, node, str_or(json_str(record, "was"), "?"),
				     outcome, str_or(json_str(record, "reason"), ""),
				     time_from_json(record, "time", 0));
	return 0;
}

static int take_run(struct export_reader *reader, const cJSON *record, struct err *e)
{
	bool is_shard = json_get(record, "shard"), is_joined = !reader->run && json_first(reader->runs);

	if (is_shard && reader->run)
		return err_input(e, "the export of another shard begins here: give import each shard's own file");
	if (!is_joined)
		cJSON_AddItemToArray(reader->runs, json_copy(record));
	reader->run = is_joined ? 1 : cJSON_GetArraySize(reader->runs);
	return is_shard || is_joined ? shard_join_add_run(&reader->join, json_first(reader->runs), record, e) : 0;
}

int export_reader_add_line(struct export_reader *reader, const char *line, struct err *e)
{
	SCOPED(json) cJSON *record = json_parse(line);
	const char *type = json_str(record, "type");

	if (!type || (!reader->run && !str_equal(type, "run")))
		return err_input(e, "it is not a record of 'campaign export'; was the file cut short?");
	/* Of a further shard's first run, little is kept. */
	if (str_equal(type, "run") && (reader->run || !json_first(reader->runs)))
		reader->run_values += json_count_values(line);
	if (str_equal(type, "run") &&
	    (cJSON_GetArraySize(reader->runs) == MOST_RUNS || reader->run_values > MAX_JSON_VALUES))
		return err_input(e, "an export has at most %d runs, described by %d values", MOST_RUNS,
				 MAX_JSON_VALUES);
	if (str_equal(type, "run"))
		return take_run(reader, record, e);
	if (str_equal(type, "division"))
		return take_divided_test(reader, record, e);
	if (str_equal(type, "manifest"))
		return take_manifest_entry(reader, record, e);
	if (is_choice("attempt|result|correction", type))
		return take_test_record(reader, type, record, e);
	if (str_equal(type, "note")) {
		/* Version 1.0 had only coarse signatures, and did not say so in its notes. */
		if (!json_get(record, "coarse"))
			json_set_bool(record, "coarse", json_str(record, "signature"));
		json_set_str(record, "node", json_str(record, "nodeid"));
		if (json_int(record, "run", 0) > 1)
			json_set_int(record, "run", json_int(record, "run", 0) + reader->earlier_reruns);
		store_add_note(reader->store, reader->campaign, record, time_from_json(record, "time", 0));
	}
	return 0;
}

int export_reader_end_file(struct export_reader *reader, struct err *e)
{
	const struct shard_join *join = &reader->join;

	if (!reader->run)
		return err_input(e, "it is empty");
	if (join->listed != join->first.total)
		return err_input(e, "it lists %ld of the shards' %ld tests; was the file cut short?", join->listed,
				 join->first.total);
	reader->run = 0;
	reader->earlier_reruns = cJSON_GetArraySize(reader->runs) - 1;
	string_index_drop(&reader->attempts);
	string_index_drop(&reader->batches);
	return 0;
}

enum imported_history export_reader_history(const struct export_reader *reader, int number)
{
	const cJSON *run = cJSON_GetArrayItem(reader->runs, number - 1);
	const char *setting = str_or(json_str(run, "setting"), "");

	if (!run_kind_counts(run_kind_of(run)) || json_str(run, "invalid_reason") || strstr(setting, " audit"))
		return REMEMBER_NOTHING;
	/* A setting has further words if its tests ran under Inductor, where they take other times. */
	return strchr(setting, ' ') ? REMEMBER_VERDICTS : REMEMBER_ALL;
}

/* Returns those of the exported options that are valid in this version. */
static cJSON *checked_options(const cJSON *theirs)
{
	static const char *const commands[] = { "submit", "audit", "rerun", "import" };
	cJSON *options = cJSON_CreateObject();
	struct err ignored;

	JSON_EACH(option, cJSON_IsObject(theirs) ? theirs : NULL) {
		SCOPED(json) cJSON *one = cJSON_CreateObject();

		json_set(one, option->string, json_copy(option));
		for (size_t i = 0; i < ARRAY_LEN(commands) && !is_choice("environment|cwd|campaign", option->string);
		     i++) {
			SCOPED(json) cJSON *checked = params_normalize(command_find(commands[i]), one, NULL, &ignored);

			json_merge(options, checked);
		}
	}
	json_set_bool(options, "handed_over", true);
	return options;
}

static void store_findings(const struct export_reader *reader, struct scope scope, cJSON *findings)
{
	SCOPED(regex) struct regex *theirs = regex_of("^campaign rerun \\d+");
	SCOPED(str) char *ours = xasprintf("campaign rerun %ld", scope.campaign);

	JSON_EACH(finding, findings) {
		SCOPED(buf) struct buf command = { 0 };

		if (!json_str(finding, "signature") || !json_str(finding, "finding") ||
		    !cJSON_GetStringValue(json_first(json_get(finding, "nodeids"))))
			return;
		buf_puts(&command, regex_search(theirs, json_str(finding, "rerun")) ? json_str(finding, "rerun") : "");
		regex_replace(theirs, &command, ours);
		json_set_str(finding, "rerun", str_or(command.data, NULL));
	}
	store_put_document(reader->store, scope, "imported_findings", findings);
}

static void store_history(const struct export_reader *reader, struct scope scope, const cJSON *run)
{
	JSON_EACH(interval, json_get(run, "stretches"))
		store_update_interval(
			reader->store, store_begin_interval(reader->store, scope, time_from_json(interval, "began", 0)),
			json_num(interval, "seconds", 0), str_or(json_str(interval, "ended_by"), "cancelled"));
	JSON_EACH(failure, json_get(run, "session_failures")) {
		const cJSON *file = json_first(json_get(failure, "files"));

		do
			store_add_session_failure(reader->store, scope, cJSON_GetStringValue(file),
						  str_or(json_str(failure, "message"), "?"),
						  json_str(failure, "traceback"));
		while (file && (file = file->next));
	}
}

int export_reader_finish(struct export_reader *reader, struct err *e)
{
	if (!reader->nodes)
		return err_input(e, "it has no test");
	JSON_EACH(run, reader->runs) {
		SCOPED(json) cJSON *options = checked_options(json_get(run, "options"));
		double created = time_from_json(run, "created", 0);
		struct scope scope = store_add_run(
			reader->store, reader->campaign,
			&(struct new_run){ .kind = run_kind_of(run) == KIND_TRIAL ? KIND_DIAGNOSTIC : run_kind_of(run),
					   .setting = str_or(json_str(run, "setting"), SETTING_IMPORTED),
					   .options = options,
					   .created = created });
		const char *unfinished = scope.run == 1 ? reader->join.unfinished : NULL;
		bool is_complete = !unfinished && str_equal(json_str(run, "state"), "completed") &&
				   !store_tally(reader->store, scope).nodes[OUTCOME_PENDING];

		store_freeze(reader->store, scope, str_or(json_str(run, "manifest_sha256"), "none"));
		store_set_state(reader->store, scope, is_complete ? RUN_COMPLETED : RUN_CANCELLED, NULL,
				is_complete
					? json_str(run, "detail")
					: str_or(unfinished,
						 "it was not finished when it was exported, or the file is cut short"),
				time_from_json(run, "finished", created));
		if (json_str(run, "invalid_reason"))
			store_mark_invalid(reader->store, scope, json_str(run, "invalid_reason"));
		if (cJSON_IsObject(json_get(run, "fingerprint")))
			store_put_document(reader->store, scope, "fingerprint", json_get(run, "fingerprint"));
		if (cJSON_IsArray(json_get(run, "findings")))
			store_findings(reader, scope, json_get(run, "findings"));
		if (cJSON_IsObject(json_get(run, "culprit_search")))
			store_put_document(reader->store, scope, IMPORTED_CULPRITS, json_get(run, "culprit_search"));
		store_history(reader, scope, run);
	}
	return 0;
}

void export_reader_drop(struct export_reader *reader)
{
	cJSON_Delete(reader->runs);
	shard_join_drop(&reader->join);
	string_index_drop(&reader->attempts);
	string_index_drop(&reader->batches);
}
