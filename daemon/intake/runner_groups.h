/* runner_groups.h - from the plan of PyTorch's runner and a run's options to its file groups. It does no I/O. */
#pragma once

#include "daemon/core/devices.h"
#include "daemon/framework/pytest/runner_plan.h"

/* How many GPUs a distributed file gets: as in PyTorch's CI, four or all that there are. It is 0 on the cpu. */
int distributed_gpus(const struct run_spec *spec, const struct placement *placement);

/* Fills the groups of `plan` with those of the files that it collects, and has it skip any that runs only as copies. */
void runner_groups_make(struct run_plan *plan, const struct runner_plan *runner, const struct run_spec *spec,
			const struct placement *placement);

/* Refuses an --env BACKEND that the runner does not have, if a file of the plan runs once for each backend. */
int runner_groups_check_backend(const struct run_plan *plan, const struct runner_plan *runner,
				const struct run_spec *spec, struct err *e);
