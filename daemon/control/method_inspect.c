/* tail and stack. */
#include <string.h>

#include "common/text.h"
#include "daemon/control/methods.h"
#include "daemon/engine/allocation.h"
#include "daemon/engine/inspect_slot.h"
#include "daemon/engine/work.h"

struct asking {
	struct inspection **inspections;
	size_t count;
};

enum fit { FIT_NONE, FIT_PART, FIT_END, FIT_SLOT };

static void drop_asking(void *context)
{
	SCOPED(mem) struct asking *asking = context;

	for (size_t i = 0; i < asking->count; i++)
		inspection_free(asking->inspections[i]);
	free(asking->inspections);
}

static bool reply_when_seen(struct request *request)
{
	const struct asking *asking = request->context;

	for (size_t i = 0; i < asking->count; i++)
		if (!inspection_is_over(asking->inspections[i]))
			return false;
	cJSON *reply = cJSON_CreateObject(), *slots = json_array_at(reply, "slots");

	for (size_t i = 0; i < asking->count; i++)
		cJSON_AddItemToArray(slots, json_copy(asking->inspections[i]->answer));
	json_set_int(reply, "id", request->scope.campaign);
	json_set_int(reply, "run", request->scope.run);
	json_set_str(reply, "target", json_str(request->params, "target"));
	json_set_bool(reply, "at_rest", has_come_to_rest(request->scope));
	request_reply(request, reply);
	return true;
}

/* A cursor is "SLOT=" and what that slot's last answer had. */
static const char *cursor_of(const struct request *request, const struct slot *slot)
{
	SCOPED(str) char *prefix = xasprintf("%s=", slot->context.name);

	JSON_EACH(cursor, json_get(request->params, "cursor"))
		if (str_starts(cursor->valuestring, prefix))
			return cursor->valuestring + strlen(prefix);
	return NULL;
}

static enum fit fit_of(const struct request *request, const struct slot *slot)
{
	const char *target = json_str(request->params, "target");
	int node = slot_running_node(slot);
	const char *nodeid = node < 0 ? "" : work_nodeid(slot->context.run->work, node);

	if (!run_is_named(run_root(slot->context.run), request->scope) || slot->state < SLOT_IDLE ||
	    slot->state >= SLOT_LOST)
		return FIT_NONE;
	if (!target || str_equal(target, slot->context.name))
		return slot->current || cursor_of(request, slot) ? FIT_SLOT : FIT_NONE;
	return str_ends(nodeid, target) ? FIT_END : strstr(nodeid, target) ? FIT_PART : FIT_NONE;
}

static void ask_slots(struct request *request, bool stacks)
{
	struct asking *asking = request->context = xcalloc(1, sizeof *asking);
	enum fit best = FIT_PART;

	request->drop_context = drop_asking;
	LIST_EACH(run, live_runs)
		SLOT_EACH(slot, run) {
			best = fit_of(request, slot) > best ? fit_of(request, slot) : best;
		}
	LIST_EACH(run, live_runs)
		SLOT_EACH(slot, run) {
			if (fit_of(request, slot) == best)
				*ARRAY_PUSH(asking->inspections, asking->count) =
					inspection_ask(slot, stacks, cursor_of(request, slot));
		}
	request_wait(request, reply_when_seen);
}

void handle_tail(struct request *request)
{
	ask_slots(request, false);
}

void handle_stack(struct request *request)
{
	ask_slots(request, true);
}
