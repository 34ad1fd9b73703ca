/*
 * borrow.c - `campaign borrow`. The loan lasts as long as our connection to the daemon, or our share of the GPU locks.
 *
 * A command is run by a guard process, which outlives a killed client so that it can end the command's whole process
 * tree before the GPUs go back to the tests.
 */
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client/actions.h"
#include "client/daemon.h"
#include "client/screen.h"
#include "common/clock.h"
#include "common/fs.h"
#include "common/hostlock.h"
#include "common/proctree.h"

static const double TERM_GRACE_SECONDS = 5, KILL_WAIT_SECONDS = 20, LONGEST_WAIT_SECONDS = 3600;
enum { POLL_MICROSECONDS = 20000 };
enum { EXIT_OUT_OF_TIME = 124, EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127, EXIT_BY_SIGNAL = 128 };

static bool is_granted(const cJSON *notification)
{
	if (json_str(notification, "detail"))
		tell("waiting: %s", json_str(notification, "detail"));
	return !str_equal(json_str(notification, "state"), "waiting");
}

/* With the locks held here too, the loan outlasts a daemon that is stopped or killed. */
static void join_locks(const cJSON *loan)
{
	const cJSON *lock = json_get(loan, "lock");
	struct err e;

	if (hostlock_open(str_or(json_str(lock, "folder"), ""), &e) < 0)
		tell("warning: %s; the GPUs are yours only while the daemon runs", e.msg);
	JSON_EACH(bus, json_get(loan, "buses"))
		hostlock_join(bus->valuestring, (uint32_t)json_int(lock, "tag", 0));
}

/* Returns when the loan ends, on the clock of mono_now(). */
static double deadline_of(const cJSON *loan)
{
	double until;
	bool zoned;

	return parse_datetime(json_str(loan, "until"), &until, &zoned) ? mono_now() + until - wall_now() : INFINITY;
}

/* Returns the first of these blocked signals that arrives, or 0 at the deadline. */
static int await_signal(const sigset_t *signals, double deadline)
{
	for (double left; (left = fmin(deadline - mono_now(), LONGEST_WAIT_SECONDS)) > 0;) {
		struct timespec timeout = { .tv_sec = (time_t)left, .tv_nsec = (long)(fmod(left, 1) * 1e9) };
		int number = sigtimedwait(signals, NULL, &timeout);

		if (number > 0)
			return number;
	}
	return 0;
}

static void announce(const struct invocation *call, const cJSON *loan, bool has_command)
{
	SCOPED(buf) struct buf indexes = { 0 };

	JSON_EACH(index, json_get(loan, "gpus"))
		buf_printf(&indexes, "%s%d", indexes.len ? "," : "", index->valueint);
	SCOPED(str) char *line =
		xasprintf("GPU%s %s borrowed until %s", plural(json_count(loan, "gpus")), buf_str(&indexes),
			  json_get(loan, "until") ? local_time(loan, "until", NULL).text
			  : has_command           ? "the command ends"
						  : "Ctrl-C");

	if (call->json) {
		print_json(loan);
	} else if (has_command) {
		tell("%s", line);
	} else {
		puts(line);
		JSON_EACH(variable, json_get(loan, "environment"))
			if (strchr(variable->valuestring, '='))
				printf("export %s\n", variable->valuestring);
	}
	fflush(stdout);
}

static int hold(const struct invocation *call, const cJSON *loan)
{
	sigset_t interrupt;

	sigemptyset(&interrupt);
	sigaddset(&interrupt, SIGINT);
	sigprocmask(SIG_BLOCK, &interrupt, NULL);
	join_locks(loan);
	announce(call, loan, false);
	await_signal(&interrupt, deadline_of(loan));
	return 0;
}

static int shell_status(int status)
{
	return WIFSIGNALED(status) ? EXIT_BY_SIGNAL + WTERMSIG(status) : WEXITSTATUS(status);
}

static int cannot_fork(void)
{
	tell("cannot start a process: %s", strerror(errno));
	return ERR_SYSTEM;
}

/* Returns whether there are any. Signal 0 only tests that. */
static bool signal_descendants(int signal_number)
{
	SCOPED(process_list) struct process_list tree = { 0 };

	proctree_descendants(getpid(), &tree);
	proctree_signal(&tree, signal_number);
	return tree.count;
}

static void end_descendants(void)
{
	double began = mono_now();

	signal_descendants(SIGTERM);
	while (signal_descendants(mono_now() < began + TERM_GRACE_SECONDS ? 0 : SIGKILL) &&
	       mono_now() < began + KILL_WAIT_SECONDS)
		usleep(POLL_MICROSECONDS);
}

static int supervise(pid_t command, double deadline, const sigset_t *awaited)
{
	for (int signal_number, status; (signal_number = await_signal(awaited, deadline));) {
		for (pid_t ended; (ended = waitpid(-1, &status, WNOHANG)) > 0;)
			if (ended == command)
				return shell_status(status);
		if (signal_number == SIGTERM || signal_number == SIGHUP) {
			end_descendants();
			return EXIT_BY_SIGNAL + signal_number;
		}
	}
	end_descendants();
	tell("the time is up, and the command was ended");
	return EXIT_OUT_OF_TIME;
}

static int start_and_supervise(char *const *argv, double deadline, const sigset_t *awaited, const sigset_t *usual)
{
	pid_t command = fork();

	if (command)
		return command < 0 ? cannot_fork() : supervise(command, deadline, awaited);
	sigprocmask(SIG_SETMASK, usual, NULL);
	execvp(argv[0], argv);
	int status = errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;

	tell("cannot run %s: %s", argv[0], strerror(errno));
	return status;
}

/* The terminal sends Ctrl-C to the command too, which may well live on, as a shell or a debugger does. */
static int await_guard(pid_t guard, const sigset_t *awaited)
{
	int status;

	while (waitpid(guard, &status, WNOHANG) != guard) {
		siginfo_t info;

		if (sigwaitinfo(awaited, &info) > 0 && info.si_signo != SIGCHLD && info.si_code != SI_KERNEL)
			kill(guard, SIGTERM);
	}
	return shell_status(status);
}

/* Returns the command's exit status as a shell gives it, or EXIT_OUT_OF_TIME. */
static int run_guarded(char *const *argv, const cJSON *loan)
{
	static const int signals[] = { SIGCHLD, SIGINT, SIGQUIT, SIGTERM, SIGHUP };
	sigset_t awaited, usual;
	pid_t client = getpid();

	sigemptyset(&awaited);
	for (size_t i = 0; i < ARRAY_LEN(signals); i++)
		sigaddset(&awaited, signals[i]);
	signal(SIGCHLD, SIG_DFL);
	sigprocmask(SIG_BLOCK, &awaited, &usual);
	fflush(NULL);
	pid_t guard = fork();

	if (guard)
		return guard < 0 ? cannot_fork() : await_guard(guard, &awaited);
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	join_locks(loan);
	_exit(getppid() == client ? start_and_supervise(argv, deadline_of(loan), &awaited, &usual) : ERR_SYSTEM);
}

int action_borrow(struct invocation *call, struct err *e)
{
	SCOPED(strv) struct strv command = { 0 };
	SCOPED(fd) int connection = -1; /* The loan ends when this is closed. */
	SCOPED(json) cJSON *loan = daemon_await("borrow", call->params, is_granted, &connection, e);

	if (!loan)
		return -1;
	json_to_strv(json_get(call->local, "command"), &command);
	if (!command.count)
		return hold(call, loan);
	JSON_EACH(variable, json_get(loan, "environment"))
		putenv(variable->valuestring); /* A name without '=' is unset. */
	announce(call, loan, true);
	return run_guarded(command.items, loan);
}
