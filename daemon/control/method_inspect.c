/* The methods that show the output or the stacks of running tests. */
#include "daemon/control/methods.h"
#include "daemon/engine/allocation.h"
#include "daemon/engine/inspect_slot.h"
#include "daemon/engine/work.h"

struct inspections {
	struct inspection **items;
	size_t count;
};

/* How well a slot matches what `tail` or `stack` was given: by part or end of its test's id, or by its name. */
enum match { MATCH_NONE, MATCH_PART, MATCH_END, MATCH_SLOT };

static void drop_inspections(void *context)
{
	SCOPED(mem) struct inspections *inspections = context;

	for (size_t i = 0; i < inspections->count; i++)
		inspection_free(inspections->items[i]);
	free(inspections->items);
}

static void add_inspection(cJSON *entry, const struct inspection *inspection)
{
	const struct message *answer = inspection->answer;

	json_set_str(entry, "slot", inspection->slot);
	json_set_str(entry, "host", inspection->host);
	json_set_str(entry, "file", inspection->file);
	json_set_str(entry, "nodeid", inspection->nodeid);
	json_set_str(entry, "text", answer ? str_or(answer->text, "") : NULL);
	if (answer && answer->inspected.cursor) {
		json_set_str(entry, "earlier", answer->inspected.earlier);
		json_set_str(entry, "cursor", answer->inspected.cursor);
	}
}

static int reply_once_inspected(struct request *request, struct err *e)
{
	const struct inspections *inspections = request->context;

	for (size_t i = 0; i < inspections->count; i++)
		if (!inspection_is_over(inspections->items[i]))
			return 0;
	cJSON *reply = cJSON_CreateObject(), *slots = json_array_at(reply, "slots");

	for (size_t i = 0; i < inspections->count; i++)
		add_inspection(json_push_object(slots), inspections->items[i]);
	json_set_int(reply, "id", request->scope.campaign);
	json_set_int(reply, "run", request->scope.run);
	json_set_str(reply, "target", json_str(request->params, "target"));
	json_set_bool(reply, "at_rest", has_come_to_rest(request->scope));
	return request_reply(request, reply);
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

static enum match match_of(const struct request *request, const struct slot *slot)
{
	const char *target = json_str(request->params, "target");
	int node = slot_running_node(slot);
	const char *nodeid = node < 0 ? "" : work_nodeid(run_view(slot->context.run).work, node);

	if (!run_is_named(run_root(slot->context.run), request->scope) || slot->state < SLOT_IDLE ||
	    slot->state >= SLOT_LOST)
		return MATCH_NONE;
	if (!target || str_equal(target, slot->context.name))
		return slot->current || cursor_of(request, slot) ? MATCH_SLOT : MATCH_NONE;
	return str_ends(nodeid, target) ? MATCH_END : strstr(nodeid, target) ? MATCH_PART : MATCH_NONE;
}

static int handle_inspection(struct request *request, struct err *e)
{
	bool stacks = str_equal(request->method->name, "stack");
	struct inspections *inspections = request->context = xcalloc(1, sizeof *inspections);
	enum match best = MATCH_PART;

	request->drop_context = drop_inspections;
	RUN_EACH(run)
		SLOT_EACH(slot, run) {
			best = match_of(request, slot) > best ? match_of(request, slot) : best;
		}
	RUN_EACH(run)
		SLOT_EACH(slot, run) {
			if (match_of(request, slot) == best)
				*ARRAY_PUSH(inspections->items, inspections->count) =
					inspection_ask(slot, stacks, cursor_of(request, slot));
		}
	return request_wait(request, reply_once_inspected);
}

const struct method INSPECT_METHODS[] = {
	{ .name = "tail", .handle = handle_inspection, .flags = NEEDS_NO_VIEW },
	{ .name = "stack", .handle = handle_inspection, .flags = NEEDS_NO_VIEW },
	{ 0 },
};
