#include "tests/sim/trips.h"

#include "common/text.h"
#include "tests/sim/agenda.h"
#include "tests/sim/tally.h"
#include "tests/sim/trace.h"
#include "tests/sim/verdicts.h"

/* The daemon reads precedents when it loads a run, so it may or may not know of a later one: hence two bounds. */
struct length {
	int at_least, at_most;
};

struct streak {
	struct streak *next;
	char slot[80];
	struct length aborts, timeouts;
};

/* What the latest verdict means for the event after it. */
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
	struct streak *streak = lasting(sizeof *streak);

	str_copy(streak->slot, sizeof streak->slot, slot);
	streak->next = run->streaks;
	return run->streaks = streak;
}

/* A node that was seen to do the same in another run says nothing about the device, unless that run is invalid. */
static bool may_have_precedent(const struct run *run, const struct test *test)
{
	LIST_EACH(execution, test->executions)
		if (execution->run != run && execution->run->campaign == run->campaign &&
		    execution->run->invalidated >= run->first_seen)
			return true;
	return false;
}

static void extend(struct length *length, bool happened, bool may_be_excused, long limit)
{
	*length = happened ? (struct length){ length->at_least + !may_be_excused, length->at_most + 1 }
			   : (struct length){ 0 };
	latest.must_trip |= limit && length->at_least >= limit;
	latest.may_trip |= limit && length->at_most >= limit;
}

static void take_verdict(struct run *run, struct test *test)
{
	const struct entry *entry = entry_of(run, test);
	bool may_be_excused = may_have_precedent(run, test);

	trips_check_none_owed();
	latest.run = run;
	latest.test = test;
	latest.streak = streak_of(run, entry->slot);
	latest.may_trip = test->kind == TEST_LACKS_KERNEL;
	latest.must_trip = latest.may_trip && entry->last_failed_plainly && test->executions->mishap == MISHAP_NONE;
	extend(&latest.streak->aborts, entry->aborted, may_be_excused,
	       json_int(run->options, "max_adjacent_aborts", 5));
	extend(&latest.streak->timeouts, entry->timed_out, may_be_excused,
	       json_int(run->options, "max_adjacent_timeouts", 3));
}

static void take_attempt(struct run *run, struct test *test, const cJSON *data)
{
	struct entry *entry = entry_of(run, test);
	const char *outcome = json_str(data, "outcome"), *cause = json_str(data, "cause");
	bool is_first = outcome_is_verdict(outcome_parse(outcome)) && !entry->has_counted;

	entry->aborted |= str_equal(outcome, "failed") && str_equal(cause, "SIGABRT");
	entry->timed_out |= str_equal(outcome, "timedout") && !cause;
	entry->last_failed_plainly = str_equal(outcome, "failed") && !cause;
	entry->has_counted |= is_first;
	if (is_first && run_has_retries_last(run) && !str_equal(outcome, "missed") && !str_equal(cause, "collection") &&
	    !str_equal(cause, "worker_lost"))
		take_verdict(run, test);
}

static void take_trip(const struct run *run, const cJSON *data)
{
	if (latest.run != run || !latest.may_trip)
		violation("run %ld:%d trips without a reason: %s", run->campaign, run->number,
			  json_str(data, "message"));
	tally("trip", json_str(data, "rule"));
	latest.streak->aborts = latest.streak->timeouts = (struct length){ 0 };
	latest.must_trip = latest.may_trip = false;
}

void trips_take_event(struct run *run, const char *type, struct test *test, const cJSON *data)
{
	if (str_equal(type, "trip"))
		take_trip(run, data);
	else if (!test || run->is_bisection)
		return;
	else if (str_equal(type, "node_started"))
		str_copy(entry_of(run, test)->slot, sizeof latest.streak->slot, json_str(data, "slot"));
	else if (str_equal(type, "attempt_finished"))
		take_attempt(run, test, data);
	else if (str_equal(type, "node_finished") && json_get(data, "duration") && !run_has_retries_last(run))
		take_verdict(run, test);
}

void trips_check_none_owed(void)
{
	if (latest.must_trip)
		violation("no safety rule tripped at %s in run %ld:%d", latest.test->nodeid, latest.run->campaign,
			  latest.run->number);
}
