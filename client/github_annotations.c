#include "client/ci_escape.h"
#include "client/github.h"
#include "client/source_place.h"
#include "proto/options.h"

/* The runner cuts a message after 4096 characters, and GitHub's checks take a title of 255. */
enum { MOST_OF_A_LEVEL = 10, MOST_ANNOTATIONS = 2 * MOST_OF_A_LEVEL, MESSAGE_BYTES = 3600, TITLE_BYTES = 240 };

struct annotator {
	FILE *out;
	long count, total;
};

/* `special` has the characters that would end this part of the command. */
static void add_encoded(struct buf *line, const char *text, const char *special)
{
	SCOPED(buf) struct buf printable = { 0 };
	SCOPED(buf) struct buf escaped = { 0 };

	text_add_printable(&printable, text, true);
	ci_escape(&escaped, buf_str(&printable), CI_PLAIN_TEXT);
	for (const char *at = buf_str(&escaped); *at; at++)
		buf_printf(line, strchr(special, *at) ? "%%%02X" : "%c", *at);
}

static void print_command(FILE *out, const char *level, struct source_place place, const char *title,
			  const char *message)
{
	SCOPED(buf) struct buf line = { 0 };
	SCOPED(str) char *shortened = cut_middle(message, MESSAGE_BYTES);
	char short_title[TITLE_BYTES];

	str_copy(short_title, sizeof short_title, title);
	buf_printf(&line, "::%s ", level);
	if (place.file) {
		buf_puts(&line, "file=");
		add_encoded(&line, place.file, "%\n:,");
		buf_printf(&line, place.line ? ",line=%ld," : ",", place.line);
	}
	buf_puts(&line, "title=");
	add_encoded(&line, short_title, "%\n:,");
	buf_puts(&line, "::");
	add_encoded(&line, shortened, "%\n");
	fprintf(out, "%s\n", line.data);
}

/* If there are too many, the last one that GitHub keeps is needed to say so. */
static bool has_room(const struct annotator *annotator)
{
	return annotator->count < MOST_ANNOTATIONS - (annotator->total > MOST_ANNOTATIONS);
}

static void annotate(struct annotator *annotator, struct source_place place, const char *title, const char *message)
{
	if (has_room(annotator))
		print_command(annotator->out, annotator->count++ < MOST_OF_A_LEVEL ? "error" : "warning", place, title,
			      message);
}

static void annotate_cluster(struct annotator *annotator, const struct cluster *cluster, const char *root,
			     const char *dir)
{
	const char *nodeid = cluster->tests.items[0], *traceback = cluster->failure.traceback;
	long others = (long)(cluster->tests.count - cluster->known) - 1;
	SCOPED(source_place) struct source_place place = source_place_of(root, dir, nodeid, traceback);
	SCOPED(str) char *title = others ? xasprintf("%ld tests, such as %s", others + 1, nodeid) : xstrdup(nodeid);
	SCOPED(str) char *message =
		xasprintf("%s%s%s", cluster->excerpt, traceback ? "\n\n" : "", str_or(traceback, ""));

	annotate(annotator, place, title, message);
}

void github_annotate(FILE *out, const cJSON *status, const struct clusters *clusters)
{
	const cJSON *baseline = json_get(status, "baseline");
	const cJSON *outside =
		baseline ? json_get(baseline, "new_session_failures") : json_get(status, "session_failures");
	bool has_halted = str_equal(json_str(status, "state"), "halted");
	struct annotator annotator = { .out = out, .total = has_halted + cJSON_GetArraySize(outside) };
	SCOPED(json) cJSON *spec = clusters->count ? ask_about(json_int(status, "id", 0), "spec", NULL) : NULL;
	const char *dir = str_or(option_text(spec, OPT_dir), ".");
	SCOPED(str) char *real_dir = realpath(dir, NULL);
	SCOPED(str) char *root = repository_root(dir, getenv("GITHUB_WORKSPACE"));
	struct source_place nowhere = { 0 };

	ARRAY_EACH(cluster, clusters->items, clusters->count)
		annotator.total += !cluster_is_known(cluster);
	if (has_halted)
		annotate(&annotator, nowhere, "The campaign has halted", str_or(json_str(status, "detail"), "?"));
	ARRAY_EACH(cluster, clusters->items, clusters->count)
		if (!cluster_is_known(cluster) && has_room(&annotator))
			annotate_cluster(&annotator, cluster, root, str_or(real_dir, dir));
	JSON_EACH(failure, outside)
		annotate(&annotator, nowhere, "A failure outside the tests",
			 str_or(cJSON_GetStringValue(failure), str_or(json_str(failure, "message"), "?")));
	SCOPED(str) char *rest = xasprintf("%ld more kinds of failure are in the step's summary and its log.",
					   annotator.total - annotator.count);

	if (annotator.count < annotator.total)
		print_command(out, "warning", nowhere, "More failures", rest);
	fflush(out);
}
