/* Finds the files of an import, and gives each to the reader for its kind. */
#include <fcntl.h>
#include <fts.h>
#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/fs.h"
#include "common/regex.h"
#include "daemon/framework/pytest/label.h"
#include "daemon/import/native_reports.h"
#include "proto/limits.h"

static bool looks_like_xml(const struct buf *bytes)
{
	size_t at = 0;

	while (at < bytes->len && at < 64 &&
	       (!bytes->data[at] || strchr(" \t\r\n\xef\xbb\xbf\xff\xfe", bytes->data[at])))
		at++;
	return at < bytes->len && bytes->data[at] == '<';
}

/* XML is parsed piece by piece, so only the other kinds of file have a limit on their size. */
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
	return is_json ? import_gtest_json(imported, &bytes, path, e) : import_log(imported, &bytes, path, e);
}

/* PyTorch's report does not name its backend. Only its folder does, or the one above that. */
static void take_backend_from_path(struct imported *imported, size_t first, const char *path)
{
	SCOPED(matcher) struct matcher matcher = { 0 };

	if (strstr(path, "/dist-") && matches(&matcher, "/(" BACKEND_PASS ")/(?:[^/]+/)?[^/]+\\.(?i:xml)$", path))
		import_set_origin(imported, first, ORIGIN_BACKEND, matcher.groups[1]);
}

static int import_file(struct imported *imported, const char *path, struct err *e)
{
	size_t before = imported->attempt_count, processes = imported->process_count;
	SCOPED(str) char *real_path = realpath(path, NULL);

	if (read_file(imported, path, e) < 0)
		return -1;
	take_backend_from_path(imported, before, str_or(real_path, path));
	import_set_origin(imported, before, ORIGIN_FOLDER, real_path ? dirname(real_path) : NULL);
	if (imported->process_count == processes)
		strv_push(&imported->empty_logs, path);
	if (imported->attempt_count == before)
		import_warn(imported, "%s has no test results", path);
	if (imported->attempt_count > MAX_IMPORTED_ATTEMPTS)
		return err_input(e, "%s: more than the limit of %d attempts", path, MAX_IMPORTED_ATTEMPTS);
	return 0;
}

static int by_name(const FTSENT **a, const FTSENT **b)
{
	return strcmp((*a)->fts_name, (*b)->fts_name);
}

static int by_file_time(const void *a, const void *b)
{
	const struct imported_attempt *left = a, *right = b;

	return left->file_time != right->file_time ? COMPARE(left->file_time, right->file_time)
						   : COMPARE(left->order, right->order);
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

		if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR || entry->fts_info == FTS_NS ||
		    (entry->fts_info == FTS_SLNONE && is_report(entry->fts_path)))
			import_fail_job(imported, "%s cannot be read", entry->fts_path);
		if (entry->fts_info != FTS_F || !is_report(entry->fts_path))
			continue;
		files++;
		if (import_file(imported, entry->fts_path, e) < 0)
			import_fail_job(imported, "%s", e->msg);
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
