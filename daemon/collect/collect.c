#include "daemon/collect/collect.h"

#include "common/clock.h"
#include "daemon/device/gpus.h"
#include "daemon/device/peer_requests.h"
#include "daemon/device/pool.h"
#include "daemon/intake/division.h"
#include "daemon/intake/launch.h"
#include "daemon/loop/background.h"
#include "daemon/loop/loop.h"

struct collection {
	struct collection *next;
	const struct submission *submission;
	struct settings settings;
	struct device_history history;
	struct pool pool;
	struct grant grant;
	struct discovery discovery;
	struct remote *remote; /* NULL while it waits for a GPU */
	char *token, *temporary;
	char *reported_wait; /* the latest reason for waiting that the client was given */
	double began;
	long processes;
	cJSON *found;
	const struct collect_handlers *handlers;
	void *owner;
};

/* A scan of the GPUs takes a moment, which is not worth a message. */
static const double QUIET_WAIT = 5;

static struct collection *collections;

static void describe(void *context)
{
	struct collection *collection = context;
	const struct submission *submission = collection->submission;
	SCOPED(manifest) struct manifest manifest;
	SCOPED(division) struct division division = { 0 };
	cJSON *found = collection->found = cJSON_CreateObject(), *nodes = json_array_at(found, "nodes");
	long excluded = 0;

	manifest_build(&manifest, &collection->discovery, &submission->choice, &submission->build);
	audited_list_narrow(&submission->audited, &manifest);
	shard_parse(submission->spec.shard, &division.shard, IGNORE_ERROR);
	division_make(&division, &manifest,
		      &(struct division_facts){ .discovery = &collection->discovery,
						.build = &submission->build,
						.framework = framework_of(&submission->spec),
						.durations = &submission->durations });
	ARRAY_EACH(node, manifest.nodes, manifest.node_count) {
		excluded += node->exclusion != NULL;
		if (node->exclusion)
			continue;
		cJSON *entry = json_push_object(nodes);

		json_set_str(entry, "nodeid", node->nodeid);
		json_set_str(entry, "outcome", outcome_name(node->known.outcome));
		json_set_str(entry, "cause", CAUSE_NAMES[node->known.cause]);
		json_set_str(entry, "message", node->failure ? node->failure->message : NULL);
	}
	json_set_str(found, "dir", submission->build.dir);
	json_set_int(found, "total", (long)manifest.node_count - excluded);
	json_set_int(found, "excluded", excluded);
	json_set_int(found, "files", (long)manifest.suite_count);
	json_set_str(found, "manifest_sha256", manifest.sha256.hex);
	if (!division.tests)
		return;
	json_set_str(codec_encode(SHARD_FIELDS, &division.shard, json_object_at(found, "shard")), "summary",
		     division.summary);
	json_set(found, "warnings", json_from_strv(&division.warnings));
}

static void conclude(void *context)
{
	SCOPED(mem) struct collection *collection = context;
	struct err e;

	if (collection->discovery.problem)
		err_format(&e, ERR_INPUT, "%s", collection->discovery.problem);
	else
		err_format(&e, ERR_SYSTEM, "the collection was cut short: see %s/daemon.log", loop.home);
	remove_in_background(collection->temporary);
	collection->handlers->done(collection->owner, collection->found, &e);
	discovery_drop(&collection->discovery);
	settings_drop(&collection->settings);
	free(collection->reported_wait);
	free(collection->token);
	free(collection->temporary);
}

static void finish(struct collection *collection)
{
	LIST_UNLINK(collections, collection);
	if (collection->grant.kind > DEVICE_CPU)
		pool_release(&collection->pool, &collection->grant);
	pool_drop(&collection->pool);
	loop_poke();
	if (discovery_is_over(&collection->discovery) && !collection->discovery.problem)
		offload(describe, conclude, collection);
	else
		conclude(collection);
}

static void on_gone(void *owner, const struct remote_end *ending)
{
	struct collection *collection = owner;
	SCOPED(str) char *last_line = text_last_line(ending->errors);

	gpus_note_stuck(collection->grant.devices, ending->stuck);
	if (collection->grant.kind == DEVICE_CLUSTER && !ending->asked && !discovery_is_over(&collection->discovery))
		collection->discovery.problem = xasprintf("srun ended before the tests were collected: %s", last_line);
	finish(collection);
}

/* Ends the collection early, and may free it. `problem` is for the client, and is NULL if none is listening. */
static void end(struct collection *collection, const char *problem)
{
	if (problem && !discovery_is_over(&collection->discovery))
		str_assign(&collection->discovery.problem, problem);
	if (collection->remote)
		remote_close(collection->remote);
	else
		finish(collection);
}

static void next_pass(struct collection *collection)
{
	if (discovery_is_over(&collection->discovery)) {
		remote_close(collection->remote);
		return;
	}
	SCOPED(collect_request) struct collect_request pass = discovery_next_pass(&collection->discovery);
	SCOPED(json) cJSON *job = collect_request_discovery_job(&pass);
	const struct file_group *group = discovery_pass_group(&collection->discovery);

	file_group_add_to_job(group, job);
	remote_send(collection->remote,
		    &(struct order){ .type = ORDER_START,
				     .process = ++collection->processes,
				     .start = { .job = job,
						.collect_timeout = collection->settings.collect_timeout,
						.title = "campaign: discovery",
						.env = group->env,
						.gpus = discovery_pass_gpus(&collection->discovery) } });
}

static void on_message(void *owner, const struct message *message)
{
	struct collection *collection = owner;

	discovery_on_message(&collection->discovery, message);
	if (message->type == MESSAGE_UNFIT || (message->type == MESSAGE_ENDED && message->disk_full))
		str_assign(&collection->discovery.problem,
			   str_or(message->text, "the temporary folder's disk is full"));
	/* Tests that exist only with a GPU would be missing from the answer. */
	if (message->type == MESSAGE_COLLECTED && message->sees_no_gpu && collection->grant.kind != DEVICE_CPU)
		str_assign(&collection->discovery.problem,
			   "the tests' torch does not see the GPU: see 'campaign doctor', or pass --cpu");
	if (message->type == MESSAGE_FIT || message->type == MESSAGE_UNFIT || message->type == MESSAGE_ENDED)
		next_pass(collection);
}

static void report_wait(struct collection *collection, const char *detail)
{
	if (str_equal(detail, collection->reported_wait))
		return;
	str_assign(&collection->reported_wait, detail);
	collection->handlers->waits(collection->owner, detail);
}

static void start_worker(struct collection *collection)
{
	static const struct remote_handlers handlers = { .message = on_message, .gone = on_gone };
	const struct submission *submission = collection->submission;
	SCOPED(str) char *caches = xasprintf("%s/caches", collection->temporary);
	SCOPED(order) struct order *order = launch_setup(&(struct launch){ .project = submission_project(submission),
									   .variation = &submission->plan.variation,
									   .gpus = submission->placement.wanted,
									   .temporary = collection->temporary,
									   .caches = caches });

	order->setup.name = xstrdup("collect");
	collection->remote = pool_start_worker(&collection->pool, &collection->grant, order, &handlers, collection);
	if (collection->grant.kind == DEVICE_CLUSTER)
		report_wait(collection, "Slurm has been asked for a GPU");
}

/* It takes as many GPUs as the widest batch would, since some tests exist only with two. It may free the collection. */
static void seek_device(struct collection *collection, struct reservations *reservations)
{
	struct pool *pool = &collection->pool;
	int width = grouping_widest(&collection->discovery.grouping.rules, &collection->discovery.request);
	struct slot_demand demand = { .wants_more = true, .width = width };

	/* A collection has no check, so it cannot find out that a fenced GPU is well again. */
	pool->eligible = gpus_named(&pool->placement->buses);
	GPU_EACH(entry, pool->eligible)
		if (gpus[entry].facts.health.fenced)
			pool->eligible &= ~device_bit(entry);
	if (pool->placement->kind == DEVICE_GPU && __builtin_popcountll(pool->eligible) < width) {
		end(collection, "the GPUs that it would collect on are fenced: see 'campaign gpus', or pass --cpu");
		return;
	}
	/* Campaigns take turns on the cpu only so as not to slow each other down, which an import hardly does. */
	collection->grant = pool->placement->kind == DEVICE_CPU ? (struct grant){ .kind = DEVICE_CPU }
								: pool_acquire(pool, demand, false, reservations);
	if (collection->grant.kind) {
		start_worker(collection);
		return;
	}
	double quiet_for = collection->began + QUIET_WAIT - mono_now();

	/* A GPU that was just given up is not free until it has been scanned, and a campaign must not get in first. */
	if (pool->wait_reason == WAIT_REASON_UNKNOWN)
		reservations->kept_free |= device_bit(pool->awaited_gpu);
	if (pool->wait_reason > WAIT_REASON_UNKNOWN ||
	    (pool->wait_reason == WAIT_REASON_UNKNOWN && !collection->reported_wait && quiet_for <= 0)) {
		SCOPED(str) char *detail = pool_explain_wait(pool);

		report_wait(collection, detail);
	} else if (quiet_for > 0) {
		loop_wake_in(quiet_for);
	}
}

/* A collection has no log. It runs no check and replaces no worker, so its pool neither halts nor fences. */
static void on_pool_logs(void *owner, const char *text)
{
}

void collect_start(const struct submission *submission, const struct collect_handlers *handlers, void *owner)
{
	static const struct pool_handlers pool_handlers = { .log_event = on_pool_logs };
	struct collection *collection = xcalloc(1, sizeof *collection);
	struct err e;

	*collection = (struct collection){
		.submission = submission, .began = mono_now(), .handlers = handlers, .owner = owner
	};
	if (settings_parse(&collection->settings, submission_project(submission), &e) < 0) {
		settings_drop(&collection->settings);
		free(collection);
		handlers->done(owner, NULL, &e);
		return;
	}
	struct collect_request request = launch_discovery_request(&submission->plan, &collection->settings);
	struct grouping_rules rules =
		launch_grouping_rules(&submission->plan, &collection->settings, &submission->placement);

	discovery_init(&collection->discovery, &request, &rules);
	collection->token = xstrdup(random_hex(10).hex);
	collection->temporary = temporary_path(&submission->build.env, collection->token, 0);
	collection->pool = (struct pool){ .token = collection->token,
					  .placement = &submission->placement,
					  .settings = &collection->settings,
					  .env = &submission->build.env,
					  .history = &collection->history,
					  .handlers = &pool_handlers,
					  .owner = collection };
	pool_configure(&collection->pool);
	LIST_APPEND(collections, collection);
	loop_poke();
}

void collections_advance(struct reservations *reservations)
{
	LIST_EACH(collection, collections) {
		if (loop.stopping || collection->handlers->is_abandoned(collection->owner))
			end(collection, NULL);
		else if (peer_requests_release(&collection->pool, &collection->grant) == RELEASE_NOW)
			end(collection, "'campaign borrow --now' took its GPU: submit again");
		else if (!collection->remote && reservations)
			seek_device(collection, reservations);
	}
}

void collections_pause(void)
{
	LIST_EACH(collection, collections)
		end(collection, "'campaign pause --all' ended the collection: submit again when the machine is free");
}

bool collections_are_paused(void)
{
	LIST_EACH(collection, collections)
		if (discovery_is_over(&collection->discovery))
			return false;
	return true;
}
