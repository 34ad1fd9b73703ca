#include "client/guard.h"

#include <errno.h>
#include <math.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client/screen.h"
#include "common/clock.h"
#include "common/err.h"
#include "common/proctree.h"

static const double TERM_GRACE = 5, KILL_PATIENCE = 20, LONGEST_NAP = 3600;
enum { POLL_MICROSECONDS = 20000, EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127, EXIT_BY_SIGNAL = 128 };

static int shell_status(int status)
{
	return WIFSIGNALED(status) ? EXIT_BY_SIGNAL + WTERMSIG(status) : WEXITSTATUS(status);
}

static int cannot_fork(void)
{
	tell("cannot start a process: %s", strerror(errno));
	return ERR_SYSTEM;
}

/* Returns whether there were any. */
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
	while (signal_descendants(mono_now() < began + TERM_GRACE ? 0 : SIGKILL) && mono_now() < began + KILL_PATIENCE)
		usleep(POLL_MICROSECONDS);
}

static int supervise(pid_t command, double deadline, const sigset_t *awaited)
{
	for (double left; (left = fmin(deadline - mono_now(), LONGEST_NAP)) > 0;) {
		struct timespec nap = { (time_t)left, (long)(fmod(left, 1) * 1e9) };
		int signal_number = sigtimedwait(awaited, NULL, &nap), status;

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

static int start_and_supervise(char *const *argv, double seconds, const sigset_t *awaited, const sigset_t *usual)
{
	pid_t command = fork();

	if (command)
		return command < 0 ? cannot_fork() : supervise(command, mono_now() + seconds, awaited);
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

int guard_run(char *const *argv, double seconds, void (*prepare)(const void *context), const void *context)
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
	prepare(context);
	_exit(getppid() == client ? start_and_supervise(argv, seconds, &awaited, &usual) : ERR_SYSTEM);
}
