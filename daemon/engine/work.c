#include "daemon/engine/work.h"

const char *work_nodeid(const struct work *work, int node)
{
	return work->ids.data + work->nodes[node].id_at;
}

void work_drop(struct work **owner)
{
	struct work *work = *owner;

	if (!work)
		return;
	for (size_t i = 0; i < work->node_count; i++)
		free(work->nodes[i].stop_line);
	for (size_t i = 0; i < work->suite_count; i++)
		free(work->suites[i].path);
	judge_drop(&work->judge);
	strv_drop(&work->signatures);
	string_index_drop(&work->signature_numbers);
	queue_drop(&work->queue);
	eta_drop(&work->eta);
	buf_drop(&work->ids);
	free(work->nodes);
	free(work->suites);
	free(work);
	*owner = NULL;
}

void work_close(struct work *work, int node, double seconds)
{
	int piece = work->queue.nodes[node].piece;
	bool ran_alone = work->queue.shares_devices && piece != NO_PIECE && work->queue.pieces[piece].exclusive;

	queue_close(&work->queue, node);
	if (ran_alone)
		eta_close_lone_test(&work->eta, work->nodes[node].group, work->nodes[node].prior, seconds);
	else
		eta_close_test(&work->eta, work->nodes[node].group, work->nodes[node].prior, seconds);
}

void work_requeue(struct work *work, int node, struct judged judged, double seconds)
{
	if (judged.cause == CAUSE_SHARED_GPU)
		work->eta.voids_on_shared_gpu++;
	if ((outcome_is_failure(judged.outcome) || judged.cause == CAUSE_USED_PROCESS) && work->queue.repeat == 1)
		eta_note_retry(&work->eta, seconds);
	queue_requeue(&work->queue, node);
}
