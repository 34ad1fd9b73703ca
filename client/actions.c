#include "client/actions.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "client/baseline.h"
#include "client/comparison.h"
#include "client/daemon.h"
#include "client/render.h"
#include "client/skip_list.h"
#include "client/spec_file.h"
#include "client/start.h"
#include "client/status.h"
#include "common/textfile.h"
#include "proto/limits.h"
#include "proto/version.h"

enum { PAGE = 5000 };

/* A command either has a function that does everything, or is one request whose reply goes to `render`. */
struct action {
	const char *commands; /* They are separated by '|'. */
	int (*perform)(struct invocation *call, struct err *e);
	renderer *render;
	const char *if_empty; /* This is said instead if the reply is an empty list. */
};

/* Sends the command to the daemon, and prints the reply. Returns its exit code, or -1. */
static int request_and_print(struct invocation *call, renderer *render, const char *if_empty, struct err *e)
{
	bool is_bisection = str_equal(call->command->name, "bisect");

	if (is_bisection && !call->json)
		tell("this runs the test several times, and goes on after Ctrl-C; 'campaign status' follows it");
	SCOPED(json) cJSON *reply = daemon_call(call->command->name, call->params, e);

	if (!reply)
		return -1;
	if (if_empty && !call->json && !json_first(reply))
		tell("%s", if_empty);
	else
		print_reply(reply, call->json, render);
	if (is_bisection)
		return is_choice("halted|cancelled", str_or(json_str(reply, "result"), "")) ? EXIT_INCOMPLETE : 0;
	return str_equal(call->command->name, "compare") ? (int)json_int(reply, "exit_code", 0) : 0;
}

/* The results are fetched in pages, so that neither side holds a million rows. */
static int list_results(struct invocation *call, struct err *e)
{
	SCOPED(screen) struct screen screen = screen_for_stdout();
	const char *key = json_str(call->params, "group_by");

	if (json_get(call->params, "format"))
		return print_skip_list(call, e);
	for (long left = json_int(call->params, "limit", INT32_MAX); left > 0; left -= PAGE) {
		if (!key)
			json_set_int(call->params, "limit", left < PAGE ? left : PAGE);
		SCOPED(json) cJSON *page = daemon_call("results", call->params, e);

		if (!page)
			return -1;
		if (call->json)
			print_json(page);
		else if (key)
			put_groups(&screen, page, key);
		else
			put_results(&screen, page);
		screen_flush(&screen);
		if (key || cJSON_GetArraySize(page) < PAGE)
			break;
		json_set_str(call->params, "after", json_str(page->child->prev, "nodeid"));
	}
	return 0;
}

struct document {
	const char *path;
	FILE *out;   /* It is opened at the first text, so that a refused request leaves the file as it was. */
	int failure; /* The errno of the first write that failed. */
};

static void write_text(void *context, const char *text)
{
	struct document *document = context;

	if (document->failure)
		return;
	if (!document->out)
		document->out =
			document->path && !str_equal(document->path, "-") ? fopen(document->path, "we") : stdout;
	if (!document->out || fputs(text, document->out) < 0)
		document->failure = errno;
}

static int close_document(struct document *document, struct err *e)
{
	if (document->out && (document->out == stdout ? fflush(stdout) : fclose(document->out)))
		document->failure = errno;
	if (document->failure)
		return err_input(e, "cannot write %s: %s", str_or(document->path, "the output"),
				 strerror(document->failure));
	return 0;
}

static int write_document(struct invocation *call, struct err *e)
{
	struct document document = { .path = json_str(call->local, "output") };

	if (baseline_resolve(call->params, e) < 0)
		return -1;
	if (call->json && is_choice("report|summary", call->command->name) && !json_get(call->params, "format"))
		json_set_str(call->params, "format", "json");
	SCOPED(json) cJSON *reply = daemon_fetch(call->command->name, call->params, write_text, &document, e);
	SCOPED(str) char *printed = reply && !json_get(reply, "text") ? json_text(reply) : NULL;

	if (reply)
		write_text(&document, printed ? printed : json_str(reply, "text"));
	if (printed)
		write_text(&document, "\n");
	return close_document(&document, e) < 0 || !reply ? -1 : (int)json_int(reply, "exit_code", 0);
}

static int write_spec(struct invocation *call, struct err *e)
{
	SCOPED(json) cJSON *spec = daemon_call("spec", call->params, e);
	struct document document = { .path = json_str(call->local, "output") };
	SCOPED(buf) struct buf printable = { 0 };

	if (!spec)
		return -1;
	write_text(&document, ""); /* This opens the file, on whose folder the paths depend. */
	if (!document.out)
		return close_document(&document, e);
	spec_file_make_portable(spec, document.out);
	SCOPED(str) char *printed = call->json ? json_text(spec) : cJSON_Print(spec);

	text_add_printable(&printable, printed, true);
	write_text(&document, isatty(fileno(document.out)) ? buf_str(&printable) : printed);
	write_text(&document, "\n");
	return close_document(&document, e);
}

static int compare(struct invocation *call, struct err *e)
{
	if (json_get(call->params, "format"))
		return write_document(call, e);
	return request_and_print(call, json_bool(call->params, "parity") ? put_parity : put_comparison, NULL, e);
}

static int list_known_failures(struct invocation *call, struct err *e)
{
	if (baseline_resolve(call->params, e) < 0)
		return -1;
	return request_and_print(call, put_known_failures, "it has no failure", e);
}

static int print_metrics(struct invocation *call, struct err *e)
{
	SCOPED(json) cJSON *reply = daemon_call("metrics", call->params, e);

	if (reply && call->json)
		print_json(json_get(reply, "samples"));
	else if (reply)
		fputs(json_str(reply, "text"), stdout);
	return reply ? 0 : -1;
}

static int write_note(struct invocation *call, struct err *e)
{
	SCOPED(buf) struct buf text = { 0 };

	if (json_get(call->local, "file")) {
		if (json_get(call->params, "text"))
			return err_input(e, "give the note as TEXT or with --file, not both");
		if (textfile_read(json_str(call->local, "file"), MAX_NOTE_BYTES, &text, e) < 0)
			return -1;
		json_set_str(call->params, "text", buf_str(&text));
	}
	return request_and_print(call, put_noted, NULL, e);
}

static int list_flaky(struct invocation *call, struct err *e)
{
	const char *format = json_str(call->params, "format");

	if (str_equal(format, "disabled-tests"))
		return request_and_print(call, put_pretty, NULL, e);
	return request_and_print(call, str_equal(format, "issue") ? put_issues : put_flaky,
				 "no test has both passed and failed on the same code and environment", e);
}

static int manage_daemon(struct invocation *call, struct err *e)
{
	const char *action = json_str(call->params, "action");

	if (json_bool(call->local, "foreground"))
		return daemon_exec(e);
	if (str_equal(action, "stop")) {
		if (daemon_stop(e) < 0)
			return -1;
		puts(call->json ? "{\"pid\":null}" : "The daemon is stopped.");
		return 0;
	}
	if (str_equal(action, "status") && !daemon_is_running())
		return err_system(e, "the daemon is not running; 'campaign daemon start' starts it");
	SCOPED(json) cJSON *reply = daemon_call("daemon", call->params, e);

	if (!reply)
		return -1;
	print_reply(reply, call->json, put_daemon);
	if (!str_equal(json_str(reply, "version"), CAMPAIGN_VERSION))
		tell("this client is version " CAMPAIGN_VERSION
		     "; after 'campaign daemon stop' the next command starts the same version");
	return 0;
}

/* The client runs the checks without a daemon, since they are most needed when none can start. */
static cJSON *run_doctor(const struct invocation *call, bool *interrupted, struct err *e)
{
	if (!json_bool(call->params, "self_test"))
		return daemon_run_role("doctor", json_str(call->params, "python"), interrupted, e);
	SCOPED(json) cJSON *start = json_parse("{\"action\": \"start\"}");
	SCOPED(json) cJSON *daemon = daemon_call("daemon", start, e);

	/* Anyone can read a program's arguments, and the program inherits the environment anyway. */
	json_remove(call->params, "environment");
	SCOPED(str) char *options = json_text(call->params);

	return daemon ? daemon_run_role("self-test", options, interrupted, e) : NULL;
}

static int doctor(struct invocation *call, struct err *e)
{
	bool interrupted = false;
	SCOPED(json) cJSON *checks = run_doctor(call, &interrupted, e);

	if (checks)
		print_reply(checks, call->json, json_bool(call->params, "self_test") ? put_self_test : put_checks);
	if (interrupted)
		return EXIT_INTERRUPTED;
	JSON_EACH(check, checks)
		if (str_equal(json_str(check, "status"), "fail"))
			return 1;
	return checks ? 0 : -1;
}

static const struct action ACTIONS[] = {
	{ .commands = "run|audit", .perform = action_run },
	{ .commands = "submit|rerun|import", .perform = action_create },
	{ .commands = "diagnose", .perform = action_diagnose },
	{ .commands = "culprit", .perform = action_culprit },
	{ .commands = "bundle", .perform = action_bundle },
	{ .commands = "findings", .perform = action_findings },
	{ .commands = "wait", .perform = action_wait },
	{ .commands = "watch", .perform = action_watch },
	{ .commands = "web", .perform = action_web },
	{ .commands = "log", .perform = action_log },
	{ .commands = "tail|stack", .perform = action_inspect },
	{ .commands = "results", .perform = list_results },
	{ .commands = "report|export|summary", .perform = write_document },
	{ .commands = "compare", .perform = compare },
	{ .commands = "baseline", .perform = list_known_failures },
	{ .commands = "metrics", .perform = print_metrics },
	{ .commands = "flaky", .perform = list_flaky },
	{ .commands = "daemon", .perform = manage_daemon },
	{ .commands = "borrow", .perform = action_borrow },
	{ .commands = "spec", .perform = write_spec },
	{ .commands = "note", .perform = write_note },
	{ .commands = "doctor", .perform = doctor },
	{ .commands = "status", .render = put_status },
	{ .commands = "show", .render = put_test },
	{ .commands = "env", .render = put_fingerprint },
	{ .commands = "pause|resume|cancel|set|invalidate", .render = put_changed },
	{ .commands = "correct", .render = put_corrected },
	{ .commands = "notes", .render = put_notes, .if_empty = "the campaign has no note" },
	{ .commands = "series", .render = put_series, .if_empty = "there is no series or night yet" },
	{ .commands = "publish", .render = put_published },
	{ .commands = "schedule", .render = put_openings },
	{ .commands = "remove", .render = put_freed },
	{ .commands = "list", .render = put_list, .if_empty = "there is no campaign yet" },
	{ .commands = "gpus", .render = put_gpu_table, .if_empty = "this machine shows no GPU" },
	{ .commands = "prune", .render = put_freed, .if_empty = "there is nothing to free" },
	{ .commands = "bisect", .render = put_bisection },
};

int action_perform(struct invocation *call, struct err *e)
{
	const struct action *action = ACTIONS;

	while (!is_choice(action->commands, call->command->name))
		action++;
	return action->perform ? action->perform(call, e)
			       : request_and_print(call, action->render, action->if_empty, e);
}
