#include "daemon/engine/provenance.h"

#include <math.h>

#include "common/clock.h"
#include "common/secrets.h"
#include "common/text.h"
#include "daemon/intake/fingerprint.h"
#include "daemon/loop/background.h"

static const double PROBE_TIMEOUT = 300, CLUSTER_PROBE_INTERVAL = 300, TRUSTED_FOR = 2;

struct provenance {
	bool is_due, is_probing;
	double probed_at, trusted_until;
};

static struct provenance *provenance_of(struct run *run)
{
	if (!run->provenance) {
		run->provenance = xcalloc(1, sizeof *run->provenance);
		*run->provenance =
			(struct provenance){ .is_due = true, .probed_at = mono_now(), .trusted_until = -INFINITY };
	}
	return run->provenance;
}

void provenance_trust(struct run *run)
{
	provenance_of(run)->trusted_until = mono_now() + TRUSTED_FOR;
	run->provenance->is_due = false;
}

void provenance_doubt(struct run *run)
{
	provenance_of(run)->is_due = true;
}

/* A cluster's hosts cannot see the list of files that is checked before each batch. */
void provenance_note_batch(struct run *run)
{
	if (run->record.placement.kind == DEVICE_CLUSTER &&
	    mono_now() > provenance_of(run)->probed_at + CLUSTER_PROBE_INTERVAL)
		provenance_doubt(run);
}

bool provenance_is_in_doubt(const struct run *run)
{
	return !run->provenance || run->provenance->is_due || run->provenance->is_probing;
}

static cJSON *fingerprint_now(const struct run *run, const cJSON *probe)
{
	return fingerprint_make(probe, &run->env, run->options, json_get(run->project, "injections"),
				&run->record.placement);
}

static void record_change(struct run *run, const cJSON *differences, const char *host)
{
	SCOPED(buf) struct buf message = { 0 };
	cJSON *data = cJSON_CreateObject();
	int listed = 0;

	buf_printf(&message, "the environment %s%s:", host ? "differs on " : "changed", str_or(host, ""));
	JSON_EACH(difference, differences)
		if (listed++ < 8)
			buf_printf(&message, "%s %s", listed > 1 ? "," : "", json_str(difference, "key"));
	json_set_str(data, "message", message.data);
	json_set_str(data, "host", host);
	json_set(data, "differences", json_copy(differences));
	run_event(run, "environment", 0, data);
}

static const char *changed_code(const cJSON *differences)
{
	JSON_EACH(difference, differences)
		if (difference_is_of_code(json_str(difference, "key")))
			return json_str(difference, "key");
	return NULL;
}

/* Returns whether the run may go on. */
static bool compare(struct run *run, const cJSON *probe)
{
	SCOPED(json) cJSON *latest = store_document(loop.store, run->scope, "latest_fingerprint");
	SCOPED(json) cJSON *first = latest ? NULL : store_document(loop.store, run->scope, "fingerprint");
	SCOPED(json) cJSON *now = fingerprint_now(run, probe);
	SCOPED(json) cJSON *differences = cJSON_CreateArray();
	bool accepted = run->record.accept_environment;

	fingerprint_differences(latest ? latest : first, now, differences);
	run_edit(run)->accept_environment = false;
	if (!json_first(differences))
		return true;
	record_change(run, differences, NULL);
	if (run->phase < RUN_FROZEN) { /* nothing has been tested on the old one */
		SCOPED(str) char *code = fingerprint_code(now, probe, run->options);

		store_put_document(loop.store, run->scope, "fingerprint", now);
		store_set_code(loop.store, run->scope, code);
	} else if (changed_code(differences) && !accepted) {
		run_halt(
			run, REASON_ENVIRONMENT_CHANGED,
			"%s changed in mid-run: put it back and resume, or use 'campaign resume %ld --accept-environment'",
			changed_code(differences), run->scope.campaign);
		return false;
	} else {
		store_put_document(loop.store, run->scope, "latest_fingerprint", now);
		if (changed_code(differences))
			store_set_code(loop.store, run->scope, NULL); /* it says nothing of flakiness any more */
	}
	return true;
}

static void on_probed(void *owner, const struct task_result *result)
{
	struct run *run = owner;
	SCOPED(json) cJSON *probe = run->settings.framework->read_probe(result->out);
	bool is_heard = !run->dropped && !result->cancelled;

	run->provenance->is_probing = false;
	run->provenance->probed_at = mono_now();
	if (!is_heard || !probe || !compare(run_root(run), probe))
		provenance_doubt(run);
	if (is_heard && !probe)
		run_halt(run, REASON_PREFLIGHT_FAILED, "%s does not work any more: %s; mend it and resume",
			 run->settings.python, result->problem);
	run_release(run);
}

void provenance_advance(struct run *run, bool is_wanted)
{
	struct provenance *provenance = provenance_of(run);
	SCOPED(strv) struct strv argv = { 0 };
	SCOPED(strv) struct strv secrets = { 0 };

	/* Whatever kept a run off its devices also gave the environment time to change. */
	provenance->is_due |= !run->holdings && mono_now() > provenance->trusted_until;
	if (!provenance->is_due || provenance->is_probing || !is_wanted)
		return;
	SCOPED(json) cJSON *request = cJSON_CreateObject();
	SCOPED(str) char *identity = run_artifact(run, "identity");

	json_set_str(request, "dir", run->settings.dir);
	json_set_str(request, "identity", identity);
	const char *input = run->settings.framework->probe(run->options, request, &argv);

	secrets_of(&run->env, &secrets);
	provenance->is_due = false;
	provenance->is_probing = true;
	run_task(&(struct task_spec){ &argv, &run->env, run->settings.dir, input, PROBE_TIMEOUT, &secrets }, on_probed,
		 run_hold(run));
}

bool provenance_knows_host(const struct run *run, const char *host)
{
	return strv_contains(&run_root(run)->record.known_hosts, host);
}

void provenance_record_host(struct run *reporter, const char *host, const char *probe_output)
{
	struct run *run = run_root(reporter);
	SCOPED(json) cJSON *probe = run->settings.framework->read_probe(probe_output);
	SCOPED(json) cJSON *stored = store_document(loop.store, run->scope, "hosts");
	SCOPED(json) cJSON *hosts = stored ? json_steal(&stored) : cJSON_CreateObject();
	SCOPED(json) cJSON *differences = cJSON_CreateArray();

	if (!probe || !host || json_get(hosts, host))
		return;
	cJSON *fingerprint = json_set(hosts, host, fingerprint_now(run, probe));

	json_set_str(json_object_at(fingerprint, "system"), "host", host);
	store_put_document(loop.store, run->scope, "hosts", hosts);
	strv_push(&run_edit(run)->known_hosts, host);
	fingerprint_differences(json_first(hosts), fingerprint, differences);
	for (int i = cJSON_GetArraySize(differences); i-- > 0;)
		if (str_equal(json_str(cJSON_GetArrayItem(differences, i), "key"), "system.host"))
			cJSON_DeleteItemFromArray(differences, i);
	if (json_first(differences)) {
		record_change(run, differences, host);
		strv_push(&run->record.odd_hosts, host);
	}
}
