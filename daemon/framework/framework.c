#include "daemon/framework/framework.h"

#include <string.h>

#include "common/text.h"

cJSON *framework_read_probe(const char *printed)
{
	const char *start = strstr(str_or(printed, ""), "\n{\"fingerprint\"");
	SCOPED(str) char *line = start ? text_first_line(start) : NULL;

	return json_parse(line);
}
