/*
 * Importing results. A helper converts logs and reports to a file of JSON lines, and an export is such a file already.
 * Each piece of that file is read in a thread and stored in the next cycle. The run is hidden until all of it is in.
 */
#include <fcntl.h>
#include <sha2.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/fs.h"
#include "common/hash.h"
#include "daemon/framework/pytest/nodeid.h"
#include "daemon/import/export_reader.h"
#include "daemon/loop/background.h"
#include "daemon/loop/masking.h"
#include "daemon/service/query.h"
#include "daemon/store/events.h"
#include "daemon/store/journal.h"
#include "daemon/store/notices.h"
#include "daemon/store/results.h"
#include "daemon/store/track_records.h"
#include "daemon/store/view.h"
#include "daemon/worker/output_pipe.h"
#include "proto/limits.h"
#include "proto/link.h"

static const double CONVERSION_TIMEOUT = 3600;
enum { PIECE_BYTES = 64 << 10, PIECES_IN_A_COMMIT = 8 };

struct importing {
	struct caller caller;
	const cJSON *params;
	cJSON *findings; /* The helper's warnings, mismatches and failures outside the tests. */
	struct scope run;
	bool is_new, is_export;
	struct export_reader export_reader;
	struct strv exports; /* There are several if they are shards. */
	size_t export_at;    /* The one that is being read. */

	int converted, fd, read_errno; /* The helper writes to `converted`, and we read from `fd`. */
	ssize_t length;
	struct lines lines;
	long pieces, line_number, outages;
	char piece[PIECE_BYTES];

	long position, tests_left; /* The campaign may still get `tests_left` new tests. */
	long node;                 /* The test whose attempts are being stored. */
	SHA2_CTX manifest;

	/* These say how many runs, and which tests of the next, have gone into the history. */
	int remembered_runs;
	long remembered_up_to;
};

static void finish(struct importing *importing, const struct err *failure)
{
	importing->caller.done(importing->caller.owner, failure ? NULL : json_steal(&importing->findings), failure);
	fd_drop(&importing->fd);
	link_close_file(loop.uv, importing->converted);
	lines_drop(&importing->lines);
	export_reader_drop(&importing->export_reader);
	strv_drop(&importing->exports);
	cJSON_Delete(importing->findings);
	free(importing);
}

static const char *present_export(const struct importing *importing)
{
	return importing->exports.items[importing->export_at];
}

/* PyTorch's CI spells ids from test/, and GoogleTest does not say where its program is. */
static char *other_spelling(const struct importing *importing, const char *nodeid)
{
	SCOPED(str) char *file = nodeid_file(nodeid);
	SCOPED(json) cJSON *program =
		str_ends(file, ".py") ? NULL : store_suite_for_program(loop.store, importing->run.campaign, file);

	return program ? xasprintf("%s%s", json_str(program, "path"), nodeid + strlen(file))
		       : xasprintf("test/%s", nodeid);
}

static int begin_node(struct importing *importing, const char *nodeid, bool is_disabled, struct err *e)
{
	SCOPED(str) char *other = NULL;
	long campaign = importing->run.campaign;

	if (!importing->is_new && !store_find_node(loop.store, campaign, nodeid)) {
		other = other_spelling(importing, nodeid);
		if (store_find_node(loop.store, campaign, other))
			nodeid = other;
		else if (--importing->tests_left < 0)
			return err_input(e, "the limit of a campaign is %d tests", MAX_NODES);
	}
	SCOPED(str) char *file = nodeid_file(nodeid);

	importing->node = store_add_node(loop.store, importing->run, importing->is_new,
					 &(struct new_node){ .suite = store_add_suite(loop.store, campaign, file, NULL),
							     .position = importing->position++,
							     .nodeid = nodeid,
							     .exclusion_cause = is_disabled ? "disabled" : NULL,
							     .exclusion_reason = is_disabled ? "disabled" : NULL });
	if (is_disabled)
		return 0;
	SHA256Update(&importing->manifest, (const uint8_t *)nodeid, strlen(nodeid));
	SHA256Update(&importing->manifest, (const uint8_t *)"\n", 1);
	return 0;
}

static int store_attempt(struct importing *importing, const char *line, struct err *e)
{
	SCOPED(json) cJSON *record = json_parse(line);
	bool is_disabled = outcome_parse(json_str(record, "outcome")) == OUTCOME_EXCLUDED;

	mask_remarks(record);
	if (json_bool(record, "first") && begin_node(importing, json_str(record, "nodeid"), is_disabled, e) < 0)
		return -1;
	if (is_disabled)
		return 0;
	struct attempt attempt = attempt_from_json(importing->node, record);
	struct decision decision = { .is_verdict = true,
				     .flaky = json_bool(record, "flaky"),
				     .outcome = attempt.outcome,
				     .attempt = store_add_attempt(loop.store, importing->run, &attempt) };

	if (!json_get(record, "attempts"))
		return 0;
	store_set_verdict(loop.store, importing->run, importing->is_new,
			  &(struct verdict_row){ .node = attempt.node,
						 .decision = decision,
						 .attempts = (int)json_int(record, "attempts", 1),
						 .time = wall_now(),
						 .expected = -1 });
	return 0;
}

/* The status shows these failures, as it does for any run, so they are taken out of the findings. */
static void store_job_failures(struct importing *importing)
{
	SCOPED(json) cJSON *failures = cJSON_DetachItemFromObject(importing->findings, "job_failures");

	JSON_EACH(failure, failures) {
		mask_remarks(failure);
		store_add_session_failure(loop.store, importing->run, NULL, json_str(failure, "message"),
					  json_str(failure, "traceback"));
	}
}

static void add_run(struct importing *importing)
{
	const cJSON *params = importing->params;
	const char *revision = json_str(params, "revision");
	SCOPED(json) cJSON *options = cJSON_CreateObject();
	SCOPED(json) cJSON *event = cJSON_CreateObject();
	/* Without a --revision we do not know what was tested, so a pass and a failure are comparable only within one
	 * import. */
	SCOPED(str) char *code = xasprintf("imported %s", revision ? revision : random_hex(16).hex);

	option_put(options, OPT_files, json_copy(json_get(params, "files")));
	option_put(options, OPT_revision, cJSON_CreateString(revision));
	store_add_run(loop.store, importing->run.campaign,
		      &(struct new_run){ .kind = KIND_IMPORT,
					 .setting = SETTING_IMPORTED,
					 .code = code,
					 .options = options,
					 .created = wall_now() });
	store_freeze(loop.store, importing->run, SHA256End(&importing->manifest, (struct digest){ 0 }.hex));
	store_set_state(loop.store, importing->run, RUN_COMPLETED, NULL, NULL, wall_now());
	store_job_failures(importing);
	JSON_EACH(warning, json_get(importing->findings, "warnings"))
		log_event(importing->run, "log", warning->valuestring);
	json_set_str(event, "state", "completed");
	store_add_event(loop.store, importing->run, wall_now(), "state", 0, event);
	store_set_staged_run(loop.store, importing->run.campaign, 0);
	if (!importing->is_new)
		maintenance_update_view(importing->run);
}

static int add_exported_runs(struct importing *importing, struct err *e)
{
	if (export_reader_finish(&importing->export_reader, e) < 0)
		return -1;
	SCOPED(json) cJSON *first = store_run(loop.store, importing->run);

	masking_learn_from_params(json_get(first, "options")); /* An export of version 1.1 has its secrets there. */
	store_set_warnings(loop.store, importing->run, json_get(importing->findings, "warnings"));
	maintenance_update_view((struct scope){ importing->run.campaign, LATEST_VIEW });
	json_set_bool(importing->findings, "is_export", true);
	json_array_at(importing->findings, "mismatches");
	return 0;
}

static void read_piece(void *context)
{
	struct importing *importing = context;

	if (importing->fd < 0)
		importing->fd = open(importing->is_export ? present_export(importing)
							  : descriptor_path(importing->converted).text,
				     O_RDONLY | O_CLOEXEC);
	importing->length = importing->fd < 0 ? -1 : read(importing->fd, importing->piece, PIECE_BYTES);
	importing->read_errno = errno;
	if (importing->length > 0)
		lines_feed(&importing->lines, importing->piece, (size_t)importing->length);
	else
		lines_feed(&importing->lines, "\n", 1); /* The last line may lack its end. */
}

static int check_may_write(const struct importing *importing, struct err *e)
{
	if (loop.stopping)
		return err_system(e, "the daemon is stopping: import again");
	if (importing->outages != loop.outages)
		return err_system(e, "the store could not be written: free some space, and import again");
	return 0;
}

static int store_piece(struct importing *importing, struct err *e)
{
	if (check_may_write(importing, e) < 0)
		return -1;
	if (importing->length < 0)
		return err_input(e, "it cannot be read: %s", strerror(importing->read_errno));
	for (const char *line; (line = lines_next(&importing->lines, NULL));) {
		if (!importing->line_number++ && str_starts(line, "\ufeff"))
			line += strlen("\ufeff");
		if (json_count_values(line) > MAX_JSON_VALUES)
			return err_input(e, "line %ld has more than the limit of %d values", importing->line_number,
					 MAX_JSON_VALUES);
		if (!line[strspn(line, " \t\r")])
			continue;
		if (importing->is_export ? export_reader_add_line(&importing->export_reader, line, e) < 0
					 : store_attempt(importing, line, e) < 0)
			return err_input(e, "line %ld: %s", importing->line_number, e->msg);
	}
	if (lines_pending(&importing->lines) > MAX_REQUEST_BYTES)
		return err_input(e, "line %ld is longer than the limit of %d MiB", importing->line_number + 1,
				 MAX_REQUEST_BYTES >> 20);
	if (++importing->pieces % PIECES_IN_A_COMMIT == 0)
		loop_commit_soon();
	return 0;
}

/* Goes on to the next export, and returns whether there is one. */
static bool open_next_export(struct importing *importing)
{
	if (importing->export_at + 1 >= importing->exports.count)
		return false;
	importing->export_at++;
	importing->line_number = 0;
	fd_drop(&importing->fd);
	importing->fd = -1;
	return true;
}

/* `e` has the reason if the import has `failed` already. */
static void conclude(struct importing *importing, bool failed, struct err *e)
{
	maintenance_release_staged_run(importing->run.campaign);
	json_set_int(importing->findings, "id", importing->run.campaign);
	json_set_int(importing->findings, "run", importing->run.run);
	if (!failed && importing->is_export)
		failed = add_exported_runs(importing, e) < 0;
	else if (!failed)
		add_run(importing);
	if (failed && e->kind == ERR_INPUT && importing->is_export)
		err_format(e, ERR_INPUT, "%s: %s", present_export(importing), e->msg);
	/* After an outage the new campaign's id may be another's. The next daemon then removes what is left. */
	if (failed && e->kind == ERR_INPUT && importing->is_new)
		remove_campaign(importing->run.campaign, false, (struct caller){ 0 });
	finish(importing, failed ? e : NULL);
}

static bool remember_some(void *context)
{
	struct importing *importing = context;
	const struct export_reader *reader = &importing->export_reader;
	struct scope run = { .campaign = importing->run.campaign,
			     .run = importing->run.run + importing->remembered_runs };
	enum imported_history wanted = importing->is_export ? export_reader_history(reader, run.run) : REMEMBER_ALL;

	if (wanted == REMEMBER_NOTHING ||
	    !store_remember_some_imported(loop.store, run, wanted == REMEMBER_ALL, &importing->remembered_up_to))
		importing->remembered_runs++;
	return importing->is_export ? importing->remembered_runs < cJSON_GetArraySize(reader->runs)
				    : !importing->remembered_runs;
}

/* Track records and durations outlive their campaign, so they are written only when no line can refuse it any more. */
static bool remember_slice(void *context)
{
	struct err e;
	bool failed = check_may_write(context, &e) < 0;

	if (!failed && repeat_briefly(remember_some, context))
		return true;
	conclude(context, failed, &e);
	return false;
}

static void on_read(void *context)
{
	struct importing *importing = context;
	struct err e;
	bool failed = store_piece(importing, &e) < 0;

	if (!failed && !importing->length && importing->is_export)
		failed = export_reader_end_file(&importing->export_reader, &e) < 0;
	if (!failed && (importing->length || open_next_export(importing))) {
		offload(read_piece, on_read, importing);
		return;
	}
	if (failed)
		conclude(importing, true, &e);
	else
		in_slices(remember_slice, importing);
}

/* Finds the campaign that is to get the results, or adds it. */
static int open_campaign(struct importing *importing, struct err *e)
{
	const char *into = json_str(importing->params, "into"), *name = json_str(importing->params, "name");

	if (importing->is_export && into)
		return err_input(e, "an export makes a campaign of its own: import it without --into");
	if (loop.outage)
		return err_system(e, "%s", loop.outage);
	importing->is_new = !into;
	if (into && find_scope(into, true, &importing->run, e) < 0)
		return -1;
	if (into)
		return check_no_live_run(importing->run.campaign, KIND_IMPORT, e);
	if (check_campaign_name(name, e) < 0)
		return -1;
	importing->run.campaign = store_add_campaign(loop.store, name, wall_now());
	return 0;
}

static void on_converted(void *owner, const struct task_result *result)
{
	struct importing *importing = owner;
	struct err e;

	importing->findings = result->ok ? json_parse(result->out) : NULL;
	json_to_strv(json_get(importing->findings, "exports"), &importing->exports);
	importing->is_export = importing->exports.count;
	if (!importing->findings)
		err_format(&e, ERR_SYSTEM, "the files could not be read: %s", result->problem);
	if (!importing->findings || check_helper_error(importing->findings, &e) < 0 ||
	    open_campaign(importing, &e) < 0) {
		finish(importing, &e);
		return;
	}
	long campaign = importing->run.campaign;
	SCOPED(json) cJSON *row = store_campaign(loop.store, campaign);
	struct tally tally = store_tally(loop.store, (struct scope){ campaign, LATEST_VIEW });

	importing->run.run = (int)json_int(row, "runs", 0) + 1;
	importing->tests_left = MAX_NODES - tally.total - tally.nodes[OUTCOME_EXCLUDED];
	importing->outages = loop.outages;
	importing->export_reader =
		(struct export_reader){ .store = loop.store, .campaign = campaign, .runs = cJSON_CreateArray() };
	JSON_EACH(index, json_get(importing->findings, "shards"))
		importing->export_reader.join.is_given[index->valueint] = true;
	if (!importing->is_new)
		maintenance_claim_staged_run(importing->run);
	SHA256Init(&importing->manifest);
	offload(read_piece, on_read, importing);
}

int import_results(const cJSON *params, struct caller caller, struct err *e)
{
	int converted = fs_open_spool(loop.home);

	if (converted < 0)
		return err_system(e, "cannot write in %s: %s", loop.home, strerror(errno));
	SCOPED(json) cJSON *job = cJSON_CreateObject();
	struct importing *importing =
		NEW(struct importing, .caller = caller, .params = params, .converted = converted, .fd = -1);

	json_set(job, "files", json_copy(json_get(params, "files")));
	json_set_str(job, "program", json_str(params, "program"));
	json_set_str(job, "folder", loop.home);
	json_set_str(job, "out", descriptor_path(converted).text);
	SCOPED(str) char *input = json_text(job);

	run_role("import", NULL, (struct task_spec){ .input = input, .timeout = CONVERSION_TIMEOUT }, on_converted,
		 importing);
	return 0;
}
