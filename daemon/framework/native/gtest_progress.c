#include "daemon/framework/native/gtest_progress.h"

#include <sys/wait.h>

#include "common/clock.h"
#include "common/timefmt.h"
#include "daemon/framework/native/channel.h"
#include "daemon/framework/native/gtest_filter.h"

static bool is_selected(const struct progress *progress, const char *id)
{
	return progress->is_whole || string_index_get(&progress->selected, id);
}

static void fail_session(struct progress *progress, struct parts *parts, const char *what)
{
	if (parts->kind == PART_FAILURE && !parts->is_reported) {
		channel_fail_session(parts->traceback.data, "%s failed: %s", what, str_or(parts->message, ""));
		progress->has_failed = parts->is_reported = true;
	}
}

static void begin(struct progress *progress, const struct lease *lease)
{
	progress->leases_used++;
	channel_begin(lease, progress->ranks->child.pid);
	progress->began = mono_now();
	progress->deadline = INFINITY;
	if (progress->limit > 0)
		channel_limit(progress->limit, false);
}

/* Gives a set-up, a teardown or an unleased test the time limit of `lease`, or of the last one if that is NULL. */
static void start_own_timer(struct progress *progress, const struct lease *lease)
{
	if (lease && progress->limit <= 0)
		progress->allowed = lease->timeout;
	else if (lease)
		progress->allowed = lease->is_default_timeout ? progress->limit : fmin(progress->limit, lease->timeout);
	if (progress->is_closed)
		return;
	channel_prepare(false);
	progress->deadline = mono_now() + progress->allowed;
}

/* GoogleTest prints a test's verdict after all listeners have run, so that verdict is the final one. */
static bool has_printed_verdict(const struct progress *progress, const char *verdict)
{
	const struct buf *printed = &progress->ranks->printed;
	const char *name = progress->test + strlen(progress->prefix);
	SCOPED(str) char *line = xasprintf("[%s] %.*s", verdict, (int)filter_name_length(name, strlen(name)), name);
	const char *end = buf_str(printed) + printed->len;

	for (const char *at = buf_str(printed); (at = memmem(at, (size_t)(end - at), line, strlen(line))); at++)
		if (strchr(" ,\n", at[strlen(line)]))
			return true;
	return false;
}

/* Returns whether a failure after the test's end came from a listener, and so is the test's, not the teardown's. */
static bool owns_later_failure(const struct progress *progress, bool is_last_of_suite)
{
	if (progress->later.kind != PART_FAILURE || has_printed_verdict(progress, "       OK ") ||
	    has_printed_verdict(progress, "  SKIPPED "))
		return false;
	return !is_last_of_suite || (progress->own.kind != PART_FAILURE && has_printed_verdict(progress, "  FAILED  "));
}

/* Returns the parts that kept the test from passing, or NULL if it passed. */
static struct parts *find_cause(struct progress *progress)
{
	struct parts *own = &progress->own;
	struct parts *before = progress->global.kind > progress->setup.kind ? &progress->global : &progress->setup;

	/* A listener that was added before InitGoogleTest() has failed the suite's first test as it began. */
	if (progress->has_non_pass && !own->kind)
		parts_move(own, &progress->setup);
	if (!progress->has_non_pass || (progress->has_pass && own->kind == PART_SKIP))
		return NULL;
	/* After a set-up that failed or skipped, GoogleTest calls each test skipped, and gives no reason. */
	if (before->kind && own->kind < PART_FAILURE && !str_or(own->message, NULL))
		return before;
	if (own->kind == PART_UNKNOWN && has_printed_verdict(progress, "  FAILED  "))
		own->kind = PART_FAILURE;
	return own;
}

static void send_verdict(struct progress *progress, const struct parts *cause, bool is_failure)
{
	if (is_failure)
		channel_phase(cause == &progress->own ? "call" : "setup", "failed",
			      str_or(cause->message, "GoogleTest did not pass it, and gave no reason"),
			      cause->traceback.data);
	else if (cause)
		channel_phase("call", "skipped", cause->message, NULL);
	channel_end(mono_now() - progress->began);
}

static void end_test(struct progress *progress, bool is_last_of_suite)
{
	if (!progress->test)
		return;
	if (owns_later_failure(progress, is_last_of_suite)) {
		parts_move(&progress->own, &progress->later);
		progress->has_non_pass = true;
	}
	struct parts *cause = find_cause(progress);
	bool is_failure = cause && (cause->kind == PART_FAILURE || !cause->kind);

	if (cause && cause->kind == PART_UNKNOWN)
		str_assign(&progress->guessed_skip, progress->test);
	if (progress->is_leased) {
		send_verdict(progress, cause, is_failure);
	} else if (is_failure && is_selected(progress, progress->test) && !progress->has_our_rounds) {
		SCOPED(str) char *what = xasprintf("%s, in a run that the program added itself,", progress->test);

		fail_session(progress, cause, what);
	}
	if (cause)
		cause->is_reported = true;
	progress->has_failed |= is_failure;
	progress->is_cut_short |= progress->fails_fast && is_failure && cause == &progress->own;
	progress->is_leased = progress->has_pass = progress->has_non_pass = false;
	str_assign(&progress->test, NULL);
	parts_drop(&progress->own);
}

static void on_iteration_start(struct progress *progress)
{
	fail_session(progress, &progress->later, "the program's teardown");
	parts_drop(&progress->later);
	if (!progress->has_ended) /* Otherwise a wrapper script has started another program, which is no repeat. */
		progress->iterations++;
	progress->stage = BEFORE_SUITES;
	progress->is_cut_short = progress->has_ended = false;
}

static void on_suite_start(struct progress *progress, const char *name)
{
	str_assign_owned(&progress->suite, xasprintf("%s%s.", progress->prefix, name));
	progress->stage = SETTING_UP;
	string_index_drop(&progress->seen);
	const struct lease *lease = channel_next(progress->suite);

	progress->must_stop = channel_is_stopping() && !progress->is_closed;
	start_own_timer(progress, lease ? lease : channel_next(progress->prefix));
}

static void on_test_start(struct progress *progress, const char *name)
{
	end_test(progress, false);
	parts_move(&progress->own, &progress->later); /* A listener has failed this test as it began. */
	if (progress->is_gated)
		buf_truncate(&progress->ranks->printed, 0);
	progress->stage = IN_SUITE;
	progress->test = gtest_id(&progress->seen, str_or(progress->suite, ""), name);
	bool is_ours = is_selected(progress, progress->test), is_first_time = is_ours && progress->iterations <= 1;
	const struct lease *lease = is_ours ? channel_find(progress->test) : NULL;

	if (!lease && is_first_time)
		lease = channel_request(progress->test);
	if (lease && is_first_time)
		progress->left--;
	if (lease && progress->is_cut_short) {
		progress->leases_used++;
		channel_report_missed(lease, "not run: --gtest_fail_fast ended the program at an earlier failure");
	} else if (lease) {
		begin(progress, lease);
		progress->is_leased = true;
		return;
	}
	/* A whole program may also run a test that it did not list, on the way to those that are leased. */
	bool may_be_on_the_way = (progress->is_whole || !progress->leases_used) && channel_next(progress->prefix);

	progress->must_stop =
		!lease && !progress->is_closed && (channel_is_stopping() || (is_first_time && !may_be_on_the_way));
	start_own_timer(progress, NULL);
}

/* After the last test the worker takes over the time limit, and takes the stacks of a teardown that hangs. */
static void close_if_done(struct progress *progress)
{
	if (progress->is_under_ctest || progress->left > 0 || (progress->repeats && !progress->has_ended)) {
		start_own_timer(progress, NULL);
		return;
	}
	channel_close();
	progress->is_closed = true;
	progress->deadline = INFINITY;
}

static void on_suite_end(struct progress *progress, bool has_passed)
{
	end_test(progress, true);
	progress->stage = BETWEEN_SUITES;
	progress->is_cut_short |= progress->fails_fast && !has_passed;
	if (!has_passed && progress->later.kind == PART_UNKNOWN)
		progress->later.kind = PART_FAILURE;
	fail_session(progress, &progress->global, "the program's set-up");
	fail_session(progress, &progress->setup, "a suite's set-up");
	fail_session(progress, &progress->later, "a suite's teardown");
	if (!has_passed && progress->guessed_skip)
		channel_fail_session(
			NULL,
			"%s is shown as skipped, but its suite failed, and the program does not say which of "
			"the two it did",
			progress->guessed_skip);
	str_assign(&progress->guessed_skip, NULL);
	parts_drop(&progress->setup);
	parts_drop(&progress->later);
	close_if_done(progress);
}

static struct parts *owner_of_part(struct progress *progress, const struct gtest_event *event)
{
	if (event->is_out_of_step)
		return &progress->stray;
	if (event->is_in_test)
		return &progress->own;
	if (progress->stage == BEFORE_SUITES)
		return &progress->global;
	return progress->stage == SETTING_UP ? &progress->setup : &progress->later;
}

void progress_handle(struct progress *progress, const struct gtest_event *event)
{
	SCOPED(str) char *name = stream_field(event->line, "name");
	bool has_passed = strstr(event->line, "&passed=1");

	switch (event->type) {
	case GTEST_FLAGS:
		progress->repeats = !str_starts(event->line, "flags&repeat=1&");
		progress->fails_fast = str_ends(event->line, "&fail_fast=1");
		break;
	case GTEST_PART:
		parts_add(owner_of_part(progress, event), event->line, event->kind, &progress->ranks->printed);
		break;
	case GTEST_TEST_END:
		progress->has_pass |= has_passed;
		progress->has_non_pass |= !has_passed;
		break;
	case GTEST_ITERATION_START:
		on_iteration_start(progress);
		break;
	case GTEST_SUITE_START:
		on_suite_start(progress, name);
		break;
	case GTEST_TEST_START:
		progress->is_gated = event->is_gated;
		on_test_start(progress, name);
		break;
	case GTEST_SUITE_END:
		on_suite_end(progress, has_passed);
		break;
	case GTEST_PROGRAM_END:
		progress->has_ended = true;
		if (!has_passed && progress->global.kind == PART_UNKNOWN)
			progress->global.kind = PART_FAILURE;
		if (progress->stage != BEFORE_SUITES)
			close_if_done(progress);
		break;
	case GTEST_NO_EVENT:
		break;
	}
}

/*
 * Returns the test to blame if the program dies or hangs outside a leased test, or NULL. That is the first test of a
 * suite that is being set up, or a test that no filter can separate from the running one, since they have one name.
 */
static const struct lease *find_blocked_test(const struct progress *progress)
{
	SCOPED(str) char *same_name = progress->test ? xasprintf("%s#", progress->test) : NULL;

	if (progress->stage == SETTING_UP)
		return channel_next(progress->suite);
	return same_name ? channel_next(same_name) : NULL;
}

static void report_no_test_reached(struct progress *progress, const char *problem)
{
	if (!progress->is_under_ctest && channel_next(progress->prefix))
		channel_uncollectable(json_str(channel_job(), "file"), problem, true);
	for (const struct lease *lease; progress->is_under_ctest && (lease = channel_next(progress->prefix));) {
		begin(progress, lease);
		channel_phase("setup", "failed", problem, NULL);
		channel_end(0);
	}
}

void progress_time_out(struct progress *progress)
{
	const struct lease *lease = find_blocked_test(progress);
	SCOPED(str) char *message = xasprintf("timed out after %s %s%s", format_duration(progress->allowed).text,
					      progress->test ? "in " : "outside any test", str_or(progress->test, ""));

	if (lease) {
		begin(progress, lease);
		channel_limit(progress->allowed, true);
		channel_take_stacks();
		channel_phase("setup", "timedout", NULL, NULL);
		channel_end(progress->allowed);
	} else if (progress->leases_used) {
		channel_fail_session(NULL, "%s", message);
	} else {
		report_no_test_reached(progress, message);
	}
}

/* The program ended normally without running some leased tests, perhaps because its global set-up failed or skipped. */
static void report_unrun_tests(struct progress *progress)
{
	struct parts *global = progress->stage == BEFORE_SUITES && progress->global.kind ? &progress->global : NULL;

	for (const struct lease *lease;
	     progress->left > 0 && (lease = channel_next(progress->prefix)) && is_selected(progress, lease->id);
	     progress->left--) {
		if (global) {
			begin(progress, lease);
			send_verdict(progress, global, global->kind == PART_FAILURE);
			progress->has_failed |= global->kind == PART_FAILURE;
		} else {
			progress->leases_used++;
			channel_report_missed(lease, "the program lists this test, but did not run it");
		}
	}
}

/*
 * Without the gate, a test that closes descriptors cuts the stream, and the program runs on. If the output has that
 * test's verdict, this reports it and returns true.
 */
static bool end_test_from_output(struct progress *progress)
{
	if (!progress->is_leased || progress->is_gated || progress->has_pass || progress->has_non_pass)
		return false;
	bool has_failed = has_printed_verdict(progress, "  FAILED  "),
	     has_skipped = has_printed_verdict(progress, "  SKIPPED ");

	if (!has_failed && !has_skipped && !has_printed_verdict(progress, "       OK "))
		return false;
	progress->has_non_pass = has_failed || has_skipped;
	progress->own.kind = has_failed ? PART_FAILURE : has_skipped ? PART_SKIP : PART_NONE;
	end_test(progress, false);
	progress->has_ended = progress->left <= 0;
	return true;
}

bool progress_conclude(struct progress *progress)
{
	const struct child *child = &progress->ranks->child;

	if (end_test_from_output(progress) && !progress->has_ended)
		return true; /* The next process has the rest. */
	const struct lease *blocked = progress->is_leased ? NULL : find_blocked_test(progress);

	if (blocked)
		begin(progress, blocked);
	if (progress->is_leased && progress->own.kind == PART_FAILURE)
		channel_phase("call", "failed", progress->own.message, progress->own.traceback.data);
	if ((blocked || progress->is_leased) && progress->is_under_ctest) {
		channel_phase_died(child->status);
		channel_end(mono_now() - progress->began);
	}
	if (blocked || progress->is_leased)
		return progress->is_under_ctest;
	if (progress->has_ended)
		report_unrun_tests(progress);
	SCOPED(str) char *ending = describe_exit(progress->ranks->printed.data, child->status);

	if (!progress->leases_used) {
		SCOPED(str) char *problem =
			progress->test ? xasprintf("it does not follow --gtest_filter, and did not get past %s: %s",
						   progress->test, ending)
				       : xasprintf("it ran no test: %s", str_or(progress->global.message, ending));

		report_no_test_reached(progress, problem);
		return true;
	}
	fail_session(progress, &progress->later, "the program's teardown");
	fail_session(progress, &progress->stray, "a rank that was not running the same test as the others");
	bool is_explained = !child->status || (WIFEXITED(child->status) && progress->has_failed && progress->has_ended);

	if (!progress->is_under_ctest) {
		channel_close();
		return is_explained;
	}
	if (!is_explained)
		channel_fail_session(NULL, "after its last test, the program of %.*s failed: %s",
				     (int)(strlen(progress->prefix) - strlen("::")), progress->prefix, ending);
	return true;
}

void progress_drop(struct progress *progress)
{
	struct parts *parts[] = { &progress->global, &progress->setup, &progress->own, &progress->later,
				  &progress->stray };

	for (size_t i = 0; i < ARRAY_LEN(parts); i++)
		parts_drop(parts[i]);
	string_index_drop(&progress->selected);
	string_index_drop(&progress->seen);
	free(progress->suite);
	free(progress->test);
	free(progress->guessed_skip);
}
