#include "daemon/engine/inspect_slot.h"

#include "common/clock.h"
#include "daemon/engine/work.h"

static const double STACKS_TIMEOUT = 35, OUTPUT_TIMEOUT = 3;

static struct inspection *inspections;

static void describe(const struct slot *slot, struct inspection *inspection)
{
	int node = slot_running_node(slot);

	str_assign(&inspection->slot, slot->context.name);
	str_assign(&inspection->host, slot->context.host);
	str_assign(&inspection->file, slot->current ? slot->current->file : NULL);
	str_assign(&inspection->nodeid, node < 0 ? NULL : work_nodeid(run_view(slot->context.run).work, node));
}

struct inspection *inspection_ask(const struct slot *slot, bool stacks, const char *cursor)
{
	static long last_number;
	struct inspection *inspection = xcalloc(1, sizeof *inspection);

	*inspection = (struct inspection){ .next = inspections,
					   .number = ++last_number,
					   .deadline = mono_now() + (stacks ? STACKS_TIMEOUT : OUTPUT_TIMEOUT) };
	describe(slot, inspection);
	remote_send(slot->context.remote,
		    &(struct order){ .type = ORDER_INSPECT,
				     .process = slot->current ? slot->current->id : 0,
				     .inspect = { .number = inspection->number, .stacks = stacks, .cursor = cursor } });
	inspections = inspection;
	return inspection;
}

void inspection_take_answer(const struct slot *slot, const struct message *inspected)
{
	LIST_EACH(inspection, inspections) {
		if (inspection->number != inspected->inspected.number || inspection->answer)
			continue;
		inspection->answer = message_copy(inspected);
		/* Output belongs to the test that is running now, while stacks were taken when we asked. */
		if (inspected->inspected.cursor)
			describe(slot, inspection);
	}
}

bool inspection_is_over(const struct inspection *inspection)
{
	if (inspection->answer || mono_now() >= inspection->deadline)
		return true;
	loop_wake_in(inspection->deadline - mono_now());
	return false;
}

void inspection_free(struct inspection *inspection)
{
	LIST_UNLINK(inspections, inspection);
	message_drop(&inspection->answer);
	free(inspection->slot);
	free(inspection->host);
	free(inspection->file);
	free(inspection->nodeid);
	free(inspection);
}
