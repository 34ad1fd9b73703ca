/* Taking a run's fingerprint again, and stopping it if the code under test has changed. */
#include "common/clock.h"
#include "common/secrets.h"
#include "common/text.h"
#include "daemon/engine/slot.h"
#include "daemon/intake/fingerprint.h"
#include "daemon/store/runs.h"
#include "daemon/worker/task.h"

static const double PROBE_TIMEOUT = 300;

static cJSON *fingerprint_now(const struct run *run, const cJSON *probe)
{
	return fingerprint_make(probe, &run->env, run->options, json_get(run->project, "injections"),
				run_placement(run));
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

static void compare(struct run *run, const cJSON *probe)
{
	SCOPED(json) cJSON *latest = store_document(engine.store, run->scope, "latest_fingerprint");
	SCOPED(json) cJSON *first = latest ? NULL : store_document(engine.store, run->scope, "fingerprint");
	SCOPED(json) cJSON *now = fingerprint_now(run, probe);
	SCOPED(json) cJSON *differences = cJSON_CreateArray();
	bool accepted = json_bool(run->memory, "accept_environment");

	fingerprint_differences(latest ? latest : first, now, differences);
	run_remember(run, "accept_environment", NULL);
	if (!json_first(differences))
		return;
	record_change(run, differences, NULL);
	if (!run->frozen) { /* nothing has been tested on the old one */
		SCOPED(str) char *code = fingerprint_code(now, probe, run->options);

		store_put_document(engine.store, run->scope, "fingerprint", now);
		store_set_code(engine.store, run->scope, code);
	} else if (changed_code(differences) && !accepted) {
		run_halt(
			run, "environment_changed",
			"%s changed in mid-run: put it back and resume, or use 'campaign resume %ld --accept-environment'",
			changed_code(differences), run->scope.campaign);
		run->probe_due = true;
	} else {
		store_put_document(engine.store, run->scope, "latest_fingerprint", now);
		if (changed_code(differences))
			store_set_code(engine.store, run->scope, NULL); /* it says nothing of flakiness any more */
	}
}

static void on_probed(void *owner, const struct task_result *result)
{
	struct run *run = owner;
	SCOPED(json) cJSON *probe = probe_parse(result->out);

	run->probing = false;
	run->probed_at = mono_now();
	if (run->dropped || result->cancelled) {
		run->probe_due = true;
	} else if (probe) {
		compare(run, probe);
	} else {
		run_halt(run, "preflight_failed", "%s does not work any more: %s; mend it and resume",
			 run->settings.python, result->problem);
		run->probe_due = true;
	}
	run_release(run);
}

void provenance_advance(struct run *run)
{
	SCOPED(strv) struct strv argv = { 0 };
	SCOPED(strv) struct strv secrets = { 0 };

	/* Whatever kept a run off its devices also gave the environment time to change. */
	if (!run->holdings && (!run->just_probed || mono_now() > run->probed_at + 2))
		run->probe_due = true;
	if (!run->probe_due || run->probing || !run->holdings || run->leave != STAY || run->wish != WISH_GO)
		return;
	LIST_EACH(holding, run->holdings)
		if (holding_is_working(holding))
			run->probing = true;
	if (!run->probing)
		return;
	SCOPED(json) cJSON *request = cJSON_CreateObject();
	SCOPED(str) char *identity = run_artifact(run, "identity");

	json_set_str(request, "dir", run->settings.dir);
	json_set_str(request, "identity", identity);
	SCOPED(str) char *argument = json_text(request);

	argv_for_python(&argv, run->settings.python, argument);
	secrets_of(&run->env, &secrets);
	run->probe_due = false;
	task_start(engine.loop,
		   &(struct task_spec){ &argv, &run->env, run->settings.dir, probe_script(), PROBE_TIMEOUT, &secrets },
		   on_probed, run_hold(run));
}

void provenance_record_host(struct run *run, const char *host, const char *probe_output)
{
	SCOPED(json) cJSON *probe = probe_parse(probe_output);
	SCOPED(json) cJSON *stored = store_document(engine.store, run->scope, "hosts");
	SCOPED(json) cJSON *hosts = stored ? json_steal(&stored) : cJSON_CreateObject();
	SCOPED(json) cJSON *differences = cJSON_CreateArray();

	if (!probe || json_get(hosts, host))
		return;
	cJSON *fingerprint = json_set(hosts, host, fingerprint_now(run, probe));

	json_set_str(json_object_at(fingerprint, "system"), "host", host);
	store_put_document(engine.store, run->scope, "hosts", hosts);
	json_set_bool(json_object_at(run->memory, "known_hosts"), host, true);
	run->memory_changed = true;
	fingerprint_differences(json_first(hosts), fingerprint, differences);
	for (int i = cJSON_GetArraySize(differences); i-- > 0;)
		if (str_equal(json_str(cJSON_GetArrayItem(differences, i), "key"), "system.host"))
			cJSON_DeleteItemFromArray(differences, i);
	if (json_first(differences)) {
		record_change(run, differences, host);
		json_push_str(json_array_at(run->memory, "odd_hosts"), host);
	}
}
