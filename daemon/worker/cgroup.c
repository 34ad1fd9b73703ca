#include "daemon/worker/cgroup.h"

#include <math.h>
#include <string.h>

#include "common/fs.h"
#include "common/text.h"
#include "daemon/gpu/sysroot.h"

/* Returns this process's cgroup in the v1 hierarchy of `controller`, or for NULL in the v2 hierarchy. */
static char *own_cgroup(const char *controller)
{
	SCOPED(str) char *behind_sysroot = system_path("/proc/self/cgroup");
	SCOPED(strv) struct strv lines = { 0 };
	char text[8192] = "";

	fs_read_small(fs_exists(behind_sysroot) ? behind_sysroot : "/proc/self/cgroup", text, sizeof text);
	strv_split(&lines, text, "\n");
	for (size_t i = 0; i < lines.count; i++) {
		SCOPED(strv) struct strv controllers = { 0 };
		char *path = lines.items[i]; /* A line is "NUMBER:CONTROLLER,CONTROLLER:PATH". */

		strsep(&path, ":");
		strv_split(&controllers, strsep(&path, ":"), ",");
		if (path && (controller ? strv_contains(&controllers, controller) : !controllers.count))
			return path_absolute("/", path);
	}
	return xstrdup("/");
}

/*
 * Appends the folders of this process's cgroup and of all its ancestors. Some may not exist: a container without a
 * cgroup namespace is told the host's path, and has its own cgroup mounted at the top.
 */
static void list_folders(const char *controller, struct strv *folders)
{
	SCOPED(str) char *path = own_cgroup(controller);

	for (char *end = path + strlen(path); end; end = strrchr(path, '/')) {
		*end = '\0';
		strv_push_owned(folders, system_path("/sys/fs/cgroup/%s%s", str_or(controller, ""), path));
	}
}

/* Returns the number that follows `key` in the file. It is NAN if there is none, as where a limit is "max". */
static double read_number(const char *folder, const char *file, const char *key)
{
	SCOPED(str) char *path = xasprintf("%s/%s", folder, file);
	char text[8192], *end;
	const char *found = fs_read_small(path, text, sizeof text) ? strstr(text, key) : NULL;

	if (!found)
		return NAN;
	double number = strtod(found + strlen(key), &end);

	return end == found + strlen(key) ? NAN : number;
}

static void keep_tighter(struct cpu_quota *tightest, struct cpu_quota quota)
{
	/* Cgroup v1 writes -1 for no quota. Of equal quotas the ancestor's is kept, since more processes use it up. */
	if (quota.cores > 0 && quota.cores <= tightest->cores)
		*tightest = (struct cpu_quota){ .cores = quota.cores,
						.used_seconds = isnan(quota.used_seconds) ? -1 : quota.used_seconds };
}

struct cpu_quota cgroup_cpu_quota(void)
{
	SCOPED(strv) struct strv v1 = { 0 };
	SCOPED(strv) struct strv v2 = { 0 };
	struct cpu_quota tightest = { .cores = INFINITY, .used_seconds = -1 };

	list_folders("cpu", &v1);
	list_folders(NULL, &v2);
	STRV_EACH(folder, &v1)
		keep_tighter(&tightest,
			     (struct cpu_quota){ .cores = read_number(folder, "cpu.cfs_quota_us", "") /
							  read_number(folder, "cpu.cfs_period_us", ""),
						 .used_seconds = read_number(folder, "cpuacct.usage", "") / 1e9 });
	STRV_EACH(folder, &v2)
		keep_tighter(&tightest,
			     (struct cpu_quota){ .cores = read_number(folder, "cpu.max", "") /
							  read_number(folder, "cpu.max", " "),
						 .used_seconds = read_number(folder, "cpu.stat", "usage_usec") / 1e6 });
	return tightest;
}

/* Cached files count as used, but the kernel drops them before it kills anything. fmax turns a NAN into 0. */
static double used_memory(const char *folder, const char *usage_file, const char *active, const char *inactive)
{
	return fmax(0, read_number(folder, usage_file, "") - fmax(0, read_number(folder, "memory.stat", active)) -
			       fmax(0, read_number(folder, "memory.stat", inactive)));
}

double cgroup_free_memory(void)
{
	SCOPED(strv) struct strv v1 = { 0 };
	SCOPED(strv) struct strv v2 = { 0 };
	double least = INFINITY; /* fmin passes over the NAN of a cgroup without a limit. */

	list_folders("memory", &v1);
	list_folders(NULL, &v2);
	STRV_EACH(folder, &v1)
		least = fmin(least, read_number(folder, "memory.limit_in_bytes", "") -
					    used_memory(folder, "memory.usage_in_bytes", "\ntotal_active_file",
							"\ntotal_inactive_file"));
	STRV_EACH(folder, &v2)
		least = fmin(least,
			     fmin(read_number(folder, "memory.max", ""), read_number(folder, "memory.high", "")) -
				     used_memory(folder, "memory.current", "\nactive_file", "\ninactive_file"));
	return fmax(0, least);
}
