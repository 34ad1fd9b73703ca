/* architecture.h - which kind of GPU a run keeps to on a machine that has several, so that no report mixes them. */
#pragma once

#include <stddef.h>

struct gpu_model {
	const char *arch;
	double simds, memory; /* 0 if unknown */
};

/*
 * A GPU of the commonest architecture; among those, the largest. SIMDs count before memory, because an
 * integrated GPU may call the host's memory its own. `count` is above 0.
 */
size_t architecture_choose(const struct gpu_model *gpus, size_t count);
