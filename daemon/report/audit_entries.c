#include "daemon/report/audit_entries.h"

#include "common/regex.h"
#include "daemon/framework/pytest/label.h"
#include "daemon/framework/pytest/nodeid.h"
#include "daemon/model/lifted_skips.h"
#include "daemon/store/documents.h"
#include "daemon/store/results.h"

static bool add_test(void *context, const struct result_row *row)
{
	struct audit *audit = context;

	*ARRAY_PUSH(audit->tests.items, audit->tests.count) =
		(struct audit_test){ .nodeid = xstrdup(row->nodeid),
				     .remark = str_or(row->message, NULL) ? text_excerpt(row->message) : NULL,
				     .counts.verdict = { .outcome = row->outcome, .cause = cause_parse(row->cause) } };
	*string_index_at(&audit->positions, row->nodeid) = audit->tests.count;
	return true;
}

static void count_attempt(void *context, const cJSON *attempt)
{
	struct audit *audit = context;
	size_t position = string_index_get(&audit->positions, json_str(attempt, "nodeid"));

	if (position)
		audited_test_count(&audit->tests.items[position - 1].counts,
				   (struct judged){ .outcome = outcome_parse(json_str(attempt, "outcome")),
						    .cause = cause_parse(json_str(attempt, "cause")) });
}

static bool is_broken_file(const struct audit_test *test)
{
	return test->counts.verdict.cause == CAUSE_COLLECTION && !strstr(test->nodeid, "::");
}

static void join(struct audit *audit, struct audit_entry *entry, size_t position)
{
	*ARRAY_PUSH(entry->tests.items, entry->tests.count) = position;
	entry->evidence.tests[audit->tests.items[position].state]++;
}

/* It takes the text. The first doubt is the one that is shown. */
static void doubt(struct audit_entry *entry, char *why)
{
	if (entry->evidence.may_have_unseen_tests)
		free(why);
	else
		str_assign_owned(&entry->doubt, why);
	entry->evidence.may_have_unseen_tests = true;
}

/* A file or folder whose tests discovery may not all have seen. */
struct gap {
	char *path, *why;
	bool is_skipped;
};

struct gaps {
	LIST_OF(struct gap) list;
	struct strv files;    /* All that discovery has opened. They are sorted. */
	struct strv suites;   /* The same with their labels. */
	const char *unopened; /* The first file that is named like one of tests and is not among them, or NULL. */
};

static void gaps_drop(struct gaps *gaps)
{
	ARRAY_EACH(gap, gaps->list.items, gaps->list.count) {
		free(gap->path);
		free(gap->why);
	}
	free(gaps->list.items);
	strv_drop(&gaps->files);
	strv_drop(&gaps->suites);
}

static void add_gap(struct gaps *gaps, const char *suite, char *why, bool is_skipped)
{
	char *path = nodeid_file(suite);

	/* A conftest stands for its folder. */
	if (str_equal(basename(path), "conftest.py"))
		str_assign_owned(&path, strchr(path, '/') && !str_starts(path, "../")
						? xstrndup(path, strlen(path) - strlen("/conftest.py"))
						: xstrdup("."));
	*ARRAY_PUSH(gaps->list.items, gaps->list.count) =
		(struct gap){ .path = path, .why = why, .is_skipped = is_skipped };
}

static struct gaps find_gaps(const struct audit *audit, struct store *store, struct scope run,
			     const struct run_spec *spec)
{
	SCOPED(json) cJSON *suites = store_suites(store, run.campaign);
	SCOPED(origins) struct origins *origins = store_origins(store, run);
	struct gaps gaps = { 0 };

	ARRAY_EACH(test, audit->tests.items, audit->tests.count)
		if (is_broken_file(test))
			add_gap(&gaps, test->nodeid,
				xasprintf("%s cannot be collected: %s", test->nodeid, str_or(test->remark, "?")),
				false);
	JSON_EACH(suite, suites) {
		const char *path = json_str(suite, "path"), *note = json_str(suite, "note");

		strv_push_owned(&gaps.files, nodeid_file(path));
		strv_push(&gaps.suites, path);
		if (note && !str_equal(note, "no tests"))
			add_gap(&gaps, path, xasprintf("%s is %s", path, note), true);
		if (origins && origins_suite(origins, path)->has_deselected && !spec->covers_list)
			add_gap(&gaps, path, xasprintf("pytest's options or a hook deselect tests of %s", path), false);
	}
	strv_sort(&gaps.files);
	strv_sort(&gaps.suites);
	STRV_EACH(file, &audit->list.test_files)
		if (!gaps.unopened && strv_find(&gaps.files, file) < 0)
			gaps.unopened = file;
	return gaps;
}

/*
 * For an id with a label, returns its suite, such as test_ops.py[inductor]. The caller frees it. Only PyTorch's tests
 * have labels, and they are methods, so for a plain function the same text is a parameter.
 */
static char *labelled_suite(const struct skip_pattern *pattern)
{
	SCOPED(str) char *plain = label_plain_name(pattern->text);
	SCOPED(str) char *class = nodeid_class(pattern->text);
	SCOPED(str) char *file = nodeid_file(pattern->text);
	const char *label = nodeid_name(pattern->text) + strlen(plain);

	if (pattern->syntax != SKIP_BY_ID || !*label || (!*class && strstr(pattern->text, "::")))
		return NULL;
	return xasprintf("%s%s", file, label);
}

static void find_doubts(struct audit_entry *entry, const struct audited_entry *listed, const struct gaps *gaps,
			const struct run_spec *spec)
{
	SCOPED(str) char *path = skip_pattern_path(&listed->pattern);
	SCOPED(str) char *suite = labelled_suite(&listed->pattern);
	bool names_file = path && (run_spec_is_native(spec) || str_ends(path, ".py"));

	if (listed->is_outside)
		doubt(entry, xasprintf("%s is not in --dir, but may be in another folder", path));
	if (!path && gaps->unopened)
		doubt(entry, xasprintf("pytest did not open %s: name it, or give --covers-list", gaps->unopened));
	if (!listed->is_covered)
		doubt(entry, xstrdup("the audit was narrowed, and it may skip other tests"));
	ARRAY_EACH(gap, gaps->list.items, gaps->list.count) {
		if (path && !nodeid_is_under(gap->path, path) && !nodeid_is_under(path, gap->path))
			continue;
		if (!gap->is_skipped)
			doubt(entry, xstrdup(gap->why));
		else if (!entry->doubt)
			entry->doubt = xstrdup(gap->why);
		entry->evidence.may_have_skipped_file |= gap->is_skipped;
	}
	if (names_file && !entry->tests.count && strv_find(&gaps->files, path) < 0)
		doubt(entry, xasprintf("%s was not collected", path));
	if (suite && !entry->tests.count && strv_find(&gaps->suites, suite) < 0)
		doubt(entry, xasprintf("%s was not collected: it needs another --preset, or a backend that is missing",
				       suite));
}

/* These find a device in a name such as test_add_cuda_int8 or TestOpsCUDA. Our GPUs are all "cuda" to PyTorch. */
#define NAMES_DEVICE(devices) "(?:(?<![A-Za-z])|(?=[A-Z]))(?i:" devices "|xpu|mps|hpu)(?![a-z])"
static const char NAMES_OTHER_THAN_CPU[] = NAMES_DEVICE("cuda|rocm|gpu");
static const char NAMES_OTHER_THAN_GPU[] = NAMES_DEVICE("cpu");

/* Many tests exist only for the devices that their process sees, so an entry that has none here may still be live. */
static void doubt_for_device(struct audit_entry *entry, const struct audited_list *list, struct matcher *matcher)
{
	if (list->leaves_out_gpus)
		doubt(entry, xstrdup("the audit had --cpu, and its tests may exist only on a GPU"));
	else if (matches(matcher, str_equal(list->arch, "cpu") ? NAMES_OTHER_THAN_CPU : NAMES_OTHER_THAN_GPU,
			 entry->text))
		doubt(entry, xstrdup("it names another device, and its tests may exist only there"));
}

static void join_list(struct audit *audit, const struct gaps *gaps, const struct run_spec *spec, bool is_discovered)
{
	SCOPED(skip_index) struct skip_index *index = audited_list_index(&audit->list);
	SCOPED(matcher) struct matcher matcher = { 0 };
	const struct audited_entry *listed = audit->list.entries.items;
	const size_t *positions;

	ARRAY_EACH(entry, listed, audit->list.entries.count)
		*ARRAY_PUSH(audit->entries.items, audit->entries.count) =
			(struct audit_entry){ .text = xstrdup(entry->text),
					      .file = xstrdup(audit->list.path),
					      .line = entry->line,
					      .reason = xstrdup(entry->reason),
					      .evidence.is_for_other_platform = !entry->applies };
	for (size_t test = 0; test < audit->tests.count; test++)
		for (size_t i = skip_index_find(index, audit->tests.items[test].nodeid, &positions); i-- > 0;)
			if (listed[positions[i]].applies)
				join(audit, &audit->entries.items[positions[i]], test);
	for (size_t i = 0; i < audit->entries.count; i++) {
		struct audit_entry *entry = &audit->entries.items[i];
		bool is_one_test = listed[i].pattern.syntax == SKIP_BY_ID &&
				   string_index_get(&audit->positions, listed[i].pattern.text);

		if (!is_discovered)
			doubt(entry, xstrdup("the tests have not been collected"));
		else if (listed[i].applies && !listed[i].is_gone && !is_one_test)
			find_doubts(entry, &listed[i], gaps, spec);
		if (!listed[i].is_gone && audit_finding_of(&entry->evidence) == AUDIT_NO_MATCH)
			doubt_for_device(entry, &audit->list, &matcher);
	}
}

/* The narrowest test, function, class, file or folder that holds all these tests. The caller frees it. */
static char *common_id(const struct strv *tests)
{
	char *id = xstrdup(tests->count ? tests->items[0] : "");
	size_t length = strlen(id);

	STRV_EACH(test, tests) {
		while (length && !nodeid_is_under(test, id)) {
			const char *name = strstr(id, "::"), *parameters = name ? strchr(name, '[') : NULL;

			if (parameters)
				length = (size_t)(parameters - id);
			else if (name)
				length = (size_t)(nodeid_name(id) - id) - strlen("::");
			else
				length = strchr(id, '/') ? (size_t)(strrchr(id, '/') - id) : 0;
			id[length] = '\0';
		}
	}
	if (!length)
		str_assign(&id, ".");
	return id;
}

static void join_lifted_skips(struct audit *audit, const cJSON *stored)
{
	SCOPED(lifted_skips) struct lifted_skips skips = lifted_skips_decode(stored);

	ARRAY_EACH(skip, skips.items, skips.count) {
		struct audit_entry *entry = ARRAY_PUSH(audit->entries.items, audit->entries.count);

		*entry = (struct audit_entry){ .text = common_id(&skip->tests),
					       .file = xstrdup(skip->file),
					       .line = skip->line,
					       .reason = xstrdup(skip->reason) };
		STRV_EACH(nodeid, &skip->tests) {
			size_t position = string_index_get(&audit->positions, nodeid);

			if (position)
				join(audit, entry, position - 1);
			else
				doubt(entry, xstrdup("the audit was narrowed, and it skips other tests"));
		}
	}
	/* Nobody can tell which skips such a file has, and that must not look as if it had none. */
	ARRAY_EACH(test, audit->tests.items, audit->tests.count) {
		if (!is_broken_file(test))
			continue;
		struct audit_entry *entry = ARRAY_PUSH(audit->entries.items, audit->entries.count);

		*entry = (struct audit_entry){ .text = xstrdup(test->nodeid), .file = nodeid_file(test->nodeid) };
		doubt(entry, xasprintf("it cannot be collected: %s", str_or(test->remark, "?")));
	}
}

struct audit audit_read(struct store *store, struct scope run, const struct run_spec *spec)
{
	SCOPED(json) cJSON *row = store_run(store, run);
	struct audit audit = { .list = audited_list_load(store, run) };

	store_each_result(store, run, 0, add_test, &audit);
	store_each_attempt(store, run, count_attempt, &audit);
	/* An entry that names a whole file may well be there because the file cannot be imported. */
	ARRAY_EACH(test, audit.tests.items, audit.tests.count)
		test->state = is_broken_file(test) ? AUDITED_FAILS : audited_state_of(&test->counts, spec->repeat);
	if (audit.list.path) {
		SCOPED(gaps) struct gaps gaps = find_gaps(&audit, store, run, spec);

		join_list(&audit, &gaps, spec, json_str(row, "manifest_sha256"));
	} else {
		SCOPED(json) cJSON *stored = store_document(store, run, LIFTED_SKIPS_DOCUMENT);

		join_lifted_skips(&audit, stored);
	}
	ARRAY_EACH(entry, audit.entries.items, audit.entries.count)
		entry->finding = audit_finding_of(&entry->evidence);
	return audit;
}

void audit_drop(struct audit *audit)
{
	ARRAY_EACH(test, audit->tests.items, audit->tests.count) {
		free(test->nodeid);
		free(test->remark);
	}
	ARRAY_EACH(entry, audit->entries.items, audit->entries.count) {
		free(entry->text);
		free(entry->file);
		free(entry->reason);
		free(entry->doubt);
		free(entry->tests.items);
	}
	free(audit->tests.items);
	free(audit->entries.items);
	string_index_drop(&audit->positions);
	audited_list_drop(&audit->list);
}
