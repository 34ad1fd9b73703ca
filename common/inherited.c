#include "common/inherited.h"

#include <sys/param.h>
#include <sys/personality.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/fs.h"
#include "common/json.h"

enum { IOPRIO_OF_PROCESS = 1, USUAL_STACK_BYTES = 8 << 20, USUAL_UMASK = 022 };
static const unsigned long QUERY_PERSONALITY = 0xffffffff;

/* The limits that make a program fail when it meets them. */
static const struct vital_limit {
	int resource;
	const char *name;
	char option;   /* of the shell's ulimit */
	rlim_t unit;   /* in which ulimit shows it */
	rlim_t plenty; /* If set, no test needs more than this. Logins and services often differ above it. */
} VITAL_LIMITS[] = {
	{ .resource = RLIMIT_AS, .name = "virtual memory", .option = 'v', .unit = 1024 },
	{ .resource = RLIMIT_DATA, .name = "data size", .option = 'd', .unit = 1024 },
	{ .resource = RLIMIT_STACK, .name = "stack size", .option = 's', .unit = 1024 },
	{ .resource = RLIMIT_MEMLOCK, .name = "locked memory", .option = 'l', .unit = 1024 },
	{ .resource = RLIMIT_FSIZE, .name = "file size", .option = 'f', .unit = 1024 },
	{ .resource = RLIMIT_CPU, .name = "CPU time", .option = 't', .unit = 1 },
	{ .resource = RLIMIT_NOFILE, .name = "open files", .option = 'n', .unit = 1, .plenty = 65536 },
	{ .resource = RLIMIT_NPROC, .name = "processes", .option = 'u', .unit = 1, .plenty = 16384 },
};

/* Calling umask() would set it for a moment, which another thread could notice. */
static long read_umask(void)
{
	char status[512];
	const char *line =
		fs_read_small("/proc/self/status", status, sizeof status) ? strstr(status, "\nUmask:") : NULL;

	return line ? strtol(line + strlen("\nUmask:"), NULL, 8) : USUAL_UMASK;
}

void inherited_take(struct inherited *settings)
{
	struct sched_param scheduling = { 0 };

	sched_getparam(0, &scheduling);
	*settings = (struct inherited){ .umask = read_umask(),
					.niceness = getpriority(PRIO_PROCESS, 0),
					.policy = sched_getscheduler(0),
					.priority = scheduling.sched_priority,
					.io_priority = syscall(SYS_ioprio_get, IOPRIO_OF_PROCESS, 0),
					.personality = personality(QUERY_PERSONALITY) };
	for (int resource = 0; resource < RLIM_NLIMITS; resource++)
		getrlimit(resource, &settings->limits[resource]);
	sched_getaffinity(0, sizeof settings->cpus, settings->cpus);
}

/* JSON's numbers are exact only up to 2^53, so a larger limit is written as -1, which means no limit. */
static double encode_limit(rlim_t value)
{
	return value >= 1ULL << 53 ? -1 : (double)value;
}

static rlim_t decode_limit(const cJSON *pair, int index)
{
	double value = cJSON_GetNumberValue(cJSON_GetArrayItem(pair, index));

	return value >= 0 && value < (double)(1ULL << 53) ? (rlim_t)value : RLIM_INFINITY;
}

void inherited_put(struct strv *env, const struct inherited *settings)
{
	SCOPED(json) cJSON *description = cJSON_CreateObject();
	cJSON *limits = json_array_at(description, "limits"), *cpus = json_array_at(description, "cpus");

	ARRAY_EACH(limit, settings->limits, ARRAY_LEN(settings->limits))
		cJSON_AddItemToArray(
			limits, cJSON_CreateDoubleArray(
					(double[]){ encode_limit(limit->rlim_cur), encode_limit(limit->rlim_max) }, 2));
	for (int cpu = 0; cpu < INHERITED_MOST_CPUS; cpu++)
		if (CPU_ISSET_S(cpu, sizeof settings->cpus, settings->cpus))
			json_push_num(cpus, cpu);
	json_set_int(description, "umask", settings->umask);
	json_set_int(description, "niceness", settings->niceness);
	json_set_int(description, "policy", settings->policy);
	json_set_int(description, "priority", settings->priority);
	json_set_int(description, "io_priority", settings->io_priority);
	json_set_int(description, "personality", settings->personality);
	SCOPED(str) char *text = json_text(description);

	env_set(env, INHERITED_VARIABLE, text);
}

bool inherited_get(const struct strv *env, struct inherited *settings)
{
	SCOPED(json) cJSON *description = json_parse(str_or(env_get(env, INHERITED_VARIABLE), ""));
	const cJSON *limits = json_get(description, "limits");

	if (cJSON_GetArraySize(limits) < RLIM_NLIMITS)
		return false;
	*settings = (struct inherited){ .umask = json_int(description, "umask", USUAL_UMASK),
					.niceness = json_int(description, "niceness", 0),
					.policy = json_int(description, "policy", SCHED_OTHER),
					.priority = json_int(description, "priority", 0),
					.io_priority = json_int(description, "io_priority", 0),
					.personality = json_int(description, "personality", PER_LINUX) };
	for (int resource = 0; resource < RLIM_NLIMITS; resource++) {
		const cJSON *pair = cJSON_GetArrayItem(limits, resource);

		settings->limits[resource] =
			(struct rlimit){ .rlim_cur = decode_limit(pair, 0), .rlim_max = decode_limit(pair, 1) };
	}
	JSON_EACH(cpu, json_get(description, "cpus"))
		CPU_SET_S((size_t)cpu->valueint, sizeof settings->cpus, settings->cpus);
	return true;
}

/* Only a privileged process can raise a hard limit. Any other stays at the one that it has. */
static void set_limit(int resource, struct rlimit wanted)
{
	struct rlimit own;

	if (setrlimit(resource, &wanted) == 0 || getrlimit(resource, &own) < 0)
		return;
	own.rlim_max = MIN(own.rlim_max, wanted.rlim_max);
	own.rlim_cur = MIN(own.rlim_max, wanted.rlim_cur);
	setrlimit(resource, &own);
}

static void set_scheduling(const struct inherited *settings)
{
	sched_setscheduler(0, (int)settings->policy,
			   &(struct sched_param){ .sched_priority = (int)settings->priority });
	setpriority(PRIO_PROCESS, 0, (int)settings->niceness);
	syscall(SYS_ioprio_set, IOPRIO_OF_PROCESS, 0, (int)settings->io_priority);
	sched_setaffinity(0, sizeof settings->cpus, settings->cpus);
}

void inherited_apply(const struct inherited *settings)
{
	umask((mode_t)settings->umask);
	if (settings->personality >= 0)
		personality((unsigned long)settings->personality);
	/* Two of the limits say what scheduling is allowed, so they are set before it. */
	for (int resource = 0; resource < RLIM_NLIMITS; resource++)
		set_limit(resource, settings->limits[resource]);
	set_scheduling(settings);
}

int inherited_check(const struct strv *env, struct err *e)
{
	struct inherited wanted;

	if (!inherited_get(env, &wanted))
		return 0;
	ARRAY_EACH(vital, VITAL_LIMITS, ARRAY_LEN(VITAL_LIMITS)) {
		rlim_t needed =
			MIN(wanted.limits[vital->resource].rlim_cur, vital->plenty ? vital->plenty : RLIM_INFINITY);
		struct rlimit own;

		/* Trying to raise the hard limit is the one sure way to learn whether that is allowed. */
		if (getrlimit(vital->resource, &own) < 0 || needed <= own.rlim_max ||
		    setrlimit(vital->resource, &(struct rlimit){ .rlim_cur = own.rlim_cur, .rlim_max = needed }) == 0)
			continue;
		return err_input(
			e,
			"the daemon's hard limit on %s (ulimit -H%c) is %llu, less than the tests would have in the "
			"submitter's shell: run 'campaign daemon stop' and start it from that shell, or raise the "
			"limit of its systemd unit",
			vital->name, vital->option, (unsigned long long)(own.rlim_max / vital->unit));
	}
	return 0;
}

void inherited_lift(void)
{
	struct inherited usual = { .policy = SCHED_OTHER };

	ARRAY_EACH(vital, VITAL_LIMITS, ARRAY_LEN(VITAL_LIMITS)) {
		struct rlimit own;

		/* The daemon chooses its own limit on open files. */
		if (vital->resource == RLIMIT_NOFILE || getrlimit(vital->resource, &own) < 0)
			continue;
		/* The stack's limit is also the size of each thread's stack, so more is not better. */
		own.rlim_cur = vital->resource == RLIMIT_STACK ? MIN(USUAL_STACK_BYTES, own.rlim_max) : own.rlim_max;
		setrlimit(vital->resource, &own);
	}
	memset(usual.cpus, 0xff, sizeof usual.cpus);
	set_scheduling(&usual);
}
