#include "daemon/worker/call_log.h"

#include "daemon/worker/capture.h"

/*
 * Returns the line from the tool's name on, or NULL. If the name is there twice, another process has written into the
 * middle of a line, and only the later command is whole.
 */
static char *command_in(const struct buf *line, const char *tool)
{
	size_t length = strlen(tool);
	char *command = NULL, *end = line->data + line->len;

	for (char *at = line->data; (at = memmem(at, (size_t)(end - at), tool, length)); at += length)
		command = at[length] == ' ' ? at : command;
	return command && strstr(command, " -") ? str_trim(command) : NULL;
}

static void count_call(struct call_log *log, const char *line)
{
	size_t position = string_index_get(&log->positions, line);

	if (!str_equal(log->last.line, line)) {
		str_assign(&log->last.line, line);
		log->last.count = 0;
	}
	log->last.count++;
	if (position) {
		log->calls.items[position - 1].count++;
	} else if (log->calls.count < MOST_LOGGED_LINES && log->bytes < MOST_LOGGED_BYTES) {
		*ARRAY_PUSH(log->calls.items, log->calls.count) =
			(struct logged_call){ .line = xstrdup(line), .count = 1 };
		*string_index_at(&log->positions, line) = log->calls.count;
		log->bytes += strlen(line);
	} else {
		log->omitted++;
	}
}

static void end_line(struct call_log *log)
{
	const char *command = log->partial.len ? command_in(&log->partial, log->tool) : NULL;

	/* A command that has lost its end would replay another call. */
	if (command && log->partial.len > LONGEST_LOGGED_LINE)
		log->omitted++;
	else if (command)
		count_call(log, command);
	buf_truncate(&log->partial, 0);
}

void call_log_add(struct call_log *log, const char *bytes, size_t length)
{
	while (length) {
		const char *newline = memchr(bytes, '\n', length);
		size_t piece = newline ? (size_t)(newline - bytes) : length;
		size_t room = LONGEST_LOGGED_LINE + 1 - log->partial.len;

		buf_add(&log->partial, bytes, piece < room ? piece : room);
		if (!newline)
			return;
		end_line(log);
		bytes += piece + 1;
		length -= piece + 1;
	}
}

static void add_call(struct library_log *summary, const struct logged_call *call, bool is_last,
		     const struct strv *secrets)
{
	*ARRAY_PUSH(summary->calls.items, summary->calls.count) =
		(struct logged_call){ .line = bounded_text(call->line, (size_t)2 * LONGEST_LOGGED_LINE, secrets),
				      .count = call->count,
				      .is_last = is_last };
}

void call_log_summarise(const struct call_log *log, const struct strv *secrets, struct library_logs *logs)
{
	struct library_log summary = { .omitted = log->omitted };

	if (!log->last.line)
		return;
	summary.library = xstrdup(log->library);
	summary.tool = xstrdup(log->tool);
	ARRAY_EACH(call, log->calls.items, log->calls.count)
		add_call(&summary, call, str_equal(call->line, log->last.line), secrets);
	if (!string_index_get(&log->positions, log->last.line)) {
		add_call(&summary, &log->last, true, secrets);
		summary.omitted -= log->last.count;
	}
	*ARRAY_PUSH(logs->libraries.items, logs->libraries.count) = summary;
}

void call_log_drop(struct call_log *log)
{
	ARRAY_EACH(call, log->calls.items, log->calls.count)
		free(call->line);
	free(log->calls.items);
	free(log->last.line);
	string_index_drop(&log->positions);
	buf_drop(&log->partial);
}
