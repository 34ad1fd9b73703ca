#include "daemon/report/audit_answer.h"

#include <sys/stat.h>
#include <unistd.h>

#include "common/fs.h"
#include "daemon/intake/skiplist.h"
#include "daemon/loop/masking.h"
#include "daemon/report/audit_entries.h"
#include "daemon/store/documents.h"

static const char *const TESTS_KEYS[AUDITED_STATES] = {
	[AUDITED_PASSES] = "passing", [AUDITED_FAILS] = "failing",   [AUDITED_FLAKY] = "flaky",
	[AUDITED_SKIPS] = "skipped",  [AUDITED_NOT_RUN] = "not_run",
};

bool campaign_is_audit(struct store *store, long campaign)
{
	SCOPED(run_spec) struct run_spec spec = store_spec(store, (struct scope){ .campaign = campaign, .run = 1 });

	return run_spec_is_audit(&spec) && !spec.handed_over;
}

static const struct audit_test *first_test(const struct audit *audit, const struct audit_entry *entry,
					   enum audited_state state)
{
	ARRAY_EACH(position, entry->tests.items, entry->tests.count)
		if (audit->tests.items[*position].state == state)
			return &audit->tests.items[*position];
	return NULL;
}

/* Says in a line what the finding rests on, or returns NULL. The caller frees it. */
static char *explain(const struct audit *audit, const struct audit_entry *entry)
{
	const struct audit_test *test;

	switch (entry->finding) {
	case AUDIT_STILL_FAILS:
		return xstrdup(first_test(audit, entry, AUDITED_FAILS)->remark);
	case AUDIT_FLAKY:
		test = first_test(audit, entry, AUDITED_FLAKY);
		return xasprintf("it failed %d of %d times: %s", test->counts.failures,
				 test->counts.failures + test->counts.passes, str_or(test->remark, "?"));
	case AUDIT_SKIPPED:
		test = first_test(audit, entry, AUDITED_SKIPS);
		return xstrdup(test && !entry->evidence.tests[AUDITED_PASSES] ? test->remark : entry->doubt);
	case AUDIT_NOT_RUN:
		test = first_test(audit, entry, AUDITED_NOT_RUN);
		return test ? xasprintf("%s: %s", test->nodeid, str_or(test->remark, "it has not run to the end"))
			    : xstrdup(entry->doubt);
	default:
		return NULL;
	}
}

static cJSON *describe(const struct audit *audit, const struct audit_entry *entry)
{
	SCOPED(str) char *detail = explain(audit, entry);
	cJSON *row = cJSON_CreateObject(), *tests[AUDITED_STATES];

	json_set_str(row, "entry", entry->text);
	json_set_str(row, "finding", AUDIT_FINDING_NAMES[entry->finding]);
	json_set_bool(row, "stale", audit_finding_is_stale(entry->finding));
	json_set_str(row, "file", entry->file);
	json_set_num(row, "line", entry->line ? (double)entry->line : NAN);
	json_set_str(row, "reason", entry->reason);
	json_set(row, "platforms",
		 audit->list.path ? json_from_strv(&audit->list.entries.items[entry - audit->entries.items].platforms)
				  : cJSON_CreateArray());
	json_set_str(row, "detail", detail);
	for (int state = 0; state < AUDITED_STATES; state++)
		tests[state] = json_array_at(row, TESTS_KEYS[state]);
	ARRAY_EACH(position, entry->tests.items, entry->tests.count)
		json_push_str(tests[audit->tests.items[*position].state], audit->tests.items[*position].nodeid);
	return row;
}

static struct skip_change change_for(const struct audit *audit, const struct audit_entry *entry)
{
	struct skip_change change = { .action = SKIP_NARROW };

	if (entry->finding != AUDIT_TOO_BROAD)
		return (struct skip_change){ .action = audit_finding_is_stale(entry->finding) ? SKIP_DROP : SKIP_KEEP };
	ARRAY_EACH(position, entry->tests.items, entry->tests.count) {
		const struct audit_test *test = &audit->tests.items[*position];

		strv_push(test->state == AUDITED_PASSES ? &change.freed : &change.skipped, test->nodeid);
	}
	/* Lists get committed, so an entry stays as it is if narrowing it would write a secret into the file. */
	STRV_EACH(nodeid, &change.skipped) {
		SCOPED(str) char *masked = masked_copy(nodeid);

		if (!str_equal(masked, nodeid))
			change.action = SKIP_KEEP;
	}
	return change;
}

/* A link is followed, so that it stays one, and the new file gets the mode and the owner of the old. */
static int replace_file(const char *path, const struct buf *bytes, struct err *e)
{
	SCOPED(str) char *real = realpath(path, NULL);
	struct stat old;

	if (!real || stat(real, &old) < 0 || access(real, W_OK) < 0)
		return err_input(e, "cannot write %s: %s", path, strerror(errno));
	if (fs_write(real, buf_str(bytes), bytes->len, old.st_mode & 07777, e) < 0)
		return -1;
	/* Only root may give a file away, but anybody may keep a group that they are in. */
	if (chown(real, old.st_uid, old.st_gid) < 0 && chown(real, (uid_t)-1, old.st_gid) < 0)
		errno = 0;
	return 0;
}

static void note_changes(cJSON *rows, const struct skip_change *changes)
{
	JSON_EACH(row, rows) {
		const struct skip_change *change = changes++;

		if (change->action == SKIP_KEEP || !change->is_made)
			continue;
		json_set_str(row, "change", change->action == SKIP_DROP ? "dropped" : "narrowed");
		json_set(row, "replacements", json_from_strv(&change->replacements));
	}
}

/* Against the wrong project, or with paths that are spelled from another folder, every entry looks dead. */
static bool is_of_other_project(const struct audit *audit)
{
	size_t dead = 0;

	for (size_t i = 0; i < audit->entries.count; i++) {
		const struct audited_entry *listed = &audit->list.entries.items[i];
		SCOPED(str) char *path = skip_pattern_path(&listed->pattern);

		if (audit->entries.items[i].tests.count ||
		    (listed->applies && path && !listed->is_gone && !listed->is_outside))
			return false;
		dead += audit->entries.items[i].finding == AUDIT_NO_MATCH;
	}
	return dead > 1;
}

static int rewrite(const struct audit *audit, const char *dir, cJSON *answer, struct err *e)
{
	const struct audited_list *audited = &audit->list;
	SCOPED(skiplist) struct skiplist list = { 0 };
	SCOPED(buf) struct buf bytes = { 0 };

	if (is_of_other_project(audit))
		return err_input(e, "%s is left as it is, since none of its entries names a test or a file in %s",
				 audited->path, dir);
	if (skiplist_read(&list, audited->path, e) < 0 || skiplist_locate(&list, dir, e) < 0)
		return -1;
	if (!str_equal(sha256_of(buf_str(&list.bytes), list.bytes.len).hex, audited->sha256) ||
	    list.count != audit->entries.count)
		return err_input(e, "%s has changed since the audit began, so it is left as it is: audit it again",
				 audited->path);
	SCOPED(mem) struct skip_change *changes = xcalloc(list.count, sizeof *changes);

	for (size_t i = 0; i < list.count; i++)
		changes[i] = change_for(audit, &audit->entries.items[i]);
	int status = skiplist_edit(
		&list, changes, (struct skip_platform){ .arch = audited->arch, .env = &audited->variables }, &bytes, e);
	bool differs = bytes.len != list.bytes.len || memcmp(buf_str(&bytes), buf_str(&list.bytes), bytes.len) != 0;

	if (status == 0 && differs && (status = replace_file(audited->path, &bytes, e)) == 0) {
		json_set_bool(answer, "written", true);
		note_changes(json_get(answer, "entries"), changes);
	}
	ARRAY_EACH(change, changes, list.count)
		skip_change_drop(change);
	return status;
}

static int check_request(const cJSON *row, const struct run_spec *spec, long campaign, bool writes, struct err *e)
{
	if (!run_spec_is_audit(spec) || spec->handed_over)
		return err_input(e, "campaign %ld is no audit: 'campaign audit LIST' runs one", campaign);
	if (writes && !spec->list)
		return err_input(e, "--write is for the audit of a list, and changes no source");
	if (writes && json_str(row, "invalid_reason"))
		return err_input(e, "the audit has been invalidated, so its list is left as it is");
	return 0;
}

cJSON *audit_answer(struct store *store, long campaign, bool writes, struct err *e)
{
	struct scope run = { .campaign = campaign, .run = 1 };
	SCOPED(json) cJSON *row = store_run(store, run);
	SCOPED(run_spec) struct run_spec spec = store_spec(store, run);

	if (check_request(row, &spec, campaign, writes, e) < 0)
		return NULL;
	SCOPED(audit) struct audit audit = audit_read(store, run, &spec);
	long stale = 0;

	/* Results that could not be read would look like entries without tests. */
	if (store_check(store, e) < 0)
		return NULL;
	cJSON *answer = cJSON_CreateObject(), *rows = json_array_at(answer, "entries");

	ARRAY_EACH(entry, audit.entries.items, audit.entries.count) {
		cJSON_AddItemToArray(rows, describe(&audit, entry));
		stale += audit_finding_is_stale(entry->finding);
	}
	json_set_int(answer, "id", campaign);
	json_copy_members(answer, row, "state|detail");
	json_set_str(answer, "list", spec.list);
	json_set_str(answer, "dir", spec.dir);
	json_set_int(answer, "repeat", spec.repeat);
	json_set_int(answer, "tests", (long)audit.tests.count);
	json_set_int(answer, "stale", stale);
	json_set_bool(answer, "written", false);
	if (writes && stale && rewrite(&audit, spec.dir, answer, e) < 0)
		json_set_str(answer, "write_error", e->msg);
	return answer;
}
