#include "daemon/import/ci.h"

#include <string.h>

#include "common/index.h"
#include "common/regex.h"
#include "common/text.h"
#include "common/textfile.h"

#define JENKINS_NOTE "\\x1b\\[8mha:[^\\x1b\\n]*+\\x1b\\[0m"
#define BUILDKITE_TIME "\\x1b?_bk;t=\\d++\\x07?"
#define CONTROL_SEQUENCE "\\x1b\\[[0-?]*+[ -/]*+[@-~]|\\x1b[()][0B]"
#define CONTROL_STRING "\\x1b[]_][^\\x07\\x1b\\n]*+(?:\\x07|\\x1b\\\\)"
#define SPELLED_COLOUR "(?:\\^\\[|\\x{241b})\\[[\\d;]*+[mK]" /* gh spells the escape out */
#define GITLAB_SECTION "section_(?:start|end):\\d++:[\\w.-]++(?:\\[[\\w=,]*+\\])?"

#define DATE "\\d{4}-\\d\\d-\\d\\d"
#define CLOCK "\\d\\d:\\d\\d:\\d\\d[\\d.,:+-]*+"
#define TIME "(?:\\[(?:" DATE "[T ])?" CLOCK "Z?\\] ?|" DATE "T" CLOCK "Z(?: |$)|(?:" DATE "[T ])?" CLOCK "Z?(?: +|$))"
#define GITHUB_MARK "(?:##\\[(?:group|endgroup|error|warning|notice|debug|command|section)\\])"
#define LABEL "(?|((?:\\[(?!gw\\d)[^]]{1,200}\\] ?){1,3})(?: |(?<= )|$)|([\\w.-]{1,200}) +\\|(?: |$))"

enum pattern { GITLAB, GH, PREFIX, LABELLED, LABELLED_RUNNER, PATTERN_COUNT };
static const char *const PATTERNS[] = {
	[GITLAB] = "^(" DATE "T" CLOCK "Z ([0-9a-f]{2}[OE])(?:(\\+)| |$))",
	[GH] = "^(([^\\t]+)\\t[^\\t]*\\t)" TIME,
	[PREFIX] = "^(" TIME "{0,2}" GITHUB_MARK "?)",
	[LABELLED] = "^(" LABEL ")",
	[LABELLED_RUNNER] = "^(" LABEL ")" TIME "?(?:=+ (?:test session starts|short test summary info) =|"
			    "(?:=+ )?\\d+ (?:passed|failed)\\b.* in [\\d.]+s|\\S+::.* [A-Z]{5,} +\\[ *\\d+%\\]$|"
			    "\\[={10}\\] (?:Running )?\\d+ tests? from | *(?:\\d+/\\d+ )?Test +#\\d+: )",
};

struct splitter {
	struct ci_log *log;
	struct regex *patterns[PATTERN_COUNT];
	struct string_index jobs; /* by name: the position in the log's jobs */
};

void ci_strip_escapes(struct buf *text)
{
	SCOPED(regex) struct regex *escapes =
		regex_of(JENKINS_NOTE "|" BUILDKITE_TIME "|" CONTROL_SEQUENCE "|" CONTROL_STRING "|" SPELLED_COLOUR
				      "|" GITLAB_SECTION "|\\x{feff}");

	regex_replace(escapes, text, "");
}

/* Moves *line past the first group, if the pattern matches, and returns the second. */
static char *take(const struct splitter *splitter, enum pattern pattern, const char **line)
{
	struct regex *regex = splitter->patterns[pattern];

	if (!regex_search(regex, *line))
		return NULL;
	SCOPED(str) char *prefix = regex_group(regex, *line, 1);
	char *name = pattern == PREFIX ? NULL : regex_group(regex, *line, 2);

	*line += strlen(prefix);
	return name;
}

static size_t job_named(struct splitter *splitter, const char *name)
{
	size_t *position = string_index_at(&splitter->jobs, name);

	if (!*position) {
		*position = splitter->log->job_count;
		ARRAY_PUSH(splitter->log->jobs, splitter->log->job_count)->name = xstrdup(name);
	}
	return *position;
}

/* Takes off the prefixes whose form tells what they are. */
static void read_prefixes(struct splitter *splitter, char *text)
{
	SCOPED(str) char *last_stream = NULL;
	size_t job = 0;

	for (const char *whole; (whole = text_next_line(&text));) {
		const char *line = whole;
		SCOPED(str) char *stream = take(splitter, GITLAB, &line);
		bool continues = stream && line[-1] == '+';
		SCOPED(str) char *name = take(splitter, GH, &line);

		/* A line without a name came after a carriage return, and belongs to the same job. */
		job = name ? job_named(splitter, name) : job;
		struct buf *out = &splitter->log->jobs[job].text;

		if (continues && out->len && str_equal(stream, last_stream))
			buf_truncate(out, out->len - 1);
		else
			free(take(splitter, PREFIX, &line));
		str_assign(&last_stream, stream);
		buf_puts(out, line);
		buf_putc(out, '\n');
	}
}

/* Tests print "[word] " too, so a label is a job's name only if a runner's own lines carry it. */
static void find_labels(struct splitter *splitter)
{
	for (const char *at = buf_str(&splitter->log->jobs[0].text); *at; at = strchr(at, '\n') + 1) {
		SCOPED(str) char *copy = xstrndup(at, strcspn(at, "\n"));
		const char *line = copy;
		SCOPED(str) char *label = take(splitter, LABELLED_RUNNER, &line);

		if (label)
			job_named(splitter, str_trim(label));
	}
}

static size_t take_label(const struct splitter *splitter, const char **line)
{
	const char *rest = *line;
	SCOPED(str) char *label = take(splitter, LABELLED, &rest);

	/* What follows the job's name may be in brackets as well. */
	for (char *end = label; label && (end = strpbrk(end, "]")); end++) {
		SCOPED(str) char *head = xstrndup(label, (size_t)(end + 1 - label));
		size_t job = string_index_get(&splitter->jobs, head);

		if (job) {
			*line += strlen(head) + ((*line)[strlen(head)] == ' ');
			return job;
		}
	}
	size_t job = label ? string_index_get(&splitter->jobs, label) : 0;

	*line = job ? rest : *line;
	return job;
}

static void split_by_label(struct splitter *splitter)
{
	SCOPED(str) char *text = buf_take(&splitter->log->jobs[0].text);
	char *rest = text;

	for (const char *line; (line = text_next_line(&rest));) {
		size_t job = take_label(splitter, &line);

		if (job)
			free(take(splitter, PREFIX, &line));
		buf_printf(&splitter->log->jobs[job].text, "%s\n", line);
	}
}

void ci_log_read(struct ci_log *log, struct buf *text)
{
	struct splitter splitter = { .log = log };

	for (size_t i = 0; i < PATTERN_COUNT; i++)
		splitter.patterns[i] = regex_of(PATTERNS[i]);
	ARRAY_PUSH(log->jobs, log->job_count)->name = NULL;
	ci_strip_escapes(text);
	read_prefixes(&splitter, text->data);
	buf_drop(text);
	size_t unlabelled = log->job_count;

	find_labels(&splitter);
	if (log->job_count > unlabelled)
		split_by_label(&splitter);
	for (size_t i = 0; i < PATTERN_COUNT; i++)
		regex_drop(&splitter.patterns[i]);
	string_index_drop(&splitter.jobs);
}

void ci_log_drop(struct ci_log *log)
{
	for (size_t i = 0; i < log->job_count; i++) {
		free(log->jobs[i].name);
		buf_drop(&log->jobs[i].text);
	}
	free(log->jobs);
}
