#include "proto/message.h"

static const char *const ENDINGS[] = { "died", "finished", "interrupted", "hung", "stale" };
static const char *const WAITINGS[] = { NULL, "fit", "spoiled", "went_on" };

/* clang-format off */
#define OWN(member) FIELD(struct message, member)
#define OF(part, member) FIELD_AS(#member, struct message, part.member)
#define TEXTS OF(observation, message), OF(observation, traceback), OF(observation, output)
#define TYPE(name, ...) { name, (const struct field[]){ __VA_ARGS__ __VA_OPT__(,) { 0 } } }

static const struct field RERUN[] = {
	ENUM_FIELD("outcome", struct observation, outcome, OUTCOME_NAMES, OUTCOME_FAILED),
	ENUM_FIELD("cause", struct observation, cause, CAUSE_NAMES, CAUSE_NONE),
	FIELD(struct observation, message), FIELD(struct observation, traceback), { 0 }
};

static const struct {
	const char *name;
	const struct field *fields;
} TYPES[] = {
	[MESSAGE_UNKNOWN] = TYPE(NULL),
	[MESSAGE_HEARTBEAT] = TYPE("heartbeat"),
	[MESSAGE_HELLO] = TYPE("hello", OF(hello, version), OF(hello, host), OF(hello, job), OF(hello, cores), OWN(memory)),
	[MESSAGE_FIT] = TYPE("fit"),
	[MESSAGE_UNFIT] = TYPE("unfit", OWN(text)),
	[MESSAGE_STALE] = TYPE("stale"),
	[MESSAGE_REWRITTEN] = TYPE("rewritten", OWN(text)),
	[MESSAGE_FAULT] = TYPE("fault", OWN(text), OWN(is_reset)),
	[MESSAGE_COMMAND_DONE] = TYPE("command_done", OWN(process), OF(command, ok), OF(command, cancelled),
		OF(command, problem), OF(command, out), OWN(stuck), OWN(stuck_start), OWN(seconds)),
	[MESSAGE_INSPECTED] = TYPE("seen", OWN(text), OF(inspected, number), OF(inspected, earlier), OF(inspected, cursor)),
	[MESSAGE_COLLECTING] = TYPE("collecting", OWN(process), OWN(file)),
	[MESSAGE_UNCOLLECTABLE] = TYPE("uncollectable", OWN(process), OWN(file), TEXTS),
	[MESSAGE_SUITE] = TYPE("suite", OWN(process), OWN(file), OF(suite, nodes), OF(suite, positions), OF(suite, serial),
		OF(suite, disabled), OF(suite, traits), OF(suite, lifted), OF(suite, note)),
	[MESSAGE_COLLECTED] = TYPE("collected", OWN(process), OF(collected, conftests), OF(collected, warnings),
		OF(collected, selective), OF(collected, own_loop), OF(collected, test_folder), OF(collected, requests),
		OWN(sees_no_gpu)),
	[MESSAGE_NO_NAMESPACE] = TYPE("no_namespace", OWN(process), OWN(text)),
	[MESSAGE_READY] = TYPE("ready", OWN(process), OWN(marks), OWN(memory), OWN(seconds), OWN(sees_no_gpu)),
	[MESSAGE_STARTED] = TYPE("started", OWN(process), OF(attempt, key), OWN(pid), OWN(timeout)),
	[MESSAGE_VITALS] = TYPE("vitals", OWN(process), OF(vitals, cores), OF(vitals, quiet), OWN(timeout)),
	[MESSAGE_ATTEMPT] = TYPE("attempt", OWN(process), OF(attempt, key), OF(attempt, started), OF(attempt, duration),
		ENUM_FIELD("outcome", struct message, observation.outcome, OUTCOME_NAMES, OUTCOME_UNKNOWN),
		ENUM_FIELD("cause", struct message, observation.cause, CAUSE_NAMES, CAUSE_NONE),
		ENUM_FIELD("waits", struct message, attempt.waits, WAITINGS, NOT_WAITING),
		LIST_FIELD_AS("reruns", struct message, attempt.reruns, RERUN),
		TEXTS, OF(attempt, stuck), OWN(disk_full), OWN(timeout)),
	[MESSAGE_UNREAD] = TYPE("unread", OWN(process), OWN(unread)),
	[MESSAGE_LOGS] = TYPE("logs", OWN(process), OWN(logs)),
	[MESSAGE_WANTS_ALL] = TYPE("wants_all", OWN(process)),
	[MESSAGE_WIDEN] = TYPE("widen", OWN(process)),
	[MESSAGE_SESSION_FAILURE] = TYPE("session_failure", OWN(process), OWN(file), TEXTS, OWN(disk_full)),
	[MESSAGE_DONE] = TYPE("done", OWN(process)),
	[MESSAGE_ENDED] = TYPE("ended", OWN(process), ENUM_FIELD("how", struct message, ended.how, ENDINGS, ENDING_DIED),
		TEXTS, OF(ended, leaked), OF(ended, blocked), OWN(stuck), OWN(stuck_start), OWN(disk_full)),
};
/* clang-format on */

cJSON *message_encode(const struct message *message)
{
	cJSON *object = cJSON_CreateObject();

	json_set_str(object, "type", TYPES[message->type].name);
	return codec_encode(TYPES[message->type].fields, message, object);
}

struct message *message_decode(const cJSON *object)
{
	struct message *message = xcalloc(1, sizeof *message);
	const char *name = json_str(object, "type");

	for (size_t type = 0; type < ARRAY_LEN(TYPES); type++)
		if (str_equal(TYPES[type].name, name))
			message->type = (enum message_type)type;
	codec_decode(TYPES[message->type].fields, message, object);
	return message;
}

struct message *message_copy(const struct message *message)
{
	SCOPED(json) cJSON *object = message_encode(message);

	return message_decode(object);
}

void message_drop(struct message **message)
{
	if (*message)
		codec_drop(TYPES[(*message)->type].fields, *message);
	free(*message);
	*message = NULL;
}
