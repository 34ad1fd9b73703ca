#include "client/result_files.h"

#include <fcntl.h>
#include <libgen.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/daemon.h"
#include "client/interrupt.h"
#include "common/fs.h"
#include "common/hash.h"
#include "proto/params.h"

static const struct {
	const char *option, *method, *format;
} KINDS[RESULT_KIND_COUNT] = {
	[RESULT_JUNIT] = { .option = "junit", .method = "report", .format = "junit" },
	[RESULT_EXPORT] = { .option = "export", .method = "export" },
};

/* The case has the same name as the one that daemon/report/cases.c adds to the report of an unfinished run. */
static const char UNFINISHED_JUNIT[] =
	"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
	"<testsuites name=\"campaign\" tests=\"1\" failures=\"0\" errors=\"1\" time=\"0.000\">\n"
	"<testsuite name=\"pytest\" tests=\"1\" failures=\"0\" errors=\"1\" time=\"0.000\" skipped=\"0\">\n"
	"<testcase classname=\"pytest\" name=\"unfinished\" time=\"0.000\">"
	"<error type=\"unfinished\" message=\"campaign run has not written its report\"></error></testcase>\n"
	"</testsuite>\n</testsuites>\n";

/* A file that is being written. Unless it is a stream, it has a temporary name until it is complete. */
struct draft {
	const char *path;
	char *temporary;
	int fd;
	int failure; /* The errno of the first step that failed. */
};

static struct draft draft_begin(const struct result_file *file)
{
	struct draft draft = { .path = file->path };

	if (!file->is_stream)
		draft.temporary = xasprintf("%s.%s", file->path, random_hex(8).hex);
	draft.fd = file->is_stream ? open(file->path, O_WRONLY | O_APPEND | O_CLOEXEC)
				   : open(draft.temporary, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
	draft.failure = draft.fd < 0 ? errno : 0;
	return draft;
}

static void draft_drop(struct draft *draft)
{
	if (draft->temporary && draft->fd >= 0)
		unlink(draft->temporary);
	fd_drop(&draft->fd);
	free(draft->temporary);
}

static void draft_add(void *context, const char *text)
{
	struct draft *draft = context;

	if (!draft->failure && !fd_write_all(draft->fd, text, strlen(text)))
		draft->failure = errno;
}

static bool copy_in_place(const struct draft *draft)
{
	SCOPED(fd) int target = open(draft->path, O_WRONLY | O_TRUNC | O_CLOEXEC);
	off_t position = 0;
	ssize_t length = target < 0 ? -1 : 1;

	while (length > 0)
		length = sendfile(target, draft->fd, &position, INT32_MAX);
	return length == 0;
}

static int draft_check(const struct draft *draft, struct err *e)
{
	return draft->failure ? err_input(e, "cannot write %s: %s", draft->path, strerror(draft->failure)) : 0;
}

static int draft_finish(struct draft *draft, struct err *e)
{
	/* A file that is mounted into a container by itself cannot be replaced. */
	if (!draft->failure && draft->temporary && rename(draft->temporary, draft->path) < 0 &&
	    (errno != EBUSY || !copy_in_place(draft)))
		draft->failure = errno;
	return draft_check(draft, e);
}

bool result_files_are_wanted(const struct invocation *call)
{
	return json_get(call->local, KINDS[RESULT_JUNIT].option) || json_get(call->local, KINDS[RESULT_EXPORT].option);
}

/* Unlike fs_make_dirs it obeys the umask, since another user often collects a job's files. */
static void make_folders_above(const char *path)
{
	for (const char *slash = path; (slash = strchr(slash + 1, '/'));)
		mkdir(FORMATTED("%.*s", (int)(slash - path), path), 0777);
}

static bool is_named_in(const cJSON *params, const struct stat *file)
{
	struct stat other;

	JSON_EACH(param, params)
		VALUE_EACH(value, param)
			if (cJSON_IsString(value) && stat(value->valuestring, &other) == 0 &&
			    other.st_dev == file->st_dev && other.st_ino == file->st_ino)
				return true;
	return false;
}

/* A link is followed, so that the file which it names is replaced, and two spellings of one file are seen to be one. */
static char *resolve(const char *path)
{
	char *real = realpath(path, NULL);
	SCOPED(str) char *for_folder = xstrdup(path);
	SCOPED(str) char *for_name = xstrdup(path);
	SCOPED(str) char *folder = real ? NULL : realpath(dirname(for_folder), NULL);

	if (folder)
		return path_absolute(folder, basename(for_name));
	return real ? real : xstrdup(path);
}

static int prepare(struct result_file *file, const char *path, const cJSON *params, struct err *e)
{
	struct stat info;
	bool exists = stat(path, &info) == 0;

	if (!*path || str_equal(path, "-") || str_ends(path, "/") || (exists && S_ISDIR(info.st_mode)))
		return err_input(e, "'%s' is not the name of a file", path);
	if (exists && access(path, W_OK) < 0)
		return err_input(e, "cannot write %s: %s", path, strerror(errno));
	file->is_stream = exists && (!S_ISREG(info.st_mode) || str_starts_any(path, "/dev/std|/dev/fd/|/proc/"));
	file->is_input = exists && is_named_in(params, &info);
	make_folders_above(path);
	file->path = file->is_stream ? xstrdup(path) : resolve(path);
	if (file->is_stream)
		return 0;
	SCOPED(draft) struct draft trial = draft_begin(file);

	return draft_check(&trial, e);
}

int result_files_prepare(struct result_files *files, const struct invocation *call, struct err *e)
{
	const struct result_file *junit = &files->of_kind[RESULT_JUNIT];

	for (int kind = 0; kind < RESULT_KIND_COUNT; kind++) {
		const char *path = json_str(call->local, KINDS[kind].option);

		if (path && prepare(&files->of_kind[kind], path, call->params, e) < 0)
			return err_input(e, "--%s: %s", KINDS[kind].option, e->msg);
	}
	if (junit->path && !junit->is_stream && str_equal(junit->path, files->of_kind[RESULT_EXPORT].path))
		return err_input(e, "--junit and --export both name %s: give each its own file", junit->path);
	return 0;
}

void result_files_drop(struct result_files *files)
{
	ARRAY_EACH(file, files->of_kind, RESULT_KIND_COUNT)
		free(file->path);
}

static bool may_reset(const struct result_file *file)
{
	return file->path && !file->is_stream && !file->is_input;
}

int result_files_reset(const struct result_files *files, struct err *e)
{
	const struct result_file *export = &files->of_kind[RESULT_EXPORT];

	if (may_reset(export) && unlink(export->path) < 0 && errno != ENOENT && truncate(export->path, 0) < 0)
		return err_input(e, "cannot write %s: %s", export->path, strerror(errno));
	if (!may_reset(&files->of_kind[RESULT_JUNIT]))
		return 0;
	SCOPED(draft) struct draft draft = draft_begin(&files->of_kind[RESULT_JUNIT]);

	draft_add(&draft, UNFINISHED_JUNIT);
	return draft_finish(&draft, e);
}

static int fetch(const struct result_file *file, const char *method, const cJSON *params, struct err *e)
{
	if (!file->is_stream)
		make_folders_above(file->path); /* The tests may have cleared the folder. */
	SCOPED(draft) struct draft draft = draft_begin(file);
	SCOPED(json) cJSON *reply = daemon_fetch(method, params, draft_add, &draft, e);

	if (!reply)
		return err_system(e, "%s is not written: %s", file->path, e->msg);
	draft_add(&draft, str_or(json_str(reply, "text"), ""));
	return draft_finish(&draft, e);
}

static int write_file(const struct result_file *file, enum result_kind kind, const char *campaign, struct err *e)
{
	SCOPED(json) cJSON *params = campaign_params(campaign);

	if (KINDS[kind].format)
		json_set_str(params, "format", KINDS[kind].format);
	if (fetch(file, KINDS[kind].method, params, e) == 0)
		return 0;
	/* Whatever ends the job may have ended the daemon too, and another request starts a new one. */
	if (e->kind != ERR_SYSTEM || file->is_stream || interrupt_is_due())
		return -1;
	return fetch(file, KINDS[kind].method, params, e);
}

int result_files_write(const struct result_files *files, const char *campaign, bool is_update, struct err *e)
{
	int status = 0;

	for (enum result_kind kind = 0; kind < RESULT_KIND_COUNT; kind++) {
		const struct result_file *file = &files->of_kind[kind];
		struct err later;

		if (file->path && !(is_update && file->is_stream))
			status |= write_file(file, kind, campaign, status ? &later : e);
	}
	return status;
}
