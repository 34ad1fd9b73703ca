#include "client/start.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client/interrupt.h"
#include "common/clock.h"
#include "common/fs.h"
#include "common/inherited.h"
#include "common/job_marks.h"
#include "proto/home.h"

static bool is_for_job;

void daemon_start_for_job(void)
{
	is_for_job = true;
}

/* The daemon is looked for beside this program, and then on PATH. */
static char *find_daemon(struct err *e)
{
	SCOPED(str) char *own = realpath("/proc/self/exe", NULL);
	char *found = own ? path_find_program("../campaignd", NULL, own) : NULL;

	if (!found && !(found = path_find_program("campaignd", getenv("PATH"), "/")))
		err_format(e, ERR_SYSTEM, "campaignd is neither beside %s nor on your PATH: install it",
			   str_or(own, "this program"));
	return found;
}

/* This client may itself run under systemd or inside a test, and its child must not be taken for part of either. */
static void clear_inherited_state(void)
{
	static const char *const inherited[] = { "CAMPAIGN_TAG", "NOTIFY_SOCKET", "LISTEN_FDS", "WATCHDOG_USEC",
						 "JOURNAL_STREAM" };
	sigset_t none;

	for (size_t i = 0; i < ARRAY_LEN(inherited); i++)
		unsetenv(inherited[i]);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
}

static volatile sig_atomic_t running_child, was_interrupted;

static void forward_interrupt(int number)
{
	was_interrupted = true;
	signal(number, SIG_DFL); /* A second Ctrl-C does not wait for the clean-up. */
	if (running_child > 0)
		kill(running_child, number);
}

/*
 * Collects what the program writes to the descriptor `captured` until its end. Returns whether it exited with 0. A
 * daemon is detached, and gets `daemon_env`, which is NULL for other programs.
 */
static bool run_program(char *const *argv, int captured, const struct strv *daemon_env, struct buf *output)
{
	bool detach = daemon_env;
	int ends[2], status = 1;

	if (pipe2(ends, O_CLOEXEC) < 0)
		return false;
	pid_t child = running_child = fork();

	if (child == 0) {
		if (detach && (setsid() < 0 || fork() != 0))
			_exit(0);
		int writer = fcntl(ends[1], F_DUPFD, STDERR_FILENO + 1), nothing = open("/dev/null", O_RDWR);

		if (!detach)
			prctl(PR_SET_PDEATHSIG, SIGTERM);
		/* Unless stderr is what is captured, it stays ours. */
		for (int fd = STDIN_FILENO; fd <= captured; fd++)
			dup2(fd == captured ? writer : nothing, fd);
		closefrom(STDERR_FILENO + 1);
		if (detach)
			environ = daemon_env->items;
		clear_inherited_state();
		if (detach)
			inherited_lift(); /* The daemon will serve other shells than this one. */
		execvp(argv[0], argv);
		dprintf(STDERR_FILENO, "cannot run %s: %s\n", argv[0], strerror(errno));
		_exit(127);
	}
	close(ends[1]);
	fd_read_all(ends[0], 16 << 20, output);
	close(ends[0]);
	return child > 0 && TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) == child && !status;
}

/* Our systemd units serve only the default state folder. If they are not installed, systemctl fails. */
static bool start_through_systemd(const char *home)
{
	SCOPED(str) char *served = xasprintf("%s/.local/state/campaignd", str_or(getenv("HOME"), ""));
	SCOPED(str) char *manager = xasprintf("%s/systemd/private", str_or(getenv("XDG_RUNTIME_DIR"), "/nonexistent"));
	SCOPED(buf) struct buf output = { 0 };

	return str_equal(home, served) && fs_exists(manager) &&
	       run_program((char *[]){ "systemctl", "--user", "start", "campaignd.service", NULL }, STDERR_FILENO, NULL,
			   &output);
}

static int start(const char *home, struct err *e)
{
	SCOPED(buf) struct buf output = { 0 };

	if (start_through_systemd(home))
		return 0;
	SCOPED(str) char *program = find_daemon(e);

	if (!program)
		return -1;
	setenv("CAMPAIGN_HOME", home, 1);
	SCOPED(strv) struct strv env = { 0 };

	/* The end of a CI job must not end a daemon that may serve others by then, so that daemon stops by itself. */
	strv_extend(&env, environ);
	char *role = job_marks_remove(&env, true) || is_for_job ? "--detached-for-job" : "--detached";

	if (!run_program((char *[]){ program, role, NULL }, STDERR_FILENO, &env, &output))
		return err_system(e, "cannot start %s: %s", program, strerror(errno));
	SCOPED(str) char *line = text_last_line(output.data);

	/* It is no failure if another client started a daemon at the same moment. */
	if (!*line || strstr(line, "another daemon already serves") || home_daemon_pid(home))
		return 0;
	return err_system(e, "%s", line + (str_starts(line, "campaignd: ") ? strlen("campaignd: ") : 0));
}

int daemon_connect(const char *home, struct err *e)
{
	double give_up_at = mono_now() + DAEMON_WAIT_SECONDS;

	for (int starts = 0; mono_now() < give_up_at && starts < 5 && !interrupt_is_due();
	     usleep(DAEMON_POLL_MICROSECONDS)) {
		int fd = home_connect(home);

		if (fd < 0 && errno == EACCES)
			return err_system(e, "cannot reach the daemon in %s: %s; use a CAMPAIGN_HOME of your own", home,
					  strerror(errno));
		if (fd < 0 && !home_daemon_pid(home)) {
			if (start(home, e) < 0)
				return -1;
			starts++;
			fd = home_connect(home);
		}
		if (fd >= 0)
			return fd;
	}
	return err_system(e, "the daemon does not answer on %s/" HOME_SOCKET ": see " HOME_LOG " beside it", home);
}

int daemon_exec(struct err *e)
{
	SCOPED(str) char *program = find_daemon(e);

	if (!program)
		return -1;
	execl(program, "campaignd", NULL);
	return err_system(e, "cannot run %s: %s", program, strerror(errno));
}

cJSON *daemon_run_role(const char *role, const char *argument, bool *interrupted, struct err *e)
{
	SCOPED(str) char *program = find_daemon(e);
	SCOPED(buf) struct buf output = { 0 };

	if (!program)
		return NULL;
	signal(SIGINT, forward_interrupt);
	run_program((char *[]){ program, (char *)role, (char *)argument, NULL }, STDOUT_FILENO, NULL, &output);
	signal(SIGINT, SIG_DFL);
	*interrupted = was_interrupted;
	err_format(e, ERR_SYSTEM, "'%s %s' failed", program, role);
	return json_parse(output.data);
}
