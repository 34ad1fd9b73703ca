#include "common/proctree.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/fs.h"
#include "common/text.h"

void process_list_drop(struct process_list *list)
{
	free(list->items);
	*list = (struct process_list){ 0 };
}

/* Returns the state letter, or 0. The name may hold anything, so the fields start after its last ')'. */
static char read_stat(const char *path, struct process *out)
{
	char text[1024];
	char *name_end = fs_read_small(path, text, sizeof text) ? strrchr(text, ')') : NULL;
	const char *name = strchr(text, '(');
	long field[23] = { 0 };

	if (!name_end || !name || strlen(name_end) < 4)
		return 0;
	char *at = name_end + 3;

	for (size_t i = 4; i < ARRAY_LEN(field); i++)
		field[i] = strtol(at, &at, 10);
	*name_end = '\0';
	str_copy(out->name, sizeof out->name, name + 1);
	out->parent = (pid_t)field[4];
	out->cpu_ticks = field[14] + field[15] + field[16] + field[17];
	out->start_ticks = field[22];
	return name_end[2];
}

static bool any_thread_in(pid_t pid, const char *states)
{
	SCOPED(str) char *folder = xasprintf("/proc/%d/task", pid);
	SCOPED(strv) struct strv threads = { 0 };

	fs_list(folder, &threads);
	STRV_EACH(thread, &threads) {
		SCOPED(str) char *path = xasprintf("%s/%s/stat", folder, thread);
		struct process ignored;
		char state = read_stat(path, &ignored);

		if (state && strchr(states, state))
			return true;
	}
	return false;
}

bool process_read(pid_t pid, struct process *out)
{
	char path[40];

	snprintf(path, sizeof path, "/proc/%d/stat", pid);
	out->pid = pid;
	char state = read_stat(path, out);

	return state && state != 'X' && (state != 'Z' || any_thread_in(pid, "RSDTt"));
}

char thread_state(pid_t thread)
{
	SCOPED(str) char *path = xasprintf("/proc/%d/task/%d/stat", thread, thread);
	struct process ignored;

	return read_stat(path, &ignored);
}

bool process_blocked(pid_t pid)
{
	return any_thread_in(pid, "D");
}

static void list_all(struct process_list *out)
{
	SCOPED(strv) struct strv names = { 0 };

	fs_list("/proc", &names);
	STRV_EACH(name, &names) {
		struct process process;
		long pid;

		if (str_to_long(name, &pid) && process_read((pid_t)pid, &process))
			*ARRAY_PUSH(out->items, out->count) = process;
	}
}

void proctree_descendants(pid_t root, struct process_list *out)
{
	SCOPED(process_list) struct process_list all = { 0 };

	list_all(&all);
	for (size_t visited = 0; visited <= out->count && out->count <= all.count; visited++) {
		pid_t parent = visited ? out->items[visited - 1].pid : root;

		ARRAY_EACH(process, all.items, all.count)
			if (process->parent == parent)
				*ARRAY_PUSH(out->items, out->count) = *process;
	}
}

bool process_has_variable(pid_t pid, const char *prefix, const char *but_not)
{
	SCOPED(str) char *path = xasprintf("/proc/%d/environ", pid);
	SCOPED(fd) int fd = open(path, O_RDONLY | O_CLOEXEC);
	SCOPED(buf) struct buf environment = { 0 };
	struct stat info;

	if (fd < 0 || fstat(fd, &info) < 0 || info.st_uid != geteuid() || !fd_read_all(fd, 16 << 20, &environment))
		return false;
	for (size_t at = 0; at < environment.len; at += strlen(environment.data + at) + 1)
		if (str_starts(environment.data + at, prefix) &&
		    !(but_not && str_starts(environment.data + at, but_not)))
			return true;
	return false;
}

void proctree_tagged(const char *prefix, const char *but_not, struct process_list *out)
{
	SCOPED(process_list) struct process_list all = { 0 };

	list_all(&all);
	ARRAY_EACH(process, all.items, all.count)
		if (process->pid != getpid() && process_has_variable(process->pid, prefix, but_not))
			*ARRAY_PUSH(out->items, out->count) = *process;
}

void proctree_signal(const struct process_list *list, int signal_number)
{
	for (size_t i = 0; i < list->count; i++)
		kill(list->items[i].pid, signal_number);
}

long proctree_cpu_ticks(const struct process_list *list)
{
	long ticks = 0;

	for (size_t i = 0; i < list->count; i++)
		ticks += list->items[i].cpu_ticks;
	return ticks;
}
