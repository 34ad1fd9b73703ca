/*
 * writes.c - notes which files of the project a Python test process changes, as daemon/worker/identity.h describes.
 *
 * It is an audit hook (PEP 578). One written in Python would run at every call of id(), and would show its frames to
 * torch.compile, to profilers and to the recursion limit.
 */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* Python's headers are not needed to build. The symbols are weak, since C++ programs load this library too. */
typedef struct python_object PyObject;
#define FROM_PYTHON __attribute__((weak))
FROM_PYTHON int PySys_AddAuditHook(int (*hook)(const char *event, PyObject *args, void *context), void *context);
FROM_PYTHON PyObject *PyTuple_GetItem(PyObject *tuple, ssize_t position);
FROM_PYTHON long PyLong_AsLong(PyObject *number);
FROM_PYTHON int PyUnicode_FSConverter(PyObject *path, void *bytes);
FROM_PYTHON char *PyBytes_AsString(PyObject *bytes);
FROM_PYTHON PyObject *Py_BuildValue(const char *format, ...);
FROM_PYTHON int PyList_Append(PyObject *list, PyObject *item);
FROM_PYTHON void Py_IncRef(PyObject *object);
FROM_PYTHON void Py_DecRef(PyObject *object);
FROM_PYTHON void PyErr_Clear(void);

enum { NONE = -1, REMEMBERED_PATHS = 1024 };

/* The numbers are positions among the event's arguments. */
static const struct change {
	const char *event;
	int path, folder_fd, open_flags;
	bool follows_link, moves_folders;
} CHANGES[] = {
	{ .event = "open", .path = 0, .folder_fd = NONE, .open_flags = 2, .follows_link = true },
	{ .event = "os.truncate", .path = 0, .folder_fd = NONE, .open_flags = NONE, .follows_link = true },
	{ .event = "os.utime", .path = 0, .folder_fd = 3, .open_flags = NONE, .follows_link = true },
	{ .event = "os.remove", .path = 0, .folder_fd = 1, .open_flags = NONE },
	{ .event = "os.rename", .path = 0, .folder_fd = 2, .open_flags = NONE, .moves_folders = true },
	{ .event = "os.rename", .path = 1, .folder_fd = 3, .open_flags = NONE },
};
static const char *const COMMAND_EVENTS[] = { "subprocess.Popen", "os.system", "os.posix_spawn" };

static char project[PATH_MAX], notes_path[PATH_MAX];
static PyObject *commands;

/* A log that is opened for each line must not fill the notes. A path that this forgets is merely noted again. */
static bool was_noted(const char *path)
{
	static unsigned long long hashes[REMEMBERED_PATHS];
	unsigned long long hash = 0xcbf29ce484222325; /* FNV-1a */

	for (; *path; path++)
		hash = (hash ^ (unsigned char)*path) * 0x100000001b3;
	bool is_known = hashes[hash % REMEMBERED_PATHS] == hash;

	hashes[hash % REMEMBERED_PATHS] = hash;
	return is_known;
}

/* `path` is absolute, with no links among its folders. The notes are opened anew, since tests close descriptors. */
void campaign_note_write(const char *path)
{
	size_t length = strlen(project);

	if (strncmp(path, project, length) != 0 || path[length] != '/' || was_noted(path))
		return;
	int fd = open(notes_path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);

	if (fd < 0)
		return;
	/* One write with O_APPEND keeps the notes of several processes apart. */
	while (write(fd, path, strlen(path) + 1) < 0 && errno == EINTR)
		;
	close(fd);
}

/* Resolves the links among the folders, but not the last name. The caller frees the result, which may be NULL. */
static char *resolve_folders(char *path)
{
	char *slash = strrchr(path, '/'), *resolved = NULL;

	*slash = '\0';
	char *folder = realpath(path, NULL);

	if (folder && asprintf(&resolved, "%s/%s", folder, slash + 1) < 0)
		resolved = NULL;
	free(folder);
	return resolved;
}

/* The event comes before the change. A new file is noted only if it is a conftest.py, which is watched without git. */
static void note_path(const struct change *change, const char *given, long folder_fd)
{
	char *path;
	struct stat info;

	if ((*given != '/' && folder_fd >= 0 ? asprintf(&path, "/proc/self/fd/%ld/%s", folder_fd, given)
					     : asprintf(&path, "%s%s", *given == '/' ? "" : "./", given)) < 0)
		return;
	bool exists = (change->follows_link ? stat : lstat)(path, &info) == 0;

	if (exists ? !S_ISDIR(info.st_mode) || change->moves_folders : !strcmp(strrchr(path, '/'), "/conftest.py")) {
		char *resolved = exists && (change->follows_link || S_ISDIR(info.st_mode)) ? realpath(path, NULL)
											   : resolve_folders(path);

		if (resolved)
			campaign_note_write(resolved);
		free(resolved);
	}
	free(path);
}

/* Returns -1 if the argument is no number. */
static long number_at(PyObject *args, int position)
{
	PyObject *item = position == NONE ? NULL : PyTuple_GetItem(args, position);
	long number = item ? PyLong_AsLong(item) : -1;

	PyErr_Clear();
	return number;
}

static void note_change(const struct change *change, PyObject *args)
{
	long flags = number_at(args, change->open_flags), folder_fd = number_at(args, change->folder_fd);
	PyObject *bytes = NULL;

	if (change->open_flags != NONE && (flags < 0 || (flags & O_ACCMODE) == O_RDONLY))
		return;
	PyObject *path = PyTuple_GetItem(args, change->path);

	if (path && PyUnicode_FSConverter(path, &bytes))
		note_path(change, PyBytes_AsString(bytes), folder_fd);
	Py_DecRef(bytes);
	PyErr_Clear();
}

/* Files get their times from the coarse clock, so one that the command writes is never older than this entry. */
static void note_command(PyObject *args)
{
	char *folder = getcwd(NULL, 0);
	struct timespec now;

	clock_gettime(CLOCK_REALTIME_COARSE, &now);
	PyObject *entry = Py_BuildValue("(LyO)", now.tv_sec * 1000000000LL + now.tv_nsec, folder ? folder : "", args);

	if (entry)
		PyList_Append(commands, entry);
	Py_DecRef(entry);
	PyErr_Clear();
	free(folder);
}

static int on_event(const char *event, PyObject *args, void *context)
{
	if (*event != 'o' && *event != 's')
		return 0;
	int earlier_errno = errno;

	for (size_t i = 0; i < sizeof CHANGES / sizeof *CHANGES; i++)
		if (!strcmp(event, CHANGES[i].event))
			note_change(&CHANGES[i], args);
	for (size_t i = 0; i < sizeof COMMAND_EVENTS / sizeof *COMMAND_EVENTS; i++)
		if (!strcmp(event, COMMAND_EVENTS[i]))
			note_command(args);
	errno = earlier_errno;
	return 0;
}

/*
 * From now on, changes under `folder` are noted in the file `notes`. For each command that is started, `list` gets
 * (nanoseconds, working folder, the event's arguments). The caller holds the GIL.
 */
void campaign_watch_writes(const char *folder, const char *notes, PyObject *list)
{
	if (!PySys_AddAuditHook)
		return;
	snprintf(project, sizeof project, "%s", strcmp(folder, "/") ? folder : "");
	snprintf(notes_path, sizeof notes_path, "%s", notes);
	Py_IncRef(commands = list);
	PySys_AddAuditHook(on_event, NULL);
}
