#include "daemon/engine/collect.h"

#include "common/text.h"
#include "daemon/engine/background.h"
#include "daemon/engine/engine.h"
#include "daemon/engine/gpus.h"
#include "daemon/engine/remote.h"
#include "daemon/intake/launch.h"
#include "daemon/intake/manifest.h"
#include "daemon/intake/settings.h"

struct collection {
	struct collection *next;
	const struct submission *submission;
	struct discovery discovery;
	struct remote *remote;
	char *temporary;
	double timeout;
	long processes;
	cJSON *found;
	collect_done *done;
	bool (*is_abandoned)(const void *owner);
	void *owner;
};

static struct collection *collections;

static void describe(void *context)
{
	struct collection *collection = context;
	SCOPED(manifest) struct manifest manifest;
	cJSON *found = collection->found = cJSON_CreateObject(), *nodes = json_array_at(found, "nodes");
	long excluded = 0;

	manifest_build(&manifest, &collection->discovery, collection->submission->choice, NULL);
	for (const struct manifest_node *node = manifest.nodes; node < manifest.nodes + manifest.node_count; node++) {
		excluded += node->exclusion != NULL;
		if (node->exclusion)
			continue;
		cJSON *entry = json_push_object(nodes);

		json_set_str(entry, "nodeid", node->nodeid);
		json_set_str(entry, "outcome", outcome_name(node->known.outcome));
		json_set_str(entry, "cause", node->known.cause);
		json_set_str(entry, "message", json_str(node->failure, "message"));
	}
	json_set_int(found, "total", (long)manifest.node_count - excluded);
	json_set_int(found, "excluded", excluded);
	json_set_int(found, "files", (long)manifest.suite_count);
	json_set_str(found, "manifest_sha256", manifest.sha256.hex);
}

static void conclude(void *context)
{
	SCOPED(mem) struct collection *collection = context;
	struct err e;

	if (collection->discovery.problem)
		err_format(&e, ERR_INPUT, "%s", collection->discovery.problem);
	else
		err_format(&e, ERR_SYSTEM, "the collection was cut short: see %s/daemon.log", engine.home);
	remove_in_background(collection->temporary);
	collection->done(collection->owner, collection->found, &e);
	discovery_drop(&collection->discovery);
	free(collection->temporary);
}

static void on_gone(void *owner, const struct remote_end *end)
{
	struct collection *collection = owner;

	LIST_UNLINK(collections, collection);
	if (discovery_is_over(&collection->discovery) && !collection->discovery.problem)
		offload(describe, conclude, collection);
	else
		conclude(collection);
}

static void next_pass(struct collection *collection)
{
	if (discovery_is_over(&collection->discovery)) {
		remote_close(collection->remote);
		return;
	}
	cJSON *order = message_new("start");

	json_set_int(order, "process", ++collection->processes);
	json_set(order, "job", discovery_next_job(&collection->discovery));
	json_set_num(order, "collect_timeout", collection->timeout);
	remote_send(collection->remote, order);
}

static void on_message(void *owner, const cJSON *message)
{
	struct collection *collection = owner;
	const char *type = json_str(message, "type");

	discovery_hear(&collection->discovery, message);
	if (str_equal(type, "unfit") || (str_equal(type, "ended") && json_bool(message, "disk_full")))
		str_assign(&collection->discovery.problem,
			   str_or(json_str(message, "text"), "the temporary folder's disk is full"));
	if (str_equal(type, "fit") || str_equal(type, "unfit") || str_equal(type, "ended"))
		next_pass(collection);
}

/* It sees as many GPUs as a batch would, since some tests exist only with two. */
static void limit_view(const struct submission *submission, struct strv *env)
{
	device_set eligible = gpus_named(json_get(submission->placement, "buses")), chosen = 0;
	SCOPED(strv) struct strv masks = { 0 };

	GPU_EACH(entry, eligible)
		if (__builtin_popcountll(chosen) < json_int(submission->options, "gpus_per_job", 1))
			chosen |= device_bit(entry);
	if (chosen || json_bool(submission->placement, "hide_gpus"))
		gpus_visibility(chosen, &masks);
	STRV_EACH(mask, &masks)
		env_put(env, mask);
}

void collect_start(const struct submission *submission, collect_done *done, bool (*is_abandoned)(const void *owner),
		   void *owner)
{
	static const struct remote_handlers handlers = { on_message, on_gone };
	struct collection *collection = xcalloc(1, sizeof *collection);
	SCOPED(settings) struct settings settings = { 0 };
	SCOPED(json) cJSON *request = launch_discovery_request(submission->project, false, false);
	SCOPED(strv) struct strv env = { 0 };
	struct err ignored; /* they have been checked */

	settings_parse(&settings, submission->options, &ignored);
	*collection = (struct collection){ .next = collections,
					   .submission = submission,
					   .timeout = settings.collect_timeout,
					   .temporary = temporary_path(&submission->env, random_hex(10).hex, 0),
					   .done = done,
					   .is_abandoned = is_abandoned,
					   .owner = owner };
	collections = collection;
	discovery_init(&collection->discovery, request);
	strv_extend(&env, submission->injected_env.items);
	limit_view(submission, &env);
	SCOPED(str) char *caches = xasprintf("%s/caches", collection->temporary);
	cJSON *setup = launch_setup(&(struct launch){ submission->options, submission->project, &env },
				    collection->temporary, caches);

	json_set_str(setup, "name", "collect");
	collection->remote = remote_start(NULL, NULL, &handlers, collection);
	remote_send(collection->remote, setup);
	engine_poke();
}

void collections_advance(void)
{
	LIST_EACH(collection, collections)
		if (engine.stopping || collection->is_abandoned(collection->owner))
			remote_close(collection->remote);
}
