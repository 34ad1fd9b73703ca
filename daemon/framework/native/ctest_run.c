/*
 * Runs ctest for the leased tests of a batch, and reports their results to the worker.
 *
 * For each test, ctest prints "Start 3: NAME", starts the program through the gate, passes on its output, and prints a
 * verdict. It starts no program for a test that it does not run. Under --repeat the same test may start again, so we
 * report a test only when ctest has turned to something else. The gate holds the next program meanwhile, which lets the
 * daemon check the GPU between a failure and the next test.
 */
#include <sys/wait.h>
#include <unistd.h>

#include "daemon/framework/native/ctest_process.h"
#include "daemon/framework/native/ctest_test.h"
#include "daemon/framework/native/gtest.h"
#include "proto/cause.h"

/* What one ctest is to do about an entry, and how far it has got. */
struct entry_state {
	bool is_selected; /* ctest is asked for it; it adds fixtures by itself */
	bool is_leased;   /* the entry or some of its cases are leased, and have not begun */
	bool has_started, has_ended;
};

struct ctest_run {
	const struct listing *listing;
	struct entry_state *states; /* one for each entry */

	/* This ctest only runs the clean-ups that an interrupted one left undone. Their verdicts are not reported. */
	bool only_cleans_up;

	bool was_cut_short;      /* by a stop, or by a signal */
	bool has_reached_a_test; /* ctest got past its own start */
	bool has_failures;
	char *last_message; /* what ctest last printed outside a test */

	struct ctest_process ctest;
	struct ctest_test test;
	struct entry_state *state; /* of `test`, as are the locks */
	struct locks locks;
	bool has_summary; /* ctest is past its tests */
	bool is_skipped;  /* the gate skipped the test's program, so ctest's verdict means nothing */

	/* A test that the listing did not have, because a command of CTestCustom.cmake has added it since. */
	struct entry unlisted;
	struct entry_state unlisted_state;
};

static const struct lease *find_case(const struct entry *entry)
{
	SCOPED(str) char *prefix = xasprintf("%s::", entry->label);

	return json_bool(channel_job(), "expand") && !entry->is_prefix ? channel_next(prefix) : NULL;
}

/* Returns the next lease of the entry or of one of its cases, or NULL. */
static const struct lease *find_lease(const struct entry *entry)
{
	const struct lease *lease = channel_find(entry->id);

	return lease ? lease : find_case(entry);
}

static void report_unrun(const struct lease *lease, const char *explanation)
{
	channel_begin(lease, 0);
	channel_phase("setup", "failed", explanation, NULL);
	channel_end(0);
}

/* A fixture that ctest added has failed. It is not one of our tests, but ctest by hand would exit with an error. */
static void report_unleased(const struct ctest_run *run, const char *explanation)
{
	const struct entry *entry = run->test.entry;
	SCOPED(str) char *message = xasprintf("%s, which ctest ran too, failed: %s", entry->label, explanation);

	/* The tests that required a set-up get errors that name it, and a retry may clear those. */
	if (json_get(entry->properties, "FIXTURES_SETUP"))
		dprintf(STDOUT_FILENO, "%s\n", message);
	else if (!run->only_cleans_up)
		channel_fail_session(NULL, "%s", message);
}

static void end_test(struct ctest_run *run)
{
	struct ctest_test *test = &run->test;

	if (!test->number)
		return;
	SCOPED(str) char *explanation = test_explain(test);
	const struct lease *lease = run->state->is_leased ? channel_find(test->entry->id) : NULL;

	locks_drop(&run->locks);
	run->state->has_ended = test->run.verdict;
	run->has_failures |= test_has_failed(test);
	if (lease)
		test_begin(test, lease, 0);
	if (test->has_begun)
		test_report(test);
	else if (run->state->is_leased)
		while ((lease = find_case(test->entry)))
			report_unrun(lease, explanation);
	else if (test_has_failed(test) && !run->is_skipped)
		report_unleased(run, explanation);
	run->state->is_leased = false;
	test_drop(test);
	channel_prepare(true);
}

/* Finds the entry by number, or by name if the numbers have shifted since the listing. NULL if it was not listed. */
static const struct entry *find_entry(const struct ctest_run *run, long number, const char *name)
{
	const struct listing *listing = run->listing;

	ARRAY_EACH(entry, listing->entries, listing->count)
		if (entry->number == number && str_equal(entry->name, name))
			return entry;
	for (size_t i = 0; i < listing->count; i++)
		if (!run->states[i].has_ended && str_equal(listing->entries[i].name, name))
			return &listing->entries[i];
	return NULL;
}

/* Returns whether the message was the start of a test. */
static bool on_start_message(struct ctest_run *run, const char *message)
{
	SCOPED(str) char *name = NULL;
	long number = ctest_number_of_start(message, &name);

	if (!number)
		return false;
	const struct entry *entry = find_entry(run, number, name);

	/* --output-on-failure repeats a test's output, which may be another ctest's, with an empty line after it. */
	if (!entry && str_ends(name, "\n"))
		return false;
	if (number != run->test.number) {
		end_test(run);
		str_assign_owned(&run->unlisted.id, xasprintf(CTEST_SUITE "::%s", name));
		run->unlisted.label = run->unlisted.id + strlen(CTEST_SUITE "::");
		run->state = entry ? &run->states[entry - run->listing->entries] : &run->unlisted_state;
		run->test = (struct ctest_test){ .entry = entry ? entry : &run->unlisted,
						 .number = number,
						 .our_limit = json_num(channel_job(), "timeout", INFINITY) };
	}
	run->has_reached_a_test = true;
	run->is_skipped = false;
	test_prepare_run(&run->test);
	return true;
}

/* Recognises "\n75% tests passed, ...", which may begin with a colour code. */
static bool is_summary(const char *message)
{
	const char *words = strstr(message, "% tests passed");

	return str_starts(message, "No tests were found") ||
	       (words && words - message < 16 && !str_ends(message, "\n\n"));
}

static void on_message(struct ctest_run *run, const char *message)
{
	if (run->test.number && !run->test.run.verdict) {
		test_handle_message(&run->test, message);
	} else if (on_start_message(run, message)) {
		return;
	} else if (is_summary(message) || str_starts(message, "***** WAITING")) {
		run->has_summary |= is_summary(message);
		end_test(run);
		channel_prepare(is_summary(message));
	} else if (run->has_summary && str_starts(message, "Problem running command: ")) {
		SCOPED(str) char *line = text_first_line(message + strlen("Problem running command: "));

		run->has_failures = true;
		channel_fail_session(NULL, "a command of CTEST_CUSTOM_POST_TEST failed: %s", line);
	} else if (!run->test.number && !str_starts(run->last_message, "Problem running") &&
		   !ctest_is_closing_hint(message)) {
		str_assign_owned(&run->last_message, text_first_line(message));
	}
}

static bool is_excluded(const struct entry *entry)
{
	JSON_EACH(excluded, json_get(channel_job(), "exclude"))
		if (str_equal(excluded->valuestring, entry->id))
			return true;
	return false;
}

/* Runs an expanded entry's cases ourselves, with the command that ctest has prepared, while the gate holds ctest. */
static void run_cases(struct ctest_run *run)
{
	const struct entry *entry = run->test.entry;
	double limit = json_num(entry->properties, "TIMEOUT", run->test.run.ctest_limit);

	/* To gtest_run(), 0 means that the project set no limit. To ctest it means that the project wants none. */
	if (limit >= CTEST_NO_LIMIT)
		limit = 0;
	else if (limit <= 0)
		limit = CTEST_NO_LIMIT;
	while (find_case(entry))
		gtest_run(&run->ctest.program, entry->label, limit);
	channel_prepare(true);
}

/* Returns whether ctest may go on. */
static bool let_test_start(struct ctest_run *run)
{
	struct ctest_test *test = &run->test;
	struct entry_state *state = run->state;

	if (!run->locks.count && !run->only_cleans_up)
		locks_take_for_test(&run->locks, test->entry, &run->ctest.program.env);
	const struct lease *lease = state->is_leased ? channel_find(test->entry->id) : NULL;
	bool has_cases = state->is_leased && !lease && find_case(test->entry);

	if (!run->only_cleans_up && !test->has_begun && !lease && !has_cases &&
	    (state->is_leased || channel_is_stopping()))
		return false;
	state->has_started = true;
	state->is_leased = false;
	if (lease)
		test_begin(test, lease, run->ctest.pid);
	if (has_cases)
		run_cases(run);
	run->ctest.skips = run->is_skipped = has_cases || (!test->has_begun && is_excluded(test->entry));
	if (test->has_begun)
		ctest_add_catcher(&run->ctest);
	else
		channel_prepare(false);
	test_start_clock(test, run->ctest.pid);
	return true;
}

/* Returns whether ctest may go on. */
static bool handle_event(struct ctest_run *run, enum ctest_event event)
{
	struct ctest_process *ctest = &run->ctest;
	struct ctest_test *test = &run->test;

	if (event == CTEST_PRINTED)
		on_message(run, ctest->message);
	else if (event == CTEST_STARTS && test->number && !test->run.pid && !test->run.verdict)
		return let_test_start(run);
	else if (event == CTEST_STARTS) /* The interrupted ctest has already run CTEST_CUSTOM_PRE_TEST. */
		ctest->skips = run->only_cleans_up && ctest->is_custom_command && !run->has_summary;
	else if (event == CTEST_KILLS && ctest->pid == test->run.pid)
		test_take_stacks(test);
	else if (event == CTEST_REAPED && ctest->pid == test->run.pid)
		test_note_exit(test, ctest->status);
	return true;
}

static void start(struct ctest_run *run)
{
	SCOPED(buf) struct buf numbers = { 0 };
	bool is_whole = !run->only_cleans_up;

	for (size_t i = 0; i < run->listing->count; i++) {
		const struct entry *entry = &run->listing->entries[i];

		if (run->states[i].is_selected)
			buf_printf(&numbers, ",%ld", entry->number);
		else
			is_whole &= json_bool(entry->properties, "DISABLED");
	}
	channel_prepare(true);
	ctest_start(&run->ctest, &run->listing->command, run->only_cleans_up ? WITHOUT_FIXTURES : NULL,
		    is_whole ? NULL : buf_str(&numbers));
}

/* If ctest exits with an error although no test failed, that is a failure outside the tests. */
static void conclude(struct ctest_run *run)
{
	int status = run->ctest.child.status;

	run->was_cut_short = WIFSIGNALED(status);
	test_abandon(&run->test);
	end_test(run);
	if (run->was_cut_short)
		str_assign_owned(&run->last_message,
				 xasprintf("it ended with %s", CAUSE_NAMES[cause_of_status(status)]));
	if (status && run->has_reached_a_test && !run->has_failures && !run->only_cleans_up &&
	    !channel_is_interrupted())
		channel_fail_session(NULL, "ctest failed, though no test did: %s", str_or(run->last_message, ""));
}

static void run_ctest(struct ctest_run *run)
{
	enum ctest_event event = CTEST_NOTHING;

	start(run);
	while (event != CTEST_ENDED && handle_event(run, event))
		event = ctest_next(&run->ctest, test_enforce_limit(&run->test));
	if (event == CTEST_ENDED)
		conclude(run);
	else
		run->was_cut_short = true;
	ctest_process_drop(&run->ctest);
	locks_drop(&run->locks);
	test_drop(&run->test);
	free(run->unlisted.id);
}

static bool select_leased(struct ctest_run *run)
{
	bool has_any = false;

	for (size_t i = 0; i < run->listing->count; i++) {
		bool is_leased = find_lease(&run->listing->entries[i]);

		run->states[i] = (struct entry_state){ .is_selected = is_leased, .is_leased = is_leased };
		has_any |= is_leased;
	}
	return has_any;
}

/*
 * Selects the clean-up of a selected set-up, or the reverse, since ctest adds neither for the other. After a pause, a
 * clean-up may be all that is left and would find nothing to clean; and a retried set-up must be undone.
 */
static void select_counterparts(struct ctest_run *run, const char *has, const char *needs)
{
	const struct entry *entries = run->listing->entries;

	for (size_t i = 0; i < run->listing->count; i++) {
		if (!run->states[i].is_selected || !json_get(entries[i].properties, has))
			continue;
		for (size_t other = 0; other < run->listing->count; other++)
			run->states[other].is_selected |= entries_share(&entries[i], has, &entries[other], needs);
	}
}

static bool has_fixtures(const struct ctest_run *run)
{
	for (size_t i = 0; i < run->listing->count; i++)
		if (run->states[i].is_selected && run->listing->entries[i].is_linked)
			return true;
	return run->listing->has_custom_commands;
}

static bool is_cleanup_due(const struct ctest_run *run, size_t index)
{
	const struct entry *entries = run->listing->entries, *cleanup = &entries[index];

	if (run->states[index].has_ended || !json_get(cleanup->properties, "FIXTURES_CLEANUP"))
		return false;
	for (size_t i = 0; i < run->listing->count; i++)
		if (run->states[i].has_started &&
		    (entries_share(cleanup, "FIXTURES_CLEANUP", &entries[i], "FIXTURES_SETUP") ||
		     entries_share(cleanup, "FIXTURES_CLEANUP", &entries[i], "FIXTURES_REQUIRED")))
			return true;
	return false;
}

/* An interrupted ctest runs no clean-ups, so we start another for them. The fixtures' servers are still alive. */
static void clean_up_after(const struct ctest_run *interrupted)
{
	SCOPED(mem) struct entry_state *states = xcalloc(interrupted->listing->count, sizeof *states);
	struct ctest_run run = { .listing = interrupted->listing, .states = states, .only_cleans_up = true };
	bool has_any_due = interrupted->listing->has_custom_commands;

	for (size_t i = 0; i < interrupted->listing->count; i++) {
		states[i].is_selected = is_cleanup_due(interrupted, i);
		has_any_due |= states[i].is_selected;
	}
	if (has_any_due)
		run_ctest(&run);
	free(run.last_message);
}

/* If ctest was killed during a test, the leases stay for the next ctest. Otherwise another would do no better. */
static void report_unreached(const struct ctest_run *run)
{
	SCOPED(str) char *problem = xasprintf("ctest ran no test: %s", str_or(run->last_message, "it gave no reason"));
	const struct lease *lease;

	for (size_t i = 0; i < run->listing->count && !(run->was_cut_short && run->has_reached_a_test); i++) {
		while (run->states[i].is_leased && (lease = find_lease(&run->listing->entries[i]))) {
			if (!run->has_reached_a_test)
				report_unrun(lease, problem);
			else
				channel_report_missed(lease, run->has_failures
								     ? "ctest stopped before it, after a failure"
								     : "ctest ended without running it");
		}
	}
}

/* One ctest runs each leased test once. Under the campaign's --repeat, a test is leased several times. */
void ctest_run_leases(const struct listing *listing)
{
	SCOPED(mem) struct entry_state *states = xcalloc(listing->count, sizeof *states);
	const struct lease *lease;

	while (channel_next("")) {
		struct ctest_run run = { .listing = listing, .states = states };
		SCOPED(locks) struct locks locks = { 0 };

		if (!select_leased(&run))
			break;
		select_counterparts(&run, "FIXTURES_CLEANUP", "FIXTURES_SETUP");
		select_counterparts(&run, "FIXTURES_SETUP", "FIXTURES_CLEANUP");
		if (has_fixtures(&run))
			locks_take_for_fixtures(&locks);
		if (channel_is_stopping())
			break;
		run_ctest(&run);
		if (run.was_cut_short)
			clean_up_after(&run);
		report_unreached(&run);
		free(run.last_message);
	}
	while ((lease = channel_next("")))
		channel_report_missed(lease, "ctest no longer lists this test");
}
