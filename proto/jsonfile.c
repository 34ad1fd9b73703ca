#include "proto/jsonfile.h"

#include "proto/limits.h"

cJSON *json_parse_file(const char *text, const char *name, struct err *e)
{
	if (json_count_values(text) > MAX_JSON_VALUES) {
		err_format(e, ERR_INPUT, "%s has more than the limit of %d values", name, MAX_JSON_VALUES);
		return NULL;
	}
	const char *end = text;
	SCOPED(json) cJSON *value = cJSON_ParseWithOpts(text, &end, true);
	long line = 1;

	if (cJSON_IsObject(value))
		return json_steal(&value);
	for (const char *at = text; at < end; at++)
		line += *at == '\n';
	SCOPED(str) char *rest = text_first_line(end);

	if (value)
		err_format(e, ERR_INPUT, "%s must hold one JSON object, { ... }", name);
	else
		err_format(e, ERR_INPUT,
			   "%s, line %ld: not valid JSON at '%.40s' (JSON has no comments and no trailing commas)",
			   name, line, rest);
	return NULL;
}
