#include <string.h>

#include "common/clock.h"
#include "common/text.h"
#include "daemon/framework/native/channel.h"
#include "daemon/framework/native/fixtures.h"
#include "daemon/framework/native/gtest.h"

/* The entry that a node is, or is a case of. */
static const struct entry *find_entry(const struct entries *entries, const char *id)
{
	const struct entry *found = NULL;

	ARRAY_EACH(entry, entries->items, entries->count)
		if (str_starts(id, CTEST_SUITE "::")
			    ? str_equal(id + strlen(CTEST_SUITE "::"), entry->name)
			    : str_starts(id, entry->name) && str_starts(id + strlen(entry->name), "::") &&
				      (!found || strlen(entry->name) > strlen(found->name)))
			found = entry;
	return found;
}

static void run_node(struct fixtures *fixtures, const struct entry *entry, const struct lease *lease,
		     const char *obstacle)
{
	static const char EARLIER[] = "It has passed already, for a test that needed it.\n";
	SCOPED(entry_result) struct entry_result result = { ENTRY_NOT_RUN, xstrdup(obstacle) };

	channel_begin(lease, 0);
	double began = mono_now();

	if (!obstacle && fixtures_claim_pass(fixtures, entry)) {
		channel_print(EARLIER, strlen(EARLIER));
		channel_end(0);
		return;
	}
	if (!obstacle)
		entry_run(fixtures->job, entry, true, &result);
	fixtures_record(fixtures, entry, &result);
	fixtures_leave(fixtures);
	if (result.outcome == ENTRY_CRASHED) {
		channel_send("surveying", NULL);
		fixtures_clean_up(fixtures);
		die_like(&result.child);
	}
	if (result.outcome != ENTRY_PASSED)
		channel_phase(result.outcome == ENTRY_NOT_RUN ? "setup" : "call",
			      result.outcome == ENTRY_SKIPPED ? "skipped" : "failed", result.message, NULL);
	channel_end(mono_now() - began);
}

/* A fixture may have built its program since the listing. */
static void find_program_again(const cJSON *job, struct entry *entry)
{
	SCOPED(entries) struct entries now = { 0 };
	SCOPED(str) char *id = xasprintf(CTEST_SUITE "::%s", entry->name);

	free(ctest_list(json_str(job, "root"), json_get(job, "args"), &now));
	const struct entry *again = find_entry(&now, id);

	if (again)
		strv_extend(&entry->program.argv, again->program.argv.items);
}

static void run_entries(const cJSON *job, struct entries *entries)
{
	struct fixtures fixtures = { job, entries };
	bool goes_on = channel_next("");

	/* A spare that is never used may be killed at any moment, and so cleans nothing up. */
	if (!goes_on)
		return;
	for (const struct lease *lease; goes_on && (lease = channel_next(""));) {
		SCOPED(str) char *id = xstrdup(lease->id);
		const struct entry *entry = find_entry(entries, id);

		if (!entry) {
			channel_vanish(lease, "ctest no longer lists this test");
			continue;
		}
		channel_prepare(false);
		SCOPED(str) char *obstacle = fixtures_enter(&fixtures, entry);

		if (!entry->program.argv.count && entry->depend_count)
			find_program_again(job, &entries->items[entry - entries->items]);
		goes_on = obstacle || str_starts(id, CTEST_SUITE "::");
		if (!goes_on)
			gtest_run(job, &entry->program, entry->name, entry_timeout(entry));
		else if ((lease = channel_find(id)))
			run_node(&fixtures, entry, lease, obstacle);
		fixtures_leave(&fixtures);
	}
	channel_prepare(false);
	fixtures_clean_up(&fixtures);
}

int ctest_drive(const cJSON *job)
{
	SCOPED(entries) struct entries entries = { 0 };
	SCOPED(str) char *problem = ctest_list(json_str(job, "root"), json_get(job, "args"), &entries);

	if (problem) {
		channel_uncollectable(json_str(job, "file"), problem, true);
		return 1;
	}
	if (json_bool(job, "discover")) {
		ctest_discover(job, &entries);
		return 0;
	}
	channel_send_with_output("ready", NULL);
	run_entries(job, &entries);
	channel_close();
	channel_send("done", NULL);
	return 0;
}
