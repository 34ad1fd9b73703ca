/* All text of tests stands in <pre> or <code>, with the characters of HTML encoded, so none of it is Markdown. */
#include <fcntl.h>
#include <sys/stat.h>

#include "client/comparison.h"
#include "client/github.h"
#include "client/status.h"
#include "common/fs.h"

/* GitHub rejects the whole summary of a step if it is larger than this. Other commands of the step may add to it. */
enum { GITHUB_LIMIT = 1 << 20, LEFT_FOR_OTHERS = 64 << 10 };
enum { LAST_LINE_BYTES = 100, BLOCK_BYTES = 32 << 10, MOST_TESTS_NAMED = 20 };

static void add_html(struct buf *out, const char *text, bool multiline)
{
	SCOPED(buf) struct buf printable = { 0 };

	text_add_printable(&printable, text, multiline);
	for (const char *at = buf_str(&printable); *at; at++) {
		if (strchr("<>&", *at))
			buf_puts(out, *at == '<' ? "&lt;" : *at == '>' ? "&gt;" : "&amp;");
		else
			buf_putc(out, *at);
	}
}

/* Markdown leaves a <pre> alone up to its end only if it begins a block, so an empty line comes first. */
static void add_block(struct buf *out, const char *text)
{
	SCOPED(str) char *shortened = str_or(text, NULL) ? cut_middle(text, BLOCK_BYTES) : NULL;

	if (!shortened)
		return;
	buf_puts(out, "\n<pre>");
	add_html(out, shortened, true);
	buf_puts(out, "</pre>\n");
}

static void add_rendered(struct buf *out, renderer *render, const cJSON *value)
{
	struct screen screen = { 0 };

	render(&screen, value);
	add_block(out, screen.text.data);
	buf_drop(&screen.text);
}

static void add_cluster(struct buf *out, const struct cluster *cluster)
{
	long count = (long)cluster->tests.count;
	SCOPED(buf) struct buf names = { 0 };

	buf_printf(out, "\n<details><summary>%ld %stest%s: <code>", count, cluster_is_known(cluster) ? "known " : "",
		   plural(count));
	add_html(out, cluster->excerpt, false);
	buf_puts(out, "</code></summary>\n");
	for (long i = 0; i < count && i < MOST_TESTS_NAMED; i++)
		buf_printf(&names, "%s%s\n", cluster->tests.items[i],
			   i < count - (long)cluster->known ? "" : " (known)");
	if (count > MOST_TESTS_NAMED)
		buf_printf(&names, "and %ld more\n", count - MOST_TESTS_NAMED);
	add_block(out, names.data);
	add_block(out, cluster->failure.traceback);
	buf_puts(out, "\n</details>\n");
}

/* Takes back what was added after `mark` if the text has outgrown its room. Returns whether it was kept. */
static bool keep_if_it_fits(struct buf *text, size_t mark, long room)
{
	bool fits = (long)text->len <= room - LAST_LINE_BYTES;

	if (!fits)
		buf_truncate(text, mark);
	return fits;
}

static void add_summary(struct buf *text, const cJSON *status, const struct clusters *clusters, long room)
{
	buf_puts(text, "\n### Tests\n");
	add_rendered(text, put_summary, status);
	add_rendered(text, put_tests_not_run, status);
	bool fits = keep_if_it_fits(text, 0, room);
	size_t mark = text->len;

	if (fits && json_get(status, "baseline")) {
		add_rendered(text, put_baseline, json_get(status, "baseline"));
		fits = keep_if_it_fits(text, mark, room);
	}
	for (size_t i = 0; fits && i < clusters->count; i++) {
		mark = text->len;
		add_cluster(text, &clusters->items[i]);
		fits = keep_if_it_fits(text, mark, room);
	}
	if (!fits && room >= LAST_LINE_BYTES)
		buf_puts(text, "\n*The rest does not fit in a summary: see the step's log.*\n");
}

void github_summarise(const char *path, const cJSON *status, const struct clusters *clusters)
{
	SCOPED(fd) int fd = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0666);
	SCOPED(buf) struct buf text = { 0 };
	struct stat info;

	if (fd >= 0 && fstat(fd, &info) == 0) {
		long room = GITHUB_LIMIT - info.st_size;

		add_summary(&text, status, clusters, room > 2 * LEFT_FOR_OTHERS ? room - LEFT_FOR_OTHERS : room / 2);
		if (fd_write_all(fd, buf_str(&text), text.len))
			return;
	}
	tell("warning: cannot write the step's summary to %s: %s", path, strerror(errno));
}
