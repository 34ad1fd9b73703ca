/*
 * self_test.c - runs a short campaign on each free GPU, and compares its verdicts with the expected ones.
 *
 * It is an ordinary client of the control socket, so its campaigns queue, lock and are judged like any others. It
 * prints its progress on stderr. On SIGINT, SIGTERM or SIGHUP it cleans up, and reports what it has.
 */
#include <signal.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/embed.h"
#include "common/fs.h"
#include "common/inherited.h"
#include "daemon/framework/pytest/pytorch.h"
#include "daemon/gpu/smoke.h"
#include "daemon/host/doctor.h"
#include "daemon/intake/gpu_candidates.h"
#include "daemon/worker/self.h"
#include "proto/gpu_clients.h"
#include "proto/home.h"
#include "proto/lines.h"
#include "proto/rpc.h"

EMBED_FILE(SELF_TEST_SCRIPT, "daemon/host/self_test.py");

#define TEST_FILE "campaign_self_test.py"
#define REACHED_ITS_END "the rest is on purpose" /* The script prints this. */

/* A free GPU may take a few seconds to be granted, while the daemon finds out whether anyone is on it. */
static const double LONGEST_WAIT = 10, LONGEST_RUN = 720;
enum { POLL_MICROSECONDS = 200000 };

static const struct expectation {
	const char *test, *outcome, *cause;
} EXPECTED[] = {
	{ .test = "test_pass", .outcome = "passed" },
	{ .test = "test_failure", .outcome = "failed" },
	{ .test = "test_crash", .outcome = "failed", .cause = "SIGABRT" },
	{ .test = "test_hang", .outcome = "timedout" },
};

struct gpu_test {
	char label[80];
	long campaign; /* 0 if none was submitted. */
	enum { GPU_RUNNING, GPU_NOT_TESTED, GPU_FINISHED, GPU_WENT_WRONG } state;
	char why[1024]; /* Why it was not tested, or what went wrong. */
	cJSON *events;
	double began, last_ran;
};

static volatile sig_atomic_t is_interrupted;

static void interrupt(int number)
{
	is_interrupted = true;
}

/* Calls the daemon, and returns the result or NULL. Earlier events are added to `events`, which may be NULL. */
static cJSON *call(const char *method, const cJSON *params, cJSON *events, struct err *e)
{
	SCOPED(str) char *home = home_path(e);
	SCOPED(fd) int fd = home ? home_connect(home) : -1;
	SCOPED(buf) struct buf request = { 0 };
	SCOPED(lines) struct lines lines = { 0 };
	char bytes[4096];

	rpc_write_request(&request, method, params);
	bool was_sent = fd >= 0 && fd_write_all(fd, request.data, request.len);

	for (ssize_t length; was_sent && (length = read(fd, bytes, sizeof bytes)) > 0;) {
		lines_feed(&lines, bytes, (size_t)length);
		for (char *line; (line = lines_next(&lines, NULL));) {
			SCOPED(json) cJSON *message = json_parse(line);

			if (!json_get(message, "method")) {
				err_format(e, ERR_SYSTEM, "%s",
					   str_or(json_str(json_get(message, "error"), "message"), "no result"));
				return json_copy(json_get(message, "result"));
			}
			if (events)
				cJSON_AddItemToArray(events, json_copy(json_get(message, "params")));
		}
	}
	err_format(e, ERR_SYSTEM, "the daemon went away: see " HOME_LOG " in the state folder");
	return NULL;
}

/* Calls a method on the GPU's campaign, with one more param unless `key` is NULL. Its events go into `gpu->events`. */
static cJSON *call_on(const struct gpu_test *gpu, const char *method, const char *key, cJSON *owned_value,
		      struct err *e)
{
	SCOPED(json) cJSON *params = cJSON_CreateObject();

	json_set_str(params, "campaign", FORMATTED("%ld", gpu->campaign));
	if (key)
		json_set(params, key, owned_value);
	return call(method, params, gpu->events, e);
}

PRINTF_LIKE(3, 4) static void end_test(struct gpu_test *gpu, int state, const char *format, ...)
{
	gpu->state = state;
	FORMAT_INTO(gpu->why, format);
}

/* A file that is already right is left alone, since another self-test may be running it. */
static int put_file(const char *folder, const char *name, const char *text, struct err *e)
{
	SCOPED(str) char *path = path_absolute(folder, name);
	SCOPED(buf) struct buf present = { 0 };

	if (fs_read(path, strlen(text), &present, e) == 0 && str_equal(buf_str(&present), text))
		return 0;
	return fs_write(path, text, strlen(text), 0600, e);
}

/* Writes the tests into the state folder, and returns the params of `submit` that all GPUs share; or NULL. */
static cJSON *prepare(const struct examination *exam, const cJSON *options, struct err *e)
{
	SCOPED(str) char *home = home_path(e);
	SCOPED(str) char *folder = home ? path_absolute(home, "self-test") : NULL;
	SCOPED(str) char *cwd = getcwd(NULL, 0);
	/* PYTEST_ADDOPTS is meant for the user's project, and might deselect our tests. */
	SCOPED(strv) struct strv env = env_with(&exam->env, (char *[]){ "PYTEST_ADDOPTS", NULL });
	struct inherited own;

	if (!folder || fs_make_dirs(folder, e) < 0 || put_file(folder, "pytest.ini", "[pytest]\n", e) < 0 ||
	    put_file(folder, "add_tensors.py", smoke_tensor_script(), e) < 0 ||
	    put_file(folder, TEST_FILE, SELF_TEST_SCRIPT, e) < 0)
		return NULL;
	/* With a process for each test, the GPU is checked after each. */
	cJSON *params = json_parse("{\"paths\": [\"" TEST_FILE "\"], \"batch_mode\": \"test\", \"retries\": 0,"
				   " \"timeout\": 60, \"timeout_for\": [\"::test_hang$=3s\"]}");

	env_set(&env, "CAMPAIGN_SELF_TEST", torch_is_gpu_build(exam->torch) ? "tensors" : "host");
	inherited_take(&own);
	inherited_put(&env, &own);
	json_merge(params, options);
	json_remove(params, "self_test");
	json_set(params, "environment", json_from_strv(&env));
	json_set_str(params, "cwd", str_or(cwd, "/"));
	json_set_str(params, "dir", folder);
	return params;
}

/* `listed` is the GPU's entry in the answer to `gpus`. */
static void begin_test(const struct examination *exam, struct gpu_test *gpu, const cJSON *listed, cJSON *submission)
{
	SCOPED(str) char *index = xasprintf("%ld", json_int(listed, "index", -1));
	SCOPED(str) char *clients = gpu_clients_text(json_get(listed, "client_details"));
	SCOPED(json) cJSON *chosen = cJSON_CreateArray();
	const char *state = json_str(listed, "state");
	struct err e;

	*gpu = (struct gpu_test){ .events = cJSON_CreateArray() };
	snprintf(gpu->label, sizeof gpu->label, "GPU %s (%s)",
		 json_get(listed, "index") ? index : json_str(listed, "bus"), str_or(json_str(listed, "arch"), "?"));
	if (str_equal(state, "unhealthy"))
		end_test(gpu, GPU_NOT_TESTED, "it is fenced: %s", str_or(json_str(listed, "problem"), "?"));
	else if (str_equal(state, "running"))
		end_test(gpu, GPU_NOT_TESTED, "a campaign of yours has it");
	else if (json_get(listed, "holder"))
		end_test(gpu, GPU_NOT_TESTED, "it is %s", json_str(json_get(listed, "holder"), "summary"));
	else if (str_equal(state, "busy") && !json_get(submission, "ignore_client"))
		end_test(gpu, GPU_NOT_TESTED, "it is in use by %s", clients);
	else if (candidates_choose(chosen, exam->gpus, &exam->env, exam->torch, index, &e) < 0)
		end_test(gpu, GPU_NOT_TESTED, "a campaign would be refused: %s", e.msg);
	else if (!str_equal(json_str(json_first(chosen), "bus"), json_str(listed, "bus")))
		end_test(gpu, GPU_NOT_TESTED, "campaigns with this interpreter use another vendor's GPUs");
	if (gpu->state != GPU_RUNNING)
		return;
	json_set_str(submission, "gpu_ids", index);
	SCOPED(json) cJSON *made = call("submit", submission, NULL, &e);

	gpu->campaign = json_int(made, "id", 0);
	gpu->began = gpu->last_ran = mono_now();
	if (made)
		fprintf(stderr, "campaign: %s: testing it in campaign %ld\n", gpu->label, gpu->campaign);
	else
		end_test(gpu, GPU_WENT_WRONG, "its campaign was refused: %s", e.msg);
}

static bool has_type(const cJSON *event, const char *type)
{
	return str_equal(json_str(event, "type"), type);
}

static const char *test_of(const cJSON *event)
{
	const char *colon = strrchr(str_or(json_str(event, "nodeid"), ""), ':');

	return colon ? colon + 1 : "the collection";
}

/* Reads the campaign's new events. A failed check ends the test, so that a faulty GPU is not used any further. */
static void poll_test(struct gpu_test *gpu)
{
	const cJSON *last = json_first(gpu->events) ? gpu->events->child->prev : NULL;
	struct err e;
	SCOPED(json) cJSON *status = call_on(gpu, "log", "from", cJSON_CreateNumber(json_num(last, "seq", 0)), &e);
	const char *state = str_or(json_str(status, "state"), ""), *detail = str_or(json_str(status, "detail"), state);
	const char *latest = NULL;
	bool has_had_the_gpu = false;

	JSON_EACH(event, gpu->events) {
		has_had_the_gpu |= has_type(event, "health");
		if (has_type(event, "node_started"))
			latest = test_of(event);
		if (has_type(event, "health") && !json_bool(event, "ok"))
			end_test(gpu, GPU_WENT_WRONG, "it failed a check %s%s", latest ? "after " : "before any test",
				 str_or(latest, ""));
		if (json_int(event, "seq", 0) > json_int(last, "seq", 0) && has_type(event, "node_finished"))
			fprintf(stderr, "campaign: %s: %s has ended\n", gpu->label, test_of(event));
	}
	if (gpu->state != GPU_RUNNING)
		return;
	if (is_choice("discovering|running", state))
		gpu->last_ran = mono_now();
	if (!status)
		end_test(gpu, GPU_WENT_WRONG, "%s", e.msg);
	else if (str_equal(state, "completed"))
		gpu->state = GPU_FINISHED;
	else if (is_choice("halted|cancelled", state) || mono_now() - gpu->began > LONGEST_RUN)
		end_test(gpu, GPU_WENT_WRONG, "its campaign did not finish: %s", detail);
	else if (mono_now() - gpu->last_ran > LONGEST_WAIT)
		end_test(gpu, has_had_the_gpu ? GPU_WENT_WRONG : GPU_NOT_TESTED, "its campaign had to wait: %s",
			 detail);
}

/* Whether a check passed after the test began, and before the next test did. */
static bool was_checked_after(const struct gpu_test *gpu, const char *test)
{
	const char *latest = NULL;

	JSON_EACH(event, gpu->events) {
		if (has_type(event, "node_started"))
			latest = test_of(event);
		if (has_type(event, "health") && json_bool(event, "ok") && str_equal(latest, test))
			return true;
	}
	return false;
}

/* Adds the finding for one test, and returns whether all was as expected. */
static bool compare_verdict(struct examination *exam, const struct gpu_test *gpu, const struct expectation *expected)
{
	SCOPED(buf) struct buf text = { 0 };
	cJSON *nodeid = cJSON_CreateString(FORMATTED(TEST_FILE "::%s", expected->test));
	SCOPED(json) cJSON *result = call_on(gpu, "show", "node", nodeid, IGNORE_ERROR);
	const char *outcome = str_or(json_str(result, "outcome"), "not run"), *cause = json_str(result, "cause");
	const char *output = str_or(json_str(json_first(json_get(result, "attempts")), "output"), "");
	SCOPED(str) char *message = text_first_line(json_str(result, "message"));
	const char *difference = NULL;

	if (!str_equal(outcome, expected->outcome) || !str_equal(cause, expected->cause))
		difference = "that is not what was expected";
	else if (json_count(result, "attempts") != 1)
		difference = "it took more than one attempt";
	else if (!str_equal(outcome, "passed") && !strstr(output, REACHED_ITS_END))
		difference = "that came before the line that was meant to cause it";
	else if (!was_checked_after(gpu, expected->test))
		difference = "no check passed after it";
	buf_printf(&text, "%s%s%s", outcome, cause ? "/" : "", str_or(cause, ""));
	if (difference)
		buf_printf(&text, ", but %s (expected: %s%s%s). %s", difference, expected->outcome,
			   expected->cause ? "/" : "", str_or(expected->cause, ""), str_or(message, ""));
	else
		buf_puts(&text, " as expected, then checked");
	add_finding(exam, "verdict", difference ? "fail" : "ok", NULL, "%s: %s: %s", gpu->label, expected->test,
		    text.data);
	return !difference;
}

/* Adds a finding for each different message of the checks. */
static void report_checks(struct examination *exam, const struct gpu_test *gpu)
{
	SCOPED(strv) struct strv reported = { 0 };

	JSON_EACH(event, gpu->events) {
		const char *detail = str_or(json_str(event, "detail"), "");

		if (!has_type(event, "health") || strv_contains(&reported, detail))
			continue;
		strv_push(&reported, detail);
		add_smoke_finding(exam, gpu->label, json_bool(event, "ok"), detail);
	}
}

/* Waits until the campaign has let go of its GPU, and removes it unless the user needs to look at it. */
static void clean_up(struct examination *exam, const struct gpu_test *gpu)
{
	struct err e;

	cJSON_Delete(call_on(gpu, "wait", NULL, NULL, &e));
	if (gpu->state == GPU_WENT_WRONG)
		return;
	SCOPED(json) cJSON *removed = call_on(gpu, "remove", NULL, NULL, &e);

	if (!removed)
		add_finding(exam, "self-test", "warn", "use 'campaign cancel' and 'campaign remove'",
			    "campaign %ld is left behind: %s", gpu->campaign, e.msg);
}

static void report_test(struct examination *exam, struct gpu_test *gpu)
{
	SCOPED(str) char *advice =
		xasprintf("see 'campaign report %ld' and 'campaign log %ld', then 'campaign remove %ld'", gpu->campaign,
			  gpu->campaign, gpu->campaign);
	bool has_verdicts = gpu->state == GPU_FINISHED;

	report_checks(exam, gpu);
	for (size_t i = 0; has_verdicts && i < ARRAY_LEN(EXPECTED); i++)
		if (!compare_verdict(exam, gpu, &EXPECTED[i]))
			end_test(gpu, GPU_WENT_WRONG, "a verdict was not the expected one");
	if (gpu->state == GPU_NOT_TESTED)
		add_finding(exam, "self-test", "warn", NULL, "%s was not tested: %s", gpu->label, gpu->why);
	if (gpu->state == GPU_WENT_WRONG)
		add_finding(exam, "self-test", "fail", gpu->campaign ? advice : NULL, "%s: %s", gpu->label, gpu->why);
	if (gpu->campaign)
		clean_up(exam, gpu);
}

static void summarize(struct examination *exam, const struct gpu_test *gpus, size_t count)
{
	size_t passed = 0, failed = 0;

	ARRAY_EACH(gpu, gpus, count) {
		if (gpu->state == GPU_FINISHED)
			passed++;
		else if (gpu->state == GPU_WENT_WRONG)
			failed++;
	}
	if (is_interrupted)
		add_finding(exam, "self-test", "fail", NULL, "it was interrupted");
	else if (!passed && !failed)
		add_finding(exam, "self-test", "fail",
			    "run it when a GPU is free; if a program only monitors it, use --ignore-client",
			    "no GPU was tested");
	else
		add_finding(exam, "self-test", finding_status(failed, passed < count), NULL,
			    "of %zu GPU%s, %zu passed, %zu failed and %zu went untested. %s", count,
			    plural((long)count), passed, failed, count - passed - failed,
			    torch_is_gpu_build(exam->torch)
				    ? "The tests add tensors on the GPU"
				    : "Only the checks use the GPU, since the interpreter has no GPU build of torch");
}

static void test_gpus(struct examination *exam, const cJSON *options)
{
	SCOPED(json) cJSON *no_params = cJSON_CreateObject();
	struct err e;
	SCOPED(json) cJSON *submission = prepare(exam, options, &e);
	SCOPED(json) cJSON *listing = submission ? call("gpus", no_params, NULL, &e) : NULL;
	SCOPED(mem) struct gpu_test *gpus = NULL;
	size_t count = 0;

	if (!listing) {
		add_finding(exam, "self-test", "fail", NULL, "no GPU was tested: %s", e.msg);
		return;
	}
	signal(SIGINT, interrupt);
	signal(SIGTERM, interrupt);
	signal(SIGHUP, interrupt);
	JSON_EACH(listed, listing)
		begin_test(exam, ARRAY_PUSH(gpus, count), listed, submission);
	for (bool goes_on = true; goes_on;) {
		goes_on = false;
		usleep(POLL_MICROSECONDS);
		ARRAY_EACH(gpu, gpus, count) {
			if (gpu->state != GPU_RUNNING)
				continue;
			if (is_interrupted)
				end_test(gpu, GPU_NOT_TESTED, "the self-test was interrupted");
			else
				poll_test(gpu);
			goes_on |= gpu->state == GPU_RUNNING;
			/* Otherwise it could take the GPU later, or go on with a faulty one. It may be over already. */
			if (gpu->state != GPU_RUNNING)
				cJSON_Delete(call_on(gpu, "cancel", NULL, NULL, &e));
		}
	}
	ARRAY_EACH(gpu, gpus, count) {
		report_test(exam, gpu);
		cJSON_Delete(gpu->events);
	}
	summarize(exam, gpus, count);
}

int doctor_self_test_main(const char *options_text)
{
	SCOPED(json) cJSON *options = json_parse(options_text);

	if (!options)
		return ERR_INPUT;
	struct examination exam = doctor_examine(json_str(options, "python"), true);

	test_gpus(&exam, options);
	return doctor_print(&exam);
}
