#include "daemon/worker/rank_watch.h"

#include "common/regex.h"
#include "daemon/stacks/print.h"

/* This matches what PyTorch says of a dead rank, and the errors of the ranks that were waiting for it. */
static const char RESULT_OF_CRASH[] =
	"(?i)but got -\\d|exited with -\\d|terminated with signal|(?:closed|reset) by (?:remote )?peer|broken ?pipe|"
	"remote process exited|connection (?:refused|was likely closed)|timed out|\\btimeout\\b(?![=,)])";

void rank_watch_update(struct rank_watch *ranks, const cJSON *event)
{
	ranks->members.count = 0;
	ranks->test_sees_crashes = json_bool(event, "test_sees_crashes");
	JSON_EACH(entry, json_get(event, "ranks")) {
		long signal = json_int(entry, "signal", 0);

		*ARRAY_PUSH(ranks->members.items, ranks->members.count) =
			(struct rank){ .number = (int)json_int(entry, "number", 0),
				       .pid = (int)json_int(entry, "pid", 0),
				       .signal = signal > 0 && signal < NSIG ? (int)signal : 0 };
	}
}

void rank_watch_drop(struct rank_watch *ranks)
{
	free(ranks->members.items);
	stacks_drop(&ranks->crashes);
	*ranks = (struct rank_watch){ 0 };
}

static const struct rank *rank_with_pid(const struct rank_watch *ranks, int pid)
{
	ARRAY_EACH(rank, ranks->members.items, ranks->members.count)
		if (rank->pid == pid)
			return rank;
	return NULL;
}

void rank_watch_label(const struct rank_watch *ranks, struct stacks *stacks)
{
	ARRAY_EACH(process, stacks->processes.items, stacks->processes.count) {
		const struct rank *rank = rank_with_pid(ranks, process->pid);

		process->is_rank = rank;
		process->rank = rank ? rank->number : 0;
	}
}

void rank_watch_take_crashes(struct rank_watch *ranks, struct stacks *crashes)
{
	rank_watch_label(ranks, crashes);
	if (ranks->members.count && crashes->problem)
		str_assign(&ranks->crashes.problem, crashes->problem);
	for (size_t i = 0; i < crashes->processes.count;)
		if (crashes->processes.items[i].is_rank)
			stacks_move(crashes, i, &ranks->crashes);
		else
			i++;
}

void rank_watch_print_odd(struct buf *out, const struct rank_watch *ranks, const struct stacks *stacks,
			  struct rank_activity activity)
{
	SCOPED(str) char *odd = odd_ranks_describe(ranks->members.items, ranks->members.count, stacks, activity);

	if (odd)
		buf_printf(out, "The ranks differ: %s.\n", odd);
}

/* The position of the rank's crash among those with a stack, or their number if it has none. */
static size_t position_of(const struct rank_watch *ranks, const struct rank *rank)
{
	size_t at = 0;

	while (at < ranks->crashes.processes.count && ranks->crashes.processes.items[at].pid != rank->pid)
		at++;
	return at;
}

const struct rank *rank_watch_first_crashed(const struct rank_watch *ranks)
{
	const struct rank *first = NULL;

	ARRAY_EACH(rank, ranks->members.items, ranks->members.count) {
		/* SIGKILL leaves no stack to go by, but the plugin reports it only if no rank had failed before. */
		if (rank->signal == SIGKILL)
			return rank;
		if (rank->signal && (!first || position_of(ranks, rank) < position_of(ranks, first)))
			first = rank;
	}
	return first;
}

/* A rank often aborts because another has raised an exception and gone. It has no such reason for any other signal. */
bool rank_watch_crash_explains(const struct rank_watch *ranks, const struct rank *first, const struct observation *seen)
{
	if (!outcome_is_failure(seen->outcome))
		return false;
	return seen->outcome == OUTCOME_TIMEDOUT || regex_occurs(RESULT_OF_CRASH, str_or(seen->message, "")) ||
	       (first->signal != SIGABRT && !ranks->test_sees_crashes);
}

static struct stacks crash_of(const struct rank_watch *ranks, const struct rank *rank)
{
	return stacks_view(&ranks->crashes, position_of(ranks, rank));
}

char *rank_watch_describe_crash(const struct rank_watch *ranks, const struct rank *first)
{
	struct stacks crash = crash_of(ranks, first);
	SCOPED(str) char *location = location_of_crash(&crash);

	return xasprintf("rank %d ended with %s%s%s", first->number, CAUSE_NAMES[CAUSE_SIGNAL + first->signal],
			 location ? " in " : "", str_or(location, ""));
}

char *rank_watch_print_crashes(const struct rank_watch *ranks, const struct rank *first)
{
	struct stacks crash = crash_of(ranks, first);
	struct buf text = { 0 };

	buf_printf(&text, "Rank %d ended with %s.\n", first->number, CAUSE_NAMES[CAUSE_SIGNAL + first->signal]);
	print_crash(&text, &crash, true);
	ARRAY_EACH(rank, ranks->members.items, ranks->members.count) {
		if (rank == first || !rank->signal)
			continue;
		crash = crash_of(ranks, rank);
		buf_printf(&text, "\nRank %d also ended with %s.\n", rank->number,
			   CAUSE_NAMES[CAUSE_SIGNAL + rank->signal]);
		print_native_stacks(&text, &crash);
	}
	return buf_take(&text);
}
