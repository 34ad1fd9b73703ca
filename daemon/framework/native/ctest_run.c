/*
 * For each test ctest says "Start 3: NAME", has the gate ask about the program, passes on its output, and gives a
 * verdict. A test that it does not run has no question. Under --repeat the same test may start again, so a test is
 * reported only when ctest has turned to something else. The next program is held meanwhile, which is how a check of
 * the GPU comes between a failure and the next test.
 */
#include "daemon/framework/native/ctest_run.h"

#include <math.h>
#include <string.h>
#include <sys/wait.h>

#include "common/text.h"
#include "daemon/framework/native/ctest_locks.h"
#include "daemon/framework/native/ctest_process.h"
#include "daemon/framework/native/ctest_test.h"
#include "daemon/framework/native/gtest.h"
#include "proto/cause.h"

struct watch {
	struct ctest_run *run;
	struct ctest_process ctest;
	struct ctest_test test;
	struct part *part;  /* of the test */
	struct locks locks; /* of the test */
	bool has_summary;   /* ctest is past its tests */
	bool is_omitted;    /* ctest's verdict is not about the test's program, which the gate left out */

	/* A test that the listing did not have, because a command of CTestCustom.cmake has added it since. */
	struct entry unlisted;
	struct part unlisted_part;
};

static const struct lease *find_whole(const struct entry *entry)
{
	SCOPED(str) char *id = xasprintf(CTEST_SUITE "::%s", entry->label);

	return channel_find(id);
}

static const struct lease *find_case(const cJSON *job, const struct entry *entry)
{
	SCOPED(str) char *prefix = xasprintf("%s::", entry->label);

	return json_bool(job, "expand") && !entry->is_prefix ? channel_next(prefix) : NULL;
}

const struct lease *ctest_find_lease(const cJSON *job, const struct entry *entry)
{
	const struct lease *lease = find_whole(entry);

	return lease ? lease : find_case(job, entry);
}

void ctest_report_unrun(const struct lease *lease, const char *explanation)
{
	channel_begin(lease, 0);
	channel_phase("setup", "failed", explanation, NULL);
	channel_end(0);
}

/* A fixture that ctest pulled in has no test of ours to fail, and yet ctest would exit with an error. */
static void report_unleased(const struct watch *watch, const char *explanation)
{
	const struct entry *entry = watch->test.entry;
	SCOPED(str) char *message = xasprintf("%s, which ctest ran too, failed: %s", entry->label, explanation);

	/* The tests that required a set-up get errors that name it, and a retry may clear those. */
	if (json_get(entry->properties, "FIXTURES_SETUP")) {
		channel_print(message, strlen(message));
		channel_print("\n", 1);
	} else if (!watch->run->only_cleans_up) {
		channel_fail_session(message, NULL);
	}
}

static void end_test(struct watch *watch)
{
	struct ctest_test *test = &watch->test;
	struct ctest_run *run = watch->run;

	if (!test->number)
		return;
	SCOPED(str) char *explanation = test_explain(test);
	const struct lease *lease = watch->part->is_leased ? find_whole(test->entry) : NULL;

	locks_drop(&watch->locks);
	watch->part->has_ended = test->run.verdict;
	run->has_failures |= test_has_failed(test);
	if (lease)
		test_begin(test, run->job, lease, 0);
	if (test->has_begun)
		test_report(test);
	else if (watch->part->is_leased)
		while ((lease = find_case(run->job, test->entry)))
			ctest_report_unrun(lease, explanation);
	else if (test_has_failed(test) && !watch->is_omitted)
		report_unleased(watch, explanation);
	watch->part->is_leased = false;
	test_drop(test);
	channel_prepare(true);
}

/* By its number, unless the numbers have shifted since the listing. NULL if it was not listed. */
static const struct entry *find_entry(const struct ctest_run *run, long number, const char *name)
{
	const struct entry *namesake = NULL;

	for (size_t i = 0; i < run->listing->count; i++) {
		const struct entry *entry = &run->listing->entries[i];

		if (entry->number == number && str_equal(entry->name, name))
			return entry;
	}
	for (size_t i = run->listing->count; i-- > 0;)
		if (!run->parts[i].has_ended && str_equal(run->listing->entries[i].name, name))
			namesake = &run->listing->entries[i];
	return namesake;
}

/* Returns whether the message was the start of a test. */
static bool hear_start(struct watch *watch, const char *message)
{
	SCOPED(str) char *name = NULL;
	long number = ctest_number_of_start(message, &name);

	if (!number)
		return false;
	const struct entry *entry = find_entry(watch->run, number, name);

	/* --output-on-failure repeats a test's output, which may be another ctest's, with an empty line after it. */
	if (!entry && str_ends(name, "\n"))
		return false;
	if (number != watch->test.number) {
		end_test(watch);
		str_assign(&watch->unlisted.label, name);
		watch->part = entry ? &watch->run->parts[entry - watch->run->listing->entries] : &watch->unlisted_part;
		watch->test = (struct ctest_test){ .entry = entry ? entry : &watch->unlisted,
						   .number = number,
						   .our_limit = json_num(watch->run->job, "timeout", INFINITY) };
	}
	watch->run->has_reached_a_test = true;
	watch->is_omitted = false;
	test_prepare_run(&watch->test);
	return true;
}

/* "\n75% tests passed, ...", which may have a colour. */
static bool is_summary(const char *message)
{
	const char *words = strstr(message, "% tests passed");

	return str_starts(message, "No tests were found") ||
	       (words && words - message < 16 && !str_ends(message, "\n\n"));
}

static void hear(struct watch *watch, const char *message)
{
	struct ctest_run *run = watch->run;

	if (watch->test.number && !watch->test.run.verdict) {
		test_hear(&watch->test, message);
	} else if (hear_start(watch, message)) {
		return;
	} else if (is_summary(message) || str_starts(message, "***** WAITING")) {
		watch->has_summary |= is_summary(message);
		end_test(watch);
		channel_prepare(is_summary(message));
	} else if (watch->has_summary && str_starts(message, "Problem running command: ")) {
		SCOPED(str) char *line = text_first_line(message + strlen("Problem running command: "));
		SCOPED(str) char *problem = xasprintf("a command of CTEST_CUSTOM_POST_TEST failed: %s", line);

		run->has_failures = true;
		channel_fail_session(problem, NULL);
	} else if (!watch->test.number && !str_starts(run->last_words, "Problem running") &&
		   !str_starts(message, "Errors while running") && !str_starts(message, "Output from these") &&
		   !str_starts(message, "Use \"--rerun")) {
		free(run->last_words);
		run->last_words = text_first_line(message);
	}
}

static bool is_excluded(const cJSON *job, const struct entry *entry)
{
	SCOPED(str) char *id = xasprintf(CTEST_SUITE "::%s", entry->label);

	JSON_EACH(excluded, json_get(job, "exclude"))
		if (str_equal(excluded->valuestring, id))
			return true;
	return false;
}

/* ctest has set its fixtures up and prepared its process. The cases run in copies of that, while ctest waits. */
static void run_cases(struct watch *watch)
{
	const struct entry *entry = watch->test.entry;
	double limit = json_num(entry->properties, "TIMEOUT", watch->test.run.ctest_limit);

	while (find_case(watch->run->job, entry))
		gtest_run(watch->run->job, &watch->ctest.program, entry->label,
			  limit >= CTESTS_FOREVER ? 0
			  : limit > 0             ? limit
						  : CTESTS_FOREVER);
	channel_prepare(true);
}

/* Returns whether ctest may go on. */
static bool let_test_start(struct watch *watch)
{
	struct ctest_run *run = watch->run;
	struct ctest_test *test = &watch->test;
	struct part *part = watch->part;

	if (!watch->locks.count && !run->only_cleans_up)
		locks_take_for_test(&watch->locks, run->job, test->entry, &watch->ctest.program.env);
	const struct lease *lease = part->is_leased ? find_whole(test->entry) : NULL;
	bool has_cases = part->is_leased && !lease && find_case(run->job, test->entry);

	if (!run->only_cleans_up && !test->has_begun && !lease && !has_cases &&
	    (part->is_leased || channel_is_stopping()))
		return false;
	part->has_started = true;
	part->is_leased = false;
	if (lease)
		test_begin(test, run->job, lease, watch->ctest.pid);
	if (has_cases)
		run_cases(watch);
	watch->ctest.omits = watch->is_omitted = has_cases || (!test->has_begun && is_excluded(run->job, test->entry));
	if (test->has_begun)
		ctest_add_catcher(&watch->ctest, run->job);
	else
		channel_prepare(false);
	test_start_clock(test, watch->ctest.pid);
	return true;
}

/* Returns whether ctest may go on. */
static bool take_event(struct watch *watch, enum ctest_event event)
{
	struct ctest_process *ctest = &watch->ctest;
	struct ctest_test *test = &watch->test;

	if (event == CTEST_SAID)
		hear(watch, ctest->message);
	else if (event == CTEST_STARTS && test->number && !test->run.pid && !test->run.verdict)
		return let_test_start(watch);
	else if (event == CTEST_STARTS) /* the ctest that was cut short has run CTEST_CUSTOM_PRE_TEST */
		ctest->omits = watch->run->only_cleans_up && ctest->is_custom_command && !watch->has_summary;
	else if (event == CTEST_KILLS && ctest->pid == test->run.pid)
		test_take_stacks(test);
	else if (event == CTEST_REAPED && ctest->pid == test->run.pid)
		test_note_exit(test, ctest->status);
	return true;
}

static void start(struct watch *watch)
{
	const struct ctest_run *run = watch->run;
	SCOPED(program) struct program command;
	SCOPED(buf) struct buf numbers = { 0 };
	bool is_whole = !run->only_cleans_up;

	for (size_t i = 0; i < run->listing->count; i++) {
		const struct entry *entry = &run->listing->entries[i];

		if (run->parts[i].is_selected)
			buf_printf(&numbers, ",%ld", entry->number);
		else
			is_whole &= json_bool(entry->properties, "DISABLED");
	}
	program_copy(&command, &run->listing->command);
	if (run->only_cleans_up)
		ctest_command_add(&command, (char *[]){ "--fixture-exclude-any", ".", NULL });
	channel_prepare(true);
	ctest_start(&watch->ctest, &command, is_whole ? NULL : buf_str(&numbers));
}

/* ctest's exit status counts too, where no test accounts for it. */
static void conclude(struct watch *watch)
{
	struct ctest_run *run = watch->run;
	int status = watch->ctest.child.status;

	run->was_cut_short = WIFSIGNALED(status);
	test_abandon(&watch->test);
	end_test(watch);
	if (run->was_cut_short) {
		free(run->last_words);
		run->last_words = xasprintf("it ended with %s", CAUSE_NAMES[cause_of_status(status)]);
	}
	if (status && run->has_reached_a_test && !run->has_failures && !run->only_cleans_up &&
	    !channel_is_interrupted()) {
		SCOPED(str) char *message =
			xasprintf("ctest failed, though no test did: %s", str_or(run->last_words, ""));

		channel_fail_session(message, NULL);
	}
}

void ctest_run(struct ctest_run *run)
{
	struct watch watch = { .run = run };
	enum ctest_event event = CTEST_NOTHING;

	start(&watch);
	while (event != CTEST_ENDED && take_event(&watch, event))
		event = ctest_next(&watch.ctest, test_keep_limit(&watch.test));
	if (event == CTEST_ENDED)
		conclude(&watch);
	else
		run->was_cut_short = true;
	ctest_process_drop(&watch.ctest);
	locks_drop(&watch.locks);
	test_drop(&watch.test);
	free(watch.unlisted.label);
}
