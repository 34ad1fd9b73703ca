#include "daemon/triage/bundle_trials.h"

static const char DOCUMENT[] = "bundle_trials";

const char *const REPRODUCTION_NAMES[] = { "pending", "same_failure", "other_failure", "no_failure", "no_result" };

/* clang-format off */
#define OWN(member) FIELD(struct bundle_trials, member)
static const struct field TRIAL[] = {
	ENUM_FIELD("result", struct bundle_trial, result, REPRODUCTION_NAMES, REPRODUCTION_PENDING),
	FIELD(struct bundle_trial, detail), FIELD(struct bundle_trial, output), FIELD(struct bundle_trial, broken), { 0 }
}, TRIALS[] = {
	OWN(tests), OWN(script), OWN(script_env), OWN(failed_in), STRUCT_FIELD(struct bundle_trials, logging, TRIAL),
	STRUCT_FIELD(struct bundle_trials, repro, TRIAL), OWN(lead_time), OWN(limit), { 0 }
};
/* clang-format on */

struct bundle_trials bundle_trials_load(struct store *store, struct scope run)
{
	SCOPED(json) cJSON *document = store_document(store, run, DOCUMENT);
	struct bundle_trials trials = { 0 };

	codec_decode(TRIALS, &trials, document);
	return trials;
}

struct library_logs bundle_trials_logs(struct store *store, struct scope run)
{
	SCOPED(json) cJSON *document = store_document(store, run, LOGS_DOCUMENT);
	struct library_logs logs = { 0 };

	codec_decode(LIBRARY_LOGS_FIELDS, &logs, document);
	return logs;
}

void bundle_trials_save(struct store *store, struct scope run, const struct bundle_trials *trials)
{
	SCOPED(json) cJSON *document = codec_encode(TRIALS, trials, cJSON_CreateObject());

	store_put_document(store, run, DOCUMENT, document);
}

void bundle_trials_drop(struct bundle_trials *trials)
{
	codec_drop(TRIALS, trials);
}
