/* catcher.c - the signal handler of the library that crash.h describes. */
#include <stdatomic.h>
#include <unistd.h>

#include "daemon/stacks/crash.h"

static pid_t keeper, owner;

static void on_fatal_signal(int number)
{
	static atomic_flag is_reported = ATOMIC_FLAG_INIT;

	/* A forked child, such as a death test, just dies. */
	if (getpid() == owner) {
		/* Several threads may fault together. Only the first reports, and its death ends the rest. */
		while (atomic_flag_test_and_set(&is_reported))
			pause();
		if (sigqueue(keeper, CRASH_SIGNAL, (union sigval){ .sival_int = gettid() }) == 0)
			raise(SIGSTOP);
	}
	signal(number, SIG_DFL);
	raise(number);
}

void campaign_catch_crashes(int keeper_pid)
{
	static const int fatal[] = { SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGSYS };
	struct sigaction ours = { .sa_handler = on_fatal_signal, .sa_flags = SA_ONSTACK }, present;

	keeper = keeper_pid;
	owner = getpid();
	sigfillset(&ours.sa_mask);
	for (size_t i = 0; i < sizeof fatal / sizeof *fatal; i++)
		if (sigaction(fatal[i], NULL, &present) == 0 && present.sa_handler == SIG_DFL)
			sigaction(fatal[i], &ours, NULL);
}
