#include "daemon/engine/signatures.h"

#include "daemon/engine/run_private.h"
#include "daemon/gpu/faults.h"

static struct signer *signer;
static struct regex *resource, *network_error, *network_skip;

struct signer *signatures_signer(void)
{
	struct err ignored; /* there are no rules to be wrong */

	signer = signer ? signer : signer_new(NULL, NULL, &ignored);
	return signer;
}

/* The pattern is generous: a wrong yes costs one more process, while a wrong no may hide a failure. */
static bool names_resource(const struct observation *observation)
{
	if (!resource)
		resource =
			regex_of("(?i)memory(?![ _]?format)|vram|\\bOOM\\b|\\d ?[GM]i?B\\b|alloc|resources|in use|busy|"
				 "occupied|EADDRINUSE|\\bports?\\b");
	return regex_search(resource, observation->message) ||
	       (observation->outcome == OUTCOME_XFAILED && regex_search(resource, observation->traceback));
}

/*
 * Whether a test speaks of a host or a server that it could not reach. A bare "Connection refused" is left out, because
 * that is what ranks say when one of them has failed, and a void attempt would hide that the test is flaky.
 */
static bool names_network(const struct observation *seen)
{
	if (!network_error) {
		network_error = regex_of(
			"(?i)network is unreachable|no route to host|name resolution|name or service not known|"
			"could not resolve|couldn't connect|\\[Errno (?:99|111)\\]|connect_ex\\b|"
			"(?:URL|Proxy|NewConnection|ConnectionRefused|gai)Error");
		network_skip =
			regex_of("(?i)network|internet|offline|download|reach|\\bconnect|\\bserver|proxy|\\bDNS\\b");
	}
	return regex_search(network_error, seen->message) || regex_search(network_error, seen->traceback) ||
	       regex_search(network_error, seen->output) ||
	       (seen->outcome == OUTCOME_SKIPPED && regex_search(network_skip, seen->message));
}

void signatures_close(void)
{
	signer_drop(&signer);
	regex_drop(&resource);
	regex_drop(&network_error);
	regex_drop(&network_skip);
}

char *signatures_stop_line(const struct run *run, const struct observation *seen)
{
	const char *texts[] = { seen->message, seen->traceback, seen->output };
	char *line = NULL;

	for (size_t i = 0; !line && i < ARRAY_LEN(texts); i++)
		line = settings_stop_line(&run->settings, texts[i]);
	return line;
}

static int number_of(struct work *work, const struct observation *seen)
{
	struct result_row row = { .cause = CAUSE_NAMES[seen->cause],
				  .message = seen->message,
				  .traceback = seen->traceback,
				  .output = seen->output,
				  .outcome = seen->outcome };
	SCOPED(str) char *text = signature_of(signatures_signer(), &row);
	size_t *number = string_index_at(&work->signature_numbers, text);

	if (!*number) {
		strv_push(&work->signatures, text);
		*number = (size_t)judge_add_signature(&work->judge);
	}
	return (int)*number;
}

void signatures_add_facts(struct run *run, const struct observation *seen, struct ended_attempt *attempt)
{
	/* Trials and runs with --repeat are there to show each failure, so theirs are not grouped. */
	if (outcome_is_failure(seen->outcome) && !run->traits.expects_failures && run->settings.policy.repeat == 1)
		attempt->signature = number_of(run->work, seen);
	bool may_be_waived = attempt->signature && run->settings.waives;
	SCOPED(str) char *stop_line = may_be_waived ? signatures_stop_line(run, seen) : NULL;

	attempt->names_resource = (may_be_waived || attempt->process.on_shared_gpu) && names_resource(seen);
	attempt->lacked_network =
		attempt->process.has_own_network && seen->outcome != OUTCOME_PASSED && names_network(seen);
	attempt->shows_lasting_damage =
		may_be_waived && (stop_line || gpu_error_is_sticky(seen->message) ||
				  gpu_error_is_sticky(seen->traceback) || gpu_error_is_sticky(seen->output));
}

void signatures_warn_of_common(struct run *run)
{
	const struct judge *judge = &run->work->judge;

	run_log(run, "warning: %d of the %d tests so far failed in the same way: %s",
		judge_signature(judge, judge->common_signature)->first_attempts, run->pace.first_attempts,
		run->work->signatures.items[judge->common_signature - 1]);
	run_note(run, UPDATE_OF_TROUBLE);
}

void signatures_log_waiver(struct run *run, int node, const struct ruling *ruling)
{
	struct work *work = run->work;

	if (ruling->actions & JUDGE_DO_LOG_WITHDRAWAL)
		run_log(run, "%s passed in a fresh process, so tests that fail like this are retried again: %s",
			work_nodeid(work, node), work->signatures.items[ruling->signature - 1]);
	if (!(ruling->actions & JUDGE_DO_LOG_WAIVER))
		return;
	if (ruling->signature == work->judge.common_signature)
		eta_forget_retries(&work->eta);
	run_log(run, "restarts do not help, so the test process now goes on after this failure: %s",
		work->signatures.items[ruling->signature - 1]);
}

const char *signatures_common(const struct run *run, int *failed, int *of)
{
	int signature = run->work ? run->work->judge.common_signature : NO_SIGNATURE;
	const struct signature_evidence *evidence = signature ? judge_signature(&run->work->judge, signature) : NULL;

	if (!evidence || !signature_is_common(evidence, run->pace.first_attempts))
		return NULL;
	*failed = evidence->first_attempts;
	*of = run->pace.first_attempts;
	return run->work->signatures.items[signature - 1];
}
