#include "proto/order.h"

/* clang-format off */
#define OWN(member) FIELD(struct order, member)
#define OF(part, member) FIELD_AS(#member, struct order, part.member)
#define TYPE(name, ...) { name, (const struct field[]){ __VA_ARGS__ __VA_OPT__(,) { 0 } } }

static const struct field LEASED[] = {
	FIELD(struct leased, key), FIELD(struct leased, id), FIELD(struct leased, timeout),
	FIELD_AS("careful", struct leased, sync_start), { 0 }
};

static const struct {
	const char *name;
	const struct field *fields;
} TYPES[] = {
	[ORDER_UNKNOWN] = TYPE(NULL),
	[ORDER_HEARTBEAT] = TYPE("heartbeat"),
	[ORDER_SETUP] = TYPE("setup", OF(setup, argv), OF(setup, plugin), OF(setup, job), OF(setup, dir), OF(setup, name),
		OF(setup, temporary), OF(setup, caches), OF(setup, env), OF(setup, scratch_variables), OF(setup, buses),
		OF(setup, changes), OF(setup, identity), OF(setup, watched), OF(setup, gpu), OF(setup, cluster), OF(setup, daemon_silence)),
	[ORDER_WINDOW] = TYPE("window", OF(window, closes), OF(window, kill_at),
		ENUM_FIELD("cause", struct order, window.cause, CAUSE_NAMES, CAUSE_WINDOW)),
	[ORDER_COMMAND] = TYPE("command", OWN(process), OF(command, argv), OF(command, env), OF(command, input),
		OF(command, neutral), OF(command, timeout)),
	[ORDER_CANCEL_COMMANDS] = TYPE("cancel_commands"),
	[ORDER_START] = TYPE("start", OWN(process), OF(start, job), OF(start, spare), OF(start, collect_timeout),
		OF(start, title), SPARSE_FIELD_AS("env", struct order, start.env),
		SPARSE_FIELD_AS("gpus", struct order, start.gpus), OF(start, uses_ports)),
	[ORDER_LEASE] = TYPE("lease", OWN(process), OF(lease, may_widen), OF(lease, last), OF(lease, upcoming),
		OF(lease, upcoming_count),
		LIST_FIELD_AS("nodes", struct order, lease.nodes, LEASED)),
	[ORDER_PROCEED] = TYPE("proceed", OWN(process), FIELD_AS("is_excused", struct order, is_waived)),
	[ORDER_STOP] = TYPE("stop", OWN(process)),
	[ORDER_INTERRUPT] = TYPE("interrupt", OWN(process), OF(interrupt, gently),
		ENUM_FIELD("cause", struct order, interrupt.cause, CAUSE_NAMES, CAUSE_NONE)),
	[ORDER_INSPECT] = TYPE("look", OWN(process), OF(inspect, number), OF(inspect, stacks), OF(inspect, cursor)),
};
/* clang-format on */

cJSON *order_encode(const struct order *order)
{
	cJSON *object = cJSON_CreateObject();

	json_set_str(object, "type", TYPES[order->type].name);
	return codec_encode(TYPES[order->type].fields, order, object);
}

struct order *order_decode(const cJSON *object)
{
	struct order *order = xcalloc(1, sizeof *order);

	for (size_t type = 0; type < ARRAY_LEN(TYPES); type++)
		if (str_equal(TYPES[type].name, json_str(object, "type")))
			order->type = (enum order_type)type;
	codec_decode(TYPES[order->type].fields, order, object);
	return order;
}

void order_drop(struct order **order)
{
	if (*order)
		codec_drop(TYPES[(*order)->type].fields, *order);
	free(*order);
	*order = NULL;
}
