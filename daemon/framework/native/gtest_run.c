/*
 * A program that is wanted whole is started just as it was given. It cannot be handed tests once it runs, and may take
 * minutes to start, so any other gets a filter of all that the batch is likely to be leased. Either way the gate holds
 * it before each test until that is leased. A static program has no gate, and runs ahead.
 */
#include <math.h>
#include <signal.h>
#include <string.h>

#include "common/clock.h"
#include "common/fs.h"
#include "common/text.h"
#include "daemon/framework/native/channel.h"
#include "daemon/framework/native/gtest.h"
#include "daemon/framework/native/gtest_filter.h"
#include "daemon/framework/native/gtest_flags.h"
#include "daemon/framework/native/gtest_progress.h"

enum { LONGEST_VARIABLE = 100 << 10 };
static const double TIME_TO_LEAVE = 10;

/* The tests that a process is started for. */
struct choice {
	struct buf ids; /* each once, with a newline */
	long count;
	long rounds; /* how often the test is leased that is leased most often */
};

static void choice_drop(struct choice *choice)
{
	buf_drop(&choice->ids);
}

static void choose(struct choice *choice, const char *prefix)
{
	SCOPED(string_index) struct string_index times = { 0 };
	SCOPED(str) char *upcoming = channel_upcoming();

	*choice = (struct choice){ 0 };
	for (char *rest = upcoming, *id; (id = strsep(&rest, "\n"));) {
		long time = str_starts(id, prefix) ? (long)++*string_index_at(&times, id) : 0;

		choice->rounds = time > choice->rounds ? time : choice->rounds;
		choice->count += time == 1;
		if (time == 1)
			buf_printf(&choice->ids, "%s\n", id);
	}
}

/* Returns the flag file's descriptor. */
static int narrow(struct program *command, struct progress *progress, const struct choice *choice)
{
	SCOPED(buf) struct buf filter = { 0 };
	SCOPED(buf) struct buf flags = { 0 };
	SCOPED(str) char *ids = xstrdup(buf_str(&choice->ids));
	char *rest = ids;

	progress->left = filter_for(&filter, ids, progress->prefix);
	for (long i = 0; i < progress->left; i++)
		*string_index_at(&progress->given, strsep(&rest, "\n")) = 1;
	buf_printf(&flags, "--gtest_filter=%s\n", buf_str(&filter));
	if (strstr(buf_str(&filter), "DISABLED_")) {
		buf_puts(&flags, "--gtest_also_run_disabled_tests\n");
		env_set(&command->env, "GTEST_ALSO_RUN_DISABLED_TESTS", "1");
	}
	progress->has_our_rounds = choice->rounds > 1;
	if (progress->has_our_rounds)
		buf_printf(&flags, "--gtest_repeat=%ld\n", choice->rounds);
	if (filter.len < LONGEST_VARIABLE)
		env_set(&command->env, "GTEST_FILTER", buf_str(&filter));
	/* rocBLAS puts its own filter in place unless it finds one among the arguments. The flag file replaces this. */
	strv_push_owned(&command->argv,
			xasprintf("--gtest_filter=%.*s", (int)strcspn(buf_str(&filter), ":"), buf_str(&filter)));
	return gtest_impose_flags(command, flags.data);
}

/* Returns a descriptor that must stay open while the program runs, or -1. */
static int start(struct progress *progress, const struct program *program)
{
	SCOPED(gtest_flags) struct gtest_flags flags;
	SCOPED(choice) struct choice choice;
	SCOPED(program) struct program command;

	gtest_flags_read(&flags, program);
	choose(&choice, progress->prefix);
	long count =
		channel_upcoming_count() > choice.count && choice.rounds == 1 ? channel_upcoming_count() : choice.count;

	progress->left = count;
	progress->is_whole = count == json_int(progress->job, "enabled", -1) &&
			     (choice.rounds == 1 || choice.rounds == flags.repeat) &&
			     (flags.runs_disabled || !strstr(buf_str(&choice.ids), "DISABLED_"));
	progress->repeats = flags.repeat > 1 || choice.rounds > 1;
	progress->fails_fast = flags.fails_fast;
	gtest_command(&command, program, progress->is_whole);
	/* In a folder, each process would add a report of its own beside the one that the campaign writes. */
	if (str_ends(flags.output, "/") && json_get(progress->job, "programs"))
		gtest_remove_flag(&command, "output");
	int flag_file = progress->is_whole ? -1 : narrow(&command, progress, &choice);

	ranks_start(progress->ranks, &command, progress->job);
	return flag_file;
}

/* The program has had the worker's Ctrl-C. It may tear down, but not begin another test. */
static void let_it_leave(struct ranks *ranks)
{
	ranks_pass_sigint_on(ranks);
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
			let_it_leave(ranks);
			return false;
		}
		if (ranks->is_over)
			return true;
		if (event.type) {
			progress_hear(progress, &event);
		} else if (mono_now() >= progress->deadline) {
			progress_time_out(progress);
			break;
		} else {
			progress->must_stop = channel_is_stopping();
		}
	}
	channel_prepare(false);
	ranks_interrupt(ranks);
	ranks_end(ranks, TIME_TO_LEAVE);
	return false;
}

static void on_signal(int number)
{
}

/* A test may signal its process group, which has the driver in it. A handler is not inherited, as SIG_IGN would be. */
static void handle_group_signals(void (*handler)(int))
{
	static const int signals[] = { SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM, SIGTERM };

	for (size_t i = 0; i < ARRAY_LEN(signals); i++)
		if (signal(signals[i], handler) == SIG_IGN)
			signal(signals[i], SIG_IGN);
}

void gtest_run(const cJSON *job, const struct program *program, const char *suite, double limit)
{
	SCOPED(str) char *prefix = xasprintf("%s::", suite);
	const struct lease *first = channel_next(prefix);

	if (!first)
		return;
	SCOPED(ranks) struct ranks ranks = { .listener = -1 };
	SCOPED(progress) struct progress progress = { .job = job,
						      .ranks = &ranks,
						      .prefix = prefix,
						      .limit = limit,
						      .is_under_ctest = !json_get(job, "programs"),
						      .deadline = INFINITY,
						      .allowed = first->timeout };

	channel_prepare(true);
	handle_group_signals(on_signal);
	SCOPED(fd) __attribute__((unused)) int flag_file = start(&progress, program);

	if (follow(&progress) && !progress_conclude(&progress))
		die_like(&ranks.child);
	handle_group_signals(SIG_DFL);
}
