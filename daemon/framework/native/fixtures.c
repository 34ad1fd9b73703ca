#include "daemon/framework/native/fixtures.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "common/fs.h"
#include "common/hash.h"
#include "common/text.h"
#include "daemon/framework/native/channel.h"

#define ENTRY_EACH(item, fixtures)                                                                                     \
	for (const struct entry *item = (fixtures)->entries->items;                                                    \
	     (item) < (fixtures)->entries->items + (fixtures)->entries->count; (item)++)

struct note {
	bool exists, has_passed, has_skipped; /* a skip counts as a pass too */
	bool is_on_the_side;                  /* its node has not claimed it */
	bool is_down;                         /* its fixture has been cleaned up since */
	pid_t holder;                         /* the driver with which what it left running will end */
};

static char *path_of(const struct fixtures *fixtures, const char *kind, const char *name)
{
	struct err ignored; /* what is in it is then missing */

	fs_make_dirs(json_str(fixtures->job, "shared"), &ignored);
	return xasprintf("%s/%s-%.16s", json_str(fixtures->job, "shared"), kind, sha256_of(name, strlen(name)).hex);
}

static struct note read_note(const struct fixtures *fixtures, const struct entry *entry)
{
	SCOPED(str) char *path = path_of(fixtures, "note", entry->name);
	char text[256];
	SCOPED(json) cJSON *fields = fs_read_small(path, text, sizeof text) ? json_parse(text) : NULL;

	return (struct note){ fields,
			      json_bool(fields, "passed"),
			      json_bool(fields, "skipped"),
			      json_bool(fields, "on_the_side"),
			      json_bool(fields, "down"),
			      (pid_t)json_int(fields, "holder", 0) };
}

static void write_note(const struct fixtures *fixtures, const struct entry *entry, struct note note)
{
	SCOPED(str) char *path = path_of(fixtures, "note", entry->name);
	SCOPED(json) cJSON *fields = cJSON_CreateObject();

	json_set_bool(fields, "passed", note.has_passed);
	json_set_bool(fields, "skipped", note.has_skipped);
	json_set_bool(fields, "on_the_side", note.is_on_the_side);
	json_set_bool(fields, "down", note.is_down);
	json_set_int(fields, "holder", note.holder);
	SCOPED(str) char *text = json_text(fields);

	fs_write_hint(path, text);
}

static void record(const struct fixtures *fixtures, const struct entry *entry, const struct entry_result *result,
		   bool is_on_the_side)
{
	bool is_held = json_get(entry->properties, "FIXTURES_SETUP") && children_have_left_any();

	if (!entry->is_needed)
		return;
	write_note(fixtures, entry,
		   (struct note){ true, result->outcome <= ENTRY_SKIPPED, result->outcome == ENTRY_SKIPPED,
				  is_on_the_side, false, is_held ? getpid() : 0 });
	ENTRY_EACH(other, fixtures)
	{
		bool takes_down = entries_share(entry, "FIXTURES_CLEANUP", other, "FIXTURES_SETUP");
		bool is_due_again = entries_share(entry, "FIXTURES_SETUP", other, "FIXTURES_CLEANUP");
		struct note note = takes_down || is_due_again ? read_note(fixtures, other) : (struct note){ 0 };

		note.is_down |= takes_down;
		note.is_on_the_side &= !is_due_again;
		if (note.exists)
			write_note(fixtures, other, note);
	}
}

void fixtures_record(const struct fixtures *fixtures, const struct entry *entry, const struct entry_result *result)
{
	record(fixtures, entry, result, false);
}

bool fixtures_claim_pass(const struct fixtures *fixtures, const struct entry *entry)
{
	struct note note = entry->is_needed ? read_note(fixtures, entry) : (struct note){ 0 };

	if (!note.is_on_the_side || !note.has_passed || note.has_skipped)
		return false;
	note.is_on_the_side = false;
	write_note(fixtures, entry, note);
	return true;
}

static int lock(struct fixtures *fixtures, const char *kind, const char *name, int how)
{
	SCOPED(str) char *path = path_of(fixtures, kind, name);
	int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);

	flock(fd, how);
	return *ARRAY_PUSH(fixtures->locks, fixtures->lock_count) = fd;
}

static void unlock_down_to(struct fixtures *fixtures, size_t count)
{
	while (fixtures->lock_count > count)
		fd_drop(&fixtures->locks[--fixtures->lock_count]);
}

/* All take their locks in one order: the group's, the one for running at all, then resources by name. */
static int lock_group(struct fixtures *fixtures, const struct entry *entry, int how)
{
	return lock(fixtures, "group", fixtures->entries->items[entry->group].name, how);
}

static void lock_resources(struct fixtures *fixtures, const struct entry *entry)
{
	SCOPED(strv) struct strv names = { 0 };

	lock(fixtures, "running", "", json_bool(entry->properties, "RUN_SERIAL") ? LOCK_EX : LOCK_SH);
	json_to_strv(json_get(entry->properties, "RESOURCE_LOCK"), &names);
	strv_sort(&names);
	for (size_t i = 0; i < names.count; i++)
		if (!i || !str_equal(names.items[i], names.items[i - 1]))
			lock(fixtures, "resource", names.items[i], LOCK_EX);
}

static bool must_not_run(const struct fixtures *fixtures, const struct entry *entry)
{
	SCOPED(str) char *id = xasprintf(CTEST_SUITE "::%s", entry->name);

	JSON_EACH(excluded, json_get(fixtures->job, "exclude"))
		if (str_equal(excluded->valuestring, id))
			return true;
	return json_bool(entry->properties, "DISABLED");
}

/* The first that has to run before the entry can; or NULL. */
static const struct entry *find_missing(const struct fixtures *fixtures, const struct entry *entry)
{
	for (size_t i = 0; i < entry->depend_count; i++) {
		const struct entry *needed = &fixtures->entries->items[entry->depends[i]];

		if (!needed->is_needed || must_not_run(fixtures, needed) ||
		    (entries_share(entry, "FIXTURES_CLEANUP", needed, "FIXTURES_REQUIRED") &&
		     !json_get(needed->properties, "FIXTURES_SETUP")))
			continue;
		struct note note = read_note(fixtures, needed);

		if (!note.exists || (entries_share(entry, "FIXTURES_REQUIRED", needed, "FIXTURES_SETUP") &&
				     note.has_passed && (note.is_down || (note.holder && kill(note.holder, 0) < 0))))
			return needed;
	}
	return NULL;
}

static char *find_failed_setup(const struct fixtures *fixtures, const struct entry *entry)
{
	for (size_t i = 0; i < entry->depend_count; i++) {
		const struct entry *needed = &fixtures->entries->items[entry->depends[i]];

		if (entries_share(entry, "FIXTURES_REQUIRED", needed, "FIXTURES_SETUP") &&
		    !must_not_run(fixtures, needed) && !read_note(fixtures, needed).has_passed)
			return xasprintf("it was not run, since %s failed to set its fixture up", needed->name);
	}
	return NULL;
}

static void run_on_the_side(struct fixtures *fixtures, const struct entry *entry, struct entry_result *result)
{
	size_t held = fixtures->lock_count;

	lock_resources(fixtures, entry);
	entry_run(fixtures->job, entry, false, result);
	unlock_down_to(fixtures, held);
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as a chain of dependencies is long
static void run_missing(struct fixtures *fixtures, const struct entry *entry)
{
	const struct entry *needed;

	/* Bounded, since a full disk keeps no note. */
	for (size_t runs = 0; runs < 2 * entry->depend_count && (needed = find_missing(fixtures, entry)); runs++) {
		run_missing(fixtures, needed);
		SCOPED(entry_result) struct entry_result result = { ENTRY_NOT_RUN,
								    find_failed_setup(fixtures, needed) };

		if (!result.message)
			run_on_the_side(fixtures, needed, &result);
		record(fixtures, needed, &result, true);
	}
}

char *fixtures_enter(struct fixtures *fixtures, const struct entry *entry)
{
	enum { MOST_TRIES = 3 };
	int group = entry->depend_count || entry->is_needed
			    ? lock_group(fixtures, entry, entry->is_needed ? LOCK_EX : LOCK_SH)
			    : -1;

	/* Another may come between the two kinds of lock. In the end it keeps the group to itself. */
	for (int tries = 1; tries <= MOST_TRIES && find_missing(fixtures, entry); tries++) {
		flock(group, LOCK_EX);
		run_missing(fixtures, entry);
		flock(group, entry->is_needed || tries == MOST_TRIES ? LOCK_EX : LOCK_SH);
	}
	lock_resources(fixtures, entry);
	return find_failed_setup(fixtures, entry);
}

void fixtures_leave(struct fixtures *fixtures)
{
	unlock_down_to(fixtures, 0);
	free(fixtures->locks);
	fixtures->locks = NULL;
}

static bool is_owed(const struct fixtures *fixtures, const struct entry *cleanup)
{
	for (size_t i = 0; i < cleanup->depend_count && !must_not_run(fixtures, cleanup); i++) {
		const struct entry *setup = &fixtures->entries->items[cleanup->depends[i]];
		struct note note = entries_share(cleanup, "FIXTURES_CLEANUP", setup, "FIXTURES_SETUP")
					   ? read_note(fixtures, setup)
					   : (struct note){ 0 };

		if (!note.is_down && (note.is_on_the_side || note.holder == getpid()))
			return true;
	}
	return false;
}

static void clean_group(struct fixtures *fixtures, const struct entry *first)
{
	SCOPED(mem) const struct entry **owed = NULL;
	size_t count = 0;

	lock_group(fixtures, first, LOCK_EX);
	ENTRY_EACH(cleanup, fixtures)
	if (cleanup->group == first->group && is_owed(fixtures, cleanup))
		*ARRAY_PUSH(owed, count) = cleanup;
	for (size_t i = 0; i < count; i++) {
		SCOPED(entry_result) struct entry_result result;

		run_on_the_side(fixtures, owed[i], &result);
		record(fixtures, owed[i], &result, true);
		SCOPED(str) char *message =
			xasprintf("the cleanup %s failed: %s", owed[i]->name, str_or(result.message, ""));

		if (result.outcome > ENTRY_SKIPPED)
			channel_fail_session(message, result.child.output.data);
	}
	fixtures_leave(fixtures);
}

void fixtures_clean_up(struct fixtures *fixtures)
{
	ENTRY_EACH(cleanup, fixtures)
	if (json_get(cleanup->properties, "FIXTURES_CLEANUP") && is_owed(fixtures, cleanup))
		clean_group(fixtures, cleanup);
}
