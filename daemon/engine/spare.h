/* spare.h - keeping a slot's spares in line with what it will need next. */
#pragma once

#include "daemon/engine/slot.h"

/* For a slot that is free to use its device. */
void spares_adjust(struct slot *slot);

/* When the work has been loaded: steers it to the slots that started a process for it during discovery. */
void spares_claim_guesses(struct run *run);
