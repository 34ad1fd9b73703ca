#include "daemon/engine/collect.h"

#include "common/text.h"
#include "daemon/device/gpus.h"
#include "daemon/device/sharing.h"
#include "daemon/intake/launch.h"
#include "daemon/intake/manifest.h"
#include "daemon/intake/settings.h"
#include "daemon/loop/background.h"
#include "daemon/loop/loop.h"
#include "daemon/loop/remote.h"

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
		err_format(&e, ERR_SYSTEM, "the collection was cut short: see %s/daemon.log", loop.home);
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
	SCOPED(json) cJSON *job = discovery_next_job(&collection->discovery);

	remote_send(collection->remote,
		    &(struct order){ ORDER_START, ++collection->processes,
				     .start = { job, false, collection->timeout, "campaign: discovery" } });
}

static void on_message(void *owner, const struct message *message)
{
	struct collection *collection = owner;

	discovery_hear(&collection->discovery, message);
	if (message->type == MESSAGE_UNFIT || (message->type == MESSAGE_ENDED && message->disk_full))
		str_assign(&collection->discovery.problem,
			   str_or(message->text, "the temporary folder's disk is full"));
	if (message->type == MESSAGE_FIT || message->type == MESSAGE_UNFIT || message->type == MESSAGE_ENDED)
		next_pass(collection);
}

/* It sees as many GPUs as a batch would, since some tests exist only with two. */
static int limit_view(const struct submission *submission, struct strv *env, struct err *e)
{
	device_set eligible = gpus_named(&submission->placement.buses);
	int count = (int)json_int(submission->options, "gpus_per_job", 1);
	device_set chosen = gpus_to_glance_at(eligible & ~sharing_taken(eligible), count);
	SCOPED(strv) struct strv masks = { 0 };

	if (!chosen)
		chosen = gpus_to_glance_at(eligible, count);
	if (eligible && !chosen)
		return err_system(e,
				  "the GPUs that it would collect on are fenced: see 'campaign gpus', or pass --cpu");
	if (chosen || submission->placement.hide_gpus)
		gpus_visibility(chosen, &masks);
	STRV_EACH(mask, &masks)
		env_put(env, mask);
	return 0;
}

void collect_start(const struct submission *submission, collect_done *done, bool (*is_abandoned)(const void *owner),
		   void *owner)
{
	static const struct remote_handlers handlers = { on_message, on_gone };
	SCOPED(settings) struct settings settings = { 0 };
	SCOPED(strv) struct strv env = { 0 };
	struct err e;

	strv_extend(&env, submission->injected_env.items);
	if (settings_parse(&settings, submission_project(submission), &e) < 0 || limit_view(submission, &env, &e) < 0) {
		done(owner, NULL, &e);
		return;
	}
	SCOPED(json) cJSON *request = launch_discovery_request(submission->project, &settings);
	struct collection *collection = xcalloc(1, sizeof *collection);

	*collection = (struct collection){ .next = collections,
					   .submission = submission,
					   .timeout = settings.collect_timeout,
					   .temporary = temporary_path(&submission->env, random_hex(10).hex, 0),
					   .done = done,
					   .is_abandoned = is_abandoned,
					   .owner = owner };
	collections = collection;
	discovery_init(&collection->discovery, request);
	SCOPED(str) char *caches = xasprintf("%s/caches", collection->temporary);
	SCOPED(order) struct order *order =
		launch_setup(submission_project(submission), &env, collection->temporary, caches);

	order->setup.name = xstrdup("collect");
	collection->remote = remote_start(NULL, NULL, &handlers, collection);
	remote_send(collection->remote, order);
}

void collections_advance(void)
{
	LIST_EACH(collection, collections)
		if (loop.stopping || collection->is_abandoned(collection->owner))
			remote_close(collection->remote);
}

void collections_pause(void)
{
	LIST_EACH(collection, collections) {
		if (!discovery_is_over(&collection->discovery))
			str_assign(
				&collection->discovery.problem,
				"'campaign pause --all' ended the collection: submit again when the machine is free");
		remote_close(collection->remote);
	}
}

bool collections_are_paused(void)
{
	LIST_EACH(collection, collections)
		if (discovery_is_over(&collection->discovery))
			return false;
	return true;
}
