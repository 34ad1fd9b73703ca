/* The coverage data and the report files, such as that of --junitxml, which a project expects its runner to leave. */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/fs.h"
#include "common/hash.h"
#include "common/inherited.h"
#include "common/secrets.h"
#include "daemon/engine/run_commands.h"
#include "daemon/framework/pytest/coverage.h"
#include "daemon/loop/background.h"
#include "daemon/loop/masking.h"
#include "daemon/report/requested.h"
#include "daemon/service/query.h"
#include "daemon/store/notices.h"
#include "daemon/store/unfinished.h"

static const double COVERAGE_TIMEOUT = 3600;

/* Each message of a step begins with one of these, by which the step withdraws it when it is done again. */
static const char COVERAGE_TOPIC[] = "coverage: ", REPORTS_TOPIC[] = "the project's report: ";

static const cJSON *request_of(const struct run *run, const char *name)
{
	return json_get(run_view(run).origins->requests, name);
}

static void fail(struct run *run, const char *topic, const char *problem)
{
	SCOPED(buf) struct buf message = { 0 };

	buf_puts(&message, topic);
	text_add_utf8(&message, problem, strlen(problem));
	if (store_add_session_failure(loop.store, run_scope(run), NULL, message.data, NULL))
		run_log(run, "a failure outside the tests: %s", message.data);
}

static void judge_coverage(struct run *run, const struct task_result *result)
{
	SCOPED(str) char *line = text_last_line(str_or(result->out, ""));
	SCOPED(json) cJSON *answer = result->ok ? json_parse(line) : NULL;
	SCOPED(str) char *table = run_artifact(run, "coverage.txt");
	double total = json_num(answer, "total", -1);

	if (json_str(answer, "skipped")) {
		run_log(run, "coverage is left as it was, and its floor is not checked: %s",
			json_str(answer, "skipped"));
		return;
	}
	store_withdraw_session_failures(loop.store, run_scope(run), COVERAGE_TOPIC);
	if (total >= 0)
		run_log(run, "coverage is %.2f%%; pytest-cov's report is in %s", total, table);
	if (!answer)
		fail(run, COVERAGE_TOPIC,
		     FORMATTED("it could not be combined: %s", str_or(result->problem, "no answer came")));
	else if (json_bool(answer, "is_below"))
		fail(run, COVERAGE_TOPIC,
		     FORMATTED("the total of %.2f%% is below the required %g%%", total, json_num(answer, "floor", 0)));
}

static void on_combined(void *run, const struct task_result *result)
{
	bool is_done = !result->cancelled && !loop.stopping; /* Otherwise the next daemon does it again. */

	if (is_done && !run_view(run).is_dropped)
		judge_coverage(run, result);
	run_end_post_run(run, is_done);
}

void project_files_combine_coverage(struct run *run)
{
	const struct build *build = run_view(run).build;
	struct tally own = store_tally(loop.store, run_scope(run));
	struct tally view = store_tally(loop.store, (struct scope){ run_scope(run).campaign, LATEST_VIEW });
	SCOPED(json) cJSON *request = json_copy(request_of(run, "coverage"));
	SCOPED(str) char *records = run_records_folder(run);
	SCOPED(str) char *table = run_artifact(run, "coverage.txt");
	SCOPED(strv) struct strv argv = { 0 };
	SCOPED(strv) struct strv secrets = { 0 };

	json_set_str(request, "folder", FORMATTED("%s/coverage", records));
	json_set_str(request, "table", table);
	json_set_int(request, "run", run_scope(run).run);
	json_set_bool(request, "is_whole", run_scope(run).run == 1 || own.total >= view.total);
	json_set_bool(request, "has_failures", tally_unresolved(&view) > 0);
	secrets_of(&build->env, &secrets);
	struct task_spec task = { .input = coverage_command(build->python, request, &argv),
				  .argv = &argv,
				  .env = &build->env,
				  .cwd = build->dir,
				  .timeout = COVERAGE_TIMEOUT,
				  .secrets = &secrets };

	run_task(&task, on_combined, run_begin_post_run(run));
}

struct report_file {
	struct output_stream out; /* It comes first, so that `drain` can find the rest. */
	bool is_json;
	int fd, error;
};

static void drain(struct output_stream *out)
{
	struct report_file *file = (struct report_file *)out;

	if (file->is_json)
		mask_json(&out->text);
	else
		mask_text(&out->text);
	if (!file->error && !fd_write_all(file->fd, out->text.data, out->text.len))
		file->error = errno;
	buf_truncate(&out->text, 0);
}

/* A folder that cannot be made shows when the file is opened. */
static void make_folders_above(const char *path, mode_t mask)
{
	for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
		SCOPED(str) char *folder = xstrndup(path, (size_t)(slash - path));

		if (mkdir(folder, 0700) == 0)
			chmod(folder, 0777 & ~mask);
	}
}

/* Returns 0 or an errno. */
static int write_into(const char *path, int flags, mode_t mask, const struct requested_report *report)
{
	SCOPED(fd) int fd = open(path, O_WRONLY | O_CLOEXEC | flags, 0600);
	struct report_file file = { .out.drain = drain,
				    .is_json = str_equal(json_str(report->request, "format"), "gtest_json"),
				    .fd = fd };

	if (fd < 0)
		return errno;
	if (flags & O_CREAT)
		fchmod(fd, 0666 & ~mask);
	if (file.is_json)
		requested_gtest_json(report, &file.out);
	else
		requested_junit(report, &file.out);
	drain(&file.out);
	buf_drop(&file.out.text);
	if (!file.error && fsync(fd) < 0)
		return errno;
	return !file.error && store_check(report->store, IGNORE_ERROR) < 0 ? EIO : file.error;
}

/* /dev/null turns a report off, and /dev/stdout would be the daemon's own. */
static bool is_device(const char *path)
{
	struct stat found;

	return str_starts(path, "/dev/std") || str_starts(path, "/dev/fd/") || str_starts(path, "/proc/") ||
	       (stat(path, &found) == 0 && !S_ISREG(found.st_mode) && !S_ISDIR(found.st_mode));
}

/* Returns 0 or an errno. A file that we have no right to remove is emptied. */
static int remove_file(const char *given)
{
	SCOPED(str) char *real = realpath(given, NULL);

	return !real || unlink(real) == 0 || truncate(real, 0) == 0 ? 0 : errno;
}

/* Returns 0 or an errno. The runner would write through a symbolic link, so the link's target is replaced. */
static int replace_file(const char *given, mode_t mask, const struct requested_report *report)
{
	SCOPED(str) char *real = realpath(given, NULL);
	const char *path = str_or(real, given);
	SCOPED(str) char *temporary = xasprintf("%s.%s", path, random_hex(4).hex);

	make_folders_above(path, mask);
	int error = write_into(temporary, O_CREAT | O_EXCL, mask, report);

	if (!error && rename(temporary, path) < 0)
		error = errno;
	unlink(temporary);
	/* The runner needs no right to the folder if the file is there, and neither should we. */
	if ((error == EACCES || error == EBUSY) && fs_exists(path))
		error = write_into(path, O_TRUNC, mask, report);
	if (error)
		unlink(path);
	return error;
}

/* The run has no requests of its own because its discovery did not end. A rerun has the files of the first run. */
static cJSON *requests_without_discovery(const cJSON *job, const struct requested_report *common)
{
	struct scope first_run = { .campaign = common->campaign, .run = 1 };
	SCOPED(origins) struct origins *origins = common->store ? store_origins(common->store, first_run) : NULL;
	SCOPED(strv) struct strv env = { 0 };
	SCOPED(run_spec) struct run_spec spec = run_spec_of(json_get(job, "options"));

	if (origins)
		return json_copy(json_get(origins->requests, "reports"));
	json_to_strv(json_get(job, "env"), &env);
	return presume_reports(common->runner, &spec, &env);
}

/*
 * Returns the list of what went wrong. Without a reader, for which `why_no_reader` is the reason, the files are
 * removed, so that those of an earlier run are not taken for this one's.
 */
static cJSON *write_reports(const cJSON *job, struct store *reader, const char *why_no_reader)
{
	struct scope view = { .campaign = json_int(job, "campaign", 0), .run = LATEST_VIEW };
	SCOPED(json) cJSON *provisional = reader ? store_provisional_failures(reader, view) : NULL;
	struct tally tally = reader ? store_tally(reader, view) : (struct tally){ 0 };
	long provisional_count = json_int(provisional, "count", 0);
	SCOPED(str) char *unfinished = reader && !json_str(job, "unfinished")
					       ? store_why_verdicts_lack(reader, view, provisional_count)
					       : xstrdup(json_str(job, "unfinished"));
	struct requested_report report = { .store = reader,
					   .campaign = view.campaign,
					   .runner = (enum runner)json_int(job, "runner", 0),
					   .records = json_str(job, "records"),
					   .unfinished = unfinished,
					   .started = json_num(job, "started", 0) };
	bool is_undiscovered = json_bool(job, "is_undiscovered");
	SCOPED(json) cJSON *requests =
		is_undiscovered ? requests_without_discovery(job, &report) : json_copy(json_get(job, "requests"));
	cJSON *problems = cJSON_CreateArray();

	/* A plugin's file cannot say that the run is unfinished, so it stays only if it shows a failure of this run. */
	bool plugins_mislead = unfinished && (is_undiscovered || !(tally_unresolved(&tally) + provisional_count));

	JSON_EACH(request, requests) {
		const char *path = json_str(request, "path");
		int error = 0;

		if (!str_starts(path, "/") || is_device(path))
			continue;
		report.request = request;
		if (!str_equal(json_str(request, "format"), FORMAT_OF_PLUGIN))
			error = reader ? replace_file(path, (mode_t)json_int(job, "umask", 022), &report) : EIO;
		else if (plugins_mislead)
			error = remove_file(path);
		if (error && !reader)
			remove_file(path);
		if (error)
			json_push_format(problems, "cannot write %s: %s", path,
					 reader ? strerror(error) : why_no_reader);
	}
	return problems;
}

static int write_reports_in_helper(struct query *query, struct err *e)
{
	return query_answer(query, write_reports(query->in.params, query->store, NULL));
}

struct writing {
	struct run *run;
	bool removes_records;
	cJSON *job;
	cJSON *problems; /* NULL if the helper has failed, and `failure` then says why. */
	struct err failure;
};

static void end_writing(struct writing *writing, bool is_done)
{
	run_end_post_run(writing->run, is_done);
	cJSON_Delete(writing->job);
	cJSON_Delete(writing->problems);
	free(writing);
}

static void clean_up(void *context)
{
	struct writing *writing = context;

	if (!writing->problems)
		writing->problems = write_reports(writing->job, NULL, writing->failure.msg);
	if (writing->removes_records)
		fs_remove_tree(json_str(writing->job, "records"));
}

static void on_cleaned_up(void *context)
{
	struct writing *writing = context;

	if (!run_view(writing->run).is_dropped)
		JSON_EACH(problem, writing->problems)
			fail(writing->run, REPORTS_TOPIC, problem->valuestring);
	end_writing(writing, true);
}

static void on_written(void *owner, cJSON *problems, const struct err *failure)
{
	struct writing *writing = owner;

	if (failure && loop.stopping) { /* The next daemon does it again. */
		end_writing(writing, false);
		return;
	}
	if (failure)
		writing->failure = *failure;
	writing->problems = problems;
	offload(clean_up, on_cleaned_up, writing);
}

static char *why_unfinished(const struct run *run, enum run_end end)
{
	if (end == RUN_END_HALTED)
		return xasprintf("the campaign has halted: %s",
				 str_or(run_view(run).record->halt_detail, "see 'campaign status'"));
	if (end == RUN_END_COMPLETED)
		return NULL;
	return xstrdup(end == RUN_END_PAUSED ? "the campaign is paused" : "the campaign was cancelled");
}

void project_files_write_reports(struct run *run)
{
	/* The new file must not repeat an earlier failure to write it. We are called again once that is withdrawn. */
	if (store_withdraw_session_failures(loop.store, run_scope(run), REPORTS_TOPIC)) {
		loop_poke();
		return;
	}
	struct run_view now = run_view(run);
	enum run_end end = run_end_of(run);
	bool is_over = end == RUN_END_COMPLETED || end == RUN_END_CANCELLED;
	struct inherited submitter = { .umask = 022 };
	SCOPED(str) char *records = run_records_folder(run);
	SCOPED(str) char *unfinished = why_unfinished(run, end);
	cJSON *job = cJSON_CreateObject();

	inherited_get(&now.build->env, &submitter);
	json_set_int(job, "campaign", run_scope(run).campaign);
	json_set(job, "requests", json_copy(request_of(run, "reports")));
	json_set(job, "options", json_copy(now.spec->json));
	json_set(job, "env", json_from_strv(&now.build->env));
	json_set_str(job, "records", records);
	json_set_str(job, "unfinished", unfinished);
	json_set_int(job, "umask", submitter.umask);
	json_set_num(job, "started", now.created);
	json_set_int(job, "runner",
		     run_spec_has(now.spec, OPT_gtest) ? RUNNER_GTEST
		     : now.spec->ctest                 ? RUNNER_CTEST
						       : RUNNER_PYTEST);
	/* A run that had halted has said so already, and by now the files may be those of a later campaign. */
	json_set_bool(job, "is_undiscovered",
		      !request_of(run, "reports") && now.phase == RUN_UNDISCOVERED && now.state != RUN_HALTED);
	struct writing *writing = NEW(struct writing, .run = run_begin_post_run(run), .job = job,
				      .removes_records = is_over && now.record->placement.kind == DEVICE_CLUSTER);

	query_start(write_reports_in_helper, (struct query_input){ .params = job },
		    (struct caller){ .done = on_written, .owner = writing }, NULL);
}
