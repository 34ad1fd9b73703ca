/* One entry, and its verdict by ctest's rules. */
#include <math.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/fs.h"
#include "common/regex.h"
#include "common/text.h"
#include "daemon/framework/native/channel.h"
#include "daemon/framework/native/ctest.h"
#include "daemon/stacks/crash.h"

enum { OUTPUT_FOR_EXPRESSIONS = 64 << 20 };

/* CMake has no counts and no classes such as \d, and its dot and its ends know no lines. */
char *ctest_pattern(const char *expression)
{
	struct buf pattern = { 0 };

	buf_puts(&pattern, "(?s)");
	for (const char *at = expression, *class_begins = NULL; *at; at++) {
		bool is_escaped = !class_begins && *at == '\\' && at[1];

		at += is_escaped;
		bool is_special = class_begins ? *at == '-' || (*at == '^' && at + 1 == class_begins) ||
							 (*at == ']' && at > class_begins)
					       : !is_escaped && strchr("^.*+?|()[", *at);

		if (!is_escaped && !class_begins && *at == '$')
			buf_puts(&pattern, "\\z");
		else if (is_special || *at & 0x80)
			buf_putc(&pattern, *at);
		else
			buf_printf(&pattern, "\\x%02x", *at);
		if (is_special && *at == '[')
			class_begins = at + 1 + (at[1] == '^');
		else if (is_special && *at == ']')
			class_begins = NULL;
	}
	return buf_take(&pattern);
}

/* The first of the expressions that the output has. */
static const char *find_match(const cJSON *expressions, const struct buf *output)
{
	SCOPED(buf) struct buf text = { 0 };
	struct err ignored;

	if (expressions)
		text_add_utf8(&text, buf_str(output), output->len);
	JSON_EACH(expression, expressions) {
		SCOPED(str) char *pattern = ctest_pattern(str_or(expression->valuestring, ""));
		SCOPED(regex) struct regex *regex = regex_compile(pattern, "", &ignored);

		if (regex && regex_search(regex, buf_str(&text)))
			return expression->valuestring;
	}
	return NULL;
}

static char *find_obstacle(const struct entry *entry)
{
	if (!entry->program.argv.count)
		return xstrdup("ctest finds no executable for it");
	JSON_EACH(file, json_get(entry->properties, "REQUIRED_FILES")) {
		SCOPED(str) char *path = path_absolute(str_or(entry->program.cwd, "/"), str_or(file->valuestring, ""));

		if (!fs_exists(path))
			return xasprintf("its required file %s is missing", file->valuestring);
	}
	if (*entry->program.argv.items[0] == '/' && access(entry->program.argv.items[0], X_OK) < 0)
		return xasprintf("%s cannot be run", entry->program.argv.items[0]);
	return NULL;
}

static void judge(const struct entry *entry, struct entry_result *result)
{
	const cJSON *properties = entry->properties, *to_pass = json_get(properties, "PASS_REGULAR_EXPRESSION");
	const struct child *child = &result->child;
	const char *skip = find_match(json_get(properties, "SKIP_REGULAR_EXPRESSION"), &child->output),
		   *failure = find_match(json_get(properties, "FAIL_REGULAR_EXPRESSION"), &child->output);
	int code = WEXITSTATUS(child->status);
	bool is_success = !failure && (json_first(to_pass) ? !!find_match(to_pass, &child->output) : !code);

	result->outcome = ENTRY_FAILED;
	if (WIFSIGNALED(child->status)) {
		result->outcome = ENTRY_CRASHED;
		result->message = child_last_words(child);
	} else if (skip || code == json_int(properties, "SKIP_RETURN_CODE", -1)) {
		result->outcome = ENTRY_SKIPPED;
		result->message = skip ? xasprintf("its output has %s", skip) : child_last_words(child);
	} else if (is_success != json_bool(properties, "WILL_FAIL")) {
		result->outcome = ENTRY_PASSED;
	} else if (is_success) {
		result->message = xstrdup("it succeeded, and has WILL_FAIL");
	} else if (failure) {
		result->message = xasprintf("its output has %s, a FAIL_REGULAR_EXPRESSION", failure);
	} else {
		result->message = json_first(to_pass) ? xasprintf("its output lacks %s, a PASS_REGULAR_EXPRESSION",
								  str_or(to_pass->child->valuestring, ""))
						      : child_last_words(child);
	}
}

/* Returns whether it ended in time. A node's limit is the worker's to keep. */
static bool follow(const cJSON *job, const struct entry *entry, bool is_node, struct child *child)
{
	const cJSON *after_match = json_get(entry->properties, "TIMEOUT_AFTER_MATCH");
	double limit = entry_timeout(entry),
	       deadline = is_node ? INFINITY : mono_now() + (limit > 0 ? limit : json_num(job, "timeout", INFINITY));

	if (is_node && limit > 0)
		channel_limit(limit);
	while (child->pid && mono_now() < deadline) {
		child_wait(child, NULL, 0, deadline - mono_now());
		if (!find_match(json_get(after_match, "regex"), &child->output))
			continue;
		limit = json_num(after_match, "timeout", 0);
		after_match = NULL;
		if (is_node)
			channel_limit(limit);
		else
			deadline = mono_now() + limit;
	}
	return !child->pid;
}

void entry_run(const cJSON *job, const struct entry *entry, bool is_node, struct entry_result *result)
{
	SCOPED(program) struct program command;
	bool reads_output = false;

	JSON_EACH(property, entry->properties)
		reads_output |= str_ends(property->string, "_REGULAR_EXPRESSION");
	*result = (struct entry_result){ ENTRY_NOT_RUN,
					 find_obstacle(entry),
					 { is_node, reads_output ? OUTPUT_FOR_EXPRESSIONS : 0 } };
	program_copy(&command, &entry->program);
	if (result->message)
		return;
	if (is_node)
		program_add_catcher(&command, job, CATCH_VARIABLE);
	child_start(&result->child, &command);
	if (follow(job, entry, is_node, &result->child)) {
		judge(entry, result);
		return;
	}
	child_kill(&result->child);
	result->outcome = ENTRY_FAILED;
	result->message = xstrdup("it timed out");
}

void entry_result_drop(struct entry_result *result)
{
	free(result->message);
	child_drop(&result->child);
}
