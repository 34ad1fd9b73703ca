#include "daemon/core/spares.h"

#include <math.h>

/* Below this rate of failures, one spare for the next piece is enough. */
static const double QUIET_RATE = 0.02;
enum { RECENT_NODES = 24, MOST_AUTOMATIC = 12 };

double spares_next_rate(double rate, int seen, bool failed)
{
	return rate + (failed - rate) / fmin(seen + 1, RECENT_NODES);
}

int spares_cap(const struct spare_facts *facts)
{
	if (facts->chosen_cap >= 0)
		return facts->chosen_cap;
	double by_cores = facts->failure_rate < QUIET_RATE ? 1 : fmax(1, (double)facts->cores / facts->slots_on_host);
	/* Half the memory is left to the tests. */
	double by_memory = facts->memory > 0 && facts->process_memory > 0
				   ? facts->memory / 2 / facts->slots_on_host / facts->process_memory
				   : INFINITY;

	return (int)fmin(fmin(by_cores, by_memory),
			 facts->contexts ? fmin(facts->contexts - 1, MOST_AUTOMATIC) : MOST_AUTOMATIC);
}

/* The processes that a piece will ask for within the time that it takes to start one, twice over. */
static double processes_needed(const struct spare_facts *facts, const struct upcoming_piece *piece)
{
	int untried = piece->open - (piece->failures_so_far > 0);
	double soon = fmin(untried, 1 + 2 * facts->start_cost / fmax(piece->pace, 1e-6));
	double failures = facts->failure_rate < QUIET_RATE ? 0 : round(facts->failure_rate * soon);
	double processes = !piece->has_process + failures * (facts->retries + 1);

	if (piece->failures_so_far)
		processes += fmax(0, facts->retries - piece->failures_so_far) + (untried > 0);
	else if (failures >= untried && failures > 0)
		processes--; /* No process is needed after the last test. */
	return fmax(processes, ceil((double)piece->open / facts->batch_size) - piece->has_process);
}

void spares_plan(const struct spare_facts *facts, struct upcoming_piece *upcoming, size_t count)
{
	int left = spares_cap(facts);
	bool quiet = facts->failure_rate < QUIET_RATE;

	for (size_t i = 0; i < count; i++) {
		upcoming[i].wanted = (int)fmin(left, processes_needed(facts, &upcoming[i]));
		left -= upcoming[i].wanted;
		if (quiet && upcoming[i].wanted)
			left = 0;
	}
}
