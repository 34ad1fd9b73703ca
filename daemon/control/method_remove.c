/*
 * remove and prune. A campaign is hidden; its secrets are taken out of what outlives it; its files go, and then its
 * rows; and the store is wiped. In that order a daemon that starts after a crash still knows the secrets that it needs.
 */
#include <math.h>

#include "common/clock.h"
#include "common/fs.h"
#include "common/text.h"
#include "daemon/control/methods.h"
#include "daemon/intake/launch.h"
#include "daemon/loop/background.h"
#include "daemon/loop/log.h"
#include "daemon/loop/masking.h"
#include "daemon/store/leftovers.h"
#include "daemon/store/runs.h"
#include "daemon/store/wipe.h"

struct tidying {
	struct request *request; /* NULL for what an earlier daemon left half done */
	cJSON *targets;          /* id, name, runs, and whether the whole campaign goes or only its caches */
	const cJSON *current;
	bool dry_run, has_shrunk;
	bool removes; /* Some campaign goes whole. */
	struct leftovers leftovers;
};

static void free_files(void *context)
{
	const struct tidying *tidying = context;
	struct err ignored; /* the size is only for show */
	SCOPED(store) struct store *reader = store_open_reader(loop.home, &ignored);

	JSON_EACH(target, tidying->targets) {
		long id = json_int(target, "id", 0);
		bool whole = json_bool(target, "removed");
		double bytes = whole && reader ? store_campaign_size(reader, id) : 0;

		for (int run = whole ? 0 : 1; run <= (whole ? 0 : json_int(target, "runs", 0)); run++) {
			SCOPED(str) char *path =
				whole ? artifacts_path(loop.home, id, 0) : artifact_path(loop.home, id, run, "caches");

			bytes += fs_tree_size(path);
			if (!tidying->dry_run)
				fs_remove_tree(path);
		}
		json_set_num(target, "bytes", bytes);
	}
}

static bool remove_some(void *context)
{
	struct tidying *tidying = context;

	if (!json_bool(tidying->current, "removed") ||
	    !store_remove_some(loop.store, json_int(tidying->current, "id", 0)))
		tidying->current = tidying->current->next;
	return tidying->current;
}

static bool remove_rows(void *context)
{
	struct tidying *tidying = context;

	if (tidying->current && !tidying->dry_run && !loop.outage) {
		if (!repeat_briefly(remove_some, tidying) && tidying->removes) {
			store_begin_wipe(loop.store);
			loop.shrinking = true;
		}
		return true;
	}
	loop.shrinking |= !tidying->dry_run && !tidying->has_shrunk;
	tidying->has_shrunk = true;
	if ((loop.shrinking || (tidying->removes && store_wipe_is_advancing(loop.store))) && !tidying->dry_run &&
	    !loop.stopping)
		return true;
	cJSON *reply = cJSON_CreateArray();

	JSON_EACH(target, tidying->targets) {
		json_set_bool(target, "dry_run", tidying->dry_run);
		if (json_bool(target, "removed") || json_num(target, "bytes", 0) > 0)
			cJSON_AddItemToArray(reply, json_copy(target));
	}
	if (tidying->request)
		request_reply(tidying->request, reply);
	else
		cJSON_Delete(reply);
	cJSON_Delete(tidying->targets);
	free(tidying);
	return false;
}

static void on_files_freed(void *context)
{
	in_slices(remove_rows, context);
}

static bool clear_leftover(void *context)
{
	return store_clear_leftover(loop.store, &((struct tidying *)context)->leftovers);
}

/* The slice after the last change comes when that is committed. */
static bool clear_leftovers(void *context)
{
	struct tidying *tidying = context;

	if (tidying->leftovers.count && !loop.outage) {
		repeat_briefly(clear_leftover, tidying);
		return true;
	}
	leftovers_drop(&tidying->leftovers);
	offload(free_files, on_files_freed, tidying);
	return false;
}

static void on_leftovers_found(void *context)
{
	in_slices(clear_leftovers, context);
}

static void find_leftovers(void *context)
{
	struct tidying *tidying = context;
	struct err ignored; /* The next removal looks at the same tables. */
	SCOPED(store) struct store *reader = store_open_reader(loop.home, &ignored);

	if (reader)
		store_find_leftovers(reader, masked_copy, &tidying->leftovers);
	log_mask_files();
}

/* This comes in the next cycle, since the reader must see that the campaigns are hidden. */
static void begin_search(void *context)
{
	offload(find_leftovers, on_leftovers_found, context);
}

static void tidy(struct request *request, cJSON *targets)
{
	struct tidying *tidying = xcalloc(1, sizeof *tidying);

	*tidying = (struct tidying){ .request = request,
				     .targets = targets,
				     .current = json_first(targets),
				     .dry_run = request && json_bool(request->params, "dry_run") };
	/* Out of sight first, so that nothing can start a run in it meanwhile. */
	JSON_EACH(target, targets) {
		if (!json_bool(target, "removed") || tidying->dry_run)
			continue;
		store_hide_campaign(loop.store, json_int(target, "id", 0));
		tidying->removes = true;
	}
	if (tidying->removes) {
		loop_commit_soon();
		loop_later(begin_search, tidying);
	} else {
		offload(free_files, on_files_freed, tidying);
	}
}

static void add_target(cJSON *targets, long campaign, bool whole)
{
	SCOPED(json) cJSON *row = store_campaign(loop.store, campaign);
	cJSON *target = json_push_object(targets);

	json_set_int(target, "id", campaign);
	json_set_str(target, "name", json_str(row, "name"));
	json_set_int(target, "runs", json_int(row, "runs", 0));
	json_set_bool(target, "removed", whole);
}

void handle_remove(struct request *request)
{
	struct err e;

	if (request->scope.run) {
		request_refuse(request,
			       "remove takes a whole campaign; 'campaign invalidate' takes one run out of the results");
	} else if (check_no_live_run(request->scope.campaign, KIND_PRIMARY, &e) < 0) {
		request_fail(request, &e);
	} else {
		cJSON *targets = cJSON_CreateArray();

		add_target(targets, request->scope.campaign, true);
		tidy(request, targets);
	}
}

void handle_prune(struct request *request)
{
	SCOPED(json) cJSON *campaigns = store_campaigns(loop.store);
	bool removes = !loop.outage && (json_get(request->params, "older_than") || json_get(request->params, "keep"));
	double ended_before = wall_now() - json_num(request->params, "older_than", 0);
	cJSON *targets = cJSON_CreateArray();
	long newer = 0;

	JSON_EACH(campaign, campaigns)
		newer += json_get(campaign, "finished") != NULL;
	JSON_EACH(campaign, campaigns)
		if (json_get(campaign, "finished"))
			add_target(targets, json_int(campaign, "id", 0),
				   --newer >= json_int(request->params, "keep", 0) && removes &&
					   json_num(campaign, "finished", 0) <= ended_before);
	tidy(request, targets);
}

void remove_campaigns(const cJSON *ids)
{
	cJSON *targets = cJSON_CreateArray();

	JSON_EACH(id, ids)
		add_target(targets, (long)id->valuedouble, true);
	tidy(NULL, targets);
}

void finish_interrupted_removals(void *unused)
{
	SCOPED(json) cJSON *hidden = store_hidden_campaigns(loop.store);

	store_resume_wipe(loop.store);
	/* Version 1.1 did not clear the pages that it freed. They are cut off the file before the wipe begins. */
	loop.shrinking |= store_wipe_is_advancing(loop.store);
	if (!json_first(hidden))
		return;
	JSON_EACH(campaign, hidden)
		json_set_bool(campaign, "removed", true);
	tidy(NULL, json_steal(&hidden));
}
