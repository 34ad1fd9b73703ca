#include "client/actions.h"

#include <errno.h>
#include <string.h>

#include "client/borrow.h"
#include "client/comparison.h"
#include "client/daemon.h"
#include "client/doctor.h"
#include "client/inspect.h"
#include "client/render.h"
#include "client/show_findings.h"
#include "client/show_series.h"
#include "client/spec_file.h"
#include "client/status.h"
#include "common/text.h"
#include "common/textfile.h"
#include "proto/limits.h"
#include "proto/version.h"

enum { PAGE = 5000 };

struct action {
	const char *name;
	int (*perform)(struct invocation *call, struct err *e); /* instead of one call and `put` */
	void (*put)(struct screen *screen, const cJSON *reply);
	int (*exit_code)(const cJSON *reply);
	const char *if_empty;
	int (*prepare)(struct invocation *call, struct err *e);
};

static void tell_warnings(const cJSON *reply)
{
	JSON_EACH(warning, json_get(reply, "warnings"))
		tell("warning: %s", warning->valuestring);
}

static int show_collection(const struct invocation *call, const cJSON *found)
{
	long broken = 0;

	JSON_EACH(node, json_get(found, "nodes")) {
		SCOPED(str) char *line = text_first_line(json_str(node, "message"));

		broken += str_equal(json_str(node, "outcome"), "error");
		if (json_str(node, "cause"))
			tell("%s cannot be collected: %s", json_str(node, "nodeid"),
			     str_or(line, "pytest does not have it"));
	}
	if (call->json)
		print_json(json_get(found, "nodes"));
	else
		printf("%ld\n", json_int(found, "total", 0));
	long nodes = json_int(found, "total", 0) - broken, files = json_int(found, "files", 0);

	tell("%ld node%s in %ld file%s (excluded: %ld; files that cannot be collected, one more node each: %ld)", nodes,
	     plural(nodes), files, plural(files), json_int(found, "excluded", 0), broken);
	return broken > 0;
}

static bool tell_what_it_waits_for(const cJSON *news)
{
	tell("waiting to collect: %s", str_or(json_str(news, "detail"), "?"));
	return false;
}

static cJSON *send_submission(const char *method, const cJSON *params, struct err *e)
{
	return cJSON_IsTrue(option_value(params, OPT_collect_only))
		       ? daemon_await(method, params, tell_what_it_waits_for, NULL, e)
		       : daemon_call(method, params, e);
}

/* Takes the params of run that are for its wait out of `params`. */
static cJSON *take_judging(cJSON *params)
{
	cJSON *judging = cJSON_CreateObject();

	json_set_str(judging, "baseline", json_str(params, "baseline"));
	if (json_get(params, "baseline") && !option_value(params, OPT_series)) {
		option_put(judging, OPT_fail_on, json_copy(option_value(params, OPT_fail_on)));
		json_remove(params, KEY_OF(OPT_fail_on));
	}
	json_remove(params, "baseline");
	return judging;
}

/* submit, run, rerun and import all print what they made. */
static int create(struct invocation *call, struct err *e)
{
	bool is_run = str_equal(call->command->name, "run");
	SCOPED(json) cJSON *judging = take_judging(call->params);
	SCOPED(json) cJSON *baseline = cJSON_CreateObject();

	json_set_str(baseline, "campaign", json_str(judging, "baseline"));
	SCOPED(json) cJSON *known =
		json_get(baseline, "campaign") ? daemon_call("status", baseline, e) : cJSON_CreateObject();
	SCOPED(json) cJSON *reply =
		known ? send_submission(is_run ? "submit" : call->command->name, call->params, e) : NULL;
	long id = json_int(reply, "id", 0), run = json_int(reply, "run", 1);

	if (!reply)
		return -1;
	if (json_str(reply, "dir"))
		tell("%s %s", cJSON_IsTrue(option_value(call->params, OPT_collect_only)) ? "collected in" : "testing",
		     json_str(reply, "dir"));
	if (cJSON_IsTrue(option_value(call->params, OPT_collect_only)))
		return show_collection(call, reply);
	tell_warnings(reply);
	if (is_run) {
		tell("submitted as campaign %ld", id);
		return follow_to_the_end(call, id, judging, e);
	}
	if (call->json)
		print_json(reply);
	else
		printf(run > 1 ? "%ld:%ld\n" : "%ld\n", id, run);
	return 0;
}

/* In pages, so that neither side holds a million rows. */
static int list_results(struct invocation *call, struct err *e)
{
	SCOPED(screen) struct screen screen = screen_for_stdout();
	const char *key = json_str(call->params, "group_by");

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
	FILE *out; /* opened at the first text, so that a refusal leaves the file as it was */
	int failure;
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

static int write_document(struct invocation *call, struct err *e)
{
	struct document document = { .path = json_str(call->local, "output") };

	if (call->json && is_choice("report|summary", call->command->name) && !json_get(call->params, "format"))
		json_set_str(call->params, "format", "json");
	SCOPED(json) cJSON *reply = daemon_fetch(call->command->name, call->params, write_text, &document, e);
	SCOPED(str) char *printed = reply && !json_get(reply, "text") ? json_text(reply) : NULL;

	if (reply) {
		write_text(&document, printed ? printed : json_str(reply, "text"));
		write_text(&document, printed ? "\n" : "");
	}
	if (document.out && (document.out == stdout ? fflush(stdout) : fclose(document.out)))
		document.failure = errno;
	if (document.failure)
		return err_input(e, "cannot write %s: %s", str_or(document.path, "the output"),
				 strerror(document.failure));
	return reply ? (int)json_int(reply, "exit_code", 0) : -1;
}

static int compare(struct invocation *call, struct err *e)
{
	if (json_get(call->params, "format"))
		return write_document(call, e);
	SCOPED(json) cJSON *reply = daemon_call("compare", call->params, e);
	SCOPED(screen) struct screen screen = screen_for_stdout();

	if (!reply)
		return -1;
	if (call->json)
		print_json(reply);
	else
		(json_bool(call->params, "parity") ? put_parity : put_comparison)(&screen, reply);
	return (int)json_int(reply, "exit_code", 0);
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

static int read_note(struct invocation *call, struct err *e)
{
	SCOPED(buf) struct buf text = { 0 };

	if (!json_get(call->local, "file"))
		return 0;
	if (json_get(call->params, "text"))
		return err_input(e, "a note has a TEXT or a --file, not both");
	if (textfile_read(json_str(call->local, "file"), MAX_NOTE_BYTES, &text, e) < 0)
		return -1;
	json_set_str(call->params, "text", buf_str(&text));
	return 0;
}

static void put_pretty(struct screen *screen, const cJSON *reply)
{
	SCOPED(str) char *text = cJSON_Print(reply);

	put(screen, PLAIN, "%s\n", text);
}

static int list_flaky(struct invocation *call, struct err *e)
{
	const char *format = json_str(call->params, "format");
	SCOPED(json) cJSON *reply = daemon_call("flaky", call->params, e);
	SCOPED(screen) struct screen screen = screen_for_stdout();

	if (!reply)
		return -1;
	if (call->json)
		print_json(reply);
	else if (str_equal(format, "disabled-tests"))
		put_pretty(&screen, reply);
	else if (!json_first(reply))
		tell("no node has both passed and failed on the same code and environment");
	else
		(str_equal(format, "issue") ? put_issues : put_flaky)(&screen, reply);
	return 0;
}

static int manage_daemon(struct invocation *call, struct err *e)
{
	const char *action = json_str(call->params, "action");

	if (json_bool(call->local, "foreground"))
		return daemon_become(e);
	if (str_equal(action, "stop")) {
		if (daemon_stop(e) < 0)
			return -1;
		puts(call->json ? "{\"pid\":null}" : "The daemon is stopped.");
		return 0;
	}
	if (str_equal(action, "status") && !daemon_is_running())
		return err_system(e, "the daemon is not running; 'campaign daemon start' starts it");
	SCOPED(json) cJSON *reply = daemon_call("daemon", call->params, e);
	SCOPED(screen) struct screen screen = screen_for_stdout();

	if (!reply)
		return -1;
	if (call->json)
		print_json(reply);
	else
		put(&screen, PLAIN, "campaignd %s is running as pid %ld, on %s\n", json_str(reply, "version"),
		    json_int(reply, "pid", 0), json_str(reply, "socket"));
	if (!str_equal(json_str(reply, "version"), CAMPAIGN_VERSION))
		tell("this client is version " CAMPAIGN_VERSION
		     "; after 'campaign daemon stop' the next command starts the same version");
	return 0;
}

static void put_full_status(struct screen *screen, const cJSON *status)
{
	put_status(screen, status, 0);
}

static void put_changed(struct screen *screen, const cJSON *reply)
{
	if (!json_get(reply, "campaigns"))
		put_summary(screen, reply);
	JSON_EACH(status, json_get(reply, "campaigns"))
		put_summary(screen, status);
	JSON_EACH(pid, json_get(reply, "stuck"))
		tell("warning: process %d cannot be killed, and still holds a GPU", pid->valueint);
	JSON_EACH(index, json_get(reply, "borrowed"))
		tell("warning: GPU %d is borrowed, and stays so until 'campaign borrow' ends", index->valueint);
}

static void put_corrected(struct screen *screen, const cJSON *result)
{
	put(screen, PLAIN, "%s now shows as %s\n", json_str(result, "nodeid"), json_str(result, "outcome"));
}

static void put_noted(struct screen *screen, const cJSON *reply)
{
	JSON_EACH(signature, json_get(reply, "signatures"))
		put(screen, PLAIN, "Noted on the signature: %s\n", signature->valuestring);
	if (json_get(reply, "removed") || json_get(reply, "changed"))
		put(screen, PLAIN, "The note is %s\n", json_get(reply, "removed") ? "removed" : "changed");
	else if (!json_count(reply, "signatures"))
		put(screen, PLAIN, "Noted on %s\n", str_or(json_str(reply, "nodeid"), "the campaign"));
}

static void put_published(struct screen *screen, const cJSON *reply)
{
	put(screen, PLAIN, "Published to %s%s\n", str_or(json_str(reply, "url"), json_str(reply, "issue")),
	    json_bool(reply, "trimmed") ? ", trimmed to GitHub's size limit" : "");
}

static int was_cut_short(const cJSON *answer)
{
	return is_choice("halted|cancelled", str_or(json_str(answer, "result"), "")) ? 3 : 0;
}

static const struct action ACTIONS[] = {
	{ .name = "submit", .perform = create },
	{ .name = "run", .perform = create },
	{ .name = "rerun", .perform = create },
	{ .name = "import", .perform = create },
	{ .name = "diagnose", .perform = action_diagnose },
	{ .name = "findings", .put = put_diagnosis },
	{ .name = "wait", .perform = action_wait },
	{ .name = "watch", .perform = action_watch },
	{ .name = "log", .perform = action_log },
	{ .name = "tail", .perform = action_inside },
	{ .name = "stack", .perform = action_inside },
	{ .name = "results", .perform = list_results },
	{ .name = "report", .perform = write_document },
	{ .name = "export", .perform = write_document },
	{ .name = "summary", .perform = write_document },
	{ .name = "compare", .perform = compare },
	{ .name = "metrics", .perform = print_metrics },
	{ .name = "flaky", .perform = list_flaky },
	{ .name = "daemon", .perform = manage_daemon },
	{ .name = "borrow", .perform = action_borrow },
	{ .name = "status", .put = put_full_status },
	{ .name = "show", .put = put_node },
	{ .name = "env", .put = put_fingerprint },
	{ .name = "spec", .perform = action_spec },
	{ .name = "pause", .put = put_changed },
	{ .name = "resume", .put = put_changed },
	{ .name = "cancel", .put = put_changed },
	{ .name = "set", .put = put_changed },
	{ .name = "invalidate", .put = put_changed },
	{ .name = "correct", .put = put_corrected },
	{ .name = "note", .put = put_noted, .prepare = read_note },
	{ .name = "notes", .put = put_notes, .if_empty = "the campaign has no note" },
	{ .name = "series", .put = put_series, .if_empty = "there is none yet" },
	{ .name = "publish", .put = put_published },
	{ .name = "schedule", .put = put_openings },
	{ .name = "remove", .put = put_freed },
	{ .name = "list", .put = put_list, .if_empty = "there is no campaign yet" },
	{ .name = "gpus", .put = put_gpu_table, .if_empty = "this machine shows no GPU" },
	{ .name = "prune", .put = put_freed, .if_empty = "there is nothing to free" },
	{ .name = "bisect", .put = put_bisection, .exit_code = was_cut_short },
	{ .name = "doctor", .perform = action_doctor },
};

int action_perform(struct invocation *call, struct err *e)
{
	const char *name = call->command->name;
	const struct action *action = ACTIONS;

	while (!str_equal(action->name, name))
		action++;
	if (action->perform)
		return action->perform(call, e);
	if (action->prepare && action->prepare(call, e) < 0)
		return -1;
	SCOPED(json) cJSON *reply = daemon_call(name, call->params, e);
	SCOPED(screen) struct screen screen = screen_for_stdout();

	if (!reply)
		return -1;
	if (call->json)
		print_json(reply);
	else if (action->if_empty && !json_first(reply))
		tell("%s", action->if_empty);
	else
		action->put(&screen, reply);
	return action->exit_code ? action->exit_code(reply) : 0;
}
