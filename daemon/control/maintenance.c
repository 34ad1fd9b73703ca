#include "daemon/control/maintenance.h"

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
} maintenance = { .is_due = true };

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

void maintenance_update_view(struct scope scope)
{
	store_mark_view_stale(loop.store, scope);
	store_refresh_some(loop.store, scope.campaign);
	maintenance.is_due = true;
}

void maintenance_claim_staged_run(struct scope run)
{
	struct claim *claim = xcalloc(1, sizeof *claim);

	*claim = (struct claim){ maintenance.claims, run.campaign };
	maintenance.claims = claim;
	store_set_staged_run(loop.store, run.campaign, run.run);
}

void maintenance_release_staged_run(long campaign)
{
	LIST_EACH(claim, maintenance.claims) {
		if (claim->campaign != campaign)
			continue;
		LIST_UNLINK(maintenance.claims, claim);
		free(claim);
		break;
	}
	maintenance.is_due = true;
}

static bool is_claimed(long campaign)
{
	LIST_EACH(claim, maintenance.claims)
		if (claim->campaign == campaign)
			return true;
	return false;
}

static void find_night_to_thin(void)
{
	SCOPED(json) cJSON *night = store_night_to_thin(loop.store, WHOLE_NIGHTS);

	maintenance.thinning = json_int(night, "id", 0);
	maintenance.thinned_until = 0;
	for (int run = 1; run <= json_int(night, "runs", 0); run++) {
		SCOPED(str) char *caches = artifact_path(loop.home, maintenance.thinning, run, "caches");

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
	if (!maintenance.thinning)
		find_night_to_thin();
	if (!maintenance.thinning)
		return false;
	if (!store_thin_some(loop.store, maintenance.thinning, &maintenance.thinned_until)) {
		maintenance.thinning = 0;
		loop.shrinking = true;
	}
	return true;
}

static bool write_slice(void *unused)
{
	return maintenance.is_writing = may_write() && repeat_briefly(do_next, NULL);
}

static void make_digest(void *context)
{
	struct digesting *digesting = context;
	struct err ignored; /* `flaky` does without it */
	SCOPED(store) struct store *reader = store_open_reader(loop.home, &ignored);

	if (reader) {
		store_read_until(reader, &maintenance.is_stopped);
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

	if (digesting->run && may_write() && digesting->outages == loop.outages &&
	    repeat_briefly(store_part, digesting))
		return true;
	maintenance.is_digesting = false;
	maintenance.digest_is_due = digesting->run;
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

	maintenance.digest_is_due = false;
	if (!run)
		return;
	struct digesting *digesting = xcalloc(1, sizeof *digesting);

	*digesting = (struct digesting){ .run = run, .outages = loop.outages };
	maintenance.is_digesting = true;
	offload(make_digest, on_digest_made, digesting);
}

void maintenance_check(void)
{
	long live = 0;

	LIST_EACH(run, live_runs)
		live += !run->parent;
	maintenance.is_due |= live != maintenance.live_runs || loop.outages != maintenance.outages;
	maintenance.thinning = loop.outages == maintenance.outages ? maintenance.thinning : 0;
	maintenance.live_runs = live;
	maintenance.outages = loop.outages;
	if (!may_write())
		return;
	maintenance.digest_is_due |= maintenance.is_due;
	if (maintenance.is_due && !maintenance.is_writing) {
		maintenance.is_writing = true;
		in_slices(write_slice, NULL);
	}
	maintenance.is_due = false;
	if (maintenance.digest_is_due && !maintenance.is_digesting)
		begin_digest();
}

void maintenance_stop(void)
{
	maintenance.is_stopped = true;
}
