#include "daemon/worker/doubt.h"

#include <unistd.h>

#include "common/clock.h"
#include "common/fs.h"
#include "common/text.h"
#include "daemon/worker/identity.h"

enum { MOST_STALE_IN_A_ROW = 3, MOST_EXCUSES = 2, REST_PER_GLANCE = 20 };

void doubts_init(struct doubts *doubts, const struct setup *setup)
{
	*doubts = (struct doubts){ setup };
	identity_take(&setup->watched, &doubts->host_identity);
}

void doubts_drop(struct doubts *doubts)
{
	buf_drop(&doubts->host_identity);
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

static bool has_changed(const struct doubts *doubts, const struct buf *identity)
{
	struct err ignored;

	return identity->len && (doubts_find_project(doubts, &ignored) < 0 || !identity_holds(identity));
}

bool doubt_process(struct doubts *doubts, struct baseline *baseline)
{
	SCOPED(strv) struct strv paths = { 0 };
	bool changed = has_changed(doubts, &baseline->identity);

	doubts->is_open |= changed;
	if (changed && doubts->stale_in_a_row++ < MOST_STALE_IN_A_ROW)
		return true;
	doubts->stale_in_a_row = 0;
	if (changed) { /* it is the imports themselves that touch a file */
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

bool doubt_command(const struct doubts *doubts)
{
	SCOPED(buf) struct buf identity = { 0 };

	copy_accepted(doubts, &identity);
	return has_changed(doubts, &identity);
}
