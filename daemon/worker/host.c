#include "daemon/worker/host.h"

#include <sched.h>
#include <unistd.h>
#include <uv.h>

#include "common/clock.h"
#include "daemon/gpu/sysroot.h"

struct cpu_quota {
	double cores;
	double used_seconds; /* by the cgroup that has the quota, since it was made; NAN if that is unknown */
};

/* Returns this process's cgroup in the v1 hierarchy of `controller`, or for NULL in the v2 hierarchy. */
static char *own_cgroup(const char *controller)
{
	SCOPED(strv) struct strv lines = { 0 };
	char text[8192] = "";

	if (!fs_read_small(SYSTEM_PATH("/proc/self/cgroup"), text, sizeof text))
		fs_read_small("/proc/self/cgroup", text, sizeof text);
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
		strv_push(folders, SYSTEM_PATH("/sys/fs/cgroup/%s%s", str_or(controller, ""), path));
	}
}

/* Returns the number that follows `key` in the file. It is NAN if there is none, as where a limit is "max". */
static double read_number(const char *folder, const char *file, const char *key)
{
	return fs_read_number(FORMATTED("%s/%s", folder, file), key);
}

static void keep_tighter(struct cpu_quota *tightest, struct cpu_quota quota)
{
	/* Cgroup v1 writes -1 for no quota. Of equal quotas the ancestor's is kept, since more processes use it up. */
	if (quota.cores > 0 && quota.cores <= tightest->cores)
		*tightest = quota;
}

static struct cpu_quota cgroup_cpu_quota(void)
{
	SCOPED(strv) struct strv v1 = { 0 };
	SCOPED(strv) struct strv v2 = { 0 };
	struct cpu_quota tightest = { .cores = INFINITY, .used_seconds = NAN };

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

double host_cpu_quota(void)
{
	return cgroup_cpu_quota().cores;
}

/* Cached files count as used, but the kernel drops them before it kills anything. fmax turns a NAN into 0. */
static double used_memory(const char *folder, const char *usage_file, const char *active, const char *inactive)
{
	return fmax(0, read_number(folder, usage_file, "") - fmax(0, read_number(folder, "memory.stat", active)) -
			       fmax(0, read_number(folder, "memory.stat", inactive)));
}

static double cgroup_free_memory(void)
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
	return least;
}

double host_available_memory(void)
{
	double kilobytes = fs_read_number("/proc/meminfo", "MemAvailable:");
	double available = isnan(kilobytes) ? (double)uv_get_free_memory() : 1024 * kilobytes;

	/* A full container reports one byte, since 0 would mean that the figure is unknown. */
	return fmin(available, fmax(1, cgroup_free_memory()));
}

/* Only our own cores count, since a container may be confined to a few that are full while the host is idle. */
static struct cpu_time time_of_cores(const cpu_set_t *cores)
{
	enum { IDLE = 3, WAITING = 4, FIELDS = 8, BYTES = 128 * (CPU_SETSIZE + 1) };
	SCOPED(str) char *text = xcalloc(BYTES, 1);
	double ticks_per_second = (double)sysconf(_SC_CLK_TCK);
	struct cpu_time time = { 0 };

	fs_read_small("/proc/stat", text, BYTES);
	for (char *at = text; (at = strstr(at, "\ncpu"));) {
		at += strlen("\ncpu");
		if (!isdigit((unsigned char)*at))
			continue;
		size_t core = strtoul(at, &at, 10);

		for (int field = 0; field < FIELDS && CPU_ISSET(core, cores); field++) {
			double seconds = strtod(at, &at) / ticks_per_second;

			time.all += seconds;
			time.busy += field == IDLE || field == WAITING ? 0 : seconds;
		}
	}
	return time;
}

struct cpu_time host_cpu_time(void)
{
	cpu_set_t cores;

	if (sched_getaffinity(0, sizeof cores, &cores) < 0)
		return (struct cpu_time){ 0 };
	struct cpu_quota quota = cgroup_cpu_quota();

	if (quota.cores >= CPU_COUNT(&cores))
		return time_of_cores(&cores);
	/* If the cgroup does not count its CPU time, all the work on its cores is taken to be its own. */
	return (struct cpu_time){ .busy = quota.used_seconds >= 0 ? quota.used_seconds : time_of_cores(&cores).busy,
				  .all = quota.cores * mono_now() };
}
