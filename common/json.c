#include "common/json.h"

#include "common/timefmt.h"

static void *allocate(size_t size)
{
	return xrealloc(NULL, size);
}

void json_init(void)
{
	cJSON_InitHooks(&(cJSON_Hooks){ allocate, free });
}

cJSON *json_parse(const char *text)
{
	return text ? cJSON_ParseWithOpts(text, NULL, true) : NULL;
}

const char *json_string_end(const char *inside)
{
	for (size_t escape; *(inside += strcspn(inside, "\"\\")) == '\\'; inside += escape) {
		escape = inside[1] == 'u' ? 6 : 2;
		if (strnlen(inside, escape) < escape)
			break;
	}
	return inside;
}

size_t json_count_values(const char *text)
{
	size_t count = 1;

	for (; (text = strpbrk(text, "\",[{")); text += *text != '\0') {
		count += *text != '"';
		text = *text == '"' ? json_string_end(text + 1) : text;
	}
	return count;
}

char *json_text(const cJSON *value)
{
	return value ? cJSON_PrintUnformatted(value) : NULL;
}

void json_print(struct buf *out, const cJSON *value)
{
	SCOPED(str) char *text = json_text(value);

	buf_puts(out, text ? text : "null");
}

cJSON *json_copy(const cJSON *value)
{
	return cJSON_Duplicate(value, true);
}

cJSON *json_get(const cJSON *object, const char *key)
{
	cJSON *member = cJSON_IsObject(object) ? cJSON_GetObjectItemCaseSensitive(object, key) : NULL;

	return cJSON_IsNull(member) ? NULL : member;
}

const char *json_str(const cJSON *object, const char *key)
{
	return cJSON_GetStringValue(json_get(object, key));
}

double json_num(const cJSON *object, const char *key, double fallback)
{
	const cJSON *member = json_get(object, key);

	return cJSON_IsNumber(member) && isfinite(member->valuedouble) ? member->valuedouble : fallback;
}

long json_int(const cJSON *object, const char *key, long fallback)
{
	double number = json_num(object, key, NAN);

	return fabs(number) < 1e18 ? (long)number : fallback;
}

bool json_bool(const cJSON *object, const char *key)
{
	return cJSON_IsTrue(json_get(object, key));
}

long json_count(const cJSON *object, const char *key)
{
	return cJSON_GetArraySize(json_get(object, key));
}

void json_to_strv(const cJSON *array, struct strv *out)
{
	JSON_EACH(item, array)
		if (cJSON_IsString(item))
			strv_push(out, item->valuestring);
}

cJSON *json_from_strv(const struct strv *list)
{
	cJSON *array = cJSON_CreateArray();

	STRV_EACH(item, list)
		json_push_str(array, item);
	return array;
}

cJSON *json_set(cJSON *object, const char *key, cJSON *value)
{
	if (!value)
		value = cJSON_CreateNull();
	if (cJSON_GetObjectItemCaseSensitive(object, key))
		cJSON_ReplaceItemInObjectCaseSensitive(object, key, value);
	else
		cJSON_AddItemToObject(object, key, value);
	return value;
}

void json_set_str(cJSON *object, const char *key, const char *text)
{
	json_set(object, key, text ? cJSON_CreateString(text) : NULL);
}

void json_set_num(cJSON *object, const char *key, double number)
{
	json_set(object, key, isfinite(number) ? cJSON_CreateNumber(number) : NULL);
}

void json_set_int(cJSON *object, const char *key, long number)
{
	json_set_num(object, key, (double)number);
}

void json_set_bool(cJSON *object, const char *key, bool flag)
{
	json_set(object, key, cJSON_CreateBool(flag));
}

void json_set_seconds(cJSON *object, const char *key, double seconds)
{
	json_set_num(object, key, round(seconds * 1e4) / 1e4);
}

void json_set_time(cJSON *object, const char *key, double epoch)
{
	json_set_str(object, key, epoch > 0 && isfinite(epoch) ? format_rfc3339(epoch).text : NULL);
}

void json_remove(cJSON *object, const char *key)
{
	cJSON_DeleteItemFromObjectCaseSensitive(object, key);
}

void json_merge(cJSON *object, const cJSON *from)
{
	JSON_EACH(member, from)
		if (member->string)
			json_set(object, member->string, json_copy(member));
}

void json_copy_members(cJSON *object, const cJSON *from, const char *keys)
{
	PIECE_EACH(key, keys, "|")
		json_set(object, key, json_copy(json_get(from, key)));
}

bool json_contains(const cJSON *array, const cJSON *value)
{
	JSON_EACH(element, array)
		if (cJSON_Compare(element, value, true))
			return true;
	return false;
}

cJSON *json_find(const cJSON *array, const char *key, const char *text)
{
	JSON_EACH(element, array)
		if (str_equal(json_str(element, key), text))
			return element;
	return NULL;
}

cJSON *json_object_at(cJSON *object, const char *key)
{
	cJSON *member = json_get(object, key);

	return cJSON_IsObject(member) ? member : json_set(object, key, cJSON_CreateObject());
}

cJSON *json_array_at(cJSON *object, const char *key)
{
	cJSON *member = json_get(object, key);

	return cJSON_IsArray(member) ? member : json_set(object, key, cJSON_CreateArray());
}

cJSON *json_push_object(cJSON *array)
{
	cJSON *object = cJSON_CreateObject();

	cJSON_AddItemToArray(array, object);
	return object;
}

void json_push_str(cJSON *array, const char *text)
{
	cJSON_AddItemToArray(array, cJSON_CreateString(text));
}

void json_push_format(cJSON *array, const char *format, ...)
{
	char text[2048];

	FORMAT_INTO(text, format);
	json_push_str(array, text);
}

void json_push_num(cJSON *array, double number)
{
	cJSON_AddItemToArray(array, cJSON_CreateNumber(number));
}
