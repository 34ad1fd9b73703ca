#include "daemon/host/systemd.h"

#include <signal.h>
#include <sys/wait.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include "common/text.h"

static uv_timer_t watchdog;
static char *notify_socket;

/*
 * NOTIFY_SOCKET is set only during the call, so that no child inherits it. One putenv entry is rewritten in place, so
 * that the environment is not reallocated while other threads read it.
 */
static void notify(const char *state)
{
	static char assignment[256] = "CAMPAIGN_NOTIFY=";
	static bool is_in_environment;

	if (!notify_socket)
		return;
	if (!is_in_environment)
		is_in_environment = putenv(assignment) == 0;
	snprintf(assignment, sizeof assignment, "NOTIFY_SOCKET=%s", notify_socket);
	sd_notify(0, state);
	snprintf(assignment, sizeof assignment, "CAMPAIGN_NOTIFY=");
}

int systemd_socket(void)
{
	return sd_listen_fds(1) >= 1 ? SD_LISTEN_FDS_START : -1;
}

static void feed_watchdog(uv_timer_t *timer)
{
	notify("WATCHDOG=1");
}

void systemd_ready(uv_loop_t *loop)
{
	uint64_t microseconds;

	notify_socket = xstrdup(getenv("NOTIFY_SOCKET"));
	unsetenv("NOTIFY_SOCKET");
	uv_timer_init(loop, &watchdog);
	if (sd_watchdog_enabled(1, &microseconds) > 0)
		uv_timer_start(&watchdog, feed_watchdog, 0, microseconds / 3000 + 1);
	notify("READY=1");
}

void systemd_status(const char *text)
{
	static char last[256];
	char state[sizeof last];

	snprintf(state, sizeof state, "STATUS=%s", text);
	if (!str_equal(state, last))
		notify(state);
	str_copy(last, sizeof last, state);
}

void systemd_stopping(void)
{
	notify("STOPPING=1");
}

void systemd_close(void)
{
	uv_close((uv_handle_t *)&watchdog, NULL);
}

void systemd_leave_init(void)
{
	sigset_t all, before;

	if (getpid() != 1)
		return;
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &before);
	pid_t daemon = fork();

	if (daemon <= 0) {
		sigprocmask(SIG_SETMASK, &before, NULL);
		return;
	}
	for (;;) {
		int number = sigwaitinfo(&all, NULL), status;

		if (number > 0 && number != SIGCHLD)
			kill(daemon, number);
		for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;)
			if (pid == daemon)
				_exit(WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
	}
}
