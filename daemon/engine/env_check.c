#include "daemon/engine/env_check.h"

#include "common/clock.h"
#include "common/fs.h"
#include "common/inherited.h"
#include "common/secrets.h"
#include "daemon/engine/run_private.h"
#include "daemon/intake/fingerprint.h"
#include "daemon/loop/background.h"
#include "daemon/store/events.h"
#include "daemon/worker/identity.h"

static const double PROBE_TIMEOUT = 300, CLUSTER_PROBE_INTERVAL = 300, TRUSTED_FOR = 2;
enum { PROBE_TRIES = 3 };

struct env_check {
	bool is_due, is_urgent, is_probing;
	bool has_new_code; /* The code has changed before any test ran, and the run has yet to act on that. */
	int unanswered;    /* how many probes in a row have given no answer */
	double probed_at, trusted_until;
};

static struct env_check *env_check_of(struct run *run)
{
	if (!run->env_check) {
		run->env_check = xcalloc(1, sizeof *run->env_check);
		*run->env_check =
			(struct env_check){ .is_due = true, .probed_at = mono_now(), .trusted_until = -INFINITY };
	}
	return run->env_check;
}

void env_check_note_fresh(struct run *run)
{
	env_check_of(run)->trusted_until = mono_now() + TRUSTED_FOR;
	run->env_check->is_due = false;
}

void env_check_request(struct run *run)
{
	env_check_of(run)->is_due = true;
}

void env_check_request_now(struct run *run)
{
	env_check_request(run);
	run->env_check->is_urgent = true;
}

static char *rewrites_path(const struct run *run)
{
	return run_artifact(run, "identity" REWRITES_SUFFIX);
}

void env_check_set_up_worker(const struct run *run, enum device_kind kind, struct setup *setup)
{
	SCOPED(str) char *path = run_artifact(run, "identity");
	SCOPED(buf) struct buf list = { 0 };

	if (kind != DEVICE_CLUSTER) {
		setup->identity = xstrdup(path);
		return;
	}
	SCOPED(strv) struct strv files = { 0 };
	SCOPED(rewrites) struct rewrites rewrites = { .path = rewrites_path(run) };

	identity_read(path, &list);
	identity_paths(&list, &files);
	rewrites_update(&rewrites, NULL);
	STRV_EACH(file, &files)
		if (!rewrites_include(&rewrites, file))
			strv_push(&setup->watched, file);
}

void env_check_note_rewrite(const struct run *run, const char *file)
{
	SCOPED(str) char *notes = rewrites_path(run);

	rewrites_note(notes, file);
}

/* A cluster's worker notices only the changes during its own life, so the probe also runs now and then. */
void env_check_note_batch(struct run *run)
{
	if (run->record.placement.kind == DEVICE_CLUSTER &&
	    mono_now() > env_check_of(run)->probed_at + CLUSTER_PROBE_INTERVAL)
		env_check_request(run);
}

bool env_check_is_pending(const struct run *run)
{
	return !run->env_check || run->env_check->is_due || run->env_check->is_probing;
}

static void record_change(struct run *run, const cJSON *differences, const char *host)
{
	SCOPED(buf) struct buf message = { 0 };
	SCOPED(json) cJSON *data = cJSON_CreateObject();
	int listed = 0;

	buf_printf(&message, "the environment %s%s:", host ? "differs on " : "changed", str_or(host, ""));
	JSON_EACH(difference, differences)
		if (listed++ < 8)
			buf_printf(&message, "%s %s", listed > 1 ? "," : "", json_str(difference, "key"));
	json_set_str(data, "message", message.data);
	json_set_str(data, "host", host);
	json_set(data, "differences", json_copy(differences));
	store_add_event(loop.store, run->scope, wall_now(), "environment", 0, data);
	loop_commit_soon();
}

/*
 * Returns the key of the first difference in the code under test. The hash of the checkout's diff also covers data and
 * what tests have rewritten, so it is ignored if the probe has compared the sources themselves.
 */
static const char *changed_code(const struct run *run, const cJSON *differences, bool sources_were_compared)
{
	JSON_EACH(difference, differences)
		if (difference_is_of_code(difference, run->build.probe.fingerprint) &&
		    !(sources_were_compared &&
		      is_choice("checkout.dirty|checkout.diff_sha256", json_str(difference, "key"))))
			return json_str(difference, "key");
	return NULL;
}

/* The edited file may be one that git does not track, which is no part of the fingerprint. */
static void add_edited_source(const struct probe_answer *probe, cJSON *differences)
{
	if (!probe->edited)
		return;
	cJSON *difference = json_push_object(differences);

	json_set_str(difference, "key", "checkout.source");
	json_set_str(difference, "a", NULL);
	json_set_str(difference, "b", probe->edited);
}

static void halt_for_change(struct run *run, const char *key, const struct probe_answer *probe)
{
	const char *file = str_starts(key, "checkout.") ? probe->edited : NULL;

	run_halt(run, REASON_ENVIRONMENT_CHANGED,
		 "%s changed during the run%s: undo that and resume, or use 'campaign resume %ld --accept-environment'",
		 key, file ? FORMATTED(" (see %s)", file) : "", run->scope.campaign);
}

/*
 * Compares the probe's answer with the run's latest fingerprint, and returns whether the run may go on. A trial goes by
 * that of its parent, which after each build that the parent makes is the fingerprint of that build.
 */
static bool compare(const struct run *probed, const struct probe_answer *probe)
{
	struct run *run = run_root(probed);
	const struct run *tested = probed->plan.variation.build_folder ? probed : run;
	SCOPED(json) cJSON *latest = store_document(loop.store, run->scope, "latest_fingerprint");
	SCOPED(json) cJSON *first = latest ? NULL : store_document(loop.store, run->scope, "fingerprint");
	SCOPED(json) cJSON *now = fingerprint_make(probe, run_project(tested), &run->record.placement);
	SCOPED(json) cJSON *differences = cJSON_CreateArray();

	fingerprint_differences(latest ? latest : first, now, differences);
	add_edited_source(probe, differences);
	if (!json_first(differences))
		return true;
	const char *code_key = changed_code(tested, differences, probe->compared);

	record_change(run, differences, NULL);
	if (run->phase < RUN_FROZEN) { /* No test has run yet, so the new fingerprint replaces the old. */
		SCOPED(str) char *code = fingerprint_code(now, probe, &run->spec);

		store_put_document(loop.store, run->scope, "fingerprint", now);
		store_set_code(loop.store, run->scope, code);
		env_check_of(run)->has_new_code |= code_key != NULL;
	} else if (code_key && !run->record.accept_environment) {
		halt_for_change(run, code_key, probe);
		return false;
	} else {
		store_put_document(loop.store, run->scope, "latest_fingerprint", now);
		/* After any change of the checkout, even of data, the run says nothing of flakiness any more. */
		if (changed_code(tested, differences, false))
			store_set_code(loop.store, run->scope, NULL);
	}
	return true;
}

/* Halts the run if no test could run at all. --accept-environment does not override that. */
static bool can_run_tests(struct run *run, const struct probe_answer *probe, const char *problem)
{
	struct err e;

	/* The daemon may have been started again, from a shell with lower limits. */
	if (run->record.placement.kind != DEVICE_CLUSTER && inherited_check(&run->build.env, &e) < 0)
		run_halt(run, REASON_ENVIRONMENT_CHANGED, "%s; then resume", e.msg);
	else if (!probe)
		run_halt(run, REASON_ENVIRONMENT_CHANGED, "%s does not work in %s any more: %s; put it back and resume",
			 str_or(run->build.python, "the probe"), run->build.dir, problem);
	else if (probe->problem)
		run_halt(run, REASON_ENVIRONMENT_CHANGED, "%s; put it back and resume", probe->problem);
	else if (run->build.python && !json_get(probe->fingerprint, "pytest"))
		run_halt(run, REASON_ENVIRONMENT_CHANGED, "%s has no pytest any more: put it back and resume",
			 run->build.python);
	else
		return true;
	return false;
}

/* Makes the probe's list of files the one that workers watch. Until now they had the list from before the change. */
static void adopt_identity(const struct run *run)
{
	SCOPED(str) char *proposed = run_artifact(run, "identity-proposed");
	SCOPED(str) char *identity = run_artifact(run, "identity");

	rename(proposed, identity);
}

static void on_probed(void *owner, const struct task_result *result)
{
	struct run *run = owner;
	SCOPED(probe_answer) struct probe_answer answer = { 0 };
	const struct probe_answer *probe = probe_answer_parse(&answer, result->out) ? &answer : NULL;
	bool is_of_use = !run->dropped && !result->cancelled;

	run->env_check->is_probing = false;
	run->env_check->probed_at = mono_now();
	/* A probe may have been killed, as for lack of memory, in an environment that works. */
	if (is_of_use && !probe && !result->timed_out && ++run->env_check->unanswered < PROBE_TRIES) {
		env_check_request_now(run);
		run_release(run);
		return;
	}
	run->env_check->unanswered = 0;
	if (is_of_use && can_run_tests(run, probe, result->problem) && compare(run, probe))
		adopt_identity(run);
	else
		env_check_request(run);
	if (is_of_use)
		run_edit(run_root(run))->accept_environment = false;
	run_release(run);
}

static void start_probe(struct run *run)
{
	SCOPED(strv) struct strv argv = { 0 };
	SCOPED(strv) struct strv secrets = { 0 };
	SCOPED(json) cJSON *request = cJSON_CreateObject();
	SCOPED(str) char *proposed = run_artifact(run, "identity-proposed");
	SCOPED(str) char *identity = run_artifact(run, "identity");
	SCOPED(str) char *rewritten = rewrites_path(run);

	json_set_str(request, "dir", run->build.dir);
	json_set_str(request, "rewritten", rewritten);
	json_set_str(request, "identity", proposed);
	json_set_str(request, "earlier", run_root(run)->phase < RUN_FROZEN ? NULL : identity);
	const char *input = run->settings.framework->probe(run_project(run), request, &argv);

	secrets_of(&run->build.env, &secrets);
	run_task(&(struct task_spec){ .argv = &argv,
				      .env = &run->build.env,
				      .cwd = run->build.dir,
				      .input = input,
				      .timeout = PROBE_TIMEOUT,
				      .secrets = &secrets,
				      .has_our_limits = true },
		 on_probed, run_hold(run));
}

void env_check_advance(struct run *run, bool is_wanted)
{
	struct env_check *env_check = env_check_of(run);

	/* Whatever kept a run off its devices also gave the environment time to change. */
	env_check->is_due |= !run->allocations && mono_now() > env_check->trusted_until;
	env_check->is_urgent &= run_control(run).intent == INTENT_GO && !loop.stopping;
	if (!env_check->is_due || env_check->is_probing || !(is_wanted || env_check->is_urgent))
		return;
	env_check->is_due = env_check->is_urgent = false;
	env_check->is_probing = true;
	start_probe(run);
}

bool env_check_take_new_code(struct run *run)
{
	bool has_new_code = env_check_of(run)->has_new_code;

	run->env_check->has_new_code = false;
	return has_new_code;
}

bool env_check_knows_host(const struct run *run, const char *host)
{
	return strv_contains(&run_root(run)->record.known_hosts, host);
}

void env_check_record_host(struct run *reporter, const char *host, const char *probe_output)
{
	struct run *run = run_root(reporter);
	SCOPED(probe_answer) struct probe_answer probe = { 0 };
	SCOPED(json) cJSON *stored = store_document(loop.store, run->scope, "hosts");
	SCOPED(json) cJSON *hosts = stored ? json_steal(&stored) : cJSON_CreateObject();
	SCOPED(json) cJSON *differences = cJSON_CreateArray();

	if (!probe_answer_parse(&probe, probe_output) || !host || json_get(hosts, host))
		return;
	cJSON *fingerprint = json_set(hosts, host, fingerprint_make(&probe, run_project(run), &run->record.placement));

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
