#include "tests/sim/environment.h"

#include "common/clock.h"
#include "tests/sim/chance.h"
#include "tests/sim/tasks.h"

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
