#include "proto/logline.h"

#include "common/timefmt.h"
#include "proto/cause.h"
#include "proto/outcome.h"

static void add_detail(struct buf *line, const char *format, const char *text)
{
	if (str_or(text, NULL))
		buf_printf(line, format, text);
}

static void describe_test(struct buf *line, const cJSON *event)
{
	buf_printf(line, "%-8s %s", str_or(json_str(event, "outcome"), "?"), str_or(json_str(event, "nodeid"), "?"));
	if (json_get(event, "duration"))
		buf_printf(line, " (%s%s)", format_duration(json_num(event, "duration", 0)).text,
			   json_bool(event, "flaky") ? ", flaky" : "");
	add_detail(line, ": %s", str_or(json_str(event, "excerpt"), json_str(event, "signature")));
}

/* Describes an attempt that gave its test no verdict. */
static void describe_attempt(struct buf *line, const cJSON *event)
{
	const char *outcome = str_or(json_str(event, "outcome"), "?"), *cause = json_str(event, "cause");
	bool is_last = str_equal(cause, "cancel") || str_equal(cause, "time_limit");

	buf_printf(line, "attempt %s%s: %s", outcome_parse(outcome) == OUTCOME_VOID ? "not counted" : outcome,
		   is_last ? "" : ", will run again", str_or(json_str(event, "nodeid"), "?"));
	add_detail(line, ": %s", str_or(json_str(event, "excerpt"), cause_in_words(cause)));
}

static void describe(struct buf *line, const cJSON *event, bool brief)
{
	const char *type = json_str(event, "type");

	if (str_equal(type, "node_finished")) {
		if (!brief || json_bool(event, "flaky") ||
		    outcome_is_unresolved(outcome_parse(json_str(event, "outcome"))))
			describe_test(line, event);
	} else if (str_equal(type, "attempt_finished")) {
		if (json_bool(event, "again"))
			describe_attempt(line, event);
	} else if (str_equal(type, "state")) {
		buf_printf(line, "run %ld is %s", json_int(event, "run", 1), str_or(json_str(event, "state"), "?"));
		add_detail(line, " (%s)", json_str(event, "reason"));
		add_detail(line, ": %s", json_str(event, "detail"));
	} else if (str_equal(type, "health")) {
		if (brief && json_bool(event, "ok"))
			return;
		buf_printf(line, "%s: %s %s", str_or(json_str(event, "device"), "?"),
			   str_or(json_str(event, "check"), "check"), json_bool(event, "ok") ? "ok" : "failed");
		add_detail(line, ": %s", json_str(event, "detail"));
	} else if (str_equal(type, "eta")) {
		const cJSON *left = json_get(event, "active_seconds");

		buf_printf(line, "%ld of %ld done, about %s to go (%s to %s)", json_int(event, "done", 0),
			   json_int(event, "total", 0), format_duration(json_num(left, "point", 0)).text,
			   format_duration(json_num(left, "fast", 0)).text,
			   format_duration(json_num(left, "conservative", 0)).text);
	} else {
		buf_puts(line, json_str(event, "message"));
	}
}

void logline_add(struct buf *out, const cJSON *event, bool brief)
{
	SCOPED(buf) struct buf line = { 0 };

	describe(&line, event, brief);
	if (!line.len)
		return;
	buf_printf(out, "%.19sZ ", str_or(json_str(event, "time"), ""));
	text_add_printable(out, line.data, false);
	buf_putc(out, '\n');
}
