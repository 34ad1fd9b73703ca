#include "daemon/worker/env_watch.h"

#include <unistd.h>

#include "common/clock.h"
#include "common/fs.h"
#include "common/text.h"
#include "daemon/worker/identity.h"
#include "daemon/worker/output_pipe.h"
#include "daemon/worker/tree.h"

enum { MOST_STALE_IN_A_ROW = 3, MOST_EXCUSES = 2, MOST_AFTER_PASS = 3 };
enum { REST_PER_GLANCE = 20, REST_PER_GLANCE_AFTER_PASS = 100 };

void doubts_init(struct doubts *doubts, const struct setup *setup)
{
	*doubts = (struct doubts){ .setup = setup };
	if (setup->identity) {
		doubts->rewrites.path = xasprintf("%s" REWRITES_SUFFIX, setup->identity);
	} else {
		doubts->rewrites.path = xstrdup(descriptor_path(memory_file("")).text);
		doubts->passed_on.path = xstrdup(setup->cluster ? doubts->rewrites.path : NULL);
	}
	identity_take(&setup->watched, &doubts->host_identity);
}

void doubts_drop(struct doubts *doubts)
{
	buf_drop(&doubts->host_identity);
	rewrites_drop(&doubts->rewrites);
	rewrites_drop(&doubts->passed_on);
	free(doubts->excused_nodes);
}

int doubts_find_project(const struct doubts *doubts, struct err *e)
{
	const struct setup *setup = doubts->setup;
	const char *dir = str_or(setup->dir, ""), *program = setup->argv.count ? setup->argv.items[0] : "";

	if (!fs_is_dir(dir))
		return err_system(e, "the folder %s is missing", dir);
	if (access(program, X_OK) < 0)
		return err_system(e, "the interpreter %s is missing", program);
	return 0;
}

static void copy_accepted(const struct doubts *doubts, struct buf *identity)
{
	if (doubts->setup->identity)
		identity_read(doubts->setup->identity, identity);
	else if (doubts->host_identity.len)
		buf_add(identity, doubts->host_identity.data, doubts->host_identity.len);
}

struct baseline doubts_baseline(struct doubts *doubts)
{
	struct baseline baseline = { 0 };

	/* The daemon goes on, so it has found the change harmless. */
	if (doubts->is_open)
		identity_take(&doubts->setup->watched, &doubts->host_identity);
	doubts->is_open = false;
	copy_accepted(doubts, &baseline.identity);
	return baseline;
}

static bool has_changed(struct doubts *doubts, const struct buf *identity)
{
	/* Where there is no plugin, the watched files are programs, and a fixture may build one that was not there. */
	struct identity_filter filter = { .rewrites = &doubts->rewrites,
					  .allows_new = !str_or(doubts->setup->plugin, NULL) };
	struct err ignored;

	return identity->len && (doubts_find_project(doubts, &ignored) < 0 || !identity_holds(identity, &filter));
}

bool doubt_process(struct doubts *doubts, struct baseline *baseline)
{
	SCOPED(strv) struct strv paths = { 0 };
	bool changed = has_changed(doubts, &baseline->identity);

	doubts->is_open |= changed;
	if (changed && doubts->stale_in_a_row++ < MOST_STALE_IN_A_ROW)
		return true;
	doubts->stale_in_a_row = 0;
	if (changed) { /* A command that the imports run touches a file each time. */
		identity_paths(&baseline->identity, &paths);
		identity_take(&paths, &baseline->identity);
	}
	return false;
}

bool doubt_node(struct doubts *doubts, struct baseline *baseline, int key, bool has_failed)
{
	double began = mono_now();
	int excuses = 0;

	if (!has_failed && began < baseline->next_glance)
		return false;
	bool changed = has_changed(doubts, &baseline->identity);

	baseline->next_glance = mono_now() + REST_PER_GLANCE * (mono_now() - began);
	for (size_t i = 0; changed && i < doubts->excused_count; i++)
		excuses += doubts->excused_nodes[i] == key;
	if (!changed || excuses >= MOST_EXCUSES)
		return false;
	*ARRAY_PUSH(doubts->excused_nodes, doubts->excused_count) = key;
	doubts->is_open = true;
	return true;
}

bool doubt_after_pass(struct doubts *doubts, struct baseline *baseline)
{
	/* Tests may install packages, and that must not cost a process in which all goes well. */
	struct identity_filter filter = { .rewrites = &doubts->rewrites,
					  .folder = doubts->setup->dir,
					  .allows_new = true };
	double began = mono_now();

	if (began < baseline->next_glance_after_pass || doubts->raised_after_pass >= MOST_AFTER_PASS)
		return false;
	bool changed = !identity_holds(&baseline->identity, &filter);

	baseline->next_glance_after_pass = mono_now() + REST_PER_GLANCE_AFTER_PASS * (mono_now() - began);
	doubts->raised_after_pass += changed;
	doubts->is_open |= changed;
	return changed;
}

bool doubt_command(struct doubts *doubts)
{
	SCOPED(buf) struct buf identity = { 0 };

	copy_accepted(doubts, &identity);
	return has_changed(doubts, &identity);
}
