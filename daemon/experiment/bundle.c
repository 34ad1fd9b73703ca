/*
 * The trials of a bundle: its test with the libraries' logging on, and then its script in place of that test. All that
 * it knows is in the store (triage/bundle_trials.h).
 */
#include "daemon/engine/run_commands.h"
#include "daemon/engine/signatures.h"
#include "daemon/experiment/kind.h"
#include "daemon/store/journal.h"
#include "daemon/store/results.h"
#include "daemon/triage/bundle_trials.h"
#include "daemon/triage/reproduced.h"
#include "daemon/triage/same_failure.h"

/* A trial whose process ends early is tried again, and gives no result after this many times. */
enum { MOST_BROKEN_TRIALS = 2 };

/* A script must start its runner and run the earlier tests before the test's own limit begins to matter. */
static const double LEAD_TIME_FACTOR = 3, SPARE_SECONDS = 5, UNKNOWN_LEAD_TIME = 60;

static const char *failed_test(const struct bundle_trials *trials)
{
	return trials->tests.items[trials->tests.count - 1];
}

static double script_limit(const struct run *run, const struct bundle_trials *trials)
{
	if (trials->limit <= 0)
		return run_timeout_for(run, failed_test(trials)) + UNKNOWN_LEAD_TIME;
	return trials->limit + LEAD_TIME_FACTOR * trials->lead_time + SPARE_SECONDS;
}

static bool next(struct run *run, struct trial_spec *trial)
{
	SCOPED(bundle_trials) struct bundle_trials trials = bundle_trials_load(loop.store, run_scope(run));

	if (!trials.tests.count)
		return false;
	if (trials.logging.result == REPRODUCTION_PENDING) {
		*trial = (struct trial_spec){ .runs_each = trials.tests.count == 1, .overrides.logs_calls = true };
		strv_extend(&trial->tests, trials.tests.items);
		run_log(run, "running %s with the libraries' logging on", failed_test(&trials));
	} else if (trials.script && trials.repro.result == REPRODUCTION_PENDING) {
		*trial = (struct trial_spec){ .runs_each = true,
					      .overrides = { .script = xstrdup(trials.script),
							     .timeout = script_limit(run, &trials) } };
		strv_extend(&trial->overrides.script_env, trials.script_env.items);
		strv_push(&trial->tests, failed_test(&trials));
		run_log(run, "running repro.sh in a clean environment");
	}
	return trial->tests.count;
}

/* A test's verdict, with texts of its own. */
struct verdict {
	struct result_row row;
	struct strv texts;
};

static void verdict_drop(struct verdict *verdict)
{
	strv_drop(&verdict->texts);
}

static bool copy_row(void *context, const struct result_row *row)
{
	struct verdict *verdict = context;
	struct result_row *copy = &verdict->row;
	const char **texts[] = { &copy->nodeid, &copy->cause, &copy->message, &copy->traceback, &copy->output };

	*copy = row->provisional ? *row->provisional : *row;
	copy->provisional = NULL;
	for (size_t i = 0; i < ARRAY_LEN(texts); i++) {
		if (!*texts[i])
			continue;
		strv_push(&verdict->texts, *texts[i]);
		*texts[i] = verdict->texts.items[verdict->texts.count - 1];
	}
	return false;
}

static struct verdict read_verdict(struct scope run, long node)
{
	struct verdict verdict = { .row = { .node = node, .outcome = OUTCOME_PENDING } };

	store_visit_result(loop.store, run, node, copy_row, &verdict);
	return verdict;
}

/*
 * Where a timeout finds a test is partly chance, so any timeout is the same failure. So is any abort, whose signature
 * is made of the last line printed, which may now be one of a log.
 */
static bool is_same_failure(const struct result_row *before, const struct result_row *now)
{
	SCOPED(failure_comparer) struct failure_comparer comparer = { 0 };
	SCOPED(str) char *old_signature = signature_of(signatures_signer(), before);
	SCOPED(str) char *new_signature = signature_of(signatures_signer(), now);

	return (before->outcome == OUTCOME_TIMEDOUT && now->outcome == OUTCOME_TIMEDOUT) ||
	       (cause_parse(before->cause) == CAUSE_SIGABRT && cause_parse(now->cause) == CAUSE_SIGABRT) ||
	       signatures_are_alike(&comparer, old_signature, new_signature);
}

static enum trial_ending ending_of(const struct run *trial, const struct result_row *row)
{
	struct trial_facts facts = { .last = { .outcome = row->outcome, .cause = cause_parse(row->cause) },
				     .processes = store_count_processes(loop.store, run_scope(trial)) };

	if (!run_trial_facts(trial, &facts))
		return TRIAL_NO_TEST;
	return run_view(trial).plan->runs_each ? TRIAL_HAS_VERDICT : trial_judge(&facts);
}

static void judge(struct bundle_trial *result, const struct result_row *before, const struct result_row *now,
		  bool is_script)
{
	result->detail = text_first_line(str_or(now->message, outcome_name(now->outcome)));
	if (now->outcome <= OUTCOME_XFAILED)
		result->result = REPRODUCTION_NO_FAILURE;
	else if (!outcome_is_failure(now->outcome) || cause_parse(now->cause) == CAUSE_WINDOW)
		result->result = REPRODUCTION_NO_RESULT;
	else if (is_script ? script_reproduces(before, now) : is_same_failure(before, now))
		result->result = REPRODUCTION_SAME_FAILURE;
	else
		result->result = REPRODUCTION_OTHER_FAILURE;
}

/* Takes from the test's last attempt the script's output, or else the times from which the script's limit follows. */
static void read_attempt(struct bundle_trials *trials, struct scope trial, long node, bool is_script)
{
	SCOPED(json) cJSON *last = store_last_attempt(loop.store, trial, node);
	SCOPED(json) cJSON *batches = store_batches(loop.store, trial);
	const cJSON *batch = cJSON_GetArrayItem(batches, cJSON_GetArraySize(batches) - 1);

	if (is_script) {
		str_assign(&trials->repro.output, json_str(last, "output"));
	} else if (last && batch) {
		trials->limit = json_num(last, "timeout", 0);
		trials->lead_time = fmax(0, time_from_json(last, "started", 0) - json_num(batch, "started", 0));
	}
}

static void learn(struct run *run, const struct run *trial)
{
	SCOPED(bundle_trials) struct bundle_trials trials = bundle_trials_load(loop.store, run_scope(run));
	struct scope failed_in = { .campaign = run_scope(run).campaign, .run = trials.failed_in };
	long node = store_find_node(loop.store, failed_in.campaign, failed_test(&trials));
	SCOPED(verdict) struct verdict before = read_verdict(failed_in, node);
	SCOPED(verdict) struct verdict now = read_verdict(run_scope(trial), node);
	bool is_script = run_view(trial).plan->variation.script;
	struct bundle_trial *result = is_script ? &trials.repro : &trials.logging;
	enum trial_ending ending = ending_of(trial, &now.row);

	if (ending == TRIAL_DISTURBED)
		return;
	if (ending == TRIAL_HAS_VERDICT) {
		judge(result, &before.row, &now.row, is_script);
		read_attempt(&trials, run_scope(trial), node, is_script);
	} else if (ending != TRIAL_BROKE || ++result->broken == MOST_BROKEN_TRIALS) {
		result->result = REPRODUCTION_NO_RESULT;
		result->detail = xstrdup(ending == TRIAL_TOO_LONG ? "it is longer than the longest window"
								  : trial_obstacle(ending));
	}
	bundle_trials_save(loop.store, run_scope(run), &trials);
}

static void conclude(struct run *run)
{
	static const char *const summaries[] = { [REPRODUCTION_PENDING] = "repro.sh was not run",
						 [REPRODUCTION_SAME_FAILURE] = "repro.sh failed as the test had",
						 [REPRODUCTION_OTHER_FAILURE] = "repro.sh failed in another way",
						 [REPRODUCTION_NO_FAILURE] = "repro.sh did not fail",
						 [REPRODUCTION_NO_RESULT] = "repro.sh could not be run to its end" };
	SCOPED(bundle_trials) struct bundle_trials trials = bundle_trials_load(loop.store, run_scope(run));
	SCOPED(json) cJSON *answer = cJSON_CreateObject();

	json_set_str(answer, "summary", summaries[trials.repro.result]);
	SCOPED(str) char *text = json_text(answer);

	run_conclude(run, text);
}

const struct experiment_kind BUNDLE_TRIALS = { .name = "bundle",
					       .runs_one_trial_at_a_time = true,
					       .keeps_first_verdict = true,
					       .next = next,
					       .learn = learn,
					       .conclude = conclude };
