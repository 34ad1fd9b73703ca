#include "daemon/engine/glance.h"

#include "common/clock.h"
#include "common/text.h"
#include "daemon/engine/work.h"

static const double STACKS_PATIENCE = 35, OUTPUT_PATIENCE = 3;

static struct glance *glances;

static void describe(const struct slot *slot, cJSON *answer)
{
	int node = slot_running_node(slot);

	json_set_str(answer, "slot", slot->place.name);
	json_set_str(answer, "host", slot->place.host);
	json_set_str(answer, "file", slot->current ? slot->current->file : NULL);
	json_set_str(answer, "nodeid", node < 0 ? NULL : work_nodeid(slot->place.run->work, node));
}

struct glance *glance_ask(const struct slot *slot, bool stacks, const char *cursor)
{
	static long last_number;
	struct glance *glance = xcalloc(1, sizeof *glance);

	*glance = (struct glance){ glances, ++last_number, mono_now() + (stacks ? STACKS_PATIENCE : OUTPUT_PATIENCE),
				   .answer = cJSON_CreateObject() };
	describe(slot, glance->answer);
	json_set_str(glance->answer, "text", NULL);
	remote_send(slot->place.remote, &(struct order){ ORDER_LOOK, slot->current ? slot->current->id : 0,
							 .look = { glance->number, stacks, cursor } });
	return glances = glance;
}

void glance_hear(const struct slot *slot, const struct message *seen)
{
	LIST_EACH(glance, glances) {
		if (glance->number != seen->seen.number)
			continue;
		glance->is_answered = true;
		json_set_str(glance->answer, "text", str_or(seen->text, ""));
		if (!seen->seen.cursor)
			return;
		describe(slot, glance->answer); /* output is of the moment of the answer, and stacks of the question */
		json_set_str(glance->answer, "earlier", seen->seen.earlier);
		json_set_str(glance->answer, "cursor", seen->seen.cursor);
	}
}

bool glance_is_over(const struct glance *glance)
{
	if (glance->is_answered || mono_now() >= glance->deadline)
		return true;
	loop_wake_in(glance->deadline - mono_now());
	return false;
}

void glance_free(struct glance *glance)
{
	LIST_UNLINK(glances, glance);
	cJSON_Delete(glance->answer);
	free(glance);
}
