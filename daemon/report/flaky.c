#include "daemon/report/flaky.h"

#include "common/hash.h"
#include "common/index.h"
#include "common/regex.h"
#include "daemon/framework/pytest/label.h"
#include "daemon/framework/pytest/nodeid.h"
#include "daemon/report/history.h"
#include "daemon/report/markdown.h"
#include "daemon/report/report.h"
#include "daemon/store/digest.h"

enum { MOST_KEPT_ENTRIES = 1 << 20 };

/* The flags of a test under one code. OF_ONE_HOST marks the extra cell that counts it on a single host. */
enum { PASSED = 1, FAILED = 2, MIXED = PASSED | FAILED, MIXED_ON_A_HOST = 4, SEVERAL_HOSTS = 8, OF_ONE_HOST = 16 };

/* A hash table with open addressing, since digests name a test only by its hash. The size is a power of two. */
struct table {
	struct cell {
		uint64_t key;
		uint32_t flags, value;
	} * cells;
	size_t size, count;
};

static struct cell *cell_for(const struct table *table, uint64_t key)
{
	size_t at = (key * 0x9e3779b97f4a7c15) >> 32;

	while (table->cells[at &= table->size - 1].key && table->cells[at].key != key)
		at++;
	return &table->cells[at];
}

static struct cell *table_at(struct table *table, uint64_t key)
{
	if (2 * table->count >= table->size) {
		size_t size = table->size ? 2 * table->size : 64;
		struct table larger = { .cells = xcalloc(size, sizeof *table->cells),
					.size = size,
					.count = table->count };

		for (size_t i = 0; i < table->size; i++)
			if (table->cells[i].key)
				*cell_for(&larger, table->cells[i].key) = table->cells[i];
		free(table->cells);
		*table = larger;
	}
	struct cell *cell = cell_for(table, key);

	if (!cell->key)
		table->count++;
	cell->key = key;
	return cell;
}

struct flaky_test {
	char *nodeid;
	long passes, failures, campaigns, last_campaign;
	struct strv platforms;

	/* Its last failure. */
	long node;
	int run;
	double failed_at;
};

struct search {
	struct flaky_test *tests;
	size_t count;
	struct table seen;      /* The flags of every test under the code that is being read. */
	struct table positions; /* Of the flaky tests, counted from 1. */
	struct table counted;   /* A campaign that ran several codes counts once for each test. */
};

static size_t count_entries(const struct digest_part *part)
{
	return part->entries.len / sizeof(struct digest_entry);
}

/* This is added to a test's hash, so it is of another kind. Else "test_1" on "host2" could be "test_2" on "host1". */
static uint64_t hash_of_host(const char *host)
{
	struct digest digest = sha256_of(host, strlen(host));

	digest.hex[16] = '\0';
	return strtoull(digest.hex, NULL, 16) | 1;
}

static void note_outcomes(struct table *seen, const struct digest_part *part)
{
	uint64_t host = part->host ? hash_of_host(part->host) : 0;

	ARRAY_EACH(entry, (const struct digest_entry *)part->entries.data, count_entries(part)) {
		uint32_t flags = (entry->passes ? PASSED : 0) | (entry->failures ? FAILED : 0);
		struct cell *cell = table_at(seen, entry->name);

		cell->flags |= flags;
		if (!host)
			continue;
		/* Imported hosts may differ in anything, so a pass on one says nothing of a failure on another. */
		if (cell->value && cell->value != (uint32_t)host)
			cell->flags |= SEVERAL_HOSTS;
		cell->value = (uint32_t)host;
		struct cell *on_host = table_at(seen, entry->name + host); /* This may move `cell`. */

		on_host->flags |= flags | OF_ONE_HOST;
		if ((on_host->flags & MIXED) == MIXED)
			cell_for(seen, entry->name)->flags |= MIXED_ON_A_HOST;
	}
}

/* Returns PyTorch's narrowest name for the platform of a run's setting. */
static const char *platform_of(const char *setting)
{
	if (str_ends(setting, "wrapped"))
		return "inductor";
	return str_starts(setting, "gfx") ? "rocm" : "linux";
}

static void count_flaky(struct search *search, const cJSON *run, const struct digest_part *part)
{
	const char *platform = platform_of(json_str(run, "setting"));
	long campaign = json_int(run, "campaign", 0);
	bool has_other_codes = json_bool(run, "has_other_codes");

	ARRAY_EACH(entry, (const struct digest_entry *)part->entries.data, count_entries(part)) {
		uint32_t flags = cell_for(&search->seen, entry->name)->flags;

		if (flags != MIXED && !(flags & MIXED_ON_A_HOST))
			continue;
		struct cell *position = table_at(&search->positions, entry->name);

		if (!position->value || !search->tests) {
			ARRAY_PUSH(search->tests, search->count)->node = entry->node;
			position->value = (uint32_t)search->count;
		}
		struct flaky_test *test = &search->tests[position->value - 1];
		uint64_t in_campaign = (uint64_t)campaign << 32 | position->value;

		test->passes += entry->passes;
		test->failures += entry->failures;
		if (!strv_contains(&test->platforms, platform))
			strv_push(&test->platforms, platform);
		if (test->last_campaign != campaign &&
		    (!has_other_codes || !table_at(&search->counted, in_campaign)->value++))
			test->campaigns++;
		test->last_campaign = campaign;
		if (entry->failures && part->latest > test->failed_at) {
			test->failed_at = part->latest;
			test->node = entry->node;
			test->run = (int)json_int(run, "number", 0);
		}
	}
}

/*
 * Reads the runs that have the same code as `first`, and returns the run after them. A first pass finds the tests with
 * mixed outcomes, and a second counts their attempts.
 */
static const cJSON *search_code(struct store *store, struct search *search, const cJSON *first)
{
	SCOPED(mem) struct digest_parts *kept = NULL; /* As many as fit are kept for the second pass. */
	size_t count = 0, entries = 0, index = 0;
	const cJSON *end = first;

	for (; end && str_equal(json_str(end, "code"), json_str(first, "code")); end = end->next) {
		struct digest_parts parts = { 0 };

		store_digest_of(store, end, &parts);
		ARRAY_EACH(part, parts.items, parts.count) {
			note_outcomes(&search->seen, part);
			entries += count_entries(part);
		}
		if (entries <= MOST_KEPT_ENTRIES)
			*ARRAY_PUSH(kept, count) = parts;
		else
			digest_parts_drop(&parts);
	}
	for (const cJSON *run = first; run != end; run = run->next, index++) {
		SCOPED(digest_parts) struct digest_parts parts = { 0 };

		if (index < count)
			parts = kept[index];
		else
			store_digest_of(store, run, &parts);
		for (size_t i = 0; search->seen.cells && i < parts.count; i++)
			count_flaky(search, run, &parts.items[i]);
	}
	if (search->seen.count)
		memset(search->seen.cells, 0, search->seen.size * sizeof *search->seen.cells);
	search->seen.count = 0;
	return end;
}

static int by_failures(const void *a, const void *b)
{
	const struct flaky_test *left = a, *right = b;

	return left->failures != right->failures ? COMPARE(right->failures, left->failures)
						 : strcmp(left->nodeid, right->nodeid);
}

static void search_all(struct store *store, struct search *search)
{
	SCOPED(json) cJSON *runs = store_runs_with_code(store);

	for (const cJSON *run = json_first(runs); run;)
		run = search_code(store, search, run);
	ARRAY_EACH(test, search->tests, search->count)
		test->nodeid = store_nodeid(store, test->node);
	ARRAY_SORT(search->tests, search->count, by_failures);
}

static void search_drop(struct search *search)
{
	ARRAY_EACH(test, search->tests, search->count) {
		free(test->nodeid);
		strv_drop(&test->platforms);
	}
	free(search->tests);
	free(search->seen.cells);
	free(search->positions.cells);
	free(search->counted.cells);
}

static cJSON *describe(struct store *store, struct signer *signer, struct repro_source *repros,
		       const struct flaky_test *flaky)
{
	SCOPED(json) cJSON *failure = store_last_failure(store, flaky->run, flaky->node);
	struct result_row sample = { .nodeid = flaky->nodeid,
				     .cause = json_str(failure, "cause"),
				     .message = json_str(failure, "message"),
				     .traceback = json_str(failure, "traceback"),
				     .outcome = outcome_parse(json_str(failure, "outcome")) };
	struct scope run = { .campaign = json_int(failure, "campaign", 0), .run = flaky->run };
	SCOPED(str) char *signature = signature_of(signer, &sample);
	SCOPED(str) char *repro = repro_from(repros, store, run, flaky->nodeid);
	cJSON *row = cJSON_CreateObject();

	json_set_str(row, "nodeid", flaky->nodeid);
	json_set_int(row, "passes", flaky->passes);
	json_set_int(row, "failures", flaky->failures);
	json_set_int(row, "campaigns", flaky->campaigns);
	json_set_str(row, "last_seen", json_str(failure, "time"));
	json_set_str(row, "message", sample.message);
	json_set_str(row, "traceback", sample.traceback);
	json_set_num(row, "rate", share_of(flaky->failures, flaky->failures + flaky->passes));
	json_set_str(row, "signature", signature);
	json_set_str(row, "repro", repro);
	json_set(row, "platforms", json_from_strv(&flaky->platforms));
	return row;
}

/* A test outside any class gets "(__main__.)", which PyTorch matches because it compares classes by prefix. */
static char *pytorch_name(const char *nodeid)
{
	SCOPED(str) char *class = nodeid_class(nodeid);
	SCOPED(str) char *name = label_plain_name(nodeid);

	return xasprintf("%s (__main__.%s)", name, class);
}

static void add_disabled_test(const char *name, const cJSON *row, struct buf *out)
{
	SCOPED(json) cJSON *key = cJSON_CreateString(name);

	json_print(out, key);
	buf_puts(out, ":[\"\","); /* There is no issue to link to yet. */
	json_print(out, json_get(row, "platforms"));
	buf_putc(out, ']');
}

static void add_issue(const char *name, const struct flaky_test *flaky, const cJSON *row, struct buf *out)
{
	SCOPED(str) char *title = xasprintf("DISABLED %s", name);
	SCOPED(str) char *platforms = strv_join(&flaky->platforms, ", ");
	SCOPED(buf) struct buf body = { 0 };
	SCOPED(json) cJSON *issue = cJSON_CreateObject();

	buf_printf(
		&body,
		"Platforms: %s\n\nThis test is flaky: on the same code and environment it had %ld failures and %ld successes, "
		"in %ld campaign(s). It last failed at %s.\n\nTest: ",
		platforms, flaky->failures, flaky->passes, flaky->campaigns,
		str_or(json_str(row, "last_seen"), "an unknown time"));
	markdown_add_code(&body, flaky->nodeid, false);
	buf_puts(&body, "\n\nSample error message:\n\n");
	markdown_add_block(&body, str_or(json_str(row, "traceback"), str_or(json_str(row, "message"), "")));
	buf_puts(&body, "\nTo reproduce:\n\n");
	markdown_add_block(&body, json_str(row, "repro"));
	json_set_str(issue, "nodeid", flaky->nodeid);
	json_set_str(issue, "title", title);
	json_set_str(issue, "body", body.data);
	json_print(out, issue);
}

void flaky_write(struct store *store, struct signer *signer, const char *pattern, const char *format,
		 struct output_stream *out)
{
	SCOPED(search) struct search search = { 0 };
	SCOPED(regex) struct regex *regex = regex_of(pattern);
	SCOPED(repro_source) struct repro_source repros = { 0 };
	SCOPED(string_index) struct string_index names = { 0 };
	bool is_map = str_equal(format, "disabled-tests");
	long written = 0;

	search_all(store, &search);
	buf_putc(&out->text, is_map ? '{' : '[');
	ARRAY_EACH(test, search.tests, search.count) {
		SCOPED(str) char *name = pytorch_name(test->nodeid);

		if (regex && !regex_search(regex, test->nodeid))
			continue;
		/* Tests of different files may have one name in PyTorch's map. */
		if (is_map && (*string_index_at(&names, name))++)
			continue;
		SCOPED(json) cJSON *row = describe(store, signer, &repros, test);

		buf_puts(&out->text, written++ ? "," : "");
		if (is_map)
			add_disabled_test(name, row, &out->text);
		else if (str_equal(format, "issue"))
			add_issue(name, test, row, &out->text);
		else
			json_print(&out->text, row);
		output_stream_flush_if_full(out);
	}
	buf_putc(&out->text, is_map ? '}' : ']');
}
