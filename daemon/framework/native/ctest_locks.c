/*
 * ctest_locks.c - keeps the ctests of several slots from running conflicting tests at once, as one ctest would. The
 * locks are files in a folder that a run's drivers on one host share.
 */
#include <fcntl.h>
#include <sys/file.h>

#include "common/fs.h"
#include "common/hash.h"
#include "daemon/framework/native/ctest_test.h"

enum { RETRY_MS = 10 };

/* Returns the lock's descriptor. It polls, since a blocked flock() would miss the worker's order to stop. */
static int lock(const char *name, int how)
{
	const char *folder = json_str(channel_job(), "shared");
	bool has_waited = false;

	fs_make_dirs(folder, IGNORE_ERROR); /* Only a full disk can prevent it, and the worker reports that. */
	int fd = open(FORMATTED("%s/%.32s", folder, sha256_of(name, strlen(name)).hex), O_RDWR | O_CREAT | O_CLOEXEC,
		      0600);

	while (flock(fd, how | LOCK_NB) < 0 && errno == EWOULDBLOCK && !channel_is_stopping()) {
		if (!has_waited)
			channel_prepare(false);
		has_waited = true;
		poll(NULL, 0, RETRY_MS);
	}
	return fd;
}

void locks_take_for_fixtures(struct locks *locks)
{
	*ARRAY_PUSH(locks->fds, locks->count) = lock("fixtures", LOCK_EX);
}

/*
 * Each ctest allots devices as if it had the resource file to itself, so a test locks each of its devices whole. A
 * variable such as CTEST_RESOURCE_GROUP_0_GPUS names them, as in "id:0,slots:1;id:1,slots:2".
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

/* The locks are taken in sorted order, so that two drivers cannot deadlock. */
void locks_take_for_test(struct locks *locks, const struct entry *entry, const struct strv *env)
{
	SCOPED(strv) struct strv names = { 0 };

	JSON_EACH(name, json_get(entry->properties, "RESOURCE_LOCK"))
		strv_push_owned(&names, xasprintf("resource %s", str_or(name->valuestring, "")));
	add_allotted(&names, env);
	strv_sort(&names);
	for (size_t i = 0; i < names.count; i++)
		if (!i || !str_equal(names.items[i], names.items[i - 1]))
			*ARRAY_PUSH(locks->fds, locks->count) = lock(names.items[i], LOCK_EX);

	/* While a serial test waits for the running ones to end, it keeps new ones from starting. */
	SCOPED(fd) __attribute__((unused)) int turn = lock("turn", LOCK_EX);

	*ARRAY_PUSH(locks->fds, locks->count) =
		lock("running", json_bool(entry->properties, "RUN_SERIAL") ? LOCK_EX : LOCK_SH);
}

void locks_drop(struct locks *locks)
{
	ARRAY_EACH(fd, locks->fds, locks->count)
		fd_drop(fd);
	free(locks->fds);
	*locks = (struct locks){ 0 };
}
