#include "daemon/import/import.h"

#include <fcntl.h>
#include <fts.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/fs.h"
#include "common/regex.h"
#include "common/text.h"
#include "common/textfile.h"
#include "daemon/import/native.h"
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

void import_free_texts(struct imported_attempt *attempt)
{
	str_assign(&attempt->message, NULL);
	str_assign(&attempt->traceback, NULL);
	str_assign(&attempt->output, NULL);
}

/* Each text is a sign for whether it exists, and ends with a NUL. */
void import_spill(struct imported *imported, size_t first)
{
	for (size_t i = first; imported->spill && i < imported->attempt_count; i++) {
		struct imported_attempt *attempt = &imported->attempts[i];
		const char *texts[] = { attempt->message, attempt->traceback, attempt->output };

		if (!texts[0] && !texts[1] && !texts[2])
			continue;
		attempt->spilled_at = 1 + ftell(imported->spill);
		for (size_t t = 0; t < ARRAY_LEN(texts); t++)
			fprintf(imported->spill, "%c%s%c", texts[t] ? '+' : '-', str_or(texts[t], ""), '\0');
		fs_pace_spool(fileno(imported->spill), attempt->spilled_at, ftell(imported->spill));
		import_free_texts(attempt);
	}
}

void import_unspill(struct imported *imported, struct imported_attempt *attempt)
{
	char **texts[] = { &attempt->message, &attempt->traceback, &attempt->output };
	SCOPED(str) char *text = NULL;
	size_t size = 0;

	if (!attempt->spilled_at || fseek(imported->spill, attempt->spilled_at - 1, SEEK_SET) < 0)
		return;
	for (size_t t = 0; t < ARRAY_LEN(texts) && getdelim(&text, &size, '\0', imported->spill) > 0; t++)
		if (*text == '+' && !*texts[t])
			*texts[t] = xstrdup(text + 1);
}

void import_forget(struct imported *imported, size_t first)
{
	while (imported->attempt_count > first) {
		struct imported_attempt *attempt = &imported->attempts[--imported->attempt_count];

		free(attempt->nodeid);
		free(attempt->cause);
		import_free_texts(attempt);
	}
}

void imported_drop(struct imported *imported)
{
	import_forget(imported, 0);
	if (imported->spill)
		fclose(imported->spill);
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
	ARRAY_EACH(job, log.jobs, log.job_count) {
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

/* XML is read piece by piece, and so has no limit. */
static int read_file(struct imported *imported, const char *path, struct err *e)
{
	SCOPED(fd) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	SCOPED(buf) struct buf bytes = { 0 };
	char start[4096];
	ssize_t length = fd < 0 ? -1 : read(fd, start, sizeof start);

	buf_add(&bytes, start, length > 0 ? (size_t)length : 0);
	if (looks_like_xml(&bytes))
		return import_junit(imported, &bytes, fd, path, e);
	bool is_json = is_gtest_json(buf_str(&bytes));

	buf_truncate(&bytes, 0);
	if (fs_read(path, MAX_LOG_BYTES, &bytes, e) < 0)
		return -1;
	return (is_json ? import_gtest_json : import_log)(imported, &bytes, path, e);
}

static int import_file(struct imported *imported, const char *path, struct err *e)
{
	size_t before = imported->attempt_count;

	if (read_file(imported, path, e) < 0)
		return -1;
	if (imported->attempt_count == before)
		import_note_unused(imported, xasprintf("%s has no test results", path));
	return imported->attempt_count > MAX_IMPORTED_ATTEMPTS
		       ? err_input(e, "%s: more than the limit of %d attempts", path, MAX_IMPORTED_ATTEMPTS)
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

static bool is_report(const char *path)
{
	const char *ending = str_or(strrchr(path, '.'), "");
	char start[512];

	return !strcasecmp(ending, ".xml") ||
	       (!strcasecmp(ending, ".json") && fs_read_small(path, start, sizeof start) && is_gtest_json(start));
}

/* PyTorch gives each process's report a random name, so a retry is told from a first try by its timestamp. */
static int import_folder(struct imported *imported, const char *path, struct err *e)
{
	FTS *tree = fts_open((char *[]){ (char *)path, NULL }, FTS_LOGICAL | FTS_NOCHDIR, by_name);
	size_t first = imported->attempt_count, files = 0;

	for (const FTSENT *entry; tree && (entry = fts_read(tree));) {
		size_t from = imported->attempt_count;

		if (entry->fts_info != FTS_F || !is_report(entry->fts_path))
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
