#include "tests/sim/contention.h"

#include "tests/sim/borrower.h"
#include "tests/sim/chance.h"
#include "tests/sim/client.h"
#include "tests/sim/options.h"
#include "tests/sim/peer.h"
#include "tests/sim/tally.h"
#include "tests/sim/trace.h"

/* This is enough for the running test to end, the GPU to be checked, and a scan to find it idle. */
static const double LONGEST_HANDOVER = 10;

static bool checks_priorities;
static const struct run *owner; /* The run that started the latest test. */

static void submit(void *params)
{
	client_call("submit", params, NULL, NULL);
}

static cJSON *submit_passing_tests(const char *folder, int count, double delay)
{
	cJSON *params =
		options_minimal(folder, project_of_kinds(folder, 1, count, &(enum test_kind){ TEST_PASSES }, 1));

	agenda_add(delay, submit, params);
	return params;
}

void world_of_priorities(const char *folder, int variant)
{
	gpus_install(variant % 2 ? 0 : 1);
	checks_priorities = true;
	submit_passing_tests(folder, 12, 0.1);
	for (int i = 0; i < 4; i++) {
		cJSON *params = submit_passing_tests(folder, 2, chance_seconds(1, 3));

		json_set_int(params, "priority", i - 1);
	}
}

static long priority_of(const struct run *run)
{
	return json_int(run->options, "priority", 0);
}

void contention_check_start(const struct execution *execution)
{
	const struct run *run = execution->run;

	if (!checks_priorities || run == owner)
		return;
	if (owner && run_state_is_live(owner->state))
		violation("campaign %ld has taken the device from campaign %ld", run->campaign, owner->campaign);
	tally("checked", "priority");
	owner = run;
	/* The device was granted a moment before the worker started. */
	LIST_EACH(other, runs)
		if (run_state_is_live(other->state) && priority_of(other) > priority_of(run) &&
		    other->first_seen < execution->worker->spawned - 0.1)
			violation("campaign %ld goes before campaign %ld, which has a higher priority", run->campaign,
				  other->campaign);
}

static const char *recall;

static void borrow_when_running(void *unused)
{
	if (runs->state == RUN_RUNNING)
		borrower_expect_loan(LONGEST_HANDOVER);
	else if (run_state_is_live(runs->state))
		agenda_add(0.5, borrow_when_running, NULL);
}

static void on_answer_with_lend(bool got_gpu)
{
	if (!got_gpu)
		violation("a campaign with --lend does not give its GPU to a peer that asks for it");
	tally("checked", "lent to a peer");
	agenda_add(1, borrow_when_running, NULL);
}

static void on_lend_set(struct call *call, const cJSON *result)
{
	peer_ask(0, recall, LONGEST_HANDOVER, on_answer_with_lend);
}

static void on_answer_without_lend(bool got_gpu)
{
	cJSON *params = params_for(runs, false);

	if (got_gpu)
		violation("a campaign without --lend gives its GPU to a peer");
	json_set_bool(params, "lend", true);
	client_call("set", params, runs, on_lend_set);
}

static void ask_without_lend(void *unused)
{
	peer_ask(0, recall, 5, on_answer_without_lend);
}

void world_of_lending(const char *folder, int variant)
{
	gpus_install(1);
	recall = variant % 2 ? "now" : "at_boundary";
	/* The campaign must outlast all three requests. */
	submit_passing_tests(folder, 50, 0.1);
	agenda_add(4, ask_without_lend, NULL);
}
