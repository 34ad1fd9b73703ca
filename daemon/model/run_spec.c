#include "daemon/model/run_spec.h"

#include "proto/params.h"

static const char *const ORIGIN_NAMES[] = { "default", "daemon", "file", "command_line", "inherited" };

/* Where each option's field is, and which C type it has. The compiler takes an enum for an unsigned. */
static const struct member {
	size_t offset;
	enum { AS_BOOL, AS_INT, AS_DOUBLE, AS_TEXT, AS_STRV, AS_AMOUNT, AS_ENUM } type;
} MEMBERS[OPTION_COUNT] = {
/* clang-format off */
#define OPTION(name, c_type, field, ...)                                                                               \
	[OPT_##field] = { .offset = offsetof(struct run_spec, field), .type = _Generic(*(c_type *)0,                   \
		bool: AS_BOOL, int: AS_INT, double: AS_DOUBLE, const char *: AS_TEXT, struct strv: AS_STRV,            \
		struct amount: AS_AMOUNT, unsigned: AS_ENUM) },
#include "proto/options.def"
	/* clang-format on */
};

static void *field_of(const struct run_spec *spec, enum option_id id)
{
	return (char *)spec + MEMBERS[id].offset;
}

static struct amount decode_amount(const cJSON *value)
{
	const char *word = cJSON_GetStringValue(value), *limit = word ? strchr(word, ':') : NULL;

	if (word)
		return (struct amount){ .number = limit ? (int)strtol(limit + 1, NULL, 10) : 0, .is_word = true };
	return (struct amount){ .number = value ? value->valueint : 0 };
}

static unsigned decode_choices(const struct option *option, const char *text)
{
	unsigned bits = 0;

	if (option->type == ARG_CHOICE)
		return (unsigned)choice_number(option->choices, str_or(text, ""));
	PIECE_EACH(word, text, ",")
		bits |= CHOICE_BIT(choice_number(option->choices, word));
	return bits;
}

/* Brings one field up to date with the stored form. */
static void decode_field(struct run_spec *spec, enum option_id id)
{
	const cJSON *given = option_value(spec->json, id);
	SCOPED(json) cJSON *fallback = given ? NULL : params_default(&RUN_OPTIONS[id]);
	const cJSON *value = given ? given : fallback;
	void *field = field_of(spec, id);

	switch (MEMBERS[id].type) {
	case AS_BOOL:
		*(bool *)field = cJSON_IsTrue(value);
		break;
	case AS_INT:
		*(int *)field = value ? value->valueint : 0;
		break;
	case AS_DOUBLE:
		*(double *)field = value ? value->valuedouble : 0;
		break;
	case AS_TEXT:
		str_assign(field, cJSON_GetStringValue(value));
		break;
	case AS_STRV:
		strv_drop(field);
		json_to_strv(value, field);
		break;
	case AS_AMOUNT:
		*(struct amount *)field = decode_amount(value);
		break;
	case AS_ENUM:
		*(unsigned *)field = decode_choices(&RUN_OPTIONS[id], cJSON_GetStringValue(value));
	}
}

struct run_spec run_spec_of(const cJSON *options)
{
	struct run_spec spec = { .json = options ? json_copy(options) : cJSON_CreateObject() };

	OPTION_EACH(option, 0) {
		decode_field(&spec, option->id);
		if (option_value(options, option->id))
			spec.origin[option->id] = ORIGIN_COMMAND_LINE;
	}
	/* Each submission gets a mode. Releases up to 1.1 stored runs without one, and those ran file by file. */
	if (!spec.batch_mode)
		spec.batch_mode = BATCH_MODE_FILE;
	return spec;
}

struct run_spec run_spec_copy(const struct run_spec *spec)
{
	struct run_spec copy = run_spec_of(spec->json);

	memcpy(copy.origin, spec->origin, sizeof copy.origin);
	return copy;
}

void run_spec_drop(struct run_spec *spec)
{
	OPTION_EACH(option, 0) {
		if (MEMBERS[option->id].type == AS_TEXT)
			mem_drop(field_of(spec, option->id));
		else if (MEMBERS[option->id].type == AS_STRV)
			strv_drop(field_of(spec, option->id));
	}
	cJSON_Delete(spec->json);
	*spec = (struct run_spec){ 0 };
}

void run_spec_set(struct run_spec *spec, enum option_id id, cJSON *owned_value)
{
	option_put(spec->json, id, owned_value);
	decode_field(spec, id);
	if (!run_spec_has(spec, id))
		spec->origin[id] = ORIGIN_DAEMON;
}

void run_spec_take(struct run_spec *spec, const struct run_spec *from, enum option_id id, enum option_origin origin)
{
	if (!run_spec_has(from, id))
		return;
	run_spec_set(spec, id, json_copy(option_value(from->json, id)));
	spec->origin[id] = origin;
}

void run_spec_set_text(struct run_spec *spec, enum option_id id, const char *text)
{
	run_spec_set(spec, id, cJSON_CreateString(text));
}

void run_spec_set_number(struct run_spec *spec, enum option_id id, double number)
{
	run_spec_set(spec, id, cJSON_CreateNumber(number));
}

void run_spec_set_choice(struct run_spec *spec, enum option_id id, int constant)
{
	SCOPED(strv) struct strv words = { 0 };

	strv_split(&words, RUN_OPTIONS[id].choices, "|");
	run_spec_set_text(spec, id, words.items[constant - 1]);
}

void run_spec_remove(struct run_spec *spec, enum option_id id)
{
	json_remove(spec->json, KEY_OF(id));
	decode_field(spec, id);
	spec->origin[id] = ORIGIN_DEFAULT;
}

const struct strv *run_spec_entries(const struct run_spec *spec, enum option_id id)
{
	return field_of(spec, id);
}

void run_spec_add_entry(struct run_spec *spec, enum option_id id, const char *entry, enum option_origin origin)
{
	if (!run_spec_has(spec, id))
		run_spec_set(spec, id, cJSON_CreateArray());
	json_push_str(option_value(spec->json, id), entry);
	strv_push(field_of(spec, id), entry);
	spec->origin[id] = origin;
}

void run_spec_remove_entry(struct run_spec *spec, enum option_id id, size_t index)
{
	cJSON_DeleteItemFromArray(option_value(spec->json, id), (int)index);
	decode_field(spec, id);
}

cJSON *run_spec_encode_origins(const struct run_spec *spec)
{
	cJSON *origins = cJSON_CreateObject();

	OPTION_EACH(option, 0)
		if (run_spec_has(spec, option->id))
			option_put(origins, option->id, cJSON_CreateString(ORIGIN_NAMES[spec->origin[option->id]]));
	return origins;
}

void run_spec_decode_origins(struct run_spec *spec, const cJSON *origins)
{
	JSON_EACH(stored, origins) {
		enum option_id id = option_of_key(stored->string)->id;
		int origin = str_index(ORIGIN_NAMES, ARRAY_LEN(ORIGIN_NAMES), stored->valuestring);

		if (run_spec_has(spec, id) && origin > ORIGIN_DEFAULT)
			spec->origin[id] = (enum option_origin)origin;
	}
}
