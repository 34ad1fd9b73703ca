#include "daemon/report/junit_parts.h"

#include <string.h>

#include "common/text.h"
#include "daemon/framework/pytest/nodeid.h"

void xml_add_text(struct buf *out, const char *text, bool in_attribute)
{
	SCOPED(buf) struct buf printable = { 0 };

	text_add_printable(&printable, text, true);
	for (const char *at = buf_str(&printable); *at;) {
		size_t plain = strcspn(at, in_attribute ? "<>&\"\n\t" : "<>&");

		buf_add(out, at, plain);
		at += plain;
		if (*at)
			buf_printf(out, "&#%d;", *at++);
	}
}

void xml_add_attribute(struct buf *out, const char *name, const char *value)
{
	buf_printf(out, " %s=\"", name);
	xml_add_text(out, value, true);
	buf_putc(out, '"');
}

void xml_add_element(struct buf *out, const char *name, const char *text)
{
	if (!str_or(text, NULL))
		return;
	buf_printf(out, "<%s>", name);
	xml_add_text(out, text, false);
	buf_printf(out, "</%s>", name);
}

void junit_add_names(struct buf *out, const char *nodeid, const char *prefix)
{
	SCOPED(str) char *file = nodeid_file(nodeid);
	const char *name = nodeid_name(nodeid);
	SCOPED(buf) struct buf dotted = { 0 };

	buf_add(&dotted, file, strlen(file) - (str_ends(file, ".py") ? 3 : 0));
	for (const char *at = nodeid + strlen(file); at + 2 < name; at += 1 + str_starts(at, "::"))
		buf_putc(&dotted, str_starts(at, "::") ? '.' : *at);
	for (char *slash = dotted.data; (slash = strchr(slash, '/'));)
		*slash = '.';
	const char *own = name == nodeid ? "" : dotted.data;
	SCOPED(str) char *classname =
		xasprintf("%s%s%s", str_or(prefix, ""), str_or(prefix, NULL) && *own ? "." : "", own);

	xml_add_attribute(out, "classname", classname);
	xml_add_attribute(out, "name", name == nodeid ? dotted.data : name);
}

void junit_add_earlier_attempts(struct buf *out, struct store *store, long campaign, const struct result_row *row)
{
	SCOPED(json) cJSON *attempts = store_attempts(store, (struct scope){ campaign, row->run }, row->node);

	JSON_EACH(attempt, attempts) {
		enum outcome outcome = outcome_parse(json_str(attempt, "outcome"));
		SCOPED(str) char *element = xasprintf("%s%s", outcome_is_unresolved(row->outcome) ? "rerun" : "flaky",
						      outcome == OUTCOME_FAILED ? "Failure" : "Error");

		if (json_int(attempt, "id", 0) == row->attempt || !outcome_is_failure(outcome))
			continue;
		buf_printf(out, "<%s", element);
		xml_add_attribute(out, "type", str_or(json_str(attempt, "cause"), outcome_name(outcome)));
		xml_add_attribute(out, "message", json_str(attempt, "message"));
		buf_putc(out, '>');
		xml_add_element(out, "stackTrace", json_str(attempt, "traceback"));
		xml_add_element(out, "system-out", json_str(attempt, "output"));
		buf_printf(out, "</%s>", element);
	}
}
