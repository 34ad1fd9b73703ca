/* A batch of a ctest run: which tests each ctest is asked for, and what becomes of those that it does not reach. */
#include "common/text.h"
#include "daemon/framework/native/ctest_locks.h"
#include "daemon/framework/native/ctest_run.h"

/* Returns whether it has selected any. */
static bool select_leased(struct ctest_run *run)
{
	bool has_any = false;

	for (size_t i = 0; i < run->listing->count; i++) {
		bool is_leased = ctest_find_lease(run->job, &run->listing->entries[i]);

		run->parts[i] = (struct part){ .is_selected = is_leased, .is_leased = is_leased };
		has_any |= is_leased;
	}
	return has_any;
}

/*
 * ctest adds a fixture for a test that requires it, but not for the fixture's own set-up or clean-up. Yet after a pause
 * a clean-up may be all that is left, and would find nothing to clean; and a set-up that is retried must be undone.
 */
static void select_counterparts(struct ctest_run *run, const char *has, const char *needs)
{
	const struct entry *entries = run->listing->entries;

	for (size_t i = 0; i < run->listing->count; i++) {
		if (!run->parts[i].is_selected || !json_get(entries[i].properties, has))
			continue;
		for (size_t other = 0; other < run->listing->count; other++)
			run->parts[other].is_selected |= entries_share(&entries[i], has, &entries[other], needs);
	}
}

static bool has_fixtures(const struct ctest_run *run)
{
	for (size_t i = 0; i < run->listing->count; i++)
		if (run->parts[i].is_selected && run->listing->entries[i].is_linked)
			return true;
	return run->listing->has_custom_commands;
}

static bool is_owed(const struct ctest_run *run, size_t index)
{
	const struct entry *entries = run->listing->entries, *cleanup = &entries[index];

	if (run->parts[index].has_ended || !json_get(cleanup->properties, "FIXTURES_CLEANUP"))
		return false;
	for (size_t i = 0; i < run->listing->count; i++)
		if (run->parts[i].has_started &&
		    (entries_share(cleanup, "FIXTURES_CLEANUP", &entries[i], "FIXTURES_SETUP") ||
		     entries_share(cleanup, "FIXTURES_CLEANUP", &entries[i], "FIXTURES_REQUIRED")))
			return true;
	return false;
}

/* A ctest that is cut short cleans nothing up, so another does. The driver has adopted the fixtures' servers. */
static void clean_up_after(const struct ctest_run *cut)
{
	SCOPED(mem) struct part *parts = xcalloc(cut->listing->count, sizeof *parts);
	struct ctest_run run = { .job = cut->job, .listing = cut->listing, .parts = parts, .only_cleans_up = true };
	bool owes_any = cut->listing->has_custom_commands;

	for (size_t i = 0; i < cut->listing->count; i++) {
		parts[i].is_selected = is_owed(cut, i);
		owes_any |= parts[i].is_selected;
	}
	if (owes_any)
		ctest_run(&run);
	free(run.last_words);
}

/* If ctest was killed during a test, the next one has the rest. Otherwise another would do no better. */
static void account_for_rest(const struct ctest_run *run)
{
	SCOPED(str) char *problem = xasprintf("ctest ran no test: %s", str_or(run->last_words, "it gave no reason"));
	const struct lease *lease;

	for (size_t i = 0; i < run->listing->count && !(run->was_cut_short && run->has_reached_a_test); i++) {
		while (run->parts[i].is_leased && (lease = ctest_find_lease(run->job, &run->listing->entries[i]))) {
			if (!run->has_reached_a_test)
				ctest_report_unrun(lease, problem);
			else
				channel_vanish(lease, run->has_failures ? "ctest stopped before it, after a failure"
									: "ctest ended without running it");
		}
	}
}

/* One ctest runs each leased test once. Under the campaign's --repeat, a test is leased several times. */
static void run_leases(const cJSON *job, const struct listing *listing)
{
	SCOPED(mem) struct part *parts = xcalloc(listing->count, sizeof *parts);
	const struct lease *lease;

	while (channel_next("")) {
		struct ctest_run run = { .job = job, .listing = listing, .parts = parts };
		SCOPED(locks) struct locks locks = { 0 };

		if (!select_leased(&run))
			break;
		select_counterparts(&run, "FIXTURES_CLEANUP", "FIXTURES_SETUP");
		select_counterparts(&run, "FIXTURES_SETUP", "FIXTURES_CLEANUP");
		if (has_fixtures(&run))
			locks_take_for_fixtures(&locks, job);
		if (channel_is_stopping())
			break;
		ctest_run(&run);
		if (run.was_cut_short)
			clean_up_after(&run);
		account_for_rest(&run);
		free(run.last_words);
	}
	while ((lease = channel_next("")))
		channel_vanish(lease, "ctest no longer lists this test");
}

int ctest_drive(const cJSON *job)
{
	SCOPED(listing) struct listing listing = { 0 };

	ctest_command(&listing.command, json_str(job, "root"), json_get(job, "args"));
	/* Discovery has chosen by the last failures, and each ctest since has written its own over them. */
	if (!json_bool(job, "discover"))
		strv_remove(&listing.command.argv, "--rerun-failed");
	SCOPED(str) char *problem = ctest_list(&listing);

	if (problem) {
		channel_uncollectable(json_str(job, "file"), problem, true);
		return 1;
	}
	if (json_bool(job, "discover")) {
		ctest_discover(job, &listing);
		return 0;
	}
	channel_send_with_output("ready", NULL);
	run_leases(job, &listing);
	channel_close();
	channel_send("done", NULL);
	return 0;
}
