/*
 * proc_info.h - who a GPU's clients are.
 *
 * A driver lists pids of the host. In a pid namespace they name nothing, or the wrong process, so none is looked up.
 */
#pragma once

#include "daemon/gpu/survey.h"

/*
 * Asks for an entry in the GPU's `processes` for each client that can be found: its pid; `ours`, if it or an ancestor
 * carries the tag of this state folder; and, where they can be read, its user, name, program and command. The process
 * chose the last three itself, so they are short and have their control characters spelled out.
 */
void proc_info_ask(struct survey *survey, cJSON *gpu);
