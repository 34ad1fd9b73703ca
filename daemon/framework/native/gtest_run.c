/*
 * Starts a GoogleTest program for a batch, and follows it until it ends.
 *
 * If the batch has all of the program's tests, the command is left as the user gave it. Otherwise it gets a filter of
 * every test that the batch is likely to be leased, since a running program cannot be given more, and may take minutes
 * to start. The gate (stacks/catcher/gate.c) holds the program before each test until that test is leased. A static
 * program cannot load the gate, and runs ahead.
 */
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/fs.h"
#include "daemon/framework/native/channel.h"
#include "daemon/framework/native/gtest.h"
#include "daemon/framework/native/gtest_filter.h"
#include "daemon/framework/native/gtest_progress.h"

enum { LONGEST_VARIABLE = 100 << 10 };
static const double EXIT_GRACE = 10;

/* The tests that a process is started for. */
struct selection {
	struct buf ids; /* one a line, without repeats */
	long count;
	long rounds; /* the largest number of times that any of them is leased */
};

static void selection_drop(struct selection *selection)
{
	buf_drop(&selection->ids);
}

static struct selection select_upcoming(const char *prefix)
{
	SCOPED(string_index) struct string_index times = { 0 };
	SCOPED(str) char *upcoming = channel_upcoming();
	struct selection selection = { 0 };

	for (char *rest = upcoming, *id; (id = strsep(&rest, "\n"));) {
		long time = str_starts(id, prefix) ? (long)++*string_index_at(&times, id) : 0;

		if (time > selection.rounds)
			selection.rounds = time;
		if (time == 1) {
			selection.count++;
			buf_printf(&selection.ids, "%s\n", id);
		}
	}
	return selection;
}

/* Makes the command run only the selected tests. Returns the descriptor of its flag file. */
static int apply_filter(struct program *command, struct progress *progress, const struct selection *selection)
{
	SCOPED(buf) struct buf filter = { 0 };
	SCOPED(buf) struct buf flags = { 0 };
	SCOPED(str) char *ids = xstrdup(buf_str(&selection->ids));
	char *rest = ids;

	progress->left = filter_for(&filter, ids, progress->prefix);
	for (long i = 0; i < progress->left; i++)
		*string_index_at(&progress->selected, strsep(&rest, "\n")) = 1;
	buf_printf(&flags, "--gtest_filter=%s\n", buf_str(&filter));
	if (strstr(buf_str(&filter), "DISABLED_")) {
		buf_puts(&flags, "--gtest_also_run_disabled_tests\n");
		env_set(&command->env, "GTEST_ALSO_RUN_DISABLED_TESTS", "1");
	}
	progress->has_our_rounds = selection->rounds > 1;
	if (progress->has_our_rounds)
		buf_printf(&flags, "--gtest_repeat=%ld\n", selection->rounds);
	if (filter.len < LONGEST_VARIABLE)
		env_set(&command->env, "GTEST_FILTER", buf_str(&filter));
	/* rocBLAS puts its own filter in place unless it finds one among the arguments. The flag file replaces this. */
	strv_push_owned(&command->argv,
			xasprintf("--gtest_filter=%.*s", (int)strcspn(buf_str(&filter), ":"), buf_str(&filter)));
	return gtest_force_flags(command, flags.data);
}

/* Returns a descriptor that must stay open while the program runs, or -1. */
static int start(struct progress *progress, const struct program *program)
{
	SCOPED(gtest_flags) struct gtest_flags flags = gtest_flags_read(program);
	SCOPED(selection) struct selection selection = select_upcoming(progress->prefix);
	SCOPED(program) struct program command = program_copy(program);
	long count = channel_upcoming_count() > selection.count && selection.rounds == 1 ? channel_upcoming_count()
											 : selection.count;

	progress->left = count;
	progress->is_whole = count == json_int(channel_job(), "enabled", -1) &&
			     (selection.rounds == 1 || selection.rounds == flags.repeat) &&
			     (flags.runs_disabled || !strstr(buf_str(&selection.ids), "DISABLED_"));
	progress->repeats = flags.repeat > 1 || selection.rounds > 1;
	progress->fails_fast = flags.fails_fast;
	if (!progress->is_whole)
		gtest_remove_filter_and_shard(&command);
	/* In a folder, each process would add a report of its own beside the one that the campaign writes. */
	if (str_ends(flags.output, "/") && !progress->is_under_ctest)
		gtest_remove_flag(&command, "output");
	int flag_file = progress->is_whole ? -1 : apply_filter(&command, progress, &selection);

	ranks_start(progress->ranks, &command);
	return flag_file;
}

/* The program has had the worker's Ctrl-C. It may tear down, but not begin another test. */
static void await_teardown(struct ranks *ranks)
{
	ranks_forward_sigint(ranks);
	while (!ranks->is_over) {
		enum gtest_event_type type = ranks_next(ranks, INFINITY, -1).type;

		if (type == GTEST_ITERATION_START || type == GTEST_SUITE_START || type == GTEST_TEST_START)
			break;
	}
	ranks_end(ranks, 0);
}

/* Returns whether the program has exited by itself. */
static bool follow(struct progress *progress)
{
	struct ranks *ranks = progress->ranks;

	while (!progress->must_stop) {
		bool is_starting = progress->stage == BEFORE_SUITES && !progress->leases_used;
		struct gtest_event event =
			ranks_next(ranks, progress->deadline, is_starting ? channel_orders_fd() : -1);

		/* The signal may have ended the program before we have read of it. */
		if (ranks->is_over ? channel_is_interrupted() : channel_was_interrupted()) {
			await_teardown(ranks);
			return false;
		}
		if (ranks->is_over)
			return true;
		if (event.type) {
			progress_handle(progress, &event);
		} else if (mono_now() >= progress->deadline) {
			progress_time_out(progress);
			break;
		} else {
			progress->must_stop = channel_is_stopping();
		}
	}
	channel_prepare(false);
	ranks_interrupt(ranks);
	ranks_end(ranks, EXIT_GRACE);
	return false;
}

static void ignore_signal(int number)
{
}

/*
 * The driver must survive a test that signals its own process group. The program would inherit SIG_IGN, so we use a
 * handler that does nothing.
 */
static void handle_group_signals(void (*handler)(int))
{
	static const int signals[] = { SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM, SIGTERM };

	for (size_t i = 0; i < ARRAY_LEN(signals); i++)
		if (signal(signals[i], handler) == SIG_IGN)
			signal(signals[i], SIG_IGN);
}

/* Ends the driver with the program's wait status, so that the worker reports the crash as the running test's. */
static _Noreturn void exit_with(int status)
{
	if (WIFSIGNALED(status)) {
		sigset_t all;

		sigfillset(&all);
		signal(WTERMSIG(status), SIG_DFL);
		sigprocmask(SIG_UNBLOCK, &all, NULL);
		raise(WTERMSIG(status));
	}
	_exit(WEXITSTATUS(status));
}

void gtest_run(const struct program *program, const char *suite, double limit)
{
	SCOPED(str) char *prefix = xasprintf("%s::", suite);
	const struct lease *first = channel_next(prefix);

	if (!first)
		return;
	SCOPED(ranks) struct ranks ranks = { .listener = -1 };
	SCOPED(progress) struct progress progress = { .ranks = &ranks,
						      .prefix = prefix,
						      .limit = limit,
						      .is_under_ctest = !json_get(channel_job(), "programs"),
						      .deadline = INFINITY,
						      .allowed = first->timeout };

	channel_prepare(true);
	handle_group_signals(ignore_signal);
	SCOPED(fd) __attribute__((unused)) int flag_file = start(&progress, program);

	if (follow(&progress) && !progress_conclude(&progress))
		exit_with(ranks.child.status);
	handle_group_signals(SIG_DFL);
}
