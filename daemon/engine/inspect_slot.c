#include "daemon/engine/inspect_slot.h"

#include "common/clock.h"
#include "common/text.h"
#include "daemon/engine/work.h"

static const double STACKS_TIMEOUT = 35, OUTPUT_TIMEOUT = 3;

static struct inspection *inspections;

static void describe(const struct slot *slot, cJSON *answer)
{
	int node = slot_running_node(slot);

	json_set_str(answer, "slot", slot->context.name);
	json_set_str(answer, "host", slot->context.host);
	json_set_str(answer, "file", slot->current ? slot->current->file : NULL);
	json_set_str(answer, "nodeid", node < 0 ? NULL : work_nodeid(slot->context.run->work, node));
}

struct inspection *inspection_ask(const struct slot *slot, bool stacks, const char *cursor)
{
	static long last_number;
	struct inspection *inspection = xcalloc(1, sizeof *inspection);

	*inspection = (struct inspection){ .next = inspections,
					   .number = ++last_number,
					   .deadline = mono_now() + (stacks ? STACKS_TIMEOUT : OUTPUT_TIMEOUT),
					   .answer = cJSON_CreateObject() };
	describe(slot, inspection->answer);
	json_set_str(inspection->answer, "text", NULL);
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
		if (inspection->number != inspected->inspected.number)
			continue;
		inspection->is_answered = true;
		json_set_str(inspection->answer, "text", str_or(inspected->text, ""));
		if (!inspected->inspected.cursor)
			return;
		/* Output belongs to the test that is running now, while stacks were taken when we asked. */
		describe(slot, inspection->answer);
		json_set_str(inspection->answer, "earlier", inspected->inspected.earlier);
		json_set_str(inspection->answer, "cursor", inspected->inspected.cursor);
	}
}

bool inspection_is_over(const struct inspection *inspection)
{
	if (inspection->is_answered || mono_now() >= inspection->deadline)
		return true;
	loop_wake_in(inspection->deadline - mono_now());
	return false;
}

void inspection_free(struct inspection *inspection)
{
	LIST_UNLINK(inspections, inspection);
	cJSON_Delete(inspection->answer);
	free(inspection);
}
