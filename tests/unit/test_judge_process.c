/* When the judge lets a process start, and go on after a failure. */
#include "daemon/core/judge.h"
#include "tests/unit/unit.h"

enum { GOES_ON = -1 };

static int event_after(struct process_history *process, struct process_facts facts)
{
	enum batch_event event;

	facts.outcome = OUTCOME_FAILED;
	return judge_process_event(process, facts, &event) ? (int)event : GOES_ON;
}

#define EVENT(process, ...) event_after(process, (struct process_facts){ __VA_ARGS__ })

TEST(after_a_failure_a_process_goes_on_only_if_it_is_fit)
{
	struct process_history process = { 0 }, saw_fault = { .saw_fault = true },
			       has_skip = { .has_rerun_skip = true };
	enum batch_event event;

	assert_false(judge_process_event(&process, (struct process_facts){ .outcome = OUTCOME_PASSED }, &event));
	assert_int_equal(EVENT(&process, .restart_waived = true), BATCH_STOPS_ITSELF);
	assert_int_equal(EVENT(&process, .runner_goes_on = true), GOES_ON);
	assert_int_equal(EVENT(&process, .waits = true), BATCH_STOP);
	assert_int_equal(EVENT(&process, .went_on = true), BATCH_STOP);
	assert_int_equal(EVENT(&process, .waits = true, .runner_goes_on = true), BATCH_ASKS);
	assert_int_equal(EVENT(&process, .waits = true, .runner_goes_on = true, .is_spoiled = true), BATCH_STOP);
	assert_int_equal(EVENT(&saw_fault, .waits = true, .runner_goes_on = true, .restart_waived = true), BATCH_STOP);
	assert_int_equal(EVENT(&has_skip, .waits = true, .restart_waived = true), BATCH_STOP);
	assert_false(process.follows_failure);
	assert_int_equal(EVENT(&process, .waits = true, .restart_waived = true), BATCH_RESTART_WAIVED);
	assert_true(process.follows_failure);
	for (int waived = 2; waived <= 500; waived++)
		assert_int_equal(EVENT(&process, .went_on = true, .restart_waived = true),
				 waived < 500 ? GOES_ON : BATCH_STOP);
}

TEST(a_process_that_sees_no_gpu_runs_nothing_and_five_in_a_row_halt_the_run)
{
	int in_a_row = 4;

	assert_int_equal(judge_process_start(&in_a_row, false, false), 0);
	for (int start = 1; start <= 6; start++) {
		assert_int_equal(judge_process_start(&in_a_row, true, true), JUDGE_DO_DISCARD_PROCESS);
		assert_int_equal(judge_process_start(&in_a_row, true, false), JUDGE_DO_DISCARD_PROCESS |
										      JUDGE_DO_NOTE_HOST_FAULT |
										      (start == 5 ? JUDGE_DO_HALT : 0));
	}
}

TEST(a_process_is_young_for_thirty_seconds_and_discovery_restarts_three_times)
{
	struct process_history process = { 0 };
	int faults = 0;

	judge_process_ready(&process, 100);
	assert_false(judge_process_fault(&process, GPU_UNSOUND, 130));
	assert_true(judge_process_fault(&process, GPU_UNSOUND, 129.9) && process.gpu == GPU_UNSOUND);
	assert_true(judge_process_fault(&process, GPU_FAILED, 1000));
	assert_true(judge_process_fault(&process, GPU_UNSOUND, 129.9) && process.gpu == GPU_FAILED);
	for (int fault = 1; fault <= 4; fault++)
		assert_int_equal(judge_restarts_discovery(&faults), fault <= 3);
}

RUN(CASE(after_a_failure_a_process_goes_on_only_if_it_is_fit),
    CASE(a_process_that_sees_no_gpu_runs_nothing_and_five_in_a_row_halt_the_run),
    CASE(a_process_is_young_for_thirty_seconds_and_discovery_restarts_three_times))
