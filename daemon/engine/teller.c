#include "daemon/engine/teller.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <string.h>

#include "common/clock.h"
#include "common/fs.h"
#include "common/secrets.h"
#include "common/text.h"
#include "daemon/engine/background.h"
#include "daemon/engine/github.h"
#include "daemon/report/markdown.h"
#include "daemon/store/events.h"
#include "daemon/store/runs.h"
#include "daemon/worker/task.h"
#include "proto/logline.h"

static const double NOTIFY_TIMEOUT = 60, FIRST_UPDATE = 600, UPDATE_INTERVAL = 1800, SHORTEST_UPDATE_GAP = 1;
/* Notifications go out in order, but one that hangs holds the next up only this long. */
static const double NOTIFY_PATIENCE = 1;
enum { MOST_NOTIFIERS = 16, MOST_QUEUED = 64, EVENTS_PER_WRITE = 2000 };

struct teller {
	struct teller *next;
	struct scope scope;
	cJSON *options;
	struct strv env, secrets;
	bool run_is_gone;

	cJSON *statuses;
	int notifiers;
	double notified_at;

	long logged_up_to;
	struct buf log_text;
	bool writing, log_failed;
	int log_errno;

	bool update_wanted, updating;
	double updated_at, next_update;
};

static struct teller *tellers;

struct teller *teller_new(const struct run *run, bool just_submitted)
{
	const cJSON *options = run->options;

	if (!json_get(options, "notify_command") && !json_get(options, "log_file") &&
	    !json_get(options, "progress_issue"))
		return NULL;
	struct teller *teller = xcalloc(1, sizeof *teller);

	*teller = (struct teller){ .next = tellers,
				   .scope = run->scope,
				   .options = json_copy(options),
				   .statuses = cJSON_CreateArray(),
				   .logged_up_to = store_last_event(engine.store, run->scope.campaign),
				   .notified_at = -INFINITY,
				   .updated_at = -INFINITY,
				   .next_update = mono_now() + (just_submitted ? FIRST_UPDATE : UPDATE_INTERVAL) };
	strv_extend(&teller->env, run->env.items);
	secrets_of(&teller->env, &teller->secrets);
	return tellers = teller;
}

void teller_update_progress(struct teller *teller)
{
	if (teller)
		teller->update_wanted = json_get(teller->options, "progress_issue");
}

void teller_tell(struct teller *teller)
{
	teller_update_progress(teller);
	if (!teller || !json_get(teller->options, "notify_command"))
		return;
	cJSON_AddItemToArray(teller->statuses, status_of((struct scope){ teller->scope.campaign, LATEST_VIEW }));
	if (cJSON_GetArraySize(teller->statuses) > MOST_QUEUED)
		cJSON_DeleteItemFromArray(teller->statuses, 0);
}

void teller_let_go(struct teller *teller)
{
	if (teller)
		teller->run_is_gone = true;
}

static void complain(const struct teller *teller, const char *what, const char *problem)
{
	SCOPED(json) cJSON *data = cJSON_CreateObject();
	SCOPED(json) cJSON *still_there = store_run(engine.store, teller->scope);
	SCOPED(str) char *message = xasprintf("%s failed: %s", what, problem);

	json_set_str(data, "message", message);
	if (still_there && !engine.outage)
		store_add_event(engine.store, teller->scope, wall_now(), "log", 0, data);
}

static void on_notified(void *owner, const struct task_result *result)
{
	struct teller *teller = owner;

	teller->notifiers--;
	if (!result->ok && !result->cancelled)
		complain(teller, "--notify-command", result->problem);
	engine_poke();
}

static void notify(struct teller *teller)
{
	double patience = teller->notified_at + NOTIFY_PATIENCE - mono_now();

	if (!json_first(teller->statuses) || teller->notifiers >= MOST_NOTIFIERS)
		return;
	if (teller->notifiers && patience > 0) {
		engine_wake_in(patience);
		return;
	}
	SCOPED(json) cJSON *status = cJSON_DetachItemFromArray(teller->statuses, 0);
	SCOPED(buf) struct buf input = { 0 };
	SCOPED(strv) struct strv argv = { 0 };

	json_print(&input, status);
	buf_putc(&input, '\n');
	argv_for_shell(&argv, json_str(teller->options, "notify_command"));
	teller->notifiers++;
	teller->notified_at = mono_now();
	task_start(engine.loop,
		   &(struct task_spec){ &argv, &teller->env, json_str(teller->options, "dir"), input.data,
					NOTIFY_TIMEOUT, &teller->secrets },
		   on_notified, teller);
	engine_wake_in(NOTIFY_PATIENCE);
}

static void append_log(void *context)
{
	struct teller *teller = context;
	SCOPED(fd) int fd = open(json_str(teller->options, "log_file"),
				 O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0666);

	teller->log_errno = fd >= 0 && fd_write_all(fd, teller->log_text.data, teller->log_text.len) ? 0 : errno;
}

static void on_log_appended(void *context)
{
	struct teller *teller = context;

	if (teller->log_errno && !teller->log_failed)
		complain(teller, "writing --log-file", strerror(teller->log_errno));
	teller->log_failed = teller->log_errno;
	teller->writing = false;
	buf_drop(&teller->log_text);
	engine_poke();
}

static void add_log_line(void *text, const char *line)
{
	SCOPED(json) cJSON *event = json_parse(line);

	logline_add(text, event, false);
}

static void write_log(struct teller *teller)
{
	for (long before = -1;
	     json_get(teller->options, "log_file") && !teller->writing && before != teller->logged_up_to;) {
		before = teller->logged_up_to;
		teller->logged_up_to = store_each_event(engine.store, teller->scope, before, EVENTS_PER_WRITE,
							add_log_line, &teller->log_text);
		teller->writing = teller->log_text.len;
		if (teller->writing)
			offload(append_log, on_log_appended, teller);
	}
}

/* The comment belongs to the campaign, so a rerun goes on in the same one. */
static struct scope comment_scope(const struct teller *teller)
{
	return (struct scope){ teller->scope.campaign, LATEST_VIEW };
}

static void on_commented(void *owner, const cJSON *reply, const char *problem)
{
	struct teller *teller = owner;
	SCOPED(json) cJSON *still_there = store_run(engine.store, teller->scope);
	bool was_deleted = problem && strstr(problem, "HTTP 404");
	SCOPED(json) cJSON *known =
		store_document(engine.store, comment_scope(teller), json_str(teller->options, "progress_issue"));
	SCOPED(json) cJSON *comment = cJSON_CreateObject();

	teller->updating = false;
	teller->update_wanted |= was_deleted && json_get(known, "id");
	json_set(comment, "id", json_copy(json_get(reply, "id")));
	if (problem)
		complain(teller, "updating --progress-issue", problem);
	if ((!problem || was_deleted) && still_there && !engine.outage && !cJSON_Compare(known, comment, true))
		store_put_document(engine.store, comment_scope(teller), json_str(teller->options, "progress_issue"),
				   comment);
	engine_poke();
}

static void update_progress(struct teller *teller)
{
	const char *target = json_str(teller->options, "progress_issue");
	const struct run *run = engine_find_run(teller->scope.campaign);
	double now = mono_now();
	struct issue issue;
	struct err e;

	if (!target || teller->updating || issue_parse(target, &issue, &e) < 0)
		return;
	if (now >= teller->next_update) {
		teller->next_update = now + UPDATE_INTERVAL;
		teller->update_wanted |= run && run->state == RUN_RUNNING;
	}
	engine_wake_in((teller->update_wanted ? teller->updated_at + SHORTEST_UPDATE_GAP : teller->next_update) - now);
	if (!teller->update_wanted || now < teller->updated_at + SHORTEST_UPDATE_GAP)
		return;
	SCOPED(json) cJSON *status = status_of(comment_scope(teller));
	SCOPED(json) cJSON *comment = store_document(engine.store, comment_scope(teller), target);
	SCOPED(str) char *text = markdown_progress(status);
	SCOPED(str) char *body = github_masked(&teller->env, text);
	long id = json_int(comment, "id", 0);
	SCOPED(str) char *path = id ? xasprintf("repos/%s/issues/comments/%ld", issue.repository, id)
				    : xasprintf("repos/%s/issues/%ld/comments", issue.repository, issue.number);

	teller->update_wanted = false;
	teller->updated_at = now;
	teller->updating = status;
	if (status)
		github_call(&teller->env, id ? "PATCH" : "POST", path, body, on_commented, teller);
}

static bool is_busy(const struct teller *teller)
{
	return teller->notifiers || teller->writing || teller->updating;
}

static void teller_free(struct teller *teller)
{
	LIST_UNLINK(tellers, teller);
	cJSON_Delete(teller->options);
	cJSON_Delete(teller->statuses);
	strv_drop(&teller->env);
	strv_drop(&teller->secrets);
	buf_drop(&teller->log_text);
	free(teller);
}

void tellers_advance(void)
{
	LIST_EACH(teller, tellers) {
		notify(teller);
		write_log(teller);
		update_progress(teller);
		if (teller->run_is_gone && !is_busy(teller) && !teller->update_wanted && !json_first(teller->statuses))
			teller_free(teller);
	}
}

void tellers_discard(void)
{
	LIST_EACH(teller, tellers) {
		while (json_first(teller->statuses))
			cJSON_DeleteItemFromArray(teller->statuses, 0);
		teller->update_wanted = false;
	}
}

/* A stopping daemon gives its last words a moment, but does not wait for a hook that hangs. */
bool tellers_busy(void)
{
	static double give_up_at;
	bool busy = false;

	if (give_up_at == 0)
		give_up_at = mono_now() + 3;
	LIST_EACH(teller, tellers)
		busy |= is_busy(teller) || teller->update_wanted || json_first(teller->statuses);
	return busy && mono_now() < give_up_at;
}

void tellers_close(void)
{
	while (tellers)
		teller_free(tellers);
}
