/* An answer waits in a file, so that a client that reads slowly holds neither a process nor a view of the store. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/fs.h"
#include "daemon/loop/background.h"
#include "daemon/loop/log.h"
#include "daemon/service/query.h"
#include "daemon/worker/self.h"

enum { MOST_FOR_CLIENTS = 4, DESCRIPTORS_OF_A_TASK = 10, ROOMY_DISK = 256 << 20 };

/* A read may take as long as it needs, but a task must have a deadline. */
static const double READ_TIMEOUT = 24 * 3600;

struct pending_query {
	struct pending_query *next;
	char *job;
	struct caller caller;
	void (*take_file)(void *owner, int file);
	int spool, spool_errno;
	cJSON *answer;
};

static struct pending_query *waiting;
static int running_for_clients;

static void start_waiting(void);

static void finish(struct pending_query *query, const struct err *failure)
{
	if (query->caller.client)
		running_for_clients--;
	if (query->take_file && !failure) {
		query->take_file(query->caller.owner, query->spool);
	} else {
		query->caller.done(query->caller.owner, query->answer, failure);
		link_close_file(loop.uv, query->spool);
	}
	free(query->job);
	free(query);
	start_waiting();
}

static void parse_answer(void *context)
{
	struct pending_query *query = context;
	SCOPED(buf) struct buf text = { 0 };

	if (lseek(query->spool, 0, SEEK_SET) == 0 && fd_read_all(query->spool, SIZE_MAX / 2, &text))
		query->answer = json_parse(text.data);
}

static void on_parsed(void *context)
{
	static const struct err unreadable = { .kind = ERR_SYSTEM, .msg = "the results could not be read back" };
	struct pending_query *query = context;

	finish(query, query->answer ? NULL : &unreadable);
}

int check_helper_error(const cJSON *printed, struct err *e)
{
	if (!json_str(printed, "error"))
		return 0;
	err_format(e, json_bool(printed, "is_bad_input") ? ERR_INPUT : ERR_SYSTEM, "%s", json_str(printed, "error"));
	return -1;
}

static int check_helper(const struct task_result *result, struct err *e)
{
	SCOPED(json) cJSON *printed = result->ok ? json_parse(result->out) : NULL;

	if (result->cancelled)
		return err_system(e, "nobody waits for the answer");
	if (json_bool(printed, "has_met_damage"))
		store_note_damage();
	if (printed)
		return check_helper_error(printed, e);
	if (result->ok)
		return err_system(e, "the process that read the results ended without an answer");
	bool was_killed = !result->timed_out && WIFSIGNALED(result->status) && WTERMSIG(result->status) == SIGKILL;

	err_format(e, ERR_SYSTEM, "the process that read the results %s: %s; the daemon and its campaigns go on",
		   was_killed ? "was killed, probably for lack of memory" : "failed", result->problem);
	log_warning("%s", e->msg);
	return -1;
}

static void on_helper_ended(void *owner, const struct task_result *result)
{
	struct pending_query *query = owner;
	struct err e;

	if (check_helper(result, &e) < 0)
		finish(query, &e);
	else if (!query->take_file)
		offload(parse_answer, on_parsed, query);
	else
		finish(query, NULL);
}

/* Starting a task without enough descriptors for its pipes would end the daemon. Sets errno if they are lacking. */
static bool has_descriptors_for_task(int any_fd)
{
	int taken[DESCRIPTORS_OF_A_TASK], count = 0;

	while (count < DESCRIPTORS_OF_A_TASK && (taken[count] = fcntl(any_fd, F_DUPFD_CLOEXEC, 0)) >= 0)
		count++;
	for (int i = 0; i < count; i++)
		close(taken[i]);
	return count == DESCRIPTORS_OF_A_TASK;
}

static int check_can_start(const struct pending_query *query, struct err *e)
{
	if (loop.stopping)
		return err_system(e, "the daemon is stopping");
	if (query->caller.client && query->caller.client->has_left)
		return err_system(e, "nobody waits for the answer");
	if (query->spool < 0 || !has_descriptors_for_task(query->spool))
		return err_system(e, "cannot start a process to read the results: %s",
				  strerror(query->spool < 0 ? query->spool_errno : errno));
	return 0;
}

static void start_helper(void *context)
{
	struct pending_query *query = context;
	SCOPED(strv) struct strv argv = { 0 };
	SCOPED(strv) struct strv env = { 0 };
	struct err e;

	if (check_can_start(query, &e) < 0) {
		finish(query, &e);
		return;
	}
	argv_for_role(&argv, "read", descriptor_path(query->spool).text);
	self_environment("", &env);
	struct task_spec task = {
		.argv = &argv, .env = &env, .input = query->job, .timeout = READ_TIMEOUT, .has_our_limits = true
	};

	run_cancellable_task(&task, on_helper_ended, query,
			     query->caller.client ? &query->caller.client->helper : NULL);
}

/* Results must be readable when the disk is full or read-only, so the file is then kept in memory. */
static void open_spool(void *context)
{
	struct pending_query *query = context;

	if (fs_free_space(loop.home) >= ROOMY_DISK)
		query->spool = fs_open_spool(loop.home);
	if (query->spool < 0)
		query->spool = memfd_create("answer", MFD_CLOEXEC);
	query->spool_errno = errno;
}

static void start_waiting(void)
{
	while (waiting && running_for_clients < MOST_FOR_CLIENTS) {
		struct pending_query *query = waiting;

		waiting = query->next;
		running_for_clients++;
		offload(open_spool, start_helper, query);
	}
}

void query_start(query_function *function, struct query_input input, struct caller caller,
		 void (*take_file)(void *owner, int file))
{
	struct pending_query *query = NEW(struct pending_query, .job = reader_job(function, input, take_file != NULL),
					  .caller = caller, .take_file = take_file, .spool = -1);

	if (caller.client) {
		LIST_APPEND(waiting, query);
		start_waiting();
	} else {
		offload(open_spool, start_helper, query);
	}
}
