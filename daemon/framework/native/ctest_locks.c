#include "daemon/framework/native/ctest_locks.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>

#include "common/fs.h"
#include "common/hash.h"
#include "common/text.h"
#include "daemon/framework/native/channel.h"

enum { RETRY_MS = 10 };

/* Returns its descriptor. It polls, since a blocked flock() would not hear the worker. */
static int lock(const cJSON *job, const char *name, int how)
{
	SCOPED(str) char *path = xasprintf("%s/%.32s", json_str(job, "shared"), sha256_of(name, strlen(name)).hex);
	struct err ignored; /* only a full disk can prevent it, and the worker reports that */
	bool has_waited = false;

	fs_make_dirs(json_str(job, "shared"), &ignored);
	int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);

	while (flock(fd, how | LOCK_NB) < 0 && errno == EWOULDBLOCK && !channel_is_stopping()) {
		if (!has_waited)
			channel_prepare(false);
		has_waited = true;
		poll(NULL, 0, RETRY_MS);
	}
	return fd;
}

static void take(struct locks *locks, const cJSON *job, const char *name, int how)
{
	*ARRAY_PUSH(locks->fds, locks->count) = lock(job, name, how);
}

void locks_take_for_fixtures(struct locks *locks, const cJSON *job)
{
	take(locks, job, "fixtures", LOCK_EX);
}

/*
 * Each ctest believes that it has all of the resource file to itself. A variable such as CTEST_RESOURCE_GROUP_0_GPUS
 * has "id:0,slots:1;id:1,slots:2", and the test gets each of those devices whole.
 */
static void add_allotted(struct strv *names, const struct strv *env)
{
	STRV_EACH(assignment, env) {
		if (!str_starts(assignment, "CTEST_RESOURCE_GROUP_"))
			continue;
		for (const char *id = assignment; (id = strstr(id, "id:")); id++)
			strv_push_owned(names, xasprintf("allotted %.*s", (int)strcspn(id, ","), id));
	}
}

/* All take their locks in one order, so none can wait for another in a circle. */
void locks_take_for_test(struct locks *locks, const cJSON *job, const struct entry *entry, const struct strv *env)
{
	SCOPED(strv) struct strv names = { 0 };

	JSON_EACH(name, json_get(entry->properties, "RESOURCE_LOCK"))
		strv_push_owned(&names, xasprintf("resource %s", str_or(name->valuestring, "")));
	add_allotted(&names, env);
	strv_sort(&names);
	for (size_t i = 0; i < names.count; i++)
		if (!i || !str_equal(names.items[i], names.items[i - 1]))
			take(locks, job, names.items[i], LOCK_EX);

	/* While a serial test waits for the running ones to end, it keeps new ones from starting. */
	SCOPED(fd) __attribute__((unused)) int turn = lock(job, "turn", LOCK_EX);

	take(locks, job, "running", json_bool(entry->properties, "RUN_SERIAL") ? LOCK_EX : LOCK_SH);
}

void locks_drop(struct locks *locks)
{
	ARRAY_EACH(fd, locks->fds, locks->count)
		fd_drop(fd);
	free(locks->fds);
	*locks = (struct locks){ 0 };
}
