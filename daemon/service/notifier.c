#include "daemon/service/notifier.h"

#include <fcntl.h>

#include "common/clock.h"
#include "common/fs.h"
#include "common/secrets.h"
#include "daemon/loop/background.h"
#include "daemon/loop/github.h"
#include "daemon/loop/masking.h"
#include "daemon/report/markdown.h"
#include "daemon/service/run_status.h"
#include "daemon/store/events.h"
#include "proto/logline.h"

static const double NOTIFY_TIMEOUT = 60, FIRST_UPDATE = 600, UPDATE_INTERVAL = 1800, SHORTEST_UPDATE_GAP = 1;
/* Notifications go out in order, but one that hangs holds the next up only this long. */
static const double LONGEST_HOLD_UP = 1;
enum { MOST_COMMANDS = 16, MOST_QUEUED = 64, EVENTS_PER_WRITE = 2000 };

struct notifier {
	struct notifier *next;
	struct scope scope;
	struct run_spec spec;
	struct strv env, secrets;
	const struct run *run; /* It only tells whose updates are ours, and is stale once `run_is_gone`. */
	bool run_is_gone;

	cJSON *statuses; /* those that wait to be passed to --notify-command */
	int commands;    /* how many are running */
	double notified_at;

	long logged_up_to;
	struct buf log_text;
	bool writing, log_failed;
	int log_errno;

	bool update_wanted, updating;
	double updated_at, next_update;
};

static struct notifier *notifiers;

struct notifier *notifier_of(struct scope run, const struct run_spec *spec, const struct strv *env)
{
	if (!spec->notify_command && !spec->log_file && !spec->progress_issue)
		return NULL;
	struct notifier *notifier = xcalloc(1, sizeof *notifier);

	*notifier = (struct notifier){ .next = notifiers,
				       .scope = run,
				       .spec = run_spec_copy(spec),
				       .statuses = cJSON_CreateArray(),
				       .logged_up_to = store_last_event(loop.store, run.campaign),
				       .notified_at = -INFINITY,
				       .updated_at = -INFINITY,
				       .next_update = mono_now() + UPDATE_INTERVAL };
	strv_extend(&notifier->env, env->items);
	secrets_of(&notifier->env, &notifier->secrets);
	notifiers = notifier;
	return notifier;
}

/* The status that is sent is the whole campaign's. So is the progress comment, which a rerun goes on with. */
static struct scope campaign_of(const struct notifier *notifier)
{
	return (struct scope){ .campaign = notifier->scope.campaign, .run = LATEST_VIEW };
}

static bool has_failed(const cJSON *status)
{
	const cJSON *counts = json_get(status, "counts");

	/* A regression keeps a series red night after night, but the user is notified of it only once. */
	if (json_get(json_get(status, "series"), "newly_failed"))
		return json_bool(json_get(status, "series"), "newly_failed");
	return json_int(counts, "failed", 0) || json_int(counts, "error", 0) || json_int(counts, "timedout", 0) ||
	       json_int(counts, "missed", 0) || json_count(status, "session_failures");
}

/* Which of the occasions of --notify-on apply to the run's new state. */
static unsigned occasions_of_state(const struct notifier *notifier, const cJSON *status)
{
	SCOPED(json) cJSON *row = store_run(loop.store, notifier->scope);
	const char *state = json_str(row, "state");
	const cJSON *series = json_get(status, "series");
	bool is_result = str_equal(state, "completed") && run_kind_counts(run_kind_of(row));
	const bool applies[] = { [NOTIFY_STATE] = true,
				 [NOTIFY_COMPLETED] = str_equal(state, "completed"),
				 [NOTIFY_HALTED] = str_equal(state, "halted"),
				 [NOTIFY_CANCELLED] = str_equal(state, "cancelled"),
				 [NOTIFY_FAILURE] = is_result && has_failed(status),
				 [NOTIFY_NEW] = is_result && json_int(series, "new", 0),
				 [NOTIFY_CHANGED] = is_result && json_int(series, "changed", 0),
				 [NOTIFY_LOST] = is_result && json_int(series, "lost", 0) };
	unsigned occasions = 0;

	for (size_t occasion = 0; occasion < ARRAY_LEN(applies); occasion++)
		if (applies[occasion])
			occasions |= CHOICE_BIT(occasion);
	return occasions;
}

/* Asks for the progress comment to be updated, and queues the status as it is now if --notify-on asks for that. */
static void queue_notification(struct notifier *notifier, enum run_update update)
{
	notifier->update_wanted = notifier->spec.progress_issue;
	if (update == UPDATE_OF_TOTAL || !notifier->spec.notify_command)
		return;
	SCOPED(json) cJSON *status = status_of(campaign_of(notifier));
	unsigned wanted = run_spec_has(&notifier->spec, OPT_notify_on)
				  ? notifier->spec.notify_on
				  : CHOICE_BIT(NOTIFY_STATE) | CHOICE_BIT(NOTIFY_TROUBLE);

	if (wanted & (update == UPDATE_OF_TROUBLE ? CHOICE_BIT(NOTIFY_TROUBLE) : occasions_of_state(notifier, status)))
		cJSON_AddItemToArray(notifier->statuses, json_steal(&status));
	if (cJSON_GetArraySize(notifier->statuses) > MOST_QUEUED)
		cJSON_DeleteItemFromArray(notifier->statuses, 0);
}

void notifier_finish(struct notifier *notifier)
{
	if (!notifier)
		return;
	queue_notification(notifier, UPDATE_OF_STATE);
	notifier->run_is_gone = true;
}

void notifiers_on_update(const struct run *run, enum run_update update)
{
	struct notifier *notifier = notifiers;

	if (update == UPDATE_OF_START || update == UPDATE_OF_RESTART) {
		notifier = notifier_of(run_scope(run), run_view(run).spec, &run_view(run).build->env);
		if (notifier && update == UPDATE_OF_START)
			notifier->next_update = mono_now() + FIRST_UPDATE;
		if (notifier)
			notifier->run = run;
		return;
	}
	while (notifier && (notifier->run != run || notifier->run_is_gone))
		notifier = notifier->next;
	if (notifier && update == UPDATE_OF_END)
		notifier->run_is_gone = true;
	else if (notifier)
		queue_notification(notifier, update);
}

static void log_failure(const struct notifier *notifier, const char *what, const char *problem)
{
	SCOPED(json) cJSON *data = cJSON_CreateObject();
	SCOPED(json) cJSON *still_there = store_run(loop.store, notifier->scope);
	SCOPED(str) char *message = xasprintf("%s failed: %s", what, problem);

	json_set_str(data, "message", message);
	if (still_there && !loop.outage)
		store_add_event(loop.store, notifier->scope, wall_now(), "log", 0, data);
}

static void on_notified(void *owner, const struct task_result *result)
{
	struct notifier *notifier = owner;

	notifier->commands--;
	if (!result->ok && !result->cancelled)
		log_failure(notifier, "--notify-command", result->problem);
}

static void notify(struct notifier *notifier)
{
	double wait = notifier->notified_at + LONGEST_HOLD_UP - mono_now();

	if (!json_first(notifier->statuses) || notifier->commands >= MOST_COMMANDS)
		return;
	if (notifier->commands && wait > 0) {
		loop_wake_in(wait);
		return;
	}
	SCOPED(json) cJSON *status = cJSON_DetachItemFromArray(notifier->statuses, 0);
	SCOPED(buf) struct buf input = { 0 };
	SCOPED(strv) struct strv argv = { 0 };

	json_print(&input, status);
	mask_json(&input);
	buf_putc(&input, '\n');
	argv_for_shell(&argv, notifier->spec.notify_command);
	notifier->commands++;
	notifier->notified_at = mono_now();
	run_task(&(struct task_spec){ .argv = &argv,
				      .env = &notifier->env,
				      .cwd = notifier->spec.dir,
				      .input = input.data,
				      .timeout = NOTIFY_TIMEOUT,
				      .secrets = &notifier->secrets },
		 on_notified, notifier);
	loop_wake_in(LONGEST_HOLD_UP);
}

static void append_log(void *context)
{
	struct notifier *notifier = context;
	SCOPED(fd) int fd = open(notifier->spec.log_file, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0666);

	mask_text(&notifier->log_text);
	notifier->log_errno = fd >= 0 && fd_write_all(fd, notifier->log_text.data, notifier->log_text.len) ? 0 : errno;
}

static void on_log_appended(void *context)
{
	struct notifier *notifier = context;

	if (notifier->log_errno && !notifier->log_failed)
		log_failure(notifier, "writing --log-file", strerror(notifier->log_errno));
	notifier->log_failed = notifier->log_errno;
	notifier->writing = false;
	buf_drop(&notifier->log_text);
}

static void add_log_line(void *text, const char *line)
{
	SCOPED(json) cJSON *event = json_parse(line);

	logline_add(text, event, false);
}

static void write_log(struct notifier *notifier)
{
	for (long before = -1; notifier->spec.log_file && !notifier->writing && before != notifier->logged_up_to;) {
		before = notifier->logged_up_to;
		notifier->logged_up_to = store_each_event(loop.store, notifier->scope, before, EVENTS_PER_WRITE,
							  add_log_line, &notifier->log_text);
		notifier->writing = notifier->log_text.len;
		if (notifier->writing)
			offload(append_log, on_log_appended, notifier);
	}
}

static void on_commented(void *owner, const cJSON *reply, const char *problem)
{
	struct notifier *notifier = owner;
	SCOPED(json) cJSON *still_there = store_run(loop.store, notifier->scope);
	bool was_deleted = problem && strstr(problem, "HTTP 404");
	SCOPED(json) cJSON *known = store_document(loop.store, campaign_of(notifier), notifier->spec.progress_issue);
	SCOPED(json) cJSON *comment = cJSON_CreateObject();

	notifier->updating = false;
	notifier->update_wanted |= was_deleted && json_get(known, "id");
	json_set(comment, "id", json_copy(json_get(reply, "id")));
	if (problem)
		log_failure(notifier, "updating --progress-issue", problem);
	if ((!problem || was_deleted) && still_there && !loop.outage && !cJSON_Compare(known, comment, true))
		store_put_document(loop.store, campaign_of(notifier), notifier->spec.progress_issue, comment);
}

static void update_progress(struct notifier *notifier)
{
	const char *target = notifier->spec.progress_issue;
	const struct run *run = run_find(notifier->scope);
	double now = mono_now();
	struct issue issue;
	struct err e;

	if (!target || notifier->updating || issue_parse(target, &issue, &e) < 0)
		return;
	if (now >= notifier->next_update) {
		notifier->next_update = now + UPDATE_INTERVAL;
		notifier->update_wanted |= run && run_view(run).state == RUN_RUNNING;
	}
	loop_wake_in((notifier->update_wanted ? notifier->updated_at + SHORTEST_UPDATE_GAP : notifier->next_update) -
		     now);
	if (!notifier->update_wanted || now < notifier->updated_at + SHORTEST_UPDATE_GAP)
		return;
	SCOPED(json) cJSON *status = status_of(campaign_of(notifier));
	SCOPED(json) cJSON *comment = store_document(loop.store, campaign_of(notifier), target);
	SCOPED(str) char *text = markdown_progress(status);
	SCOPED(str) char *body = masked_copy(text);
	long id = json_int(comment, "id", 0);
	SCOPED(str) char *path = id ? xasprintf("repos/%s/issues/comments/%ld", issue.repository, id)
				    : xasprintf("repos/%s/issues/%ld/comments", issue.repository, issue.number);

	notifier->update_wanted = false;
	notifier->updated_at = now;
	notifier->updating = status;
	if (status)
		github_call(&notifier->env, id ? "PATCH" : "POST", path, body, on_commented, notifier);
}

static bool is_busy(const struct notifier *notifier)
{
	return notifier->commands || notifier->writing || notifier->updating || notifier->update_wanted ||
	       json_first(notifier->statuses);
}

static void notifier_free(struct notifier *notifier)
{
	LIST_UNLINK(notifiers, notifier);
	run_spec_drop(&notifier->spec);
	cJSON_Delete(notifier->statuses);
	strv_drop(&notifier->env);
	strv_drop(&notifier->secrets);
	buf_drop(&notifier->log_text);
	free(notifier);
}

void notifiers_advance(void)
{
	LIST_EACH(notifier, notifiers) {
		notify(notifier);
		write_log(notifier);
		update_progress(notifier);
		if (notifier->run_is_gone && !is_busy(notifier))
			notifier_free(notifier);
	}
}

void notifiers_discard(void)
{
	LIST_EACH(notifier, notifiers) {
		while (json_first(notifier->statuses))
			cJSON_DeleteItemFromArray(notifier->statuses, 0);
		notifier->update_wanted = false;
	}
}

/* A daemon that stops waits a moment for the last notifications, but not for a command that hangs. */
bool notifiers_busy(void)
{
	static double give_up_at;
	bool busy = false;

	if (give_up_at == 0)
		give_up_at = mono_now() + 3;
	LIST_EACH(notifier, notifiers)
		busy |= is_busy(notifier);
	if (!busy || mono_now() >= give_up_at)
		return false;
	loop_wake_in(give_up_at - mono_now());
	return true;
}

void notifiers_close(void)
{
	while (notifiers)
		notifier_free(notifiers);
}
