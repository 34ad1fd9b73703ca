#include "daemon/engine/signatures.h"

#include "common/text.h"
#include "daemon/gpu/faults.h"
#include "daemon/triage/signature.h"

static struct signer *signer;
static struct regex *resource;

char *signatures_name(const struct result_row *row)
{
	struct err ignored; /* there are no rules to be wrong */

	signer = signer ? signer : signer_new(NULL, NULL, &ignored);
	return signature_of(signer, row);
}

/* A wrong yes costs one more process, and a wrong no may hide a failure. */
bool account_names_resource(const struct account *account)
{
	if (!resource)
		resource =
			regex_of("(?i)memory(?![ _]?format)|vram|\\bOOM\\b|\\d ?[GM]i?B\\b|alloc|resources|in use|busy|"
				 "occupied|EADDRINUSE|\\bports?\\b");
	return regex_search(resource, account->message) ||
	       (account->outcome == OUTCOME_XFAILED && regex_search(resource, account->traceback));
}

void signatures_close(void)
{
	signer_drop(&signer);
	regex_drop(&resource);
}

struct signature_evidence *signatures_evidence(const struct work *work, int signature)
{
	return &work->signatures[signature - 1].evidence;
}

static int number_of(struct work *work, const struct account *seen)
{
	SCOPED(str) char *text = signatures_name(&(struct result_row){ .cause = CAUSE_NAMES[seen->cause],
								       .message = seen->message,
								       .traceback = seen->traceback,
								       .output = seen->output,
								       .outcome = seen->outcome });
	size_t *number = string_index_at(&work->signature_numbers, text);

	if (!*number) {
		ARRAY_PUSH(work->signatures, work->signature_count)->text = xstrdup(text);
		*number = work->signature_count;
	}
	return (int)*number;
}

static bool is_ordinary(const struct run *run, const struct message *attempt)
{
	const struct account *seen = &attempt->account;
	const char *texts[] = { seen->message, seen->traceback, seen->output };

	for (size_t i = 0; i < ARRAY_LEN(texts); i++) {
		SCOPED(str) char *stop_line = settings_stop_line(&run->settings, texts[i]);

		if (stop_line || gpu_error_sticks(texts[i]))
			return false;
	}
	return seen->outcome != OUTCOME_TIMEDOUT && !seen->cause && !attempt->disk_full &&
	       !account_names_resource(seen);
}

static void tell_if_prevailing(struct run *run, int signature)
{
	struct work *work = run->work;
	const struct work_signature *known = &work->signatures[signature - 1];

	if (work->prevailing == signature || !signature_prevails(&known->evidence, run->pace.first_attempts))
		return;
	work->prevailing = signature;
	run_say(run, "warning: %d of the %d nodes that have run failed in one way: %s", known->evidence.first_attempts,
		run->pace.first_attempts, known->text);
	run->news = run->news > NEWS_OF_TROUBLE ? run->news : NEWS_OF_TROUBLE;
}

int signatures_hear(struct run *run, int node, const struct message *attempt, bool on_shared_gpu)
{
	struct work *work = run->work;

	if (!outcome_is_failure(attempt->account.outcome) || run->parent || run->settings.policy.repeat > 1)
		return NO_SIGNATURE;
	int signature = number_of(work, &attempt->account);
	struct signature_evidence *evidence = signatures_evidence(work, signature);

	evidence->first_attempts += !work->queue.nodes[node].ledger.recorded;
	tell_if_prevailing(run, signature);
	if (!run->settings.waives || !is_ordinary(run, attempt))
		return NO_SIGNATURE;
	evidence->failed_on_shared_gpu += on_shared_gpu;
	work->may_waive |= waiver_excuses(evidence, on_shared_gpu);
	return signature;
}

static void establish(struct run *run, int signature, const struct ledger *ledger)
{
	struct work_signature *known = &run->work->signatures[signature - 1];

	if (waiver_is_established(&known->evidence))
		return;
	waiver_note_verdict(&known->evidence, ledger);
	if (!waiver_is_established(&known->evidence))
		return;
	run->work->may_waive = true;
	if (signature == run->work->prevailing)
		eta_forget_retries(&run->work->eta);
	run_say(run, "fresh processes have not cleared this, so it no longer ends a batch: %s", known->text);
}

static void withdraw(struct run *run, int signature, int node)
{
	struct work_signature *known = &run->work->signatures[signature - 1];

	if (!waiver_is_established(&known->evidence))
		return;
	waiver_withdraw(&known->evidence);
	run_say(run, "%s passed in a fresh process, so this is retried again: %s", work_nodeid(run->work, node),
		known->text);
}

void signatures_note_judged(struct run *run, int index, int signature, struct judged judged, bool is_verdict)
{
	struct work_node *node = &run->work->nodes[index];

	if (judged.cause == CAUSE_SHARED_GPU)
		node->signature_on_shared_gpu = signature;
	if (!outcome_is_verdict(judged.outcome))
		return;
	if (node->sample == SAMPLE_DUE)
		node->sample = signature == node->signature ? SAMPLE_AGREES : SAMPLE_DIFFERS;
	if (judged.outcome == OUTCOME_PASSED && node->signature > 0)
		withdraw(run, node->signature, index);
	node->signature =
		signature && (!node->signature || node->signature == signature) ? signature : SEVERAL_SIGNATURES;
	if (is_verdict && node->signature > 0)
		establish(run, signature, &run->work->queue.nodes[index].ledger);
}

bool signatures_cover(const struct work *work, int node)
{
	const struct ledger *ledger = &work->queue.nodes[node].ledger;
	int signature = work->nodes[node].signature_on_shared_gpu;

	return signature && ledger->recorded == ledger->shared_gpu_voids &&
	       waiver_is_established(signatures_evidence(work, signature));
}

cJSON *signatures_prevailing(const struct run *run)
{
	const struct work *work = run->work;

	if (!work || !work->prevailing ||
	    !signature_prevails(signatures_evidence(work, work->prevailing), run->pace.first_attempts))
		return NULL;
	cJSON *shown = cJSON_CreateObject();

	json_set_str(shown, "signature", work->signatures[work->prevailing - 1].text);
	json_set_int(shown, "nodes", signatures_evidence(work, work->prevailing)->first_attempts);
	json_set_int(shown, "of", run->pace.first_attempts);
	return shown;
}
