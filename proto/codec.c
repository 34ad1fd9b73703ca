#include "proto/codec.h"

#include <math.h>

#include "common/text.h"

struct list {
	char *items;
	size_t count;
};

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
		return codec_encode(field->parts, at, cJSON_CreateObject());
	case FIELD_LIST:
		break;
	}
	const struct list *list = at;
	cJSON *array = cJSON_CreateArray();

	for (size_t i = 0; i < list->count; i++)
		codec_encode(field->parts, list->items + i * field->size, json_push_object(array));
	return array;
}

cJSON *codec_encode(const struct field *table, const void *value, cJSON *object)
{
	for (const struct field *field = table; field->key; field++)
		cJSON_AddItemToObjectCS(object, field->key, encode(field, (const char *)value + field->offset));
	return object;
}

static void decode(const struct field *field, void *at, const cJSON *object)
{
	const cJSON *member = json_get(object, field->key);
	struct list *list = at;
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
	case FIELD_LIST:
		JSON_EACH(item, member) {
			list->items = array_grow(list->items, list->count, field->size);
			codec_decode(field->parts, list->items + list->count++ * field->size, item);
		}
	}
}

void codec_decode(const struct field *table, void *value, const cJSON *object)
{
	for (const struct field *field = table; field->key; field++)
		decode(field, (char *)value + field->offset, object);
}

void codec_drop(const struct field *table, void *value)
{
	for (const struct field *field = table; field->key; field++) {
		void *at = (char *)value + field->offset;

		for (size_t i = 0; field->type == FIELD_LIST && i < ((struct list *)at)->count; i++)
			codec_drop(field->parts, ((struct list *)at)->items + i * field->size);
		if (field->type == FIELD_TEXT || field->type == FIELD_LIST)
			mem_drop(at);
		else if (field->type == FIELD_STRV)
			strv_drop(at);
		else if (field->type == FIELD_JSON)
			json_drop(at);
		else if (field->type == FIELD_STRUCT)
			codec_drop(field->parts, at);
	}
}
