#include "daemon/engine/work.h"

#include <string.h>

#include "common/text.h"
#include "daemon/engine/background.h"
#include "daemon/engine/slot.h"
#include "daemon/engine/verdict.h"
#include "daemon/framework/pytest/nodeid.h"
#include "daemon/framework/pytest/origins.h"
#include "daemon/framework/pytest/pytorch.h"
#include "daemon/intake/exclusions.h"

struct found_lease {
	int node;
	enum lease lease;
	double started;
};

/* The thread has copies of what it needs: the run may change, or go, meanwhile. */
struct load {
	struct run *run;
	struct scope scope;
	char *setting, *arch;
	struct retry_policy policy;
	bool is_bisection, shared_devices, is_session, keeps_suites_whole;
	int batch_size;
	cJSON *pytorch, *origins;

	struct store *reader;
	struct strv hazards;
	char *class_name;
	int group;
	long suite;
	struct work *work;
	struct found_lease *leases;
	size_t lease_count;
	struct err error;
};

const char *work_nodeid(const struct work *work, int node)
{
	return work->ids.data + work->nodes[node].id_at;
}

bool work_is_left(const struct run *run)
{
	return run->is_bisection ? !json_get(run->memory, "answer") : run->work->queue.open > 0;
}

void work_drop(struct work **place)
{
	struct work *work = *place;

	if (!work)
		return;
	for (size_t i = 0; i < work->node_count; i++)
		free(work->nodes[i].stop_line);
	for (size_t i = 0; i < work->suite_count; i++)
		free(work->suites[i].path);
	queue_drop(&work->queue);
	eta_drop(&work->eta);
	buf_drop(&work->ids);
	free(work->nodes);
	free(work->suites);
	free(work);
	*place = NULL;
}

void work_close(struct work *work, int node, double seconds)
{
	queue_close(&work->queue, node);
	if (work->queue.nodes[node].is_listed)
		eta_count_listed(&work->eta, work->queue.nodes[node].history, -1);
	else
		eta_close_node(&work->eta, work->nodes[node].group, work->queue.nodes[node].history, seconds);
}

long work_exclude(struct run *run, const cJSON *rules)
{
	SCOPED(exclusions) struct exclusions exclusions;
	struct work *work = run->work;
	long count = 0;

	exclusions_index(&exclusions, rules);
	for (int node = 0; node < (int)work->node_count && exclusions.count; node++) {
		const cJSON *rule = work->queue.nodes[node].piece == NO_PIECE
					    ? NULL
					    : exclusions_match(&exclusions, work_nodeid(work, node));

		if (!rule)
			continue;
		holdings_withdraw_node(run, node);
		store_exclude(engine.store, run->scope, run->counts, work->nodes[node].key, json_str(rule, "reason"));
		work_close(work, node, -1);
		work->total--;
		count++;
	}
	return count;
}

static void replay_attempt(void *context, const struct past_attempt *attempt)
{
	const struct load *load = context;
	struct ledger *ledger = &load->work->queue.nodes[load->work->node_count - 1].ledger;
	struct precedent *precedent = &load->work->nodes[load->work->node_count - 1].precedent;

	if (attempt->run != load->scope.run) {
		precedent->aborted |=
			attempt->judged.outcome == OUTCOME_FAILED && str_equal(attempt->judged.cause, "SIGABRT");
		precedent->timed_out |= attempt->judged.outcome == OUTCOME_TIMEDOUT;
	} else if (attempt->inner) {
		ledger_note_inner_failure(ledger);
	} else {
		ledger_apply(ledger, load->policy, attempt->judged, attempt->id);
	}
}

static void enter_file(struct load *load, const struct open_node *node)
{
	struct work *work = load->work;
	bool in_session = load->is_session && !origins_trait(load->origins, node->suite_path, "alone");
	bool isolated = !in_session && !load->is_bisection && pytorch_isolates(load->pytorch, node->suite_path);

	load->suite = node->suite;
	if (!in_session || !work->suite_count || work->suites[work->suite_count - 1].path)
		*ARRAY_PUSH(work->suites, work->suite_count) =
			(struct work_suite){ .key = node->suite,
					     .path = in_session ? NULL : xstrdup(node->suite_path),
					     .batch_size = isolated ? 1 : load->batch_size };
}

static int suite_of(struct load *load, const struct open_node *node)
{
	struct work *work = load->work;
	bool is_new_file = node->suite != load->suite;
	char *class_name = nodeid_class(node->nodeid);

	if (is_new_file)
		enter_file(load, node);
	if (is_new_file || !str_equal(class_name, load->class_name)) {
		load->group = eta_add_group(&work->eta, (int)work->suite_count - 1);
		work->eta.suites[work->suite_count - 1].isolated = work->suites[work->suite_count - 1].batch_size == 1;
	}
	free(load->class_name);
	load->class_name = class_name;
	return (int)work->suite_count - 1;
}

static void add_node(void *context, const struct open_node *node)
{
	struct load *load = context;
	struct work *work = load->work;
	int suite = suite_of(load, node);
	double listed = node->history < 0 ? pytorch_listed_seconds(load->pytorch, node->nodeid) : -1;

	work->total++;
	if (listed >= 0 && !node->is_open)
		return;
	if (listed >= 0)
		eta_count_listed(&work->eta, (float)listed, +1);
	else
		eta_add_node(&work->eta, load->group, node->history);
	if (!node->is_open) {
		eta_close_node(&work->eta, load->group, node->history, node->duration);
		return;
	}
	int index = queue_add(&work->queue, suite, listed >= 0 ? listed : node->history, node->serial);

	work->queue.nodes[index].is_listed = listed >= 0;
	*ARRAY_PUSH(work->nodes, work->node_count) =
		(struct work_node){ .key = node->key, .id_at = work->ids.len, .group = load->group };
	buf_add(&work->ids, node->nodeid, strlen(node->nodeid) + 1);
	if (load->is_bisection)
		return;
	work->queue.nodes[index].hazard = strv_find(&load->hazards, node->nodeid) >= 0;
	if (node->has_attempts)
		store_each_past_attempt(load->reader, load->scope.campaign, node->key, replay_attempt, load);
	if (node->lease != LEASE_FREE)
		*ARRAY_PUSH(load->leases, load->lease_count) =
			(struct found_lease){ index, node->lease, node->started };
}

static void read_work(void *context)
{
	struct load *load = context;
	SCOPED(store) struct store *reader = load->reader = store_open_reader(engine.home, &load->error);

	if (!reader)
		return;
	SCOPED(json) cJSON *hazards = store_hazards(reader, load->arch);

	JSON_EACH(hazard, hazards)
		strv_push(&load->hazards, json_str(hazard, "nodeid"));
	strv_sort(&load->hazards);
	load->work = xcalloc(1, sizeof *load->work);
	store_each_node(reader, load->scope, load->setting, add_node, load);
	load->work->queue.keeps_suites_whole = load->keeps_suites_whole;
	queue_arrange(&load->work->queue, load->policy.repeat, load->shared_devices);
	if (store_check(reader, &load->error) < 0)
		work_drop(&load->work);
}

/* A lease that is still in the store belongs to a daemon that did not stop cleanly. */
static void recover_leases(struct run *run, const struct load *load)
{
	const char *last_boot = json_str(run->memory, "boot_id");
	bool host_lost = last_boot && !str_equal(last_boot, engine.boot_id) && run->kind != ON_CLUSTER;

	if (host_lost && load->lease_count)
		run_remember(run, "careful", cJSON_CreateTrue());
	for (const struct found_lease *found = load->leases; found < load->leases + load->lease_count; found++) {
		if (found->lease == LEASE_STARTED)
			verdict_lose_node(run, NULL, found->node, found->started,
					  host_lost ? "host_lost" : "daemon_lost");
		else if (json_bool(run->memory, "careful"))
			run->work->queue.nodes[found->node].careful = true;
		else
			store_set_lease(engine.store, run->scope, run->work->nodes[found->node].key, LEASE_FREE, 0);
	}
	run_remember(run, "boot_id", cJSON_CreateString(engine.boot_id));
}

static void warn_of_hazards(struct run *run)
{
	const struct work *work = run->work;

	for (int node = 0; node < (int)work->node_count && !json_bool(run->memory, "warned_of_hazards"); node++)
		if (work->queue.nodes[node].hazard)
			run_say(run, "warning: %s has broken a GPU or taken a host down before, so it runs last, alone",
				work_nodeid(work, node));
	run_remember(run, "warned_of_hazards", cJSON_CreateTrue());
}

static void adopt(struct run *run, const struct load *load)
{
	struct work *work = run->work = load->work;

	if (run->is_bisection) {
		trial_arrange(run);
		return;
	}
	recover_leases(run, load);
	warn_of_hazards(run);
	JSON_EACH(path, json_get(run->memory, "deferred"))
		for (size_t suite = 0; suite < work->suite_count; suite++)
			if (suite < work->queue.suite_count && str_equal(work->suites[suite].path, path->string))
				queue_defer_suite(&work->queue, (int)suite);
	work_exclude(run, json_get(run->memory, "late_exclusions"));
	run_remember(run, "late_exclusions", NULL);
	spares_claim_guesses(run);
}

static void on_read(void *context)
{
	SCOPED(mem) struct load *load = context;
	struct run *run = load->run;

	if (run->dropped) {
		work_drop(&load->work);
	} else if (load->work) {
		run->loading = false;
		adopt(run, load);
	} else {
		run_halt(run, "preflight_failed", "%s; mend that and restart the daemon", load->error.msg);
		run->cannot_start = true;
	}
	run_release(run);
	strv_drop(&load->hazards);
	cJSON_Delete(load->pytorch);
	cJSON_Delete(load->origins);
	free(load->setting);
	free(load->arch);
	free(load->class_name);
	free(load->leases);
}

void work_load(struct run *run)
{
	/* The reader sees only what is committed. */
	if (store_is_dirty(engine.store)) {
		engine_commit_soon();
		engine_poke();
		return;
	}
	struct load *load = xcalloc(1, sizeof *load);

	*load = (struct load){ .run = run_hold(run),
			       .scope = run->scope,
			       .setting = xstrdup(run->setting),
			       .arch = xstrdup(json_str(run_placement(run), "arch")),
			       .policy = run->settings.policy,
			       .is_bisection = run->is_bisection,
			       .is_session = run->settings.is_session,
			       .keeps_suites_whole = run->settings.keeps_suites_whole,
			       .batch_size = run->settings.batch_size,
			       .pytorch = json_copy(json_get(run->project, "pytorch")),
			       .origins = json_copy(run->origins),
			       .shared_devices = run->settings.jobs > 1 && !run->is_bisection };
	run->loading = true;
	offload(read_work, on_read, load);
}
