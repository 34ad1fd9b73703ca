#include "daemon/control/chores.h"

#include "daemon/engine/run.h"
#include "daemon/intake/launch.h"
#include "daemon/loop/background.h"
#include "daemon/store/digest.h"
#include "daemon/store/view.h"

enum { WHOLE_NIGHTS = 7 };

static struct {
	bool is_due, digest_is_due, is_writing, is_digesting;
	long live_runs, outages; /* at the last look */
	long thinning, thinned_until;
	struct claim {
		struct claim *next;
		long campaign;
	} * claims;
	_Atomic bool is_stopped;
} chores = { .is_due = true };

struct digesting {
	cJSON *run;
	struct digest_parts parts;
	size_t stored;
	long outages;
};

static bool may_write(void)
{
	return !loop.outage && !loop.stopping;
}

void chores_update_view(struct scope scope)
{
	store_mark_view_stale(loop.store, scope);
	store_refresh_some(loop.store, scope.campaign);
	chores.is_due = true;
}

void chores_claim_staged_run(struct scope run)
{
	struct claim *claim = xcalloc(1, sizeof *claim);

	*claim = (struct claim){ chores.claims, run.campaign };
	chores.claims = claim;
	store_set_staged_run(loop.store, run.campaign, run.run);
}

void chores_release_staged_run(long campaign)
{
	LIST_EACH(claim, chores.claims) {
		if (claim->campaign != campaign)
			continue;
		LIST_UNLINK(chores.claims, claim);
		free(claim);
		break;
	}
	chores.is_due = true;
}

static bool is_claimed(long campaign)
{
	LIST_EACH(claim, chores.claims)
		if (claim->campaign == campaign)
			return true;
	return false;
}

static void find_night_to_thin(void)
{
	SCOPED(json) cJSON *night = store_night_to_thin(loop.store, WHOLE_NIGHTS);

	chores.thinning = json_int(night, "id", 0);
	chores.thinned_until = 0;
	for (int run = 1; run <= json_int(night, "runs", 0); run++) {
		SCOPED(str) char *caches = artifact_path(loop.home, chores.thinning, run, "caches");

		remove_in_background(caches);
	}
}

static bool do_next(void *unused)
{
	SCOPED(json) cJSON *changing = store_changing_campaigns(loop.store);
	struct err ignored;

	if (store_check(loop.store, &ignored) < 0)
		return false;
	JSON_EACH(row, changing) {
		bool is_stale = json_bool(row, "is_stale");

		if (is_stale || !is_claimed(json_int(row, "id", 0))) {
			(is_stale ? store_refresh_some : store_unstage_some)(loop.store, json_int(row, "id", 0));
			return true;
		}
	}
	if (!chores.thinning)
		find_night_to_thin();
	if (!chores.thinning)
		return false;
	if (!store_thin_some(loop.store, chores.thinning, &chores.thinned_until)) {
		chores.thinning = 0;
		loop.shrinking = true;
	}
	return true;
}

static bool write_slice(void *unused)
{
	return chores.is_writing = may_write() && for_a_moment(do_next, NULL);
}

static void make_digest(void *context)
{
	struct digesting *digesting = context;
	struct err ignored; /* `flaky` does without it */
	SCOPED(store) struct store *reader = store_open_reader(loop.home, &ignored);

	if (reader) {
		store_read_until(reader, &chores.is_stopped);
		store_digest_of(reader, digesting->run, &digesting->parts);
	}
	if (!reader || store_check(reader, &ignored) < 0)
		cJSON_Delete(json_steal(&digesting->run));
}

static bool store_part(void *context)
{
	struct digesting *digesting = context;
	struct scope run = { json_int(digesting->run, "campaign", 0), (int)json_int(digesting->run, "number", 0) };

	store_put_digest(loop.store, run, &digesting->parts, digesting->stored);
	return digesting->stored++ < digesting->parts.count;
}

static bool store_parts(void *context)
{
	struct digesting *digesting = context;

	if (digesting->run && may_write() && digesting->outages == loop.outages && for_a_moment(store_part, digesting))
		return true;
	chores.is_digesting = false;
	chores.digest_is_due = digesting->run;
	cJSON_Delete(digesting->run);
	digest_parts_drop(&digesting->parts);
	free(digesting);
	return false;
}

static void on_digest_made(void *digesting)
{
	in_slices(store_parts, digesting);
}

static void begin_digest(void)
{
	cJSON *run = store_run_to_digest(loop.store);

	chores.digest_is_due = false;
	if (!run)
		return;
	struct digesting *digesting = xcalloc(1, sizeof *digesting);

	*digesting = (struct digesting){ run, .outages = loop.outages };
	chores.is_digesting = true;
	offload(make_digest, on_digest_made, digesting);
}

void chores_check(void)
{
	long live = 0;

	LIST_EACH(run, live_runs)
		live += !run->parent;
	chores.is_due |= live != chores.live_runs || loop.outages != chores.outages;
	chores.thinning = loop.outages == chores.outages ? chores.thinning : 0;
	chores.live_runs = live;
	chores.outages = loop.outages;
	if (!may_write())
		return;
	chores.digest_is_due |= chores.is_due;
	if (chores.is_due && !chores.is_writing) {
		chores.is_writing = true;
		in_slices(write_slice, NULL);
	}
	chores.is_due = false;
	if (chores.digest_is_due && !chores.is_digesting)
		begin_digest();
}

void chores_stop(void)
{
	chores.is_stopped = true;
}
