#include "daemon/intake/import.h"

#include <fts.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>

#include "common/fs.h"
#include "common/regex.h"
#include "common/text.h"
#include "common/textfile.h"
#include "proto/limits.h"

enum { MOST_NOTES = 20 };

struct imported_attempt *import_add(struct imported *imported, const char *nodeid, enum outcome outcome)
{
	struct imported_attempt *attempt = ARRAY_PUSH(imported->attempts, imported->attempt_count);

	*attempt = (struct imported_attempt){ .nodeid = xstrdup(nodeid),
					      .outcome = outcome,
					      .started = NAN,
					      .duration = NAN,
					      .order = imported->attempt_count };
	return attempt;
}

void import_note_unused(struct imported *imported, char *owned_note)
{
	if (imported->unused.count == MOST_NOTES)
		strv_push(&imported->unused, "and more that could not be used");
	if (imported->unused.count < MOST_NOTES)
		strv_push(&imported->unused, owned_note);
	free(owned_note);
}

void imported_drop(struct imported *imported)
{
	for (size_t i = 0; i < imported->attempt_count; i++) {
		const struct imported_attempt *attempt = &imported->attempts[i];

		free(attempt->nodeid);
		free(attempt->cause);
		free(attempt->message);
		free(attempt->traceback);
		free(attempt->output);
	}
	free(imported->attempts);
	free(imported->nodes);
	strv_drop(&imported->unused);
}

int import_log(struct imported *imported, struct buf *text, const char *name, struct err *e)
{
	SCOPED(regex) struct regex *colour = regex_of("\\x1b\\[[0-9;]*[A-Za-z]");
	SCOPED(regex) struct regex *timestamp = regex_of(
		"(?m)^(?:[^\\t\\n]+\\t[^\\t\\n]+\\t)?(?:\\[(?:\\d{4}-\\d\\d-\\d\\d[T ])?\\d\\d:\\d\\d:\\d\\d[\\d.,:Z+-]*\\] ?|"
		"(?:\\d{4}-\\d\\d-\\d\\d[T ])?\\d\\d:\\d\\d:\\d\\d[\\d.,:Z+-]*(?: +|$))");
	SCOPED(regex) struct regex *runner_heading = regex_of("(?m)^={70}\\n(?:\\[[^]]*\\] *)?Running: \\S");

	if (text_decode(text, name, e) < 0)
		return -1;
	regex_replace(colour, text, "");
	regex_replace(timestamp, text, "");
	if (regex_search(runner_heading, text->data))
		import_runner_log(imported, text->data, name);
	else
		import_pytest_log(imported, text->data, name);
	return 0;
}

static bool looks_like_xml(const struct buf *bytes)
{
	size_t at = 0;

	while (at < bytes->len && at < 64 &&
	       (!bytes->data[at] || strchr(" \t\r\n\xef\xbb\xbf\xff\xfe", bytes->data[at])))
		at++;
	return at < bytes->len && bytes->data[at] == '<';
}

static int import_file(struct imported *imported, const char *path, struct err *e)
{
	SCOPED(buf) struct buf bytes = { 0 };
	size_t before = imported->attempt_count;

	if (fs_read(path, TEXT_FILE_LIMIT, &bytes, e) < 0 ||
	    (looks_like_xml(&bytes) ? import_junit(imported, bytes.data, bytes.len, path, e)
				    : import_log(imported, &bytes, path, e)) < 0)
		return -1;
	if (imported->attempt_count == before)
		import_note_unused(imported, xasprintf("%s has no test results", path));
	return imported->attempt_count > 4 * (size_t)MAX_NODES
		       ? err_input(e, "%s: more than the limit of %d attempts", path, 4 * MAX_NODES)
		       : 0;
}

static int by_name(const FTSENT **a, const FTSENT **b)
{
	return strcmp((*a)->fts_name, (*b)->fts_name);
}

static int compare_orders(size_t a, size_t b)
{
	return (a > b) - (a < b);
}

static int by_file_time(const void *a, const void *b)
{
	const struct imported_attempt *left = a, *right = b;

	if (left->file_time != right->file_time)
		return left->file_time < right->file_time ? -1 : 1;
	return compare_orders(left->order, right->order);
}

/* PyTorch gives each process's report a random name, so a retry is told from a first try by its timestamp. */
static int import_folder(struct imported *imported, const char *path, struct err *e)
{
	FTS *tree = fts_open((char *[]){ (char *)path, NULL }, FTS_LOGICAL | FTS_NOCHDIR, by_name);
	size_t first = imported->attempt_count, files = 0;

	for (const FTSENT *entry; tree && (entry = fts_read(tree));) {
		size_t from = imported->attempt_count;

		if (entry->fts_info != FTS_F || entry->fts_namelen < 4 ||
		    strcasecmp(entry->fts_name + entry->fts_namelen - 4, ".xml") != 0)
			continue;
		files++;
		if (import_file(imported, entry->fts_path, e) < 0)
			import_note_unused(imported, xstrdup(e->msg));
		for (size_t i = from; i < imported->attempt_count; i++)
			imported->attempts[i].file_time = isnan(imported->attempts[from].started)
								  ? (double)entry->fts_statp->st_mtime
								  : imported->attempts[from].started;
	}
	if (tree)
		fts_close(tree);
	if (imported->attempt_count > first)
		qsort(imported->attempts + first, imported->attempt_count - first, sizeof *imported->attempts,
		      by_file_time);
	for (size_t i = first; i < imported->attempt_count; i++)
		imported->attempts[i].order = i + 1;
	return files ? 0 : err_input(e, "there is no .xml file under %s", path);
}

int import_path(struct imported *imported, const char *path, struct err *e)
{
	return fs_is_dir(path) ? import_folder(imported, path, e) : import_file(imported, path, e);
}

static int by_node(const void *a, const void *b)
{
	const struct imported_attempt *left = a, *right = b;
	int order = strcmp(left->nodeid, right->nodeid);

	return order ? order : compare_orders(left->order, right->order);
}

static int by_first_attempt(const void *a, const void *b)
{
	return compare_orders(((const struct imported_node *)a)->order, ((const struct imported_node *)b)->order);
}

/* As in a campaign: the last attempt stands, except that a skip or a miss clears no failure. */
static struct decision decide(const struct imported *imported, const struct imported_node *node)
{
	struct decision decision = { 0 };
	bool failed_before = false;

	for (size_t i = node->first; i < node->first + node->count; i++) {
		const struct imported_attempt *attempt = &imported->attempts[i];
		bool proves_nothing = attempt->outcome == OUTCOME_SKIPPED || attempt->outcome == OUTCOME_MISSED;

		if (!attempt->inner && outcome_is_verdict(attempt->outcome) && !(proves_nothing && decision.is_verdict))
			decision = (struct decision){ true, failed_before && attempt->outcome == OUTCOME_PASSED,
						      attempt->outcome, (long)i };
		failed_before |= outcome_is_failure(attempt->outcome);
	}
	return decision;
}

void import_conclude(struct imported *imported)
{
	if (!imported->attempt_count)
		return;
	qsort(imported->attempts, imported->attempt_count, sizeof *imported->attempts, by_node);
	for (size_t first = 0, end = 0; first < imported->attempt_count; first = end) {
		struct imported_node node = { imported->attempts[first].nodeid, first,
					      .order = imported->attempts[first].order };

		while (end < imported->attempt_count && str_equal(imported->attempts[end].nodeid, node.nodeid))
			end++;
		node.count = end - first;
		node.verdict = decide(imported, &node);
		node.verdict.is_verdict &= strlen(node.nodeid) <= MAX_NODEID_BYTES;
		if (!node.verdict.is_verdict)
			import_note_unused(imported,
					   xasprintf("%.300s began, but nothing says how it ended", node.nodeid));
		*ARRAY_PUSH(imported->nodes, imported->node_count) = node;
	}
	qsort(imported->nodes, imported->node_count, sizeof *imported->nodes, by_first_attempt);
}
