#include "daemon/import/ci_log.h"

#include "common/index.h"
#include "common/regex.h"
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

static const char GITLAB[] = "^(" DATE "T" CLOCK "Z ([0-9a-f]{2}[OE])(?:(\\+)| |$))";
static const char GH[] = "^(([^\\t]+)\\t[^\\t]*\\t)" TIME;
static const char PREFIX[] = "^(" TIME "{0,2}" GITHUB_MARK "?)";
static const char LABELLED[] = "^(" LABEL ")";
static const char LABELLED_RUNNER[] =
	"^(" LABEL ")" TIME "?(?:=+ (?:test session starts|short test summary info) =|"
	"(?:=+ )?\\d+ (?:passed|failed)\\b.* in [\\d.]+s|\\S+::.* [A-Z]{5,} +\\[ *\\d+%\\]$|"
	"\\[={10}\\] (?:Running )?\\d+ tests? from | *(?:\\d+/\\d+ )?Test +#\\d+: )";

struct splitter {
	struct ci_log *log;
	struct matcher matcher;
	struct string_index jobs; /* by name: the position in the log's jobs */
};

void ci_strip_escapes(struct buf *text)
{
	SCOPED(regex) struct regex *escapes =
		regex_of(JENKINS_NOTE "|" BUILDKITE_TIME "|" CONTROL_SEQUENCE "|" CONTROL_STRING "|" SPELLED_COLOUR
				      "|" GITLAB_SECTION "|\\x{feff}");

	regex_replace(escapes, text, "");
}

/* If the pattern matches, moves *line past its first group, which is a prefix, and returns the second group. */
static const char *strip_prefix(struct splitter *splitter, const char *pattern, const char **line)
{
	if (!matches(&splitter->matcher, pattern, *line))
		return NULL;
	*line += strlen(splitter->matcher.groups[1]);
	return splitter->matcher.groups[2];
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

/* Removes the times and marks that CI systems put before a line, and splits the jobs that `gh run view` names. */
static void read_prefixes(struct splitter *splitter, char *text)
{
	SCOPED(str) char *last_stream = NULL;
	size_t job = 0;

	for (const char *whole; (whole = text_next_line(&text));) {
		const char *line = whole;
		SCOPED(str) char *stream = xstrdup(strip_prefix(splitter, GITLAB, &line));
		bool continues = stream && line[-1] == '+';
		const char *name = strip_prefix(splitter, GH, &line);

		/* A line without a name came after a carriage return, and belongs to the same job. */
		job = name ? job_named(splitter, name) : job;
		struct buf *out = &splitter->log->jobs[job].text;

		if (continues && out->len && str_equal(stream, last_stream))
			buf_truncate(out, out->len - 1);
		else
			strip_prefix(splitter, PREFIX, &line);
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
		SCOPED(str) char *label = xstrdup(strip_prefix(splitter, LABELLED_RUNNER, &line));

		if (label)
			job_named(splitter, str_trim(label));
	}
}

static size_t take_label(struct splitter *splitter, const char **line)
{
	const char *rest = *line;
	const char *label = strip_prefix(splitter, LABELLED, &rest);

	/* What follows the job's name may be in brackets as well. */
	for (const char *end = label; label && (end = strpbrk(end, "]")); end++) {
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
			strip_prefix(splitter, PREFIX, &line);
		buf_printf(&splitter->log->jobs[job].text, "%s\n", line);
	}
}

void ci_log_read(struct ci_log *log, struct buf *text)
{
	struct splitter splitter = {
		.log = log,
	};

	ARRAY_PUSH(log->jobs, log->job_count)->name = NULL;
	ci_strip_escapes(text);
	read_prefixes(&splitter, text->data);
	buf_drop(text);
	size_t unlabelled = log->job_count;

	find_labels(&splitter);
	if (log->job_count > unlabelled)
		split_by_label(&splitter);
	string_index_drop(&splitter.jobs);
	matcher_drop(&splitter.matcher);
}

void ci_log_drop(struct ci_log *log)
{
	for (size_t i = 0; i < log->job_count; i++) {
		free(log->jobs[i].name);
		buf_drop(&log->jobs[i].text);
	}
	free(log->jobs);
}
