#include "daemon/intake/division.h"

#include "common/fs.h"
#include "common/index.h"
#include "common/timefmt.h"
#include "daemon/core/shards.h"
#include "daemon/intake/exclusions.h"

/* Durations are themselves a few percent off, so the aim is half of what is promised. A mere count is far cruder. */
enum { PROMISED_PERCENT = 10, TOLERANCE_WITH_DURATIONS = 5, TOLERANCE_BY_COUNT = 25 };

/* Costs are in microseconds, and their sum must fit in a long. */
static const double MICROSECONDS = 1e6, LONGEST_COST = 7 * 86400;

/* These hold where the durations do not say. A PyTorch file has a process of its own, which imports torch. */
static const double GUESSED_TEST = 1, GUESSED_PYTORCH_PROCESS = 5;

/* Shards that differ by less than this are not worth a warning. */
static const double NOTABLE_SECONDS = 60;

struct suite_facts {
	const char *path;
	bool is_isolated;
	double process;      /* The seconds that its start takes. */
	double test_of_file; /* A test's share of the time that is given for the whole file, or -1. */
	long timed_cost, timed_tests;
};

struct test {
	const struct manifest_node *node;
	struct suite_facts *suite;
	char *class;
	size_t link; /* The number of the group of tests that it must stay with, or 0. */
	long cost;   /* It is 0 if the test will not run, and -1 until it is known. */
	size_t item;
};

struct divider {
	const struct division_facts *facts;
	struct suite_facts *suites;
	struct test *tests; /* They are sorted, so that the order of collection does not matter. */
	size_t count;
	long runnable, timed;
	struct shard_item *items;
	size_t item_count;
	long *loads;
};

static void divider_drop(struct divider *divider)
{
	ARRAY_EACH(test, divider->tests, divider->count)
		free(test->class);
	free(divider->tests);
	free(divider->suites);
	free(divider->items);
	free(divider->loads);
}

static long cost_of(double seconds)
{
	return lround(fmin(seconds, LONGEST_COST) * MICROSECONDS);
}

static double usual_process(const struct division_facts *facts)
{
	const struct durations *durations = facts->durations;

	if (durations->between_files > 0)
		return fmax(0, durations->between_files - durations->between_tests);
	return facts->build->probe.pytorch ? GUESSED_PYTORCH_PROCESS : 0;
}

/* The time of a whole file is shared by all the tests that it has, under every label, and not only by the chosen. */
static void describe_suites(struct divider *divider, const struct manifest *manifest)
{
	const struct discovery *discovery = divider->facts->discovery;
	SCOPED(string_index) struct string_index tests_in_file = { 0 };
	SCOPED(string_index) struct string_index positions = { 0 };

	for (size_t i = 0; i < discovery->file_count; i++) {
		*string_index_at(&tests_in_file, discovery->files[i].path) += discovery->files[i].nodes.count;
		*string_index_at(&positions, discovery->files[i].suite) = i + 1;
	}
	divider->suites = xcalloc(manifest->suite_count, sizeof *divider->suites);
	for (size_t i = 0; i < manifest->suite_count; i++) {
		struct suite_facts *suite = &divider->suites[i];
		size_t position = string_index_get(&positions, manifest->suites[i].path);
		const struct found_file *file = position ? &discovery->files[position - 1] : NULL;
		double seconds = file ? durations_of_file(divider->facts->durations, file->path) : -1;

		*suite = (struct suite_facts){ .path = manifest->suites[i].path,
					       .is_isolated = file && file->isolated && seconds < 0,
					       .process = usual_process(divider->facts),
					       .test_of_file = -1 };
		if (!file || seconds < 0 || !file->nodes.count)
			continue;
		suite->process = fmin(suite->process, seconds / 2);
		suite->test_of_file = (seconds - suite->process) / (double)string_index_get(&tests_in_file, file->path);
	}
}

/* ctest's discovery names the tests, and the suites, that fixtures or DEPENDS tie together. */
static void find_links(const struct discovery *discovery, struct string_index *links)
{
	size_t number = 0;

	ARRAY_EACH(progress, discovery->progress, discovery->grouping.groups.count) {
		JSON_EACH(group, progress->summary ? json_get(progress->summary->collected.requests, "linked") : NULL) {
			number++;
			JSON_EACH(name, group)
				*string_index_at(links, str_or(name->valuestring, "")) = number;
		}
	}
}

/* A function outside any class stands for one, with all its parameters. The caller frees the name. */
static char *class_of(const struct framework *framework, const char *nodeid)
{
	char *class = framework->group_of(nodeid);

	if (!*class)
		str_assign_owned(&class, xstrndup(nodeid, strcspn(nodeid, "[")));
	return class;
}

static int by_suite_class_and_id(const void *a, const void *b)
{
	const struct test *left = a, *right = b;
	int order = left->suite == right->suite ? strcmp(left->class, right->class)
						: strcmp(left->suite->path, right->suite->path);

	return order ? order : strcmp(left->node->nodeid, right->node->nodeid);
}

static void list_tests(struct divider *divider, const struct manifest *manifest)
{
	SCOPED(string_index) struct string_index links = { 0 };

	find_links(divider->facts->discovery, &links);
	ARRAY_EACH(node, manifest->nodes, manifest->node_count) {
		struct suite_facts *suite = &divider->suites[node->suite];
		size_t link = string_index_get(&links, node->nodeid);

		*ARRAY_PUSH(divider->tests, divider->count) =
			(struct test){ .node = node,
				       .suite = suite,
				       .class = class_of(divider->facts->framework, node->nodeid),
				       .link = link ? link : string_index_get(&links, suite->path),
				       .cost = node->exclusion || outcome_is_verdict(node->known.outcome) ? 0 : -1 };
	}
	ARRAY_SORT(divider->tests, divider->count, by_suite_class_and_id);
}

/* A test without a time of its own is taken to be like the others of its file, or else like those of the suite. */
static void estimate_costs(struct divider *divider)
{
	const struct durations *durations = divider->facts->durations;
	long timed_cost = 0;

	ARRAY_EACH(test, divider->tests, divider->count) {
		if (!test->cost)
			continue;
		double own = durations_of_test(durations, test->node->nodeid);
		double seconds = own >= 0 ? own : test->suite->test_of_file;

		divider->runnable++;
		if (seconds < 0)
			continue;
		test->cost = 1 + cost_of(seconds);
		test->suite->timed_cost += test->cost;
		test->suite->timed_tests++;
		timed_cost += test->cost;
		divider->timed++;
	}
	long usual = divider->timed ? timed_cost / divider->timed : cost_of(GUESSED_TEST);

	ARRAY_EACH(test, divider->tests, divider->count) {
		const struct suite_facts *suite = test->suite;

		if (test->cost < 0)
			test->cost = suite->timed_tests ? suite->timed_cost / suite->timed_tests : usual;
		if (test->cost)
			test->cost += cost_of(durations->between_tests + (suite->is_isolated ? suite->process : 0));
	}
}

/* A test that will not run costs nothing, and goes with the one before it. So does one whose id is the same. */
static void make_items(struct divider *divider)
{
	SCOPED(mem) size_t *item_of_link = NULL; /* The positions count from 1. */
	size_t link_count = 0;
	const struct test *last = NULL;

	ARRAY_EACH(test, divider->tests, divider->count) {
		while (link_count <= test->link)
			*ARRAY_PUSH(item_of_link, link_count) = 0;
		bool is_linked = test->link && item_of_link[test->link];

		if (!is_linked && test->cost && !(last && str_equal(last->node->nodeid, test->node->nodeid))) {
			*ARRAY_PUSH(divider->items, divider->item_count) = (struct shard_item){
				.process_cost = test->suite->is_isolated ? 0 : cost_of(test->suite->process),
				.starts_file = !last || last->suite != test->suite,
				.starts_class = !last || !str_equal(last->class, test->class)
			};
			item_of_link[test->link] = divider->item_count;
			last = test;
		}
		test->item = is_linked ? item_of_link[test->link] - 1 : last ? divider->item_count - 1 : 0;
		if (test->cost)
			divider->items[test->item].cost += test->cost;
	}
}

static void record_shards(struct division *division, const struct divider *divider)
{
	const struct division_facts *facts = divider->facts;
	SCOPED(buf) struct buf tests = { 0 };
	SCOPED(buf) struct buf shards = { 0 };
	struct shard *shard = &division->shard;

	division->tests = xcalloc(divider->count, sizeof *division->tests);
	ARRAY_EACH(test, divider->tests, divider->count) {
		const struct exclusion *rule = test->node->exclusion;
		int index = 1 + (divider->item_count ? divider->items[test->item].shard : 0);

		division->tests[test->node - division->whole.nodes] =
			(struct divided_test){ .nodeid = test->node->nodeid,
					       .suite = test->suite->path,
					       .shard = index,
					       .cause = rule ? exclusion_cause(rule) : NULL,
					       .excluded = rule ? str_or(rule->reason, "excluded") : NULL };
		buf_printf(&tests, "%c%s\n", rule ? '-' : '+', test->node->nodeid);
		buf_printf(&shards, "%d\n", index);
	}
	shard->total = (long)divider->count;
	shard->tests_sha256 = xstrdup(sha256_of(tests.data, tests.len).hex);
	buf_puts(&shards, shard->tests_sha256);
	shard->division_sha256 = xstrdup(sha256_of(shards.data, shards.len).hex);
	shard->durations_sha256 =
		durations_are_empty(facts->durations) ? NULL : xstrdup(durations_digest(facts->durations).hex);
	shard->sources_sha256 = xstrdup(facts->build->probe.sources_sha256);
	shard->manifest_sha256 = xstrdup(division->whole.sha256.hex);
}

static struct short_text time_of(long cost)
{
	return format_duration((double)cost / MICROSECONDS);
}

static void explain(struct division *division, const struct divider *divider, const struct manifest *own)
{
	const struct shard *shard = &division->shard;
	long longest = 0, shortest = LONG_MAX;

	ARRAY_EACH(load, divider->loads, shard->count) {
		longest = *load > longest ? *load : longest;
		shortest = *load < shortest ? *load : shortest;
	}
	division->summary = xasprintf("shard %d/%d has %zu of the %ld test%s, %s", shard->index, shard->count,
				      own->node_count, shard->total, plural(shard->total),
				      divider->timed ? FORMATTED("for about %s; the shards range from %s to %s",
								 time_of(divider->loads[shard->index - 1]).text,
								 time_of(shortest).text, time_of(longest).text)
						     : "which are divided by their number");
	if (!own->node_count)
		strv_push_owned(&division->warnings,
				xasprintf("shard %d/%d is empty, since the other shards hold all %ld test%s",
					  shard->index, shard->count, shard->total, plural(shard->total)));
	if (shard->durations_sha256 && divider->timed * 2 < divider->runnable)
		strv_push_owned(
			&division->warnings,
			xasprintf("--durations has times for only %ld of the %ld tests, so the shards may be uneven",
				  divider->timed, divider->runnable));
	else if (divider->timed && longest - shortest > cost_of(NOTABLE_SECONDS) &&
		 longest - shortest > shortest / 100 * PROMISED_PERCENT)
		strv_push_owned(
			&division->warnings,
			xasprintf("the shards range from %s to %s, since some tests are too long, or too closely "
				  "tied to others, for %d even shards",
				  time_of(shortest).text, time_of(longest).text, shard->count));
}

/* A file that has no tests at all stays in each shard, for the note that says why. */
static struct manifest own_part(const struct division *division)
{
	const struct manifest *whole = &division->whole;
	struct manifest own = { 0 };

	for (size_t suite = 0, at = 0; suite < whole->suite_count; suite++) {
		size_t first = at, before = own.node_count;

		for (; at < whole->node_count && whole->nodes[at].suite == suite; at++) {
			if (division->tests[at].shard != division->shard.index)
				continue;
			*ARRAY_PUSH(own.nodes, own.node_count) = whole->nodes[at];
			own.nodes[own.node_count - 1].suite = own.suite_count;
		}
		if (own.node_count > before || at == first)
			*ARRAY_PUSH(own.suites, own.suite_count) =
				(struct manifest_suite){ .path = xstrdup(whole->suites[suite].path),
							 .note = whole->suites[suite].note };
	}
	strv_extend(&own.idle_exclusions, whole->idle_exclusions.items);
	manifest_seal(&own);
	return own;
}

void division_make(struct division *division, struct manifest *manifest, const struct division_facts *facts)
{
	SCOPED(divider) struct divider divider = { .facts = facts };
	int shards = division->shard.count;

	if (!shards || !manifest->node_count)
		return;
	division->whole = *manifest;
	describe_suites(&divider, &division->whole);
	list_tests(&divider, &division->whole);
	estimate_costs(&divider);
	make_items(&divider);
	divider.loads = xcalloc((size_t)shards, sizeof *divider.loads);
	shards_divide(divider.items, divider.item_count, shards,
		      divider.timed ? TOLERANCE_WITH_DURATIONS : TOLERANCE_BY_COUNT, divider.loads);
	record_shards(division, &divider);
	*manifest = own_part(division);
	explain(division, &divider, manifest);
}

void division_drop(struct division *division)
{
	shard_drop(&division->shard);
	manifest_drop(&division->whole);
	free(division->tests);
	free(division->summary);
	strv_drop(&division->warnings);
}
