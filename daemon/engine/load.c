#include "daemon/engine/load.h"

#include <malloc.h>

#include "common/clock.h"
#include "daemon/engine/dispatch.h"
#include "daemon/engine/failure_domain.h"
#include "daemon/engine/likely_order.h"
#include "daemon/engine/priors.h"
#include "daemon/engine/run_private.h"
#include "daemon/engine/save_manifest.h"
#include "daemon/engine/spare.h"
#include "daemon/engine/verdict.h"
#include "daemon/engine/widths.h"
#include "daemon/framework/pytest/pytorch.h"
#include "daemon/loop/background.h"

enum { NODES_PER_TRIM = 50000 };

struct found_lease {
	int node;
	enum lease lease;
	double started;
};

/* The work is read in a thread. That has copies of what it needs, since the run may change or end meanwhile. */
struct load {
	struct run *run;
	const char *boot_id;
	char *setting, *arch; /* The history of the tests is kept under these. NULL if the run ignores it. */
	struct run_spec spec;
	struct settings settings;
	struct width_limits limits;
	struct origins *origins;
	struct domain_names domains;
	bool has_several_domains;
	int slots;
	double start_cost, time_left;

	struct store *reader;
	struct priors priors;
	int found_jobs;
	struct strv hazards, solitary;
	char *group_name;
	int group;
	long suite;
	int suite_gpus;
	bool suite_is_serial;
	int part; /* These three are of the tests that --order likely is adding. */
	bool part_needs_process, part_is_extra;
	struct work *work;
	struct found_lease *leases;
	size_t lease_count;
	struct err error;
};

static void replay_attempt(void *context, const struct past_attempt *attempt)
{
	const struct load *load = context;
	struct queue_node *node = &load->work->queue.nodes[load->work->node_count - 1];
	struct ledger *ledger = &node->ledger;
	struct precedent *precedent = &load->work->judge.tests[load->work->node_count - 1].precedent;

	if (attempt->run != load->run->scope.run) {
		int asked = cause_gpus_needed(attempt->judged.cause);

		/* A trial must repeat the attempt that failed, and not the skip that came before it. */
		if (load->run->kind == KIND_TRIAL && asked > node->gpus && asked <= load->limits.most)
			node->gpus = (unsigned char)asked;
		if (attempt->is_valid)
			precedent_note(precedent, attempt->judged);
	} else if (attempt->inner) {
		ledger_note_inner_failure(ledger);
	} else {
		domain_names_replay(&load->domains, ledger, load->settings.policy, attempt);
	}
}

/* The most tests that a process of the file runs, or 0 if the file shares the process of a session. */
static int batch_size_of(void *context, const char *suite_path)
{
	const struct load *load = context;
	const struct suite_origin *origin = origins_suite(load->origins, suite_path);

	if (load->settings.is_session && !origin->alone)
		return 0;
	return origin->isolated || pytorch_isolates(&load->run->build, suite_path) ? 1 : load->settings.batch_size;
}

static void enter_file(struct load *load, const struct open_node *node)
{
	struct work *work = load->work;
	const struct suite_origin *origin = origins_suite(load->origins, node->suite_path);
	int batch_size = batch_size_of(load, node->suite_path);
	bool in_session = !batch_size;

	load->suite = node->suite;
	load->suite_gpus = origins_gpus(load->origins, node->suite_path);
	load->suite_is_serial = origin->serial;
	if (!in_session || !work->suite_count || work->suites[work->suite_count - 1].path || load->part_needs_process)
		*ARRAY_PUSH(work->suites, work->suite_count) =
			(struct work_suite){ .key = node->suite,
					     .path = in_session ? NULL : xstrdup(node->suite_path),
					     .batch_size = in_session ? load->settings.batch_size : batch_size };
	load->part_needs_process = false;
}

static enum eta_process process_of(const struct work_suite *suite)
{
	if (suite->batch_size == 1)
		return ETA_PROCESS_PER_TEST;
	return suite->path ? ETA_PROCESS_PER_SUITE : ETA_PROCESS_PER_SESSION;
}

static int suite_of(struct load *load, const struct open_node *node)
{
	struct work *work = load->work;
	bool is_new_file = node->suite != load->suite;
	char *group_name = load->settings.framework->group_of(node->nodeid);

	if (is_new_file) {
		enter_file(load, node);
		eta_add_suite(&work->eta, process_of(&work->suites[work->suite_count - 1]));
	}
	if (is_new_file || !str_equal(group_name, load->group_name))
		load->group = eta_add_class(&work->eta);
	free(load->group_name);
	load->group_name = group_name;
	return (int)work->suite_count - 1;
}

static void add_node(void *context, const struct open_node *node)
{
	struct load *load = context;
	struct work *work = load->work;
	int suite = suite_of(load, node);
	double listed =
		node->history < 0 && load->setting ? pytorch_listed_seconds(&load->run->build, node->nodeid) : -1;
	struct eta_prior prior = priors_find(&load->priors, node, listed);

	/* What discovery has freed, and what the growing arrays leave behind, would add half to the peak memory. */
	if (++work->total % NODES_PER_TRIM == 0)
		malloc_trim(0);
	eta_add_test(&work->eta, load->group, prior);
	if (!node->is_open) {
		eta_close_test(&work->eta, load->group, prior, node->duration);
		return;
	}
	int index = queue_add(&work->queue, suite, listed >= 0 ? listed : node->history,
			      node->serial || load->suite_is_serial || strv_find(&load->solitary, node->nodeid) >= 0);
	int gpus = settings_gpus_for(&load->settings, node->nodeid);

	work->queue.nodes[index].gpus = (unsigned char)(gpus ? gpus : load->suite_gpus);
	work->queue.nodes[index].part = load->part;
	work->queue.suites[suite].is_extra = load->part_is_extra;
	work->queue.nodes[index].is_listed = listed >= 0;
	*ARRAY_PUSH(work->nodes, work->node_count) =
		(struct work_node){ .key = node->key, .id_at = work->ids.len, .group = load->group, .prior = prior };
	judge_add_test(&work->judge);
	buf_add(&work->ids, node->nodeid, strlen(node->nodeid) + 1);
	work->queue.nodes[index].hazard = strv_find(&load->hazards, node->nodeid) >= 0;
	if (node->has_attempts)
		store_each_past_attempt(load->reader, load->run->scope.campaign, node->key, replay_attempt, load);
	if (node->lease != LEASE_FREE)
		*ARRAY_PUSH(load->leases, load->lease_count) =
			(struct found_lease){ .node = index, .lease = node->lease, .started = node->started };
}

static void begin_part(void *context, bool needs_process, bool is_extra)
{
	struct load *load = context;

	load->suite = 0; /* The part's first test then enters its file anew, even if the last part was of the same. */
	load->part++;
	load->part_needs_process = needs_process;
	load->part_is_extra = is_extra;
}

/* Keeps the suites that one file, or one session, has become from running side by side. */
static void link_suites_of_files(struct work *work)
{
	SCOPED(string_index) struct string_index firsts = { 0 };

	for (size_t suite = 0; suite < work->queue.suite_count; suite++) {
		size_t *first = string_index_at(&firsts, str_or(work->suites[suite].path, ""));

		if (*first)
			work->queue.suites[suite].first_of_file = work->queue.suites[*first - 1].first_of_file =
				(int)*first;
		else
			*first = suite + 1;
	}
}

static void add_nodes(struct load *load)
{
	load->work->queue.is_ordered = load->setting && likely_order_is_wanted(&load->spec);
	if (!load->work->queue.is_ordered) {
		store_each_node(load->reader, load->run->scope, load->setting, add_node, load);
		return;
	}
	likely_order_each_node(&(struct likely_order){ .reader = load->reader,
						       .run = load->run->scope,
						       .setting = load->setting,
						       .build = &load->run->build,
						       .settings = &load->settings,
						       .origins = load->origins,
						       .limits = load->limits,
						       .slots = load->slots,
						       .start_cost = load->start_cost,
						       .time_left = load->time_left,
						       .context = load,
						       .batch_size_of = batch_size_of,
						       .begin_part = begin_part,
						       .visit = add_node });
	if (load->settings.keeps_suites_whole)
		link_suites_of_files(load->work);
}

static void read_work(void *context)
{
	struct load *load = context;
	SCOPED(store) struct store *reader = load->reader = store_open_reader(loop.home, &load->error);

	if (!reader)
		return;
	SCOPED(json) cJSON *hazards = store_hazards(reader, load->arch);

	JSON_EACH(hazard, hazards)
		strv_push(&load->hazards, json_str(hazard, "nodeid"));
	strv_sort(&load->hazards);
	store_nodes_needing_own_gpu(reader, load->settings.most_jobs > 1 ? load->arch : NULL, load->run->scope.campaign,
				    &load->solitary);
	if (load->settings.finds_jobs)
		load->found_jobs = store_found_jobs(reader, load->setting);
	load->priors = priors_read(reader, load->run->scope);
	load->work = xcalloc(1, sizeof *load->work);
	struct queue *queue = load->work->judge.queue = &load->work->queue;

	add_nodes(load);
	if (load->settings.keeps_suites_whole)
		queue->kept_whole = WHOLE_SUITES;
	else if (load->settings.leases_all_at_once)
		queue->kept_whole = WHOLE_SERIAL_PIECES;
	queue->retries_last = load->settings.retries_last;
	queue->has_several_domains = load->has_several_domains;
	queue->limits = load->limits;
	/* The tests before the last are there to share its process. */
	if (load->run->kind == KIND_TRIAL && !load->run->plan.runs_each)
		ARRAY_EACH(node, queue->nodes, queue->node_count)
			node->gpus = queue->nodes[queue->node_count - 1].gpus;
	queue_arrange(queue, load->settings.policy, load->settings.most_jobs > 1);
	priors_drop(&load->priors);
	if (store_check(reader, &load->error) < 0)
		work_drop(&load->work);
}

/* A lease that is still in the store belongs to a daemon that did not stop cleanly. */
static void recover_leases(struct run *run, const struct load *load)
{
	struct run_record *record = run_edit(run);
	bool host_lost = record->boot_id && !str_equal(record->boot_id, load->boot_id) && !pool_is_remote(&run->pool);

	record->sync_start |= host_lost && load->lease_count;
	ARRAY_EACH(found, load->leases, load->lease_count) {
		if (found->lease == LEASE_STARTED)
			verdict_lose_node(run, NULL, (struct ended_attempt){ .node = found->node }, found->started,
					  host_lost ? CAUSE_HOST_LOST : CAUSE_DAEMON_LOST);
		else if (record->sync_start)
			run->work->queue.nodes[found->node].sync_start = true;
		else
			store_set_lease(loop.store, run->scope, run->work->nodes[found->node].key, LEASE_FREE, 0);
		if (found->lease == LEASE_STARTED && host_lost)
			run->first_process.cut_by = CAUSE_HOST_LOST;
	}
	str_assign(&record->boot_id, load->boot_id);
}

static void adopt(struct run *run, const struct load *load)
{
	struct work *work = run->work = load->work;
	struct run_record *record = run_edit(run);

	recover_leases(run, load);
	record->found_jobs = record->found_jobs ? record->found_jobs : load->found_jobs;
	for (int node = 0; node < (int)work->node_count && !record->warned_of_hazards; node++)
		if (work->queue.nodes[node].hazard)
			run_log(run, "warning: %s has broken a GPU or taken a host down before, so it runs last, alone",
				work_nodeid(work, node));
	record->warned_of_hazards = true;
	for (size_t suite = 0; suite < work->suite_count; suite++)
		if (strv_contains(&record->deferred, work->suites[suite].path))
			queue_defer_suite(&work->queue, (int)suite);
	if (!record->readmits) {
		dispatch_exclude(run, &record->late_exclusions);
		exclusions_drop(&record->late_exclusions);
	}
	spares_claim_guesses(run);
}

static void on_read(void *context)
{
	SCOPED(mem) struct load *load = context;
	struct run *run = load->run;

	if (run->dropped)
		work_drop(&load->work);
	else if (load->work)
		adopt(run, load);
	else
		run_halt(run, REASON_PREFLIGHT_FAILED, "%s; fix that and restart the daemon", load->error.msg);
	run_step_phase(run, load->work ? PHASE_FINISH : PHASE_GIVE_UP);
	run_release(run);
	strv_drop(&load->hazards);
	strv_drop(&load->solitary);
	domain_names_drop(&load->domains);
	origins_drop(&load->origins);
	settings_drop(&load->settings);
	run_spec_drop(&load->spec);
	free(load->setting);
	free(load->arch);
	free(load->group_name);
	free(load->leases);
}

void load_advance(struct run *run, bool may_begin, const char *boot_id)
{
	if (run->record.readmits && run->work && !run->allocations) {
		verdict_abandon_samples(run);
		work_drop(&run->work);
		run_step_phase(run, PHASE_GIVE_UP);
	}
	if (run->phase != RUN_FROZEN || loop.stopping)
		return;
	/* All excluded tests become pending here, and the load then applies the exclusions that still hold. */
	if (run->record.readmits) {
		save_manifest_readmit(run);
		run_edit(run)->readmits = false;
	}
	if (!may_begin)
		return;
	/* The reader sees only what is committed. */
	if (store_is_dirty(loop.store)) {
		loop_commit_soon();
		loop_poke();
		return;
	}
	struct load *load = xcalloc(1, sizeof *load);

	cutoff_follow_clock(run); /* After a restart, nothing has worked out the time limit yet. */
	*load = (struct load){ .run = run_hold(run),
			       .boot_id = boot_id,
			       .setting = xstrdup(run->traits.ignores_history ? NULL : run->setting),
			       .arch = xstrdup(run->traits.ignores_history ? NULL : run->record.placement.arch),
			       .spec = run_spec_copy(&run->spec),
			       .limits = widths_limits(run),
			       .origins = origins_copy(run->origins),
			       .slots = run->spec.batch_mode == BATCH_MODE_SESSION ? 1 : pool_slots(&run->pool),
			       .start_cost = run->pace.start_cost,
			       .time_left =
				       run->spec.time_limit > 0 ? run->cutoff.limit.stop.at - wall_now() : INFINITY,
			       .domains = domain_names_of(run),
			       .has_several_domains = run_has_several_domains(run) };
	settings_parse(&load->settings, (struct project){ .spec = &load->spec, .build = &run->build }, IGNORE_ERROR);
	run_step_phase(run, PHASE_BEGIN);
	offload(read_work, on_read, load);
}
