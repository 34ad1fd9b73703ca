#include "daemon/model/attempt.h"

#include "common/timefmt.h"

double time_from_json(const cJSON *object, const char *key, double fallback)
{
	const char *text = json_str(object, key);
	double time;
	bool is_zoned;

	return text && parse_datetime(text, &time, &is_zoned) ? time : json_num(object, key, fallback);
}

/* clang-format off */
#define READ(type, name, kind) .name = _Generic((type)0, const char *: json_str(json, #name),                          \
	bool: json_bool(json, #name), int: (int)json_int(json, #name, 0), long: json_int(json, #name, 0),              \
	double: time_from_json(json, #name, NAN), enum outcome: outcome_parse(json_str(json, #name))),
/* clang-format on */

struct attempt attempt_from_json(long node, const cJSON *json)
{
	return (struct attempt){ .node = node, .settled = true, ATTEMPT_FIELDS(READ) };
}
