#include "daemon/import/import.h"

#include <fts.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>

#include "common/fs.h"
#include "common/regex.h"
#include "common/text.h"
#include "common/textfile.h"
#include "proto/limits.h"

enum { MOST_NOTES = 20, LONGEST_ORIGIN = 255 };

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

static const char *keep_origin(struct strv *origins, const char *name)
{
	if (!name)
		return NULL;
	SCOPED(str) char *kept = xcalloc(LONGEST_ORIGIN + 1, 1);

	str_copy(kept, LONGEST_ORIGIN + 1, name);
	if (!origins->count || !str_equal(origins->items[origins->count - 1], kept))
		strv_push(origins, kept);
	return origins->items[origins->count - 1];
}

void import_set_origin(struct imported *imported, size_t first, const char *host, const char *platform)
{
	if (first == imported->attempt_count)
		return;
	host = keep_origin(&imported->origins, host);
	platform = keep_origin(&imported->origins, platform);
	for (size_t i = first; i < imported->attempt_count; i++) {
		imported->attempts[i].host = host;
		imported->attempts[i].platform = platform;
	}
}

void import_warnings(const struct imported *imported, struct strv *warnings)
{
	mismatches_tell(&imported->mismatches, warnings);
	STRV_EACH(note, &imported->unused)
		strv_push(warnings, note);
}

void import_forget(struct imported *imported, size_t first)
{
	while (imported->attempt_count > first) {
		const struct imported_attempt *attempt = &imported->attempts[--imported->attempt_count];

		free(attempt->nodeid);
		free(attempt->cause);
		free(attempt->message);
		free(attempt->traceback);
		free(attempt->output);
	}
}

void imported_drop(struct imported *imported)
{
	import_forget(imported, 0);
	free(imported->attempts);
	free(imported->nodes);
	strv_drop(&imported->unused);
	strv_drop(&imported->origins);
	mismatches_drop(&imported->mismatches);
}

int import_log(struct imported *imported, struct buf *text, const char *name, struct err *e)
{
	SCOPED(ci_log) struct ci_log log = { 0 };
	SCOPED(regex) struct regex *runner_heading = regex_of("(?m)^={70}\\n(?:\\[[^]]*\\] *)?Running: \\S");

	if (text_decode(text, name, e) < 0)
		return -1;
	if (strcasestr(buf_str(text), "log truncated"))
		import_note_unused(imported,
				   xasprintf("%s says that it is truncated; only what it shows is recorded", name));
	ci_log_read(&log, text);
	for (struct ci_job *job = log.jobs; job < log.jobs + log.job_count; job++) {
		size_t first = imported->attempt_count;

		if (!regex_search(runner_heading, job->text.data))
			continue;
		import_runner_log(imported, job->text.data, name);
		import_set_origin(imported, first, job->name, NULL);
		buf_drop(&job->text);
	}
	import_pytest_log(imported, &log, name);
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

static int by_file_time(const void *a, const void *b)
{
	const struct imported_attempt *left = a, *right = b;

	if (left->file_time != right->file_time)
		return left->file_time < right->file_time ? -1 : 1;
	return (left->order > right->order) - (left->order < right->order);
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
