/* spare.h - keeping a slot's spares in line with what it will need next. */
#pragma once

#include "daemon/engine/slot.h"

/* Starts and stops spares. Call it only while the slot is free to use its device. */
void spares_adjust(struct slot *slot);

/* Once the work is loaded, this reserves files for the slots that started a spare for them during discovery. */
void spares_claim_guesses(struct run *run);
