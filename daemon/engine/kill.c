#include "daemon/engine/kill.h"

#include "daemon/engine/allocation.h"

static void kill_batches(const struct slot *slot)
{
	LIST_EACH(batch, slot->batches)
		remote_send(slot->context.remote, &(struct order){ .type = ORDER_INTERRUPT,
								   .process = batch->id,
								   .interrupt = { .cause = CAUSE_CANCEL } });
}

void run_kill_processes(const struct run *run)
{
	FAMILY_EACH(member, run)
		SLOT_EACH(slot, member)
			kill_batches(slot);
}
