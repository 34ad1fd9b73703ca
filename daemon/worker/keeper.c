#include "daemon/worker/keeper.h"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/fs.h"
#include "common/inherited.h"
#include "common/timefmt.h"
#include "daemon/stacks/crash.h"
#include "daemon/stacks/sampler.h"
#include "daemon/stacks/snapshot.h"
#include "daemon/worker/netns.h"
#include "daemon/worker/port_lock.h"
#include "proto/link.h"

static const double TERM_GRACE = 2, STOP_PATIENCE = 10;
static const double LEAK_GRACE = 0.1; /* Helpers such as multiprocessing's tracker exit by themselves. */

struct keeper {
	pid_t child;
	struct lines orders;
	bool orphaned, is_ending, reported_stuck;
	double kill_at, first_kill; /* INFINITY until set */
	bool has_own_network, wants_ports;
};

double stuck_seconds(void)
{
	const char *chosen = getenv("CAMPAIGN_STUCK_AFTER");
	double seconds;

	return chosen && parse_duration(chosen, &seconds) ? seconds : 20;
}

static void report_number(const char *type, long value)
{
	cJSON *message = message_new(type);

	json_set_int(message, "value", value);
	message_write(STDIN_FILENO, message);
}

static void report_process(const char *type, const struct process *process)
{
	cJSON *message = message_new(type);

	json_set_int(message, "pid", process->pid);
	json_set_int(message, "start", process->start_ticks);
	json_set_str(message, "name", process->name);
	message_write(STDIN_FILENO, message);
}

static bool read_more(struct keeper *keeper)
{
	char bytes[16384];
	ssize_t length = read(STDIN_FILENO, bytes, sizeof bytes);

	if (length > 0)
		lines_feed(&keeper->orders, bytes, (size_t)length);
	return length > 0;
}

static bool redirect(int target, const char *path, int flags)
{
	int fd = open(str_or(path, "/dev/null"), flags);

	return fd >= 0 && dup2(fd, target) >= 0 && (fd == target || close(fd) == 0);
}

/* Applies the submitter's limits. A command without them, such as a GPU check, must not dump the GPU's memory. */
static void apply_inherited(struct strv *env)
{
	struct inherited settings;

	if (inherited_get(env, &settings))
		inherited_apply(&settings);
	else
		setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
	env_set(env, INHERITED_VARIABLE, NULL);
}

/* Unsets variables that point into a login session that has ended, or that was on another host. */
static void forget_ended_login(struct strv *env)
{
	static const char *const names[] = { "SSH_AUTH_SOCK", "XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS" };
	static const char bus_prefix[] = "unix:path=";

	for (size_t i = 0; i < ARRAY_LEN(names); i++) {
		const char *value = str_or(env_get(env, names[i]), "");
		bool is_bus = str_starts(value, bus_prefix);
		SCOPED(str) char *path = xstrdup(is_bus ? value + strlen(bus_prefix) : value);

		if (is_bus)
			path[strcspn(path, ",;")] = '\0';
		if (*path == '/' && !fs_exists(path))
			env_set(env, names[i], NULL);
	}
}

/* An ignored signal stays ignored across exec, and nohup or a background job may have started the daemon. */
static void reset_signals(void)
{
	sigset_t none;

	for (int number = 1; number < NSIG; number++)
		signal(number, SIG_DFL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
}

static _Noreturn void become_child(const cJSON *spec, bool has_own_network, pid_t keeper, pid_t group)
{
	struct strv argv = { 0 }, env = { 0 };
	const char *cwd = str_or(json_str(spec, "cwd"), "/");

	setpgid(0, group);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	reset_signals();
	json_to_strv(json_get(spec, "argv"), &argv);
	json_to_strv(json_get(spec, "env"), &env);
	if (getppid() != keeper || !argv.count || !redirect(STDIN_FILENO, json_str(spec, "stdin"), O_RDONLY) ||
	    !redirect(STDOUT_FILENO, json_str(spec, "stdout"), O_WRONLY) ||
	    !redirect(STDERR_FILENO, json_str(spec, "stderr"), O_WRONLY))
		_exit(126);
	closefrom(STDERR_FILENO + 1);
	if (chdir(cwd) < 0) {
		dprintf(STDERR_FILENO, "cannot enter %s: %s\n", cwd, strerror(errno));
		_exit(126);
	}
	env_set(&env, "PWD", cwd); /* as a shell would */
	forget_ended_login(&env);
	if (has_own_network)
		netns_adapt_variables(&env);
	apply_inherited(&env);
	execve(argv.items[0], argv.items, env.items);
	dprintf(STDERR_FILENO, "cannot run %s: %s\n", argv.items[0], strerror(errno));
	_exit(127);
}

/*
 * The first process gets a process group without the keeper, so that a test may signal its whole group. As under a
 * shell script it does not lead that group, since a leader cannot call setsid(). The leader is a child that exits at
 * once: it holds the group open until it is reaped, and by then the first process has joined. Returns -1 on failure.
 */
static pid_t start_child(const cJSON *spec, bool has_own_network)
{
	pid_t keeper = getpid(), group = fork();

	if (group == 0)
		_exit(0);
	if (group < 0 || setpgid(group, group) < 0)
		return -1;
	pid_t child = fork();

	if (child == 0)
		become_child(spec, has_own_network, keeper, group);
	if (child > 0)
		setpgid(child, group); /* Both call it, because either may run first. */
	waitpid(group, NULL, 0);
	return child;
}

/*
 * A process in a user namespace cannot open the worker's descriptors through /proc, so the keeper offers each under the
 * same number. With O_PATH it becomes neither a reader nor a writer of a pipe, and shares no lock.
 */
static void mirror_descriptors_of(pid_t worker)
{
	struct dirent **entries = NULL;
	int count = scandir(FORMATTED("/proc/%d/fd", worker), &entries, NULL, NULL);

	for (int i = 0; i < count; i++) {
		long number;

		if (str_to_long(entries[i]->d_name, &number) && number > STDERR_FILENO) {
			int fd = open(FORMATTED("/proc/%d/fd/%ld", worker, number), O_PATH);

			if (fd >= 0 && fd != number) {
				dup2(fd, (int)number);
				close(fd);
			}
		}
		free(entries[i]);
	}
	free(entries);
}

static void choose_network(struct keeper *keeper, const cJSON *spec)
{
	SCOPED(strv) struct strv env = { 0 };
	struct err e;

	mirror_descriptors_of(getppid());
	json_to_strv(json_get(spec, "env"), &env);
	keeper->has_own_network = netns_enter(&env, &e) == 0;
	if (keeper->has_own_network)
		return;
	cJSON *message = message_new("no_namespace");

	json_set_str(message, "problem", e.msg);
	message_write(STDIN_FILENO, message);
}

static void try_for_ports(struct keeper *keeper)
{
	if (keeper->is_ending || !keeper->child) {
		port_lock_leave();
		keeper->wants_ports = false;
	} else if (keeper->has_own_network || port_lock_try()) {
		message_write(STDIN_FILENO, message_new("ports"));
		keeper->wants_ports = false;
	}
}

static void end_tree(struct keeper *keeper, bool gently)
{
	if (gently && !keeper->is_ending) {
		SCOPED(process_list) struct process_list tree = { 0 };

		proctree_descendants(getpid(), &tree);
		proctree_signal(&tree, SIGTERM);
		proctree_signal(&tree, SIGCONT);
	}
	keeper->is_ending = true;
	keeper->kill_at = fmin(keeper->kill_at, mono_now() + (gently ? TERM_GRACE : 0));
}

/* This is repeated until nothing is left, since a process can fork between the listing and the signal. */
static void kill_tree(struct keeper *keeper)
{
	SCOPED(process_list) struct process_list tree = { 0 };
	double now = mono_now();

	if (keeper->child)
		kill(keeper->child, SIGKILL);
	proctree_descendants(getpid(), &tree);
	proctree_signal(&tree, SIGKILL);
	for (size_t i = 0; !keeper->is_ending && i < tree.count && i < 16; i++)
		report_process("leaked", &tree.items[i]);
	keeper->is_ending = true;
	keeper->first_kill = fmin(keeper->first_kill, now);
	keeper->kill_at = now + fmin(1, 0.02 + (now - keeper->first_kill) / 4);
	if (tree.count && !keeper->reported_stuck && now - keeper->first_kill > stuck_seconds()) {
		keeper->reported_stuck = true;
		port_lock_leave(); /* It may never end, and must not stop the tests of the whole host. */
		report_process("stuck", &tree.items[0]);
	}
}

/* Returns whether any descendant is left. */
static bool reap(struct keeper *keeper)
{
	int status;
	pid_t pid;

	while ((pid = waitpid(-1, &status, WNOHANG | __WALL)) > 0) {
		if (WIFSTOPPED(status))
			snapshot_release(pid, status);
		if (pid != keeper->child || WIFSTOPPED(status))
			continue;
		keeper->child = 0;
		keeper->kill_at = fmin(keeper->kill_at, mono_now() + LEAK_GRACE);
		report_number("exit", status);
	}
	return pid == 0;
}

static void sample(const char *type, pid_t only, pid_t faulting_thread)
{
	cJSON *message = message_new(type);

	json_set_str(message, "problem", sampler_run(STDIN_FILENO, only, faulting_thread));
	message_write(STDIN_FILENO, message);
}

/* The crashing process is about to stop itself (see crash.h), and a SIGCONT before that would be lost. */
static void examine_crash(pid_t pid, pid_t thread)
{
	double deadline = mono_now() + STOP_PATIENCE;

	for (char state; (state = thread_state(thread)) && !strchr("TtZX", state) && mono_now() < deadline;)
		usleep(200);
	sample("crashed", pid, thread);
	kill(pid, SIGCONT);
}

static void handle_order(struct keeper *keeper, const char *order)
{
	if (str_starts(order, "sample "))
		sample("sampled", (pid_t)strtol(order + strlen("sample "), NULL, 10), 0);
	else if (str_equal(order, "ports"))
		keeper->wants_ports = true;
	else
		end_tree(keeper, str_equal(order, "term"));
}

static void wait_for_event(struct keeper *keeper, int signals)
{
	struct pollfd watched[] = { { signals, POLLIN, 0 }, { keeper->orphaned ? -1 : STDIN_FILENO, POLLIN, 0 } };
	double seconds = fmin(keeper->kill_at - mono_now(), keeper->wants_ports ? port_lock_pause() : INFINITY);
	struct signalfd_siginfo received;

	poll(watched, ARRAY_LEN(watched), isinf(seconds) ? -1 : (int)ceil(fmax(seconds, 0) * 1000));
	if (watched[1].revents && !read_more(keeper)) {
		keeper->orphaned = true;
		end_tree(keeper, false);
	}
	if (watched[0].revents && read(signals, &received, sizeof received) > 0 &&
	    (int)received.ssi_signo == CRASH_SIGNAL && received.ssi_code == SI_QUEUE)
		examine_crash((pid_t)received.ssi_pid, received.ssi_int);
}

int keeper_main(void)
{
	struct keeper keeper = { .kill_at = INFINITY, .first_kill = INFINITY };
	sigset_t signals;
	const char *line;

	sigfillset(&signals);
	sigprocmask(SIG_SETMASK, &signals, NULL);
	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	sigaddset(&signals, CRASH_SIGNAL);
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	while (!(line = lines_next(&keeper.orders, NULL)))
		if (!read_more(&keeper))
			_exit(1);
	SCOPED(json) cJSON *spec = json_parse(line);

	if (json_bool(spec, "wants_own_network"))
		choose_network(&keeper, spec);
	SCOPED(fd) int child_signals = signalfd(-1, &signals, SFD_CLOEXEC);

	keeper.child = start_child(spec, keeper.has_own_network);
	if (keeper.child < 0)
		_exit(1);
	report_number("pid", keeper.child);
	while (reap(&keeper)) {
		while ((line = lines_next(&keeper.orders, NULL)))
			handle_order(&keeper, line);
		if (keeper.wants_ports)
			try_for_ports(&keeper);
		if (mono_now() >= keeper.kill_at)
			kill_tree(&keeper);
		wait_for_event(&keeper, child_signals);
	}
	message_write(STDIN_FILENO, message_new("gone"));
	lines_drop(&keeper.orders);
	return 0;
}
