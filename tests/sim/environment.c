#include "tests/sim/environment.h"

#include <limits.h>

#include "common/clock.h"
#include "tests/sim/chance.h"
#include "tests/sim/tally.h"
#include "tests/sim/tasks.h"
#include "tests/sim/trace.h"

bool environment_remove_interpreter(struct worker *worker)
{
	if (!worker || !worker->run)
		return false;
	worker->project->interpreter_back_at = mono_now() + chance_seconds(0.5, 30);
	return true;
}

bool environment_is_gone(const struct project *project)
{
	return mono_now() < project->interpreter_back_at;
}

static bool lacks_interpreter(const struct worker *worker)
{
	return worker->run && environment_is_gone(worker->project);
}

const char *environment_fitness(const struct worker *worker)
{
	return !lacks_interpreter(worker) ? "fit" : worker->identity ? "stale" : "unfit";
}

bool environment_is_stale(const struct worker *worker)
{
	return lacks_interpreter(worker) ||
	       (worker->identity && !tasks_identity_holds(worker->identity, worker->project));
}

bool environment_spoils_command(struct worker *worker)
{
	if (lacks_interpreter(worker))
		worker_send(worker, "stale", "%s", "");
	return lacks_interpreter(worker);
}

bool environment_blind_torch(struct worker *worker)
{
	if (!worker || !worker->run || !worker->gpus || !tasks_have_gpu_torch())
		return false;
	worker->project->blind_starts_left = chance(0.5) ? chance_int(1, 3) : INT_MAX;
	return true;
}

bool environment_hides_gpu(const struct worker *worker)
{
	if (!worker->run || !worker->gpus || !worker->project->blind_starts_left)
		return false;
	worker->project->blind_starts_left--;
	gpus_note_disturbance();
	return true;
}

void environment_take_halt(const struct run *run, const char *reason)
{
	struct project *project = run->project;

	if (str_equal(reason, "preflight_failed"))
		project->blind_starts_left = 0;
	if (str_equal(reason, "environment_changed") && !project->revision && project->interpreter_back_at == 0)
		violation("run %ld:%d halts for a change, and nothing has changed", run->campaign, run->number);
}

void environment_check_start(const struct pytest *process)
{
	struct run *run = process->worker->run;

	if (process->is_blind && tasks_have_gpu_torch())
		violation("%s starts in a process whose torch has said that it sees no GPU",
			  process->current->test->nodeid);
	/* The model of a cluster's worker does not watch the checkout. */
	if (process->worker->errors || run->is_bisection || process->revision <= run->tested_revision)
		return;
	if (run->tested_revision >= 0) {
		tally("checked", "accepted change");
		if (run->changes_accepted-- <= 0)
			violation("run %ld:%d goes on with a changed checkout, which nobody has accepted",
				  run->campaign, run->number);
	}
	run->tested_revision = process->revision;
}
