#include "proto/codec.h"

/* The layout of every LIST_OF. */
struct list {
	char *items;
	size_t count;
};

static cJSON *encode_list(const struct field *field, const struct list *list)
{
	cJSON *encoded = field->type == FIELD_MAP ? cJSON_CreateObject() : cJSON_CreateArray();

	for (size_t i = 0; i < list->count; i++) {
		const void *item = list->items + i * field->size;
		cJSON *object = field->type == FIELD_MAP ? cJSON_AddObjectToObject(encoded, *(char *const *)item)
							 : json_push_object(encoded);

		codec_encode(field->parts, item, object);
	}
	return encoded;
}

static cJSON *encode_variables(const struct strv *assignments)
{
	cJSON *variables = cJSON_CreateObject();

	STRV_EACH(assignment, assignments) {
		SCOPED(str) char *name = env_name(assignment);
		const char *equals = strchr(assignment, '=');

		json_set_str(variables, name, equals ? equals + 1 : NULL);
	}
	return variables;
}

static cJSON *encode(const struct field *field, const void *at)
{
	switch (field->type) {
	case FIELD_BOOL:
		return *(const bool *)at ? cJSON_CreateTrue() : NULL;
	case FIELD_INT:
		return cJSON_CreateNumber(*(const int *)at);
	case FIELD_LONG:
		return cJSON_CreateNumber((double)*(const long *)at);
	case FIELD_NUMBER:
		return isfinite(*(const double *)at) ? cJSON_CreateNumber(round(*(const double *)at * 1e4) / 1e4)
						     : NULL;
	case FIELD_TEXT:
		return cJSON_CreateString(*(char *const *)at);
	case FIELD_STRV:
		return json_from_strv(at);
	case FIELD_JSON:
		return json_copy(*(cJSON *const *)at);
	case FIELD_ENUM:
		return cJSON_CreateString(((const char *const *)field->parts)[*(const int *)at]);
	case FIELD_STRUCT:
	case FIELD_INLINE:
		return codec_encode(field->parts, at, cJSON_CreateObject());
	case FIELD_OPTIONAL:
		return *(void *const *)at ? codec_encode(field->parts, *(void *const *)at, cJSON_CreateObject()) : NULL;
	case FIELD_VARIABLES:
		return encode_variables(at);
	case FIELD_LIST:
	case FIELD_MAP:
		break;
	}
	return encode_list(field, at);
}

static bool is_empty(const cJSON *value)
{
	return cJSON_IsNumber(value) ? value->valuedouble == 0 : cJSON_IsArray(value) && !json_first(value);
}

cJSON *codec_encode(const struct field *table, const void *value, cJSON *object)
{
	for (const struct field *field = table; field->key; field++) {
		const void *at = (const char *)value + field->offset;

		if (field->type == FIELD_INLINE) {
			codec_encode(field->parts, at, object);
			continue;
		}
		cJSON *member = encode(field, at);

		if (field->omits_empty && is_empty(member))
			cJSON_Delete(member);
		else
			cJSON_AddItemToObjectCS(object, field->key, member);
	}
	return object;
}

static void decode_list(const struct field *field, struct list *list, const cJSON *member)
{
	JSON_EACH(object, member) {
		list->items = array_grow(list->items, list->count, field->size);
		void *item = list->items + list->count++ * field->size;

		if (field->type == FIELD_MAP)
			*(char **)item = xstrdup(object->string);
		codec_decode(field->parts, item, object);
	}
}

static void decode_variables(struct strv *assignments, const cJSON *variables)
{
	JSON_EACH(variable, variables) {
		if (cJSON_IsString(variable))
			strv_push_owned(assignments, xasprintf("%s=%s", variable->string, variable->valuestring));
		else
			strv_push(assignments, variable->string);
	}
}

static void decode(const struct field *field, void *at, const cJSON *object)
{
	const cJSON *member = json_get(object, field->key);
	int index;

	switch (field->type) {
	case FIELD_BOOL:
		*(bool *)at = cJSON_IsTrue(member);
		break;
	case FIELD_INT:
		*(int *)at = cJSON_IsNumber(member) ? member->valueint : 0;
		break;
	case FIELD_LONG:
		*(long *)at = json_int(object, field->key, 0);
		break;
	case FIELD_NUMBER:
		*(double *)at = cJSON_IsNumber(member) ? member->valuedouble : 0;
		break;
	case FIELD_TEXT:
		*(char **)at = xstrdup(cJSON_GetStringValue(member));
		break;
	case FIELD_STRV:
		json_to_strv(member, at);
		break;
	case FIELD_JSON:
		*(cJSON **)at = json_copy(member);
		break;
	case FIELD_ENUM:
		index = cJSON_IsString(member) ? str_index(field->parts, field->size, member->valuestring) : -1;
		*(int *)at = index < 0 ? field->fallback : index;
		break;
	case FIELD_STRUCT:
		codec_decode(field->parts, at, member);
		break;
	case FIELD_INLINE:
		codec_decode(field->parts, at, object);
		break;
	case FIELD_OPTIONAL:
		if (member) {
			*(void **)at = xcalloc(1, field->size);
			codec_decode(field->parts, *(void **)at, member);
		}
		break;
	case FIELD_VARIABLES:
		decode_variables(at, member);
		break;
	case FIELD_LIST:
	case FIELD_MAP:
		decode_list(field, at, member);
	}
}

void codec_decode(const struct field *table, void *value, const cJSON *object)
{
	for (const struct field *field = table; field->key; field++)
		decode(field, (char *)value + field->offset, object);
}

void codec_copy(const struct field *table, void *copy, const void *value)
{
	SCOPED(json) cJSON *object = codec_encode(table, value, cJSON_CreateObject());

	codec_decode(table, copy, object);
}

static void drop_list(const struct field *field, struct list *list)
{
	for (size_t i = 0; i < list->count; i++) {
		void *item = list->items + i * field->size;

		if (field->type == FIELD_MAP)
			mem_drop(item);
		codec_drop(field->parts, item);
	}
	free(list->items);
}

void codec_drop(const struct field *table, void *value)
{
	for (const struct field *field = table; field->key; field++) {
		void *at = (char *)value + field->offset;

		if (field->type == FIELD_OPTIONAL && *(void **)at)
			codec_drop(field->parts, *(void **)at);
		if (field->type == FIELD_TEXT || field->type == FIELD_OPTIONAL)
			mem_drop(at);
		else if (field->type == FIELD_STRV || field->type == FIELD_VARIABLES)
			strv_drop(at);
		else if (field->type == FIELD_JSON)
			json_drop(at);
		else if (field->type == FIELD_STRUCT || field->type == FIELD_INLINE)
			codec_drop(field->parts, at);
		else if (field->type == FIELD_LIST || field->type == FIELD_MAP)
			drop_list(field, at);
	}
}
