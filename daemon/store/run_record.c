#include "daemon/store/run_record.h"

#include "daemon/store/sql.h"

const char *const DEVICE_KIND_NAMES[] = { NULL, "cpu", "gpu", "cluster" };
static const char *const INTENTS[] = { "go", "pause", "halt", "cancel" };
static const char *const ENDS[] = { NULL, "completed", "cancelled", "halted", "paused" };

/* clang-format off */
#define OWN(member) FIELD(struct run_record, member)
#define OF(part, member) FIELD_AS(#member, struct run_record, part.member)
#define SECONDS(name, index) { .key = (name), .offset = (index) * sizeof(double), .type = FIELD_NUMBER }

static const struct field PLACEMENT[] = {
	ENUM_FIELD("kind", struct placement, kind, DEVICE_KIND_NAMES, DEVICE_NONE), FIELD(struct placement, wanted),
	FIELD(struct placement, vendor), FIELD(struct placement, arch), FIELD(struct placement, buses),
	FIELD(struct placement, hide_gpus), { 0 }
}, AVOIDED_HOST[] = {
	FIELD(struct avoided_host, host), FIELD(struct avoided_host, times), FIELD(struct avoided_host, until), { 0 }
}, STREAK[] = {
	FIELD(struct slot_streak, slot), FIELD_AS("aborts", struct slot_streak, streak.aborts),
	FIELD_AS("timeouts", struct slot_streak, streak.timeouts), { 0 }
}, DOMAIN_FIELDS[] = {
	FIELD(struct failure_domain, name), FIELD(struct failure_domain, buses), FIELD(struct failure_domain, forgiven_up_to),
	FIELD_AS("passed_elsewhere", struct failure_domain, evidence.passed_elsewhere),
	FIELD_AS("passed_here", struct failure_domain, evidence.passed_here),
	FIELD_AS("shared", struct failure_domain, evidence.shared), { 0 }
}, SLOT_SECONDS[] = {
	SECONDS("tests", ACTIVITY_TESTS), SECONDS("startup", ACTIVITY_STARTUP), SECONDS("checks", ACTIVITY_CHECKS),
	SECONDS("idle", ACTIVITY_IDLE), { 0 }
}, RECORD[] = {
	STRUCT_FIELD(struct run_record, placement, PLACEMENT), OF(devices, ever_passed), OF(devices, host_problem),
	LIST_FIELD_AS("avoided_hosts", struct run_record, devices.avoided_hosts, AVOIDED_HOST),
	ENUM_FIELD("intent", struct run_record, control.intent, INTENTS, INTENT_GO), OF(control, urgent), OF(control, pause_until),
	ENUM_FIELD("halt_reason", struct run_record, halt_reason, REASON_NAMES, REASON_NONE), OWN(halt_detail),
	OWN(submitted_at), OWN(ignore_window_until), OWN(accept_environment), OWN(readmits),
	LIST_FIELD(struct run_record, late_exclusions, EXCLUSION_FIELDS),
	LIST_FIELD_AS("sites", struct run_record, domains, DOMAIN_FIELDS),
	LIST_FIELD(struct run_record, streaks, STREAK), OWN(trips), OWN(deferred),
	OWN(boot_id), FIELD_AS("careful", struct run_record, sync_start), OWN(warned_of_hazards), OWN(known_hosts), OWN(odd_hosts), OWN(config_args),
	OWN(last_trial), OWN(unread), OWN(is_judged), OWN(has_asked_for_diagnosis), OWN(has_asked_for_culprits),
	OWN(has_combined_coverage), ENUM_FIELD("reported_end", struct run_record, reported_end, ENDS, RUN_END_NONE),
	OWN(submitted), OWN(sets), OWN(found_jobs), FIELD_AS("in_company", struct run_record, on_shared_gpu),
	FIELD_AS("measured_seconds", struct run_record, headroom.seconds), OF(headroom, job_seconds),
	STRUCT_FIELD(struct run_record, slot_seconds, SLOT_SECONDS), OWN(failures), OWN(answer), { 0 }
};
/* clang-format on */

void store_set_record(struct store *store, struct scope run, const struct run_record *record)
{
	SCOPED(json) cJSON *encoded = codec_encode(RECORD, record, cJSON_CreateObject());

	sql_write(store, "UPDATE run SET memory = ?3 WHERE campaign = ?1 AND number = ?2", run, encoded);
}

struct run_record run_record_of(const cJSON *row)
{
	struct run_record record = { 0 };

	codec_decode(RECORD, &record, json_get(row, "memory"));
	if (!record.failures)
		record.failures = cJSON_CreateArray();
	return record;
}

void run_record_drop(struct run_record *record)
{
	codec_drop(RECORD, record);
}

cJSON *run_record_slot_seconds(const struct run_record *record)
{
	return record->placement.kind ? codec_encode(SLOT_SECONDS, record->slot_seconds, cJSON_CreateObject()) : NULL;
}
