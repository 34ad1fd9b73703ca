#include "client/interrupt.h"

#include <signal.h>
#include <stdatomic.h>
#include <sys/time.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/mem.h"

enum { ALARM_MICROSECONDS = 100000, EXIT_BY_SIGNAL = 128 };

static volatile sig_atomic_t caught;
static _Atomic double caught_at, exit_by;
static double allowed;

int interrupt_exit_code(void)
{
	return caught ? EXIT_BY_SIGNAL + caught : 0;
}

double interrupt_seconds(void)
{
	return caught ? mono_now() - caught_at : 0;
}

void interrupt_allow(double seconds)
{
	allowed = seconds;
}

bool interrupt_is_due(void)
{
	return caught && interrupt_seconds() >= allowed;
}

void interrupt_exit_by(double seconds)
{
	exit_by = seconds;
}

/* The alarm repeats, and each time makes a system call that blocks fail with EINTR. */
static void on_signal(int number)
{
	static const struct itimerval repeating = { .it_interval.tv_usec = ALARM_MICROSECONDS,
						    .it_value.tv_usec = ALARM_MICROSECONDS };

	if (!caught && number != SIGALRM) {
		caught_at = mono_now();
		caught = number;
		setitimer(ITIMER_REAL, &repeating, NULL);
	}
	if (caught && interrupt_seconds() >= exit_by)
		_exit(interrupt_exit_code());
}

void interrupt_catch(bool even_if_ignored, double last_moment)
{
	static const int signals[] = { SIGINT, SIGTERM, SIGHUP, SIGALRM };
	struct sigaction action = { .sa_handler = on_signal }, before;

	exit_by = last_moment;
	sigemptyset(&action.sa_mask);
	for (size_t i = 0; i < ARRAY_LEN(signals); i++)
		sigaddset(&action.sa_mask, signals[i]);
	sigaction(SIGHUP, NULL, &before);
	for (size_t i = 0; i < ARRAY_LEN(signals); i++)
		if (signals[i] != SIGHUP || before.sa_handler != SIG_IGN || even_if_ignored)
			sigaction(signals[i], &action, NULL);
	sigprocmask(SIG_UNBLOCK, &action.sa_mask, NULL);
	/* A `tee` that reads our output may be ended before we are. */
	signal(SIGPIPE, SIG_IGN);
}
