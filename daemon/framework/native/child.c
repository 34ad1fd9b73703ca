#include "daemon/framework/native/child.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/fs.h"
#include "common/proctree.h"
#include "common/text.h"
#include "daemon/framework/native/channel.h"
#include "daemon/stacks/crash.h"
#include "proto/cause.h"

enum { USUALLY_KEPT = 256 << 10 };

static int endings = -1, sigints = -1;
static struct child *running;

void program_copy(struct program *to, const struct program *from)
{
	*to = (struct program){ .cwd = xstrdup(from->cwd) };
	strv_extend(&to->argv, from->argv.items);
	strv_extend(&to->env, from->env.items);
}

void program_drop(struct program *program)
{
	strv_drop(&program->argv);
	strv_drop(&program->env);
	free(program->cwd);
}

static void put_first(struct strv *env, const char *name, const char *value)
{
	const char *others = str_or(env_get(env, name), NULL);
	SCOPED(str) char *list = xasprintf("%s%s%s", value, others ? ":" : "", str_or(others, ""));

	env_set(env, name, list);
}

void program_add_catcher(struct program *program, const cJSON *job, const char *variable)
{
	strv_push_owned(&program->env, xasprintf("%s=%ld", variable, json_int(job, "keeper", 0)));
	put_first(&program->env, "LD_PRELOAD", json_str(job, "catcher"));
	put_first(&program->env, "ASAN_OPTIONS", ASAN_ALLOWANCE);
}

static _Noreturn void become(const struct program *program, int output, int stdout_file)
{
	sigset_t none;

	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	signal(SIGPIPE, SIG_DFL);
	dup2(stdout_file > 0 ? stdout_file : output, STDOUT_FILENO);
	dup2(output, STDERR_FILENO);
	if (program->cwd && chdir(program->cwd) < 0)
		dprintf(STDERR_FILENO, "cannot enter %s: %s\n", program->cwd, strerror(errno));
	else if (execvpe(program->argv.items[0], program->argv.items,
			 program->env.items ? program->env.items : (char *[]){ NULL }) < 0)
		dprintf(STDERR_FILENO, "cannot run %s: %s\n", program->argv.items[0], strerror(errno));
	_exit(127);
}

static void watch_endings(void)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigints = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	endings = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGRTMIN + 9); /* the worker's call for Python's stacks */
	sigprocmask(SIG_BLOCK, &signals, NULL);
	prctl(PR_SET_CHILD_SUBREAPER, 1);
}

int child_sigint_fd(void)
{
	return sigints;
}

bool child_take_sigint(void)
{
	struct signalfd_siginfo news;

	return read(sigints, &news, sizeof news) > 0;
}

void child_start(struct child *child, const struct program *program)
{
	int ends[2];

	if (endings < 0)
		watch_endings();
	if (pipe2(ends, O_CLOEXEC) < 0 || (child->pid = fork()) < 0) {
		perror("campaignd: cannot start a process");
		_exit(126);
	}
	if (!child->pid)
		become(program, ends[1], child->stdout_file);
	close(ends[1]);
	child->pipe = ends[0];
	LIST_APPEND(running, child);
	child->keep = child->keep ? child->keep : USUALLY_KEPT;
}

/* Only what is there now: something that it left behind may print for ever. */
void child_take_output(struct child *child)
{
	char bytes[65536];
	int waiting = 0;

	ioctl(child->pipe, FIONREAD, &waiting);
	for (ssize_t length; waiting > 0 && (length = read(child->pipe, bytes, sizeof bytes)) > 0;
	     waiting -= (int)length) {
		if (child->is_heard)
			channel_print(bytes, (size_t)length);
		buf_add(&child->output, bytes, (size_t)length);
	}
	if (child->output.len > 2 * child->keep)
		buf_consume(&child->output, child->output.len - child->keep);
}

/* Orphans too, which a test may wait to see gone. */
static void reap(void)
{
	struct signalfd_siginfo news;
	int status;

	while (read(endings, &news, sizeof news) > 0)
		;
	for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
		LIST_EACH(child, running) {
			if (child->pid != pid)
				continue;
			child->pid = 0;
			child->status = status;
			LIST_UNLINK(running, child);
		}
	}
}

void child_wait(struct child *child, struct pollfd *others, size_t count, double seconds)
{
	struct pollfd watched[3 + count];

	watched[0] = (struct pollfd){ .fd = endings, .events = POLLIN };
	watched[1] = (struct pollfd){ .fd = child->pipe, .events = POLLIN };
	watched[2] = (struct pollfd){ .fd = sigints, .events = POLLIN };
	for (size_t i = 0; i < count; i++)
		watched[3 + i] = others[i];
	poll(watched, 3 + count, isinf(seconds) ? -1 : (int)ceil(1000 * fmin(fmax(seconds, 0), 3600)));
	for (size_t i = 0; i < count; i++)
		others[i] = watched[3 + i];
	if (watched[2].revents)
		channel_is_interrupted();
	if (watched[0].revents)
		reap();
	if (watched[1].revents || !child->pid)
		child_take_output(child);
	if (watched[1].revents == POLLHUP) {
		close(child->pipe);
		child->pipe = -1;
	}
}

void child_run(struct child *child, const struct program *program)
{
	for (child_start(child, program); child->pid;)
		child_wait(child, NULL, 0, INFINITY);
}

void child_kill(struct child *child)
{
	SCOPED(process_list) struct process_list tree = { 0 };

	if (!child->pid)
		return;
	proctree_descendants(child->pid, &tree);
	kill(child->pid, SIGKILL);
	proctree_signal(&tree, SIGKILL);
	while (child->pid)
		child_wait(child, NULL, 0, INFINITY);
}

void child_drop(struct child *child)
{
	child_kill(child);
	if (child->pipe > 0)
		close(child->pipe);
	buf_drop(&child->output);
}

char *child_last_words(const struct child *child)
{
	SCOPED(str) char *line = text_last_line(child->output.data);
	const char *ending = CAUSE_NAMES[cause_of_status(child->status)];

	return *line ? xasprintf("%.600s (%s)", line, ending) : xasprintf("it ended with %s", ending);
}

bool children_have_left_any(void)
{
	SCOPED(process_list) struct process_list tree = { 0 };

	reap();
	proctree_descendants(getpid(), &tree);
	return tree.count;
}

_Noreturn void die_like(const struct child *child)
{
	if (WIFSIGNALED(child->status)) {
		sigset_t all;

		sigfillset(&all);
		signal(WTERMSIG(child->status), SIG_DFL);
		sigprocmask(SIG_UNBLOCK, &all, NULL);
		raise(WTERMSIG(child->status));
	}
	_exit(WEXITSTATUS(child->status));
}
