#include "tests/sim/breakers.h"

#include "common/text.h"
#include "tests/sim/agenda.h"
#include "tests/sim/pauses.h"
#include "tests/sim/tally.h"
#include "tests/sim/trace.h"
#include "tests/sim/verdicts.h"
#include "tests/sim/worlds.h"

/* This many trips with no pass between them halt a run. */
enum { TRIPS_THAT_HALT = 5 };

/*
 * The length of a streak of aborts or timeouts. A test that did the same in another run does not lengthen it. The
 * daemon reads the other runs only when it loads this one, so it may not know of that, and we keep two bounds.
 */
struct length {
	int at_least, at_most;
};

struct streak {
	struct streak *next;
	char slot[80];
	struct length aborts, timeouts;
};

/* Whether the event after the latest verdict must be a trip, or may be one. */
static struct {
	const struct run *run;
	const struct test *test;
	struct streak *streak;
	bool must_trip, may_trip;
} latest;

static struct streak *streak_of(struct run *run, const char *slot)
{
	LIST_EACH(streak, run->streaks)
		if (str_equal(streak->slot, slot))
			return streak;
	struct streak *streak = seed_alloc(sizeof *streak);

	str_copy(streak->slot, sizeof streak->slot, slot);
	streak->next = run->streaks;
	run->streaks = streak;
	return streak;
}

/* A test that aborted or timed out in another valid run says nothing about the device when it does so again. */
static bool may_have_precedent(const struct run *run, const struct test *test)
{
	LIST_EACH(execution, test->executions)
		if (execution->run != run && execution->run->campaign == run->campaign &&
		    execution->run->invalidated >= run->first_seen)
			return true;
	return false;
}

static void extend(struct length *length, bool happened, bool may_be_known, long limit)
{
	if (happened) {
		length->at_most++;
		if (!may_be_known)
			length->at_least++;
	} else {
		*length = (struct length){ 0 };
	}
	latest.must_trip |= limit && length->at_least >= limit;
	latest.may_trip |= limit && length->at_most >= limit;
}

static void take_verdict(struct run *run, struct test *test)
{
	const struct test_record *recorded = test_record_of(run, test);
	bool may_be_known = may_have_precedent(run, test);

	breakers_check_none_owed();
	latest.run = run;
	latest.test = test;
	latest.streak = streak_of(run, recorded->slot);
	latest.may_trip = test->kind == TEST_LACKS_KERNEL;
	latest.must_trip = latest.may_trip && recorded->last_failed_plainly && test->executions->mishap == MISHAP_NONE;
	extend(&latest.streak->aborts, recorded->aborted, may_be_known,
	       json_int(run->options, "max_adjacent_aborts", 5));
	extend(&latest.streak->timeouts, recorded->timed_out, may_be_known,
	       json_int(run->options, "max_adjacent_timeouts", 3));
}

static void take_attempt(struct run *run, struct test *test, const cJSON *data)
{
	struct test_record *recorded = test_record_of(run, test);
	const char *outcome = json_str(data, "outcome"), *cause = json_str(data, "cause");
	bool is_first = outcome_is_verdict(outcome_parse(outcome)) && !recorded->has_counted;

	recorded->aborted |= str_equal(outcome, "failed") && str_equal(cause, "SIGABRT");
	recorded->timed_out |= str_equal(outcome, "timedout") && !cause;
	recorded->last_failed_plainly = str_equal(outcome, "failed") && !cause;
	recorded->has_counted |= is_first;
	if (str_equal(outcome, "passed"))
		run->trips_since_pass = 0;
	if (is_first && run_has_retries_last(run) && !str_equal(outcome, "missed") && !str_equal(cause, "collection") &&
	    !str_equal(cause, "worker_lost"))
		take_verdict(run, test);
}

static bool halts_at_first_trip(const struct run *run)
{
	return str_equal(json_str(run->options, "on_trip"), "halt");
}

static void count_trip(struct run *run)
{
	double began = verdicts_last_start(run, latest.test);

	if (!run->trips_since_pass)
		run->trips_began = began;
	run->trips++;
	run->trips_since_pass++;
	if (halts_at_first_trip(run)) {
		pauses_expect_halt(run, began);
	} else if (run->trips_since_pass == TRIPS_THAT_HALT) {
		tally("checked", "fifth trip");
		pauses_expect_halt(run, run->trips_began);
	}
}

static void check_halt(const struct run *run)
{
	if (run->trips < (halts_at_first_trip(run) ? 1 : TRIPS_THAT_HALT))
		violation("run %ld:%d halts for a safety rule after %d trips", run->campaign, run->number, run->trips);
}

static void take_trip(struct run *run, const cJSON *data)
{
	if (latest.run != run || !latest.may_trip)
		violation("run %ld:%d trips without a reason: %s", run->campaign, run->number,
			  json_str(data, "message"));
	tally("trip", json_str(data, "rule"));
	count_trip(run);
	worlds_take_trip(latest.test);
	latest.streak->aborts = latest.streak->timeouts = (struct length){ 0 };
	latest.must_trip = latest.may_trip = false;
}

void breakers_take_event(struct run *run, const char *type, struct test *test, const cJSON *data)
{
	if (str_equal(type, "trip"))
		take_trip(run, data);
	else if (str_equal(type, "state") && str_equal(json_str(data, "reason"), "safety_rule"))
		check_halt(run);
	else if (!test || run->is_bisection)
		return;
	else if (str_equal(type, "node_started"))
		str_copy(test_record_of(run, test)->slot, sizeof latest.streak->slot, json_str(data, "slot"));
	else if (str_equal(type, "attempt_finished"))
		take_attempt(run, test, data);
	else if (str_equal(type, "node_finished") && json_get(data, "duration") && !run_has_retries_last(run))
		take_verdict(run, test);
}

void breakers_check_none_owed(void)
{
	if (latest.must_trip)
		violation("no safety rule tripped at %s in run %ld:%d", latest.test->nodeid, latest.run->campaign,
			  latest.run->number);
}
