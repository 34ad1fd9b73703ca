/*
 * Removal and pruning. A campaign is hidden; its secrets are taken out of what outlives it; its files go, and then its
 * rows; and the store is wiped. In that order a daemon that starts after a crash still knows the secrets that it needs.
 */
#include "common/clock.h"
#include "common/fs.h"
#include "daemon/core/retention.h"
#include "daemon/intake/launch.h"
#include "daemon/loop/background.h"
#include "daemon/loop/log.h"
#include "daemon/loop/masking.h"
#include "daemon/revisions/work_tree.h"
#include "daemon/service/service.h"
#include "daemon/store/leftovers.h"
#include "daemon/store/series.h"
#include "daemon/store/wipe.h"

struct removal {
	struct caller caller;
	cJSON *targets; /* Each has id, name, runs, and `removed` if the whole campaign goes and not only its caches. */
	const cJSON *current;
	bool is_dry_run, has_shrunk;
	bool removes; /* Some campaign goes whole. */
	struct leftovers leftovers;
};

static bool is_live(struct scope search)
{
	return run_find(search);
}

/* A work tree counts among the caches of the last campaign that searched in it. */
static void release_trees(cJSON *target, bool is_dry_run)
{
	SCOPED(strv) struct strv folders = { 0 };

	work_trees_release(json_int(target, "id", 0), is_live, is_dry_run, &folders);
	json_set(target, "trees", json_from_strv(&folders));
}

static double free_folder(const char *path, bool is_dry_run)
{
	double bytes = fs_tree_size(path);

	if (!is_dry_run)
		fs_remove_tree(path);
	return bytes;
}

static void free_files(void *context)
{
	const struct removal *removal = context;
	/* The size is only shown. */
	SCOPED(store) struct store *reader = store_open_reader(loop.home, IGNORE_ERROR);

	JSON_EACH(target, removal->targets) {
		long id = json_int(target, "id", 0);
		bool whole = json_bool(target, "removed");
		double bytes = whole && reader ? store_campaign_size(reader, id) : 0;

		for (int run = whole ? 0 : 1; run <= (whole ? 0 : json_int(target, "runs", 0)); run++) {
			SCOPED(str) char *path =
				whole ? artifacts_path(loop.home, id, 0) : artifact_path(loop.home, id, run, "caches");

			bytes += free_folder(path, removal->is_dry_run);
		}
		JSON_EACH(tree, json_get(target, "trees"))
			bytes += free_folder(tree->valuestring, removal->is_dry_run);
		json_remove(target, "trees");
		json_set_num(target, "bytes", bytes);
	}
}

static bool remove_some(void *context)
{
	struct removal *removal = context;

	if (!json_bool(removal->current, "removed") ||
	    !store_remove_some(loop.store, json_int(removal->current, "id", 0)))
		removal->current = removal->current->next;
	return removal->current;
}

static void finish(struct removal *removal)
{
	SCOPED(json) cJSON *freed = cJSON_CreateArray();

	JSON_EACH(target, removal->targets) {
		json_set_bool(target, "dry_run", removal->is_dry_run);
		if (json_bool(target, "removed") || json_num(target, "bytes", 0) > 0)
			cJSON_AddItemToArray(freed, json_copy(target));
	}
	if (removal->caller.done)
		removal->caller.done(removal->caller.owner, json_steal(&freed), NULL);
	cJSON_Delete(removal->targets);
	free(removal);
}

/* Deletes some rows, or waits while the file shrinks and is wiped. Returns whether it needs another cycle. */
static bool advance_rows(struct removal *removal)
{
	if (removal->current && !loop.outage) {
		if (!repeat_briefly(remove_some, removal) && removal->removes) {
			store_begin_wipe(loop.store);
			loop.shrinking = true;
		}
		return true;
	}
	loop.shrinking |= !removal->has_shrunk;
	removal->has_shrunk = true;
	return !loop.stopping && (loop.shrinking || (removal->removes && store_wipe_is_advancing(loop.store)));
}

static void remove_rows(void *context)
{
	struct removal *removal = context;

	if (!removal->is_dry_run && advance_rows(removal))
		loop_later(remove_rows, removal);
	else
		finish(removal);
}

static bool clear_leftover(void *context)
{
	return store_clear_leftover(loop.store, &((struct removal *)context)->leftovers);
}

/* It goes on to the files only in the cycle after its last change, when that change is committed. */
static void clear_leftovers(void *context)
{
	struct removal *removal = context;

	if (removal->leftovers.count && !loop.outage) {
		repeat_briefly(clear_leftover, removal);
		loop_later(clear_leftovers, removal);
	} else {
		leftovers_drop(&removal->leftovers);
		offload(free_files, remove_rows, removal);
	}
}

static void find_leftovers(void *context)
{
	struct removal *removal = context;
	/* The next removal looks at the same tables. */
	SCOPED(store) struct store *reader = store_open_reader(loop.home, IGNORE_ERROR);

	if (reader)
		store_find_leftovers(reader, masked_copy, &removal->leftovers);
	log_mask_files();
}

/* This comes in the next cycle, since the reader must see that the campaigns are hidden. */
static void begin_search(void *context)
{
	offload(find_leftovers, clear_leftovers, context);
}

static void begin_removal(cJSON *targets, bool is_dry_run, struct caller caller)
{
	struct removal *removal = NEW(struct removal, .caller = caller, .targets = targets,
				      .current = json_first(targets), .is_dry_run = is_dry_run);

	/* A campaign is hidden first, so that nothing can start a run in it meanwhile. */
	JSON_EACH(target, targets) {
		/* During an outage no run is live, although searches will go on. */
		if (!loop.outage)
			release_trees(target, is_dry_run);
		if (!json_bool(target, "removed") || removal->is_dry_run)
			continue;
		store_hide_campaign(loop.store, json_int(target, "id", 0));
		removal->removes = true;
	}
	if (removal->removes) {
		loop_commit_soon();
		loop_later(begin_search, removal);
	} else {
		offload(free_files, remove_rows, removal);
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

void remove_campaign(long campaign, bool is_dry_run, struct caller caller)
{
	cJSON *targets = cJSON_CreateArray();

	add_target(targets, campaign, true);
	begin_removal(targets, is_dry_run, caller);
}

/* Every finished campaign loses its caches. Whole campaigns go only with --older-than or --keep. */
void prune_campaigns(const cJSON *params, struct caller caller)
{
	SCOPED(json) cJSON *campaigns = store_campaigns(loop.store);
	bool may_remove = !loop.outage && (json_get(params, "older_than") || json_get(params, "keep"));
	struct retention policy = { .keep = json_int(params, "keep", 0),
				    .ended_before = wall_now() - json_num(params, "older_than", 0) };
	cJSON *targets = cJSON_CreateArray();
	long newer = 0;

	JSON_EACH(campaign, campaigns)
		if (json_get(campaign, "finished"))
			newer++;
	JSON_EACH(campaign, campaigns) {
		long id = json_int(campaign, "id", 0);
		double finished = json_num(campaign, "finished", 0);

		if (finished)
			add_target(targets, id, may_remove && retention_removes(policy, id, finished, --newer));
	}
	begin_removal(targets, json_bool(params, "dry_run"), caller);
}

void prune_series(const struct run_spec *spec, long newest)
{
	if (!spec->keep)
		return;
	SCOPED(json) cJSON *nights = store_nights(loop.store, spec->series);
	SCOPED(json) cJSON *targets = cJSON_CreateArray();
	/* A night without a fingerprint has tested nothing, so the next one is compared with an earlier night. */
	SCOPED(json) cJSON *fingerprint = store_document(loop.store, (struct scope){ newest, 1 }, "fingerprint");
	struct retention policy = { .keep = spec->keep,
				    .ended_before = INFINITY,
				    .needed = fingerprint ? newest : store_previous_night(loop.store, newest) };
	long newer = 0;

	JSON_EACH(night, nights)
		if (json_int(night, "id", 0) <= newest)
			newer++;
	JSON_EACH(night, nights)
		if (retention_removes(policy, json_int(night, "id", 0), json_num(night, "finished", 0), --newer))
			add_target(targets, json_int(night, "id", 0), true);
	if (json_first(targets))
		begin_removal(json_steal(&targets), false, (struct caller){ 0 });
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
	begin_removal(json_steal(&hidden), false, (struct caller){ 0 });
}
