#include "daemon/engine/slot.h"

#include "common/clock.h"
#include "daemon/engine/discover.h"
#include "daemon/engine/disk_space.h"
#include "daemon/engine/env_check.h"
#include "daemon/engine/run_private.h"

void slot_start(struct slot *slot, enum batch_state state, struct job job)
{
	struct batch *batch = batch_start(&slot->context, state, job);

	LIST_APPEND(slot->batches, batch);
	if (batch_occupies_slot(state))
		slot->current = batch;
}

void slot_need_check(struct slot *slot, enum check_need need)
{
	if (!slot->context.gpu)
		return;
	slot->need = need > slot->need ? need : slot->need;
	slot->need_is_covered = false;
}

void slot_pass_check(struct slot *slot)
{
	if (!slot->need_is_covered)
		return;
	slot->need = CHECK_NOT_NEEDED;
	if (slot->current && !slot->context.has_tripped)
		batch_apply(slot->current, BATCH_CHECK_PASSED, CAUSE_NONE);
}

/* Carries out what a step of the batch's machine means for its slot. */
static void follow(struct slot *slot, struct batch *batch, unsigned actions)
{
	if (actions & BATCH_DO_OWE_CHECK)
		slot_need_check(slot, CHECK_OWED);
	if (slot->current == batch && !batch_occupies_slot(batch->state))
		slot->current = NULL;
	if (batch->state == BATCH_GONE) {
		LIST_UNLINK(slot->batches, batch);
		batch_free(batch);
	}
}

static void note_end(struct slot *slot, const struct batch *batch, const struct message *ended)
{
	struct run *run = slot->context.run;

	if (ended->ended.how == ENDING_STALE)
		env_check_request(run);
	if (ended->disk_full)
		disk_space_note_failure(run, false);
	if (!batch_is_spare(batch->state) || !batch_died_early(batch, ended))
		return;
	slot->guess_failed = true;
	for (size_t suite = 0; run->work && suite < run->work->suite_count; suite++)
		run->work->suites[suite].spare_deaths += str_equal(run->work->suites[suite].path, batch->file);
}

void slot_handle_message(struct slot *slot, const struct message *message)
{
	struct batch *batch = slot->batches;

	while (batch && batch->id != message->process)
		batch = batch->next;
	if (!batch)
		return;
	if (message->type == MESSAGE_ENDED)
		note_end(slot, batch, message);
	if (message->type == MESSAGE_ATTEMPT && outcome_is_failure(message->observation.outcome))
		slot->next_spares_at = 0;
	if (batch_is_discovery(batch->state))
		discover_handle_message(&slot->context, message);
	follow(slot, batch, batch_handle_message(batch, message));
}

void slot_drop_spares(struct slot *slot)
{
	LIST_EACH(batch, slot->batches)
		if (batch_is_spare(batch->state))
			batch_apply(batch, BATCH_STOP, CAUSE_NONE);
}

void slot_handle_fault(struct slot *slot, enum gpu_finding finding)
{
	struct slot_context *context = &slot->context;

	discover_handle_fault(context);
	LIST_EACH(batch, slot->batches) {
		bool keeps_discovering = discover_is_in(context) && batch == slot->current;

		if (!keeps_discovering && judge_process_fault(&batch->history, finding, mono_now()))
			batch_apply(batch, BATCH_STOP, CAUSE_GPU_UNHEALTHY);
	}
	slot_need_check(slot, CHECK_BEFORE_USE);
}

void slot_stop_batch(struct slot *slot)
{
	if (slot->current && batch_runs_nodes(slot->current->state))
		batch_apply(slot->current, BATCH_STOP, CAUSE_NONE);
}

/* Where one suite has all files, a trip cannot defer the suite. It defers the rest of the test's file instead. */
static void defer_rest_of_file(const struct run *run, int node)
{
	struct work *work = run->work;
	const char *id = work_nodeid(work, node), *name = strstr(id, "::");
	int end = node + 1;

	if (work->suites[work->queue.nodes[node].suite].path || !name || !run->settings.framework->ids_name_files)
		return;
	while (end < (int)work->node_count && !strncmp(work_nodeid(work, end), id, (size_t)(name - id) + strlen("::")))
		end++;
	queue_defer_nodes(&work->queue, node + 1, end);
}

void slot_handle_trip(struct slot *slot)
{
	slot_stop_batch(slot);
	if (slot->current)
		return;
	slot_need_check(slot, CHECK_OWED);
	slot_release_piece(slot);
	defer_rest_of_file(slot->context.run, slot->context.tripped_at);
	slot->context.has_tripped = false;
}

void slot_lose(struct slot *slot, enum cause cause)
{
	LIST_EACH(batch, slot->batches) {
		batch_lose(batch, cause);
		follow(slot, batch, batch_apply(batch, BATCH_ENDED, CAUSE_NONE));
	}
	discover_abandon(&slot->context);
	slot->context.whole_window = 0;
	slot_need_check(slot, CHECK_BEFORE_USE);
}

void slot_release_piece(struct slot *slot)
{
	if (slot->piece != NO_PIECE)
		queue_release(&slot->context.run->work->queue, slot->piece);
	slot->piece = NO_PIECE;
}

void slot_vacate(struct slot *slot)
{
	discover_abandon(&slot->context);
	if (slot->context.run->work)
		queue_forget_owner(&slot->context.run->work->queue, slot->id);
	slot->piece = NO_PIECE;
}

void slot_free(struct slot *slot)
{
	if (slot->context.remote)
		remote_abandon(slot->context.remote);
	LIST_EACH(batch, slot->batches)
		batch_free(batch);
	slot_vacate(slot);
	free(slot->context.host);
	free(slot->context.job);
	free(slot);
}

bool slot_is_surplus(const struct slot *slot)
{
	return slot->context.run->settings.finds_jobs && slot->number >= slot->context.run->settings.jobs;
}

int slot_running_node(const struct slot *slot)
{
	return slot->current ? slot->current->running : -1;
}

int slot_warm_suite(const struct slot *slot)
{
	const struct work *work = slot->context.run->work;
	int found = -1;

	LIST_EACH(batch, slot->batches)
		for (size_t suite = 0; batch_is_spare(batch->state) && suite < work->suite_count; suite++)
			found = str_equal(work->suites[suite].path, batch->file) ? (int)suite : found;
	return found;
}
