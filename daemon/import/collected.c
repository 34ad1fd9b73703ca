#include "daemon/import/collected.h"

#include "common/regex.h"
#include "common/textfile.h"
#include "daemon/import/ci_log.h"
#include "daemon/import/totals.h"
#include "proto/limits.h"

#define SECTION "=+ (?:ERRORS|warnings summary|short test summary info)\\b.*="
#define TREE " *<(?:Dir|Package|Module|Class|UnitTestCase|Function|TestCaseFunction) .*> *$"
#define FILE_AND_COUNT "[^\\s:#][^:\\n]*\\.py: \\d+ *$"

/* pytest quotes nothing, so only what follows an id's last bracket can be a comment. */
static const char ID[] = "^([^\\s:#<][^:]*\\.\\w+::[^\\s\\[][^\\[#]*+(?:\\[.*\\])?) *(?:#.*)?$";
static const char UNCOLLECTED[] = "^_++ ERROR collecting (.*\\.py|[^\\s.]\\S*) _+ *$";
static const char *const HOW = "make the list with pytest --collect-only -q";

bool collected_is_listing(const char *text)
{
	return regex_occurs("(?m)^(?:\\x1b\\[[\\d;]*m)*+(?:" COLLECTED_LINE "|" SECTION "|" TREE "|" FILE_AND_COUNT
			    "|=+ test session starts =)",
			    text);
}

static bool is_of_a_run(const char *text)
{
	return regex_occurs("(?m)" TOTALS_LINE "| (?:PASSED|FAILED) ++\\[ *\\d+%\\] *$", text) &&
	       !regex_occurs("(?m)^" COLLECTED_LINE, text);
}

static int explain_no_ids(const char *text, const char *name, struct err *e)
{
	if (regex_occurs("(?m)^" TREE, text))
		return err_input(e, "%s is pytest's tree of tests, which holds no test ids: %s (a -v undoes a -q)",
				 name, HOW);
	if (regex_occurs("(?m)^" FILE_AND_COUNT, text))
		return err_input(e,
				 "%s has only a count for each file, as -qq prints, and no test ids: %s "
				 "(a -q in addopts counts too)",
				 name, HOW);
	return 0;
}

int collected_parse(const char *text, const char *name, cJSON *entries, struct err *e)
{
	SCOPED(matcher) struct matcher matcher = { 0 };
	SCOPED(buf) struct buf plain = { 0 };
	bool in_ids = true;
	long number = 0, count = 0, ids = 0;

	buf_puts(&plain, text);
	ci_strip_escapes(&plain);
	if (is_of_a_run(buf_str(&plain)))
		return err_input(e, "%s is the log of a pytest run, not a list: %s, or use --rerun-failed", name, HOW);
	SCOPED(str) char *lines = xstrdup(buf_str(&plain));

	for (char *rest = lines, *line; (line = text_next_line(&rest));) {
		in_ids = matches(&matcher, "^" COLLECTED_LINE, line) ||
			 (in_ids && !matches(&matcher, "^" SECTION, line));
		number++;
		if (!matches(&matcher, in_ids ? ID : UNCOLLECTED, line))
			continue;
		char *nodeid = matcher.groups[1];

		if (strlen(nodeid) > MAX_NODEID_BYTES || ++count > MAX_LISTED_IDS)
			return err_input(e, "%s, line %ld: beyond the limit of %d ids of %d bytes each", name, number,
					 MAX_LISTED_IDS, MAX_NODEID_BYTES);
		cJSON *entry = json_push_object(entries);

		json_set_str(entry, "node", str_trim(nodeid));
		json_set_int(entry, "line", number);
		ids += in_ids;
	}
	return ids ? 0 : explain_no_ids(buf_str(&plain), name, e);
}
