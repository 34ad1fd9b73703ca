#include "client/audit.h"

#include <unistd.h>

#include "client/actions.h"
#include "client/daemon.h"
#include "client/screen.h"
#include "common/fs.h"

enum { MOST_TESTS_LISTED = 10 };

/* The stale ones come last, where they are still on the screen. */
static const struct section {
	const char *finding, *title;
	enum style style;
} SECTIONS[] = {
	{ .finding = "other_platform", .title = "For another platform", .style = DIM },
	{ .finding = "still_fails", .title = "Still fail", .style = RED },
	{ .finding = "flaky", .title = "Flaky", .style = YELLOW },
	{ .finding = "skipped", .title = "Only skipped", .style = YELLOW },
	{ .finding = "not_run", .title = "Not run to the end", .style = YELLOW },
	{ .finding = "no_match", .title = "Match no test", .style = GREEN },
	{ .finding = "too_broad", .title = "Too broad", .style = GREEN },
	{ .finding = "passes", .title = "Pass", .style = GREEN },
};

int audit_check_writable(const struct invocation *call, struct err *e)
{
	const char *list = option_text(call->params, OPT_list);
	SCOPED(str) char *real = list && json_bool(call->local, "write") ? realpath(list, NULL) : NULL;

	if (!real)
		return 0; /* The daemon reports a list that does not exist. */
	if (strv_contains(&call->spooled, list))
		return err_input(e, "--write cannot replace a list that comes through a pipe: name its file");
	SCOPED(str) char *folder = path_absolute(real, "..");

	if (access(real, W_OK) < 0 || access(folder, W_OK) < 0)
		return err_input(e, "--write: cannot replace %s: %s", list, strerror(errno));
	return 0;
}

static void put_line(struct screen *screen, enum style style, const char *lead, const char *text)
{
	put_inline(screen, style, lead, text);
	if (str_or(text, NULL))
		put(screen, PLAIN, "\n");
}

static void put_some(struct screen *screen, const cJSON *texts, const char *lead)
{
	long count = 0;

	JSON_EACH(text, texts)
		if (count++ < MOST_TESTS_LISTED)
			put_line(screen, DIM, lead, text->valuestring);
	if (count > MOST_TESTS_LISTED)
		put(screen, DIM, "      and %ld more; --json lists each\n", count - MOST_TESTS_LISTED);
}

static void put_entry(struct screen *screen, const cJSON *row, bool is_of_list)
{
	const char *finding = json_str(row, "finding"), *file = str_or(json_str(row, "file"), "?");
	SCOPED(strv) struct strv platforms = { 0 };
	SCOPED(buf) struct buf line = { 0 };

	buf_puts(&line, is_of_list ? basename(file) : file);
	if (json_get(row, "line"))
		buf_printf(&line, ":%ld", json_int(row, "line", 0));
	buf_printf(&line, ": %s", json_str(row, "entry"));
	json_to_strv(json_get(row, "platforms"), &platforms);
	SCOPED(str) char *where = strv_join(&platforms, ", ");

	if (str_equal(finding, "other_platform"))
		buf_printf(&line, " (%s)", where);
	if (!is_of_list && json_str(row, "reason"))
		buf_printf(&line, " (%s)", json_str(row, "reason"));
	put_line(screen, PLAIN, "  ", line.data);
	put_line(screen, DIM, "      ", json_str(row, "detail"));
	if (is_choice("too_broad|not_run|skipped", finding))
		put_some(screen, json_get(row, "passing"), "      passes: ");
	put_some(screen, json_get(row, "replacements"), "      narrowed to: ");
}

static long count_rows(const cJSON *answer, const char *key, const char *value)
{
	long count = 0;

	JSON_EACH(row, json_get(answer, "entries"))
		count += str_equal(json_str(row, key), value);
	return count;
}

static void put_audit(struct screen *screen, const cJSON *answer)
{
	long entries = json_count(answer, "entries"), tests = json_int(answer, "tests", 0);

	ARRAY_EACH(section, SECTIONS, ARRAY_LEN(SECTIONS)) {
		long count = count_rows(answer, "finding", section->finding);

		if (count)
			put(screen, section->style, "%s (%s, %ld)\n", section->title, section->finding, count);
		JSON_EACH(row, json_get(answer, "entries"))
			if (str_equal(json_str(row, "finding"), section->finding))
				put_entry(screen, row, json_str(answer, "list"));
	}
	put(screen, BOLD, "Audit %ld: %ld of %ld %s stale; %ld test%s, up to %ld times each.\n",
	    json_int(answer, "id", 0), json_int(answer, "stale", 0), entries, entries == 1 ? "entry" : "entries", tests,
	    plural(tests), json_int(answer, "repeat", 1));
}

static void tell_of_list(const cJSON *answer, bool writes)
{
	long dropped = count_rows(answer, "change", "dropped"), narrowed = count_rows(answer, "change", "narrowed");
	long left = json_int(answer, "stale", 0) - dropped - narrowed;

	if (!json_int(answer, "tests", 0) && count_rows(answer, "finding", "no_match") > 1)
		tell("warning: no entry matches a test in %s; if that is the wrong project, choose it with --dir",
		     json_str(answer, "dir"));
	if (json_bool(answer, "written"))
		tell("wrote %s: %ld dropped, %ld narrowed", json_str(answer, "list"), dropped, narrowed);
	if (left && writes && !json_str(answer, "write_error"))
		tell("%ld stale %s left, since the list's format cannot tell the tests apart", left,
		     left == 1 ? "entry is" : "entries are");
	else if (left && !writes)
		tell("'campaign findings %ld --write' drops and narrows the stale entries", json_int(answer, "id", 0));
}

int audit_print(const cJSON *answer, bool writes, bool json, struct err *e)
{
	bool is_complete = str_equal(json_str(answer, "state"), "completed");

	print_reply(json ? json_get(answer, "entries") : answer, json, put_audit);
	fflush(stdout);
	if (json_str(answer, "list"))
		tell_of_list(answer, writes);
	else if (is_complete && !json_count(answer, "entries"))
		tell("no skip that holds on this machine has a reason that matches");
	if (!is_complete)
		tell("the audit is %s. %s", json_str(answer, "state"), str_or(json_str(answer, "detail"), ""));
	if (json_str(answer, "write_error"))
		return err_input(e, "%s", json_str(answer, "write_error"));
	return is_complete ? json_int(answer, "stale", 0) > 0 : EXIT_INCOMPLETE;
}

int audit_conclude(const char *campaign, bool writes, bool json, struct err *e)
{
	SCOPED(json) cJSON *params = campaign_params(campaign);

	json_set_bool(params, "audit", true);
	json_set_bool(params, "write", writes);
	SCOPED(json) cJSON *answer = daemon_call("findings", params, e);

	return answer ? audit_print(answer, writes, json, e) : -1;
}
