#include "daemon/worker/env_watch.h"

#include <unistd.h>

#include "common/clock.h"
#include "common/fs.h"
#include "daemon/worker/output_pipe.h"

enum { MOST_STALE_IN_A_ROW = 3, MOST_PER_TEST = 2, MOST_AFTER_PASS = 3 };

/* After a check, the next optional one waits this many times as long as it took. */
enum { BACKOFF = 20, BACKOFF_AFTER_PASS = 100 };

void env_watch_init(struct env_watch *watch, const struct setup *setup)
{
	*watch = (struct env_watch){ .setup = setup };
	if (setup->identity) {
		watch->rewrites.path = xasprintf("%s" REWRITES_SUFFIX, setup->identity);
	} else {
		watch->rewrites.path = xstrdup(descriptor_path(memory_file("")).text);
		watch->forwarded.path = xstrdup(setup->cluster ? watch->rewrites.path : NULL);
	}
	identity_take(&setup->watched, &watch->host_identity);
}

void env_watch_drop(struct env_watch *watch)
{
	buf_drop(&watch->host_identity);
	rewrites_drop(&watch->rewrites);
	rewrites_drop(&watch->forwarded);
	free(watch->discounted.items);
}

int env_watch_find_project(const struct env_watch *watch, struct err *e)
{
	const struct setup *setup = watch->setup;
	const char *dir = str_or(setup->dir, ""), *program = setup->argv.count ? setup->argv.items[0] : "";

	if (!fs_is_dir(dir))
		return err_system(e, "the folder %s is missing", dir);
	if (access(program, X_OK) < 0)
		return err_system(e, "the interpreter %s is missing", program);
	return 0;
}

/* Returns a copy of the list of the files as the daemon last accepted them. */
static struct buf accepted_identity(const struct env_watch *watch)
{
	struct buf identity = { 0 };

	if (watch->setup->identity)
		identity_read(watch->setup->identity, &identity);
	else
		buf_add(&identity, watch->host_identity.data, watch->host_identity.len);
	return identity;
}

struct env_baseline env_watch_baseline(struct env_watch *watch)
{
	/* If the daemon starts a process after our report, it has found the change harmless. */
	if (watch->has_reported)
		identity_take(&watch->setup->watched, &watch->host_identity);
	watch->has_reported = false;
	return (struct env_baseline){ .identity = accepted_identity(watch) };
}

static bool has_changed(struct env_watch *watch, const struct buf *identity)
{
	/* Without a plugin the watched files are test programs, and a fixture may build one that was missing. */
	struct identity_filter filter = { .rewrites = &watch->rewrites,
					  .allows_new = !str_or(watch->setup->plugin, NULL) };

	return identity->len && (env_watch_find_project(watch, IGNORE_ERROR) < 0 || !identity_holds(identity, &filter));
}

bool env_watch_check_process(struct env_watch *watch, struct env_baseline *baseline)
{
	SCOPED(strv) struct strv paths = { 0 };
	bool changed = has_changed(watch, &baseline->identity);

	watch->has_reported |= changed;
	if (changed && watch->stale_in_a_row++ < MOST_STALE_IN_A_ROW)
		return true;
	watch->stale_in_a_row = 0;
	if (changed) { /* The imports seem to touch a file every time, so accept the files as they are now. */
		identity_paths(&baseline->identity, &paths);
		identity_take(&paths, &baseline->identity);
	}
	return false;
}

bool env_watch_check_test(struct env_watch *watch, struct env_baseline *baseline, int key, bool has_failed)
{
	double began = mono_now();
	int earlier = 0;

	if (!has_failed && began < baseline->next_check)
		return false;
	bool changed = has_changed(watch, &baseline->identity);

	baseline->next_check = mono_now() + BACKOFF * (mono_now() - began);
	if (!changed)
		return false;
	ARRAY_EACH(discounted, watch->discounted.items, watch->discounted.count)
		if (*discounted == key)
			earlier++;
	if (earlier >= MOST_PER_TEST)
		return false;
	*ARRAY_PUSH(watch->discounted.items, watch->discounted.count) = key;
	watch->has_reported = true;
	return true;
}

bool env_watch_check_after_pass(struct env_watch *watch, struct env_baseline *baseline)
{
	/* Tests may install packages. While all goes well, only a change in the project is worth a new process. */
	struct identity_filter filter = { .rewrites = &watch->rewrites,
					  .folder = watch->setup->dir,
					  .allows_new = true };
	double began = mono_now();

	if (began < baseline->next_check_after_pass || watch->reported_after_pass >= MOST_AFTER_PASS)
		return false;
	bool holds = identity_holds(&baseline->identity, &filter);

	baseline->next_check_after_pass = mono_now() + BACKOFF_AFTER_PASS * (mono_now() - began);
	if (holds)
		return false;
	watch->reported_after_pass++;
	watch->has_reported = true;
	return true;
}

bool env_watch_check_command(struct env_watch *watch)
{
	SCOPED(buf) struct buf identity = accepted_identity(watch);

	return has_changed(watch, &identity);
}
