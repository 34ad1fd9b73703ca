#include "tests/sim/pytest.h"

#include <math.h>
#include <string.h>

#include "common/text.h"
#include "tests/sim/chance.h"
#include "tests/sim/collection.h"
#include "tests/sim/disk.h"
#include "tests/sim/environment.h"
#include "tests/sim/hives.h"
#include "tests/sim/life.h"
#include "tests/sim/pipe.h"
#include "tests/sim/placement.h"
#include "tests/sim/rules.h"
#include "tests/sim/tally.h"
#include "tests/sim/tasks.h"

static void go_on(void *owner);

struct pytest *pytest_find(const struct worker *worker, long id)
{
	LIST_EACH(process, worker->processes)
		if (process->id == id)
			return process;
	return NULL;
}

/* Reports the attempt. `more` is empty, or holds further fields of the message, each after a comma. */
static void end_test(struct pytest *process, const char *cause, const char *more)
{
	struct execution *execution = process->execution;
	double duration = mono_now() - execution->began;
	SCOPED(str) char *cause_field = cause ? xasprintf(",\"cause\":\"%s\"", cause) : xstrdup("");

	execution->ended = mono_now();
	process->execution = NULL;
	execution->reported_start = wall_now() - duration;
	execution->full_disk_period = disk_scratch_full_period();
	process->last_execution = execution;
	if (outcome_is_failure(execution->outcome)) {
		process->has_failed = true;
		process->worker->run->failed_executions++;
	}
	rules_check_end(execution);
	worker_send(
		process->worker, "attempt",
		",\"process\":%ld,\"key\":%ld,\"started\":%.3f,\"duration\":%.3f,\"outcome\":\"%s\",\"message\":\"%s\"%s%s%s%s",
		process->id, process->current->key, execution->reported_start, duration,
		outcome_name(execution->outcome), execution_message(execution), cause_field,
		execution->mishap == MISHAP_FULL_DISK ? ",\"disk_full\":true" : "",
		process->stuck_pid ? ",\"stuck\":true" : "", more);
}

static void on_gone(void *owner)
{
	struct pytest *process = owner;

	if (process->execution)
		end_test(process, process->cause, "");
	worker_send(process->worker, "ended",
		    ",\"process\":%ld,\"how\":\"%s\",\"message\":\"the process ended\",\"leaked\":[],\"stuck\":%d",
		    process->id, process->ending, process->stuck_pid);
	if (process->tests_started)
		process->worker->last_batch_ended = mono_now();
	alarm_cancel(&process->step);
	LIST_UNLINK(process->worker->processes, process);
	worker_settle(process->worker);
}

static void die(struct pytest *process, const char *ending, double seconds)
{
	process->phase = PYTEST_DYING;
	process->ending = ending;
	process->gone_at = mono_now() + seconds;
	alarm_set(&process->step, seconds, on_gone, process);
}

static void spoil(struct execution *execution, enum outcome outcome, enum mishap mishap)
{
	execution->outcome = outcome;
	execution->mishap = mishap;
}

void pytest_abandon(struct pytest *process, enum mishap mishap, double lingering)
{
	if (process->execution && process->execution->mishap != MISHAP_WORKER_LOST)
		spoil(process->execution, OUTCOME_INTERRUPTED, mishap);
	die(process, "interrupted", lingering);
	if (lingering == 0)
		on_gone(process);
}

void pytest_interrupt(struct pytest *process, const char *cause, bool gently)
{
	if (process->phase == PYTEST_DYING)
		return;
	if (process->execution)
		spoil(process->execution, OUTCOME_INTERRUPTED,
		      str_equal(cause, "window") ? MISHAP_WINDOW : MISHAP_INTERRUPTED);
	process->cause = xstrdup(cause);
	die(process, "interrupted", chance_seconds(0.005, gently && process->execution ? 2 : 0.1));
}

void pytest_close_window(struct pytest *process, double time_left)
{
	/* A fixture may take longer to tear down than the window has left, so that only the kill frees the GPU in time.
	 */
	bool tears_down_slowly = process->phase == PYTEST_IN_TEST && chance(0.3);

	pytest_interrupt(process, process->worker->closes_for_limit ? "time_limit" : "window", true);
	if (tears_down_slowly || process->gone_at > mono_now() + time_left)
		die(process, process->ending, fmax(time_left, 0.005));
}

bool pytest_kill(struct pytest *process)
{
	/*
	 * A process that has not begun a test is spared, because after three such deaths the daemon rightly concludes
	 * that its file cannot be collected.
	 */
	if (process->phase != PYTEST_IN_TEST && (process->phase != PYTEST_BETWEEN_TESTS || !process->current))
		return false;
	if (process->execution)
		spoil(process->execution, OUTCOME_FAILED, MISHAP_SIGKILL);
	process->cause = xstrdup("SIGKILL");
	die(process, "died", 0.01);
	return true;
}

bool pytest_wedge(struct pytest *process)
{
	if (process->phase != PYTEST_IN_TEST || !process->worker->gpus || process->worker->errors)
		return false;
	spoil(process->execution, OUTCOME_TIMEDOUT, MISHAP_STUCK);
	process->stuck_pid = gpus_wedge(process->worker->gpus, chance_seconds(5, 30));
	die(process, "died", 0.01);
	return true;
}

void pytest_lose_context(struct pytest *process)
{
	process->has_dead_context = process->phase != PYTEST_COLLECTING;
	if (process->phase != PYTEST_IN_TEST || process->execution->outcome != OUTCOME_PENDING)
		return;
	spoil(process->execution, OUTCOME_FAILED, MISHAP_SICK_GPU);
	process->cause = xstrdup("SIGABRT");
	die(process, "died", chance_seconds(0.005, 0.5));
}

static void on_timeout(void *owner)
{
	struct pytest *process = owner;

	process->execution->outcome = OUTCOME_TIMEDOUT;
	die(process, "died", chance_seconds(0.3, 1));
}

static bool has_too_few_gpus(const struct pytest *process)
{
	return process->width < process->execution->test->least_gpus;
}

static void decide_outcome(struct pytest *process)
{
	struct execution *execution = process->execution;
	struct worker *worker = process->worker;
	enum test_kind kind = execution->test->kind;

	execution->outcome = execution_truth(execution);
	if (process->is_blind) {
		spoil(execution, OUTCOME_SKIPPED, MISHAP_SICK_GPU);
		return;
	}
	if (has_too_few_gpus(process)) {
		spoil(execution, OUTCOME_SKIPPED, MISHAP_TOO_FEW_GPUS);
		return;
	}
	if (kind == TEST_BREAKS_GPU && worker->gpus)
		hives_break_gpu(gpus_pick(worker->gpus), process->began);
	if (gpus_are_corrupt(worker->gpus) && execution->outcome != OUTCOME_SKIPPED) {
		spoil(execution, OUTCOME_FAILED, MISHAP_CORRUPT_GPU);
	} else if ((gpus_are_sick(worker->gpus) || process->has_dead_context) &&
		   execution->outcome != OUTCOME_SKIPPED) {
		spoil(execution, OUTCOME_FAILED, MISHAP_SICK_GPU);
		if (chance(0.5))
			worker_send(worker, "fault", ",\"text\":\"%s\"", "Memory access fault by GPU");
	} else if (execution->shared_gpu && (kind == TEST_NEEDS_OWN_GPU || kind == TEST_SKIPS_ON_SHARED_GPU)) {
		spoil(execution, kind == TEST_SKIPS_ON_SHARED_GPU ? OUTCOME_SKIPPED : OUTCOME_FAILED,
		      MISHAP_SHARED_GPU);
		tally("fault", "shared gpu");
	} else if (kind == TEST_SKIPS_AFTER_FAILURE && process->has_failed) {
		/*
		 * If the process goes on after failures by design, the project's own runner gives this skip too. It is
		 * then a true result.
		 */
		spoil(execution, OUTCOME_SKIPPED, process->skipped_restart ? MISHAP_EARLIER_FAILURE : MISHAP_NONE);
		tally("fault", "skip after a failure");
	} else if (kind == TEST_FILLS_DISK || ((disk_has(DISK_FULL) || disk_has(SCRATCH_FULL)) && chance(0.5))) {
		spoil(execution, OUTCOME_FAILED, MISHAP_FULL_DISK);
	}
}

static void on_test_end(void *owner)
{
	struct pytest *process = owner;
	const struct execution *execution = process->execution;

	if (execution->test->kind == TEST_KILLS_WORKER) {
		worker_kill(process->worker, MISHAP_WORKER_LOST);
		return;
	}
	rules_check_running(execution);
	if (environment_is_gone(process->worker->project)) {
		pytest_interrupt(process, "environment_changed", false);
		process->ending = "stale";
		return;
	}
	decide_outcome(process);
	if (execution->test->kind == TEST_ABORTS && execution->mishap == MISHAP_NONE) {
		process->cause = xstrdup("SIGABRT");
		die(process, "died", 0.01);
		return;
	}
	const char *after = outcome_is_failure(execution->outcome) ? json_str(process->job, "after_failure") : "go";

	process->stopping |= str_equal(after, "stop");
	bool waits = str_equal(after, "ask") && !process->stopping;

	bool goes_on = waits && process->may_go_on && str_equal(process->failure, execution_message(execution));

	process->failure = waits ? execution_message(execution) : process->failure;
	process->may_go_on &= goes_on || !waits;
	end_test(process, execution_fails_teardown(execution) ? "teardown" : NULL,
		 goes_on ? ",\"waits\":\"went_on\""
		 : waits ? ",\"waits\":\"fit\""
			 : "");
	process->phase = waits && !goes_on ? PYTEST_AWAITS_CHECK : PYTEST_BETWEEN_TESTS;
	alarm_set(&process->step, chance_seconds(1e-4, 0.02), go_on, process);
}

static void on_compiled(void *owner)
{
	struct pytest *process = owner;
	struct project *project = process->worker->project;

	project->gpu_free_at =
		fmax(project->gpu_free_at, mono_now()) + project->gpu_share * process->execution->test->seconds;
	alarm_set(&process->step, project->gpu_free_at - mono_now(), on_test_end, process);
}

static void run_test(struct pytest *process)
{
	const struct lease *lease = process->current;
	double gpu_share = process->worker->project->gpu_share;

	process->phase = PYTEST_IN_TEST;
	/* A blind process skips at once, perhaps before anything else has shown a reset. */
	if (process->is_blind || has_too_few_gpus(process))
		alarm_set(&process->step, 0.005, on_test_end, process);
	else if (lease->test->kind == TEST_HANGS || lease->test->seconds > lease->timeout)
		alarm_set(&process->step, lease->timeout, on_timeout, process);
	else if (gpu_share > 0)
		alarm_set(&process->step, (1 - gpu_share) * lease->test->seconds, on_compiled, process);
	else
		alarm_set(&process->step, lease->test->seconds, on_test_end, process);
}

static void begin_test(struct pytest *process)
{
	struct lease *lease = process->current = process->queue;
	struct worker *worker = process->worker;
	struct execution *execution = process->execution = seed_alloc(sizeof *execution);

	process->queue = lease->next;
	*execution = (struct execution){ .next = lease->test->executions,
					 .test = lease->test,
					 .run = worker->run,
					 .worker = worker,
					 .process = process,
					 .is_workers_first = !worker->tests_started++,
					 .follows_failure = process->has_failed,
					 .follows_skipped_restart = process->skipped_restart,
					 .boot = life_boot(),
					 .life = life_number(),
					 .began = mono_now(),
					 .ended = INFINITY,
					 .outcome = OUTCOME_PENDING };
	lease->test->executions = execution;
	process->tests_started++;
	placement_check_start(execution);
	rules_check_start(execution);
	/*
	 * The worker may die before it reports the start. The daemon must then use synchronous starts to find out which
	 * test kills it.
	 */
	if (lease->test->kind == TEST_KILLS_WORKER && !lease->sync_start && chance(0.3)) {
		worker_kill(worker, MISHAP_WORKER_LOST);
		return;
	}
	worker_send(worker, "started", ",\"process\":%ld,\"key\":%ld", process->id, lease->key);
	if (!lease->sync_start) {
		run_test(process);
		return;
	}
	process->phase = PYTEST_AWAITS_START;
	pipe_drain_with_read(worker->orders, worker->messages); /* The worst case: `proceed` is not committed yet. */
}

static void on_torn_down(void *owner)
{
	struct pytest *process = owner;

	if (process->has_failed || json_bool(process->job, "one_process")) {
		die(process, "finished", json_bool(process->job, "one_process") ? chance_seconds(0.01, 0.5) : 0.01);
		return;
	}
	worker_send(process->worker, "done", ",\"process\":%ld,\"status\":0", process->id);
	process->ending = "finished";
	alarm_set(&process->step, chance_seconds(0.01, 0.5), on_gone, process);
}

/*
 * Begins the next test or the teardown, if it can. Like the real plugin, it begins a test only once it knows which test
 * follows, or that none does.
 */
static void go_on(void *owner)
{
	struct pytest *process = owner;

	if (process->phase != PYTEST_BETWEEN_TESTS && !(process->phase == PYTEST_AWAITS_CHECK && process->stopping))
		return;
	if (process->stopping || (process->has_last_lease && !process->queue)) {
		process->phase = PYTEST_CLOSING;
		alarm_set(&process->step, chance_seconds(0.005, 0.1), on_torn_down, process);
	} else if (process->has_last_lease || (process->queue && process->queue->next)) {
		begin_test(process);
	}
}

static void on_collected(void *owner)
{
	struct pytest *process = owner;

	if (environment_is_stale(process->worker)) {
		die(process, "stale", 0.01);
		return;
	}
	if (!json_bool(process->job, "discover"))
		hives_note_import(process->worker->gpus);
	process->revision = process->worker->project->revision;
	process->is_blind = hives_hide(process->worker->gpus) || environment_hides_gpu(process->worker);
	if (process->is_blind)
		tally("fault", "blind start");
	if (!collection_report(process, process->is_blind && tasks_have_gpu_torch())) {
		die(process, "finished", 0.01);
		return;
	}
	process->phase = PYTEST_BETWEEN_TESTS;
	go_on(process);
}

void pytest_start(struct worker *worker, const cJSON *order)
{
	struct pytest *process = seed_alloc(sizeof *process);

	*process = (struct pytest){ .worker = worker,
				    .id = json_int(order, "process", 0),
				    .job = json_copy(json_get(order, "job")),
				    .width = (int)fmin(json_num(order, "gpus", INFINITY), worker->width),
				    .has_own_ports = json_bool(order, "uses_ports"),
				    .began = mono_now() };
	rules_check_new_process(worker, process);
	LIST_APPEND(worker->processes, process);
	rules_check_use(worker);
	alarm_set(&process->step, collection_seconds(process) * chance_seconds(0.7, 1.4), on_collected, process);
}

static void take_lease(struct pytest *process, const cJSON *order)
{
	if (!process->current && !process->queue && environment_is_stale(process->worker)) {
		die(process, "stale", 0.01);
		return;
	}
	process->has_last_lease = json_bool(order, "last");
	JSON_EACH(leased, json_get(order, "nodes")) {
		struct lease *lease = seed_alloc(sizeof *lease);

		*lease = (struct lease){ .test = test_named(json_str(leased, "id")),
					 .key = json_int(leased, "key", 0),
					 .timeout = json_num(leased, "timeout", INFINITY),
					 .sync_start = json_bool(leased, "careful") };
		LIST_APPEND(process->queue, lease);
	}
}

void pytest_handle_order(struct pytest *process, const cJSON *order)
{
	const char *type = json_str(order, "type");

	if (process->phase == PYTEST_DYING)
		return;
	if (str_equal(type, "interrupt") && process->execution)
		rules_check_interrupt(process->execution, json_str(order, "cause"));
	if (str_equal(type, "interrupt") || (str_equal(type, "stop") && process->phase == PYTEST_COLLECTING))
		pytest_interrupt(process, json_str(order, "cause"), json_bool(order, "gently"));
	else if (str_equal(type, "stop"))
		process->stopping = true;
	else if (str_equal(type, "lease") && !process->has_last_lease)
		take_lease(process, order);
	else if (str_equal(type, "proceed") && process->phase == PYTEST_AWAITS_START && process->execution)
		run_test(process);
	else if (str_equal(type, "proceed") && process->phase == PYTEST_AWAITS_CHECK)
		process->phase = PYTEST_BETWEEN_TESTS;
	process->may_go_on |= json_bool(order, "is_excused");
	process->skipped_restart |= process->may_go_on;
	go_on(process);
}
