/*
 * The upkeep of the store: latest views are brought up to date, abandoned imports deleted, old nights thinned and
 * digests made. After a crash a large store is checked while the daemon serves, and damage stops the daemon.
 */
#include "daemon/intake/launch.h"
#include "daemon/loop/background.h"
#include "daemon/loop/log.h"
#include "daemon/service/service.h"
#include "daemon/store/digest.h"
#include "daemon/store/view.h"

enum { WHOLE_NIGHTS = 7 }; /* The newest nights of a series are never thinned. */

static struct claim {
	struct claim *next;
	long campaign;
} * claims;

static bool is_due = true, digest_is_due, is_writing, is_digesting;
static long live_runs_seen, outages_seen;
static long thinned_night, thinned_until;
static _Atomic bool is_stopped; /* Threads read this. */
static struct store *check_reader;
static bool is_sound;

/* The digest that is being made or stored. */
static struct digesting {
	cJSON *run;
	struct digest_parts parts;
	size_t stored;
	long outages;
} digesting;

static bool may_write(void)
{
	return !loop.outage && !loop.stopping;
}

void maintenance_update_view(struct scope scope)
{
	store_mark_view_stale(loop.store, scope);
	store_refresh_some(loop.store, scope.campaign);
	is_due = true;
}

void maintenance_claim_staged_run(struct scope run)
{
	claims = NEW(struct claim, .next = claims, .campaign = run.campaign);
	store_set_staged_run(loop.store, run.campaign, run.run);
}

void maintenance_release_staged_run(long campaign)
{
	LIST_EACH(claim, claims) {
		if (claim->campaign != campaign)
			continue;
		LIST_UNLINK(claims, claim);
		free(claim);
		break;
	}
	is_due = true;
}

static bool is_claimed(long campaign)
{
	LIST_EACH(claim, claims)
		if (claim->campaign == campaign)
			return true;
	return false;
}

static void find_night_to_thin(void)
{
	SCOPED(json) cJSON *night = store_night_to_thin(loop.store, WHOLE_NIGHTS);

	thinned_night = json_int(night, "id", 0);
	thinned_until = 0;
	for (int run = 1; run <= json_int(night, "runs", 0); run++) {
		SCOPED(str) char *caches = artifact_path(loop.home, thinned_night, run, "caches");

		remove_in_background(caches);
	}
}

/* Does one small write. Returns false if there was nothing to do. */
static bool do_next(void *unused)
{
	SCOPED(json) cJSON *changing = store_changing_campaigns(loop.store);

	if (store_check(loop.store, IGNORE_ERROR) < 0)
		return false;
	JSON_EACH(row, changing) {
		long campaign = json_int(row, "id", 0);

		if (json_bool(row, "is_stale"))
			store_refresh_some(loop.store, campaign);
		else if (!is_claimed(campaign))
			store_unstage_some(loop.store, campaign);
		else
			continue;
		return true;
	}
	if (!thinned_night)
		find_night_to_thin();
	if (!thinned_night)
		return false;
	if (!store_thin_some(loop.store, thinned_night, &thinned_until)) {
		thinned_night = 0;
		loop.shrinking = true;
	}
	return true;
}

static void write_slice(void *unused)
{
	is_writing = may_write() && repeat_briefly(do_next, NULL);
	if (is_writing)
		loop_later(write_slice, NULL);
}

static void make_digest(void *unused)
{
	/* `flaky` can do without a digest. */
	SCOPED(store) struct store *reader = store_open_reader(loop.home, IGNORE_ERROR);

	if (reader) {
		store_read_until(reader, &is_stopped);
		store_digest_of(reader, digesting.run, &digesting.parts);
	}
	if (!reader || store_check(reader, IGNORE_ERROR) < 0)
		cJSON_Delete(json_steal(&digesting.run));
}

static bool store_part(void *unused)
{
	struct scope run = { json_int(digesting.run, "campaign", 0), (int)json_int(digesting.run, "number", 0) };

	store_put_digest(loop.store, run, &digesting.parts, digesting.stored);
	return digesting.stored++ < digesting.parts.count;
}

static void store_parts(void *unused)
{
	if (digesting.run && may_write() && digesting.outages == loop.outages && repeat_briefly(store_part, NULL)) {
		loop_later(store_parts, NULL);
		return;
	}
	is_digesting = false;
	digest_is_due = digesting.run;
	cJSON_Delete(digesting.run);
	digest_parts_drop(&digesting.parts);
}

static void begin_digest(void)
{
	digesting = (struct digesting){ .run = store_run_to_digest(loop.store), .outages = loop.outages };
	digest_is_due = false;
	is_digesting = digesting.run != NULL;
	if (is_digesting)
		offload(make_digest, store_parts, NULL);
}

/* There may be new work whenever a run has begun or ended, or an outage has rolled something back. */
void maintenance_after_commit(void)
{
	long live = 0;

	RUN_EACH(run)
		if (!run_view(run).parent)
			live++;
	is_due |= live != live_runs_seen || loop.outages != outages_seen;
	if (loop.outages != outages_seen)
		thinned_night = 0;
	live_runs_seen = live;
	outages_seen = loop.outages;
	if (!may_write())
		return;
	digest_is_due |= is_due;
	if (is_due && !is_writing) {
		is_writing = true;
		loop_later(write_slice, NULL);
	}
	is_due = false;
	if (digest_is_due && !is_digesting)
		begin_digest();
}

static void check_store(void *unused)
{
	is_sound = !is_stopped && store_is_sound(check_reader);
}

static void on_store_checked(void *unused)
{
	store_drop(&check_reader);
	if (is_sound)
		store_note_checked(loop.store);
	if (store_has_met_damage()) {
		log_warning("the store in %s is damaged, so the daemon stops", loop.home);
		engine_stop();
	}
}

void maintenance_start(void)
{
	/* The store then stays unchecked until the next start. */
	check_reader = store_is_unchecked(loop.store) ? store_open_reader(loop.home, IGNORE_ERROR) : NULL;
	if (!check_reader)
		return;
	store_read_until(check_reader, &is_stopped);
	offload(check_store, on_store_checked, NULL);
}

void maintenance_stop(void)
{
	is_stopped = true;
	if (check_reader)
		store_interrupt(check_reader);
}
