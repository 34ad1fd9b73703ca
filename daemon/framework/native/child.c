#include "daemon/framework/native/child.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/fs.h"
#include "common/proctree.h"
#include "daemon/framework/native/channel.h"
#include "daemon/stacks/crash.h"
#include "proto/cause.h"

enum { DEFAULT_KEEP = 256 << 10 };

static int sigchlds = -1, sigints = -1;
static struct child *running;

struct program program_copy(const struct program *from)
{
	struct program copy = { .cwd = xstrdup(from->cwd) };

	strv_extend(&copy.argv, from->argv.items);
	strv_extend(&copy.env, from->env.items);
	return copy;
}

void program_drop(struct program *program)
{
	strv_drop(&program->argv);
	strv_drop(&program->env);
	free(program->cwd);
}

char *program_path(const struct program *program, const char *name)
{
	SCOPED(str) char *own = getcwd(NULL, 0);

	return path_absolute(str_or(program->cwd, str_or(own, "/")), name);
}

static void prepend_to_variable(struct strv *env, const char *name, const char *value)
{
	const char *others = str_or(env_get(env, name), NULL);
	SCOPED(str) char *list = xasprintf("%s%s%s", value, others ? ":" : "", str_or(others, ""));

	env_set(env, name, list);
}

void program_add_catcher(struct program *program, const char *variable)
{
	strv_push_owned(&program->env, xasprintf("%s=%ld", variable, json_int(channel_job(), "keeper", 0)));
	prepend_to_variable(&program->env, "LD_PRELOAD", json_str(channel_job(), "catcher"));
	prepend_to_variable(&program->env, "ASAN_OPTIONS", ASAN_ALLOWANCE);
}

static _Noreturn void exec_program(const struct program *program, int output)
{
	sigset_t none;

	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	signal(SIGPIPE, SIG_DFL);
	dup2(output, STDOUT_FILENO);
	dup2(output, STDERR_FILENO);
	if (program->cwd && chdir(program->cwd) < 0)
		dprintf(STDERR_FILENO, "cannot enter %s: %s\n", program->cwd, strerror(errno));
	else if (execvpe(program->argv.items[0], program->argv.items,
			 program->env.items ? program->env.items : (char *[]){ NULL }) < 0)
		dprintf(STDERR_FILENO, "cannot run %s: %s\n", program->argv.items[0], strerror(errno));
	_exit(127);
}

static void watch_signals(void)
{
	sigset_t signals;

	sigints = channel_catch_sigint();
	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	sigchlds = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
	sigaddset(&signals, SIGRTMIN + 9); /* The worker sends this to ask for Python's stacks, and it would kill us. */
	sigprocmask(SIG_BLOCK, &signals, NULL);
	prctl(PR_SET_CHILD_SUBREAPER, 1);
}

void child_start(struct child *child, const struct program *program)
{
	int ends[2];

	if (sigchlds < 0)
		watch_signals();
	if (pipe2(ends, O_CLOEXEC) < 0 || (child->pid = fork()) < 0) {
		perror("campaignd: cannot start a process");
		_exit(126);
	}
	if (!child->pid)
		exec_program(program, ends[1]);
	close(ends[1]);
	child->pipe = ends[0];
	LIST_APPEND(running, child);
	child->keep = child->keep ? child->keep : DEFAULT_KEEP;
}

void child_read_output(struct child *child)
{
	fd_read_waiting(child->pipe, &child->output);
	if (child->output.len > 2 * child->keep)
		buf_consume(&child->output, child->output.len - child->keep);
}

/* Also reaps the orphans that we have adopted, since a test may be waiting for one of them to disappear. */
static void reap(void)
{
	struct signalfd_siginfo info;
	int status;

	while (read(sigchlds, &info, sizeof info) > 0)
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

	watched[0] = (struct pollfd){ .fd = sigchlds, .events = POLLIN };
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
		child_read_output(child);
	if (watched[1].revents == POLLHUP) {
		close(child->pipe);
		child->pipe = -1;
	}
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

char *describe_exit(const char *output, int status)
{
	SCOPED(str) char *line = text_last_line(output);
	const char *ending = CAUSE_NAMES[cause_of_status(status)];

	return *line ? xasprintf("%.600s (%s)", line, ending) : xasprintf("it ended with %s", ending);
}
