#include "daemon/report/recorded_properties.h"

#include "common/fs.h"
#include "common/textfile.h"

enum { LARGEST_FILE = 1 << 30 };

/* Each process runs a session fixture again, and so records the same property of the suite again. */
static void add_once(cJSON *properties, const cJSON *property)
{
	JSON_EACH(known, properties)
		if (cJSON_Compare(known, property, true))
			return;
	cJSON_AddItemToArray(properties, json_copy(property));
}

static void add_line(struct recorded_properties *recorded, const char *line)
{
	SCOPED(json) cJSON *entry = json_parse(line);
	const char *nodeid = json_str(entry, "nodeid");

	if (nodeid) {
		strv_push(&recorded->lines, line);
		*string_index_at(&recorded->line_of, nodeid) = recorded->lines.count;
		return;
	}
	JSON_EACH(property, json_get(entry, "properties"))
		add_once(recorded->of_suite, property);
}

void recorded_properties_read(struct recorded_properties *recorded, const char *records)
{
	SCOPED(str) char *folder = xasprintf("%s/junit", records);
	SCOPED(strv) struct strv names = { 0 };

	*recorded = (struct recorded_properties){ .of_suite = cJSON_CreateArray() };
	fs_list(folder, &names); /* Each name begins with the time at which its process started. */
	STRV_EACH(name, &names) {
		SCOPED(str) char *path = xasprintf("%s/%s", folder, name);
		SCOPED(buf) struct buf text = { 0 };
		struct err ignored; /* The results matter more than their properties. */

		if (fs_read(path, LARGEST_FILE, &text, &ignored) < 0 || !text.len)
			continue;
		for (char *rest = text.data, *line; (line = text_next_line(&rest));)
			add_line(recorded, line);
	}
}

void recorded_properties_drop(struct recorded_properties *recorded)
{
	cJSON_Delete(recorded->of_suite);
	strv_drop(&recorded->lines);
	string_index_drop(&recorded->line_of);
}

cJSON *recorded_properties_of(const struct recorded_properties *recorded, const char *nodeid)
{
	size_t line = string_index_get(&recorded->line_of, nodeid);

	return line ? json_parse(recorded->lines.items[line - 1]) : NULL;
}
