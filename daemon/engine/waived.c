#include "daemon/engine/waived.h"

#include "daemon/engine/signatures.h"

struct member {
	int node;
	long row;
	short domain;
	bool is_sample;
	struct message *message; /* without the traceback and the output, which are stored */
};

/* Those of one batch that have one signature. */
struct waived {
	struct waived *next;
	long batch;
	int signature;
	struct member *members;
	size_t count;
	int *samples; /* their nodes, once the batch is over */
	size_t sample_count;
};

static struct waived *group_for(const struct ended_attempt *report)
{
	LIST_EACH(group, report->run->waived)
		if (group->batch == report->batch && group->signature == report->signature && !group->samples)
			return group;
	struct waived *group = xcalloc(1, sizeof *group);

	*group = (struct waived){ .next = report->run->waived, .batch = report->batch, .signature = report->signature };
	return report->run->waived = group;
}

bool waived_keep(struct ended_attempt *report)
{
	struct run *run = report->run;
	const struct queue_node *node = &run->work->queue.nodes[report->node];

	if (!report->signature || node->piece == NO_PIECE)
		return false;
	struct signature_evidence *evidence = signatures_evidence(run->work, report->signature);
	enum waiver waiver = waiver_for(evidence, &node->ledger,
					(struct waiver_facts){ .on_shared_gpu = report->process.on_shared_gpu,
							       .is_first_in_process = report->process.is_on_first_node,
							       .wants_retries = run->settings.wants_retries,
							       .has_several_domains = run_has_several_domains(run) });

	report->process.follows_failure &= waiver == WAIVER_NONE;
	report->is_waived = waiver == WAIVER_AT_ONCE;
	if (waiver != WAIVER_AFTER_SAMPLE)
		return false;
	if (!report->row)
		verdict_put_off(report);
	struct waived *group = group_for(report);
	struct message brief = *report->message;

	brief.account.traceback = brief.account.output = NULL;
	*ARRAY_PUSH(group->members, group->count) = (struct member){ .node = report->node,
								     .row = report->row,
								     .domain = report->context->domain,
								     .is_sample = waiver_takes_sample(evidence),
								     .message = message_copy(&brief) };
	return true;
}

/* One that does not stand is void, and runs again in a fresh process. */
static void judge(struct run *run, const struct waived *group, struct member *member, bool stands)
{
	if (!member->message)
		return;
	if (!stands)
		ledger_note_domain(&run->work->queue.nodes[member->node].ledger,
				   (struct judged){ OUTCOME_VOID, CAUSE_USED_PROCESS }, member->domain, false);
	verdict_judge(&(struct ended_attempt){ .run = run,
					       .context = NULL,
					       .node = member->node,
					       .batch = group->batch,
					       .row = member->row,
					       .message = member->message,
					       .process.follows_failure = !stands,
					       .signature = group->signature,
					       .is_waived = stands },
		      GPU_HEALTHY);
	message_drop(&member->message);
	loop_poke();
}

static void send_samples(struct run *run, struct waived *group)
{
	group->members[group->count - 1].is_sample = true;
	ARRAY_EACH(member, group->members, group->count) {
		if (!member->is_sample)
			continue;
		*ARRAY_PUSH(group->samples, group->sample_count) = member->node;
		run->work->nodes[member->node].sample = SAMPLE_DUE;
		run->work->nodes[member->node].signature = group->signature;
		judge(run, group, member, false);
	}
}

static enum sampling finding_of(const struct run *run, const struct waived *group)
{
	enum sampling finding = group->samples ? SAMPLE_AGREES : SAMPLE_DUE;

	if (!waiver_is_established(signatures_evidence(run->work, group->signature)) ||
	    run_control(run).intent == INTENT_CANCEL)
		return SAMPLE_DIFFERS;
	ARRAY_EACH(node, group->samples, group->sample_count) {
		enum sampling sample = run->work->nodes[*node].sample;

		if (sample == SAMPLE_DIFFERS ||
		    (sample == SAMPLE_DUE && run->work->queue.nodes[*node].piece == NO_PIECE))
			return SAMPLE_DIFFERS;
		finding = sample == SAMPLE_DUE ? sample : finding;
	}
	return finding;
}

static void group_free(struct run *run, struct waived *group)
{
	for (size_t i = 0; i < group->count; i++)
		message_drop(&group->members[i].message);
	LIST_UNLINK(run->waived, group);
	free(group->members);
	free(group->samples);
	free(group);
}

void waived_advance(struct run *run, bool (*batch_is_running)(const struct run *run, long batch))
{
	LIST_EACH(group, run->waived) {
		if (!group->samples && !batch_is_running(run, group->batch))
			send_samples(run, group);
		enum sampling finding = finding_of(run, group);

		if (finding == SAMPLE_DUE)
			continue;
		for (size_t i = 0; i < group->count; i++)
			judge(run, group, &group->members[i], finding == SAMPLE_AGREES);
		group_free(run, group);
	}
}

void waived_drop(struct run *run)
{
	LIST_EACH(group, run->waived)
		group_free(run, group);
}
