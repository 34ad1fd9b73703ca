#include "daemon/intake/manifest.h"

#include "common/regex.h"
#include "daemon/framework/pytest/nodeid.h"
#include "daemon/framework/pytest/pytorch.h"
#include "daemon/intake/exclusions.h"
#include "proto/limits.h"

/* The framework itself disables some tests, as GoogleTest does those whose names begin with DISABLED_. */
static const struct exclusion DISABLED_BY_FRAMEWORK = { .reason = "disabled" };

/* Something that discovery found, and that the choice may take into the manifest. */
struct candidate {
	const char *nodeid;
	const struct found_file *file;
	bool is_broken;
	size_t position; /* In the order of collection. */
	struct found_node details;
	bool taken;
};

struct builder {
	struct manifest *manifest;
	const struct discovery *discovery;
	struct candidate *candidates;
	size_t count;
	struct regex *regex;
	bool has_labels;
	struct string_index uncollected; /* The wanted ids that are no candidates, once they have been taken. */
};

static bool has_label(const struct found_file *file)
{
	return strcmp(file->suite, file->path) != 0;
}

static size_t suite_index(struct manifest *manifest, const char *path, const char *note)
{
	for (size_t i = manifest->suite_count; i-- > 0;)
		if (str_equal(manifest->suites[i].path, path))
			return i;
	*ARRAY_PUSH(manifest->suites, manifest->suite_count) =
		(struct manifest_suite){ .path = xstrdup(path), .note = note };
	return manifest->suite_count - 1;
}

static struct manifest_node *add_node(struct manifest *manifest, const char *nodeid, const char *file,
				      enum outcome outcome, enum cause cause)
{
	size_t suite = suite_index(manifest, file, NULL);
	struct manifest_node *node = ARRAY_PUSH(manifest->nodes, manifest->node_count);

	*node = (struct manifest_node){ .nodeid = nodeid,
					.suite = suite,
					.order = manifest->node_count,
					.known = { .outcome = outcome, .cause = cause } };
	return node;
}

static void add_collected(struct manifest *manifest, const struct candidate *candidate)
{
	struct manifest_node *node =
		add_node(manifest, candidate->nodeid, candidate->file->suite, OUTCOME_PENDING, CAUSE_NONE);

	node->serial = candidate->details.serial || candidate->file->serial;
	node->disabled = candidate->details.disabled;
	node->position = candidate->details.position;
}

static void take(struct builder *builder, struct candidate *candidate)
{
	const struct found_file *file = candidate->file;

	if (candidate->taken)
		return;
	candidate->taken = true;
	if (candidate->is_broken)
		add_node(builder->manifest, file->suite, file->suite, OUTCOME_ERROR, CAUSE_COLLECTION)->failure =
			&file->failure->observation;
	else if (!file->nodes.count)
		suite_index(builder->manifest, file->suite, file->note);
	else if (!builder->regex || regex_search(builder->regex, candidate->nodeid))
		add_collected(builder->manifest, candidate);
}

/* A conftest may have failed in several groups, and is one error all the same. */
static bool is_first_failure(const struct discovery *discovery, const struct found_file *file)
{
	for (const struct found_file *earlier = discovery->files; earlier < file; earlier++)
		if (str_equal(earlier->suite, file->suite) && discovery_is_broken(discovery, earlier))
			return false;
	return true;
}

/* A broken or empty file is one candidate, named as its suite. */
static void list_candidates(struct builder *builder)
{
	ARRAY_EACH(file, builder->discovery->files, builder->discovery->file_count) {
		size_t count = file->state == FILE_BROKEN ? 0 : file->nodes.count;
		bool is_broken =
			discovery_is_broken(builder->discovery, file) && is_first_failure(builder->discovery, file);

		builder->has_labels |= has_label(file);
		for (size_t at = 0; at < count || (!at && (file->listed || is_broken)); at++) {
			struct candidate candidate = { .nodeid = count ? file->nodes.items[at] : file->suite,
						       .file = file,
						       .is_broken = is_broken,
						       .position = builder->count,
						       .details =
							       count ? file->details[at] : (struct found_node){ 0 } };

			*ARRAY_PUSH(builder->candidates, builder->count) = candidate;
		}
	}
}

static int by_id(const void *a, const void *b)
{
	return strcmp(((const struct candidate *)a)->nodeid, ((const struct candidate *)b)->nodeid);
}

static int by_position(const void *a, const void *b)
{
	const struct candidate *left = *(struct candidate *const *)a, *right = *(struct candidate *const *)b;

	/* Only a session has the order that pytest's hooks gave to the tests of all files. */
	if (left->details.position != right->details.position)
		return COMPARE(left->details.position, right->details.position);
	return COMPARE(left->position, right->position);
}

/* The index of the first candidate whose id does not sort before `prefix`. */
static size_t first_from(const struct builder *builder, const char *prefix)
{
	size_t low = 0;

	for (size_t high = builder->count; low < high;) {
		size_t middle = (low + high) / 2;

		if (strcmp(builder->candidates[middle].nodeid, prefix) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* What the ids of all candidates under `wanted` begin with. The caller frees it. */
static char *common_start(const char *wanted)
{
	if (strstr(wanted, "::"))
		return xstrdup(wanted);
	return str_equal(wanted, ".") ? xstrdup("") : nodeid_file(wanted);
}

/* Whether the candidate is the wanted test under a label. */
static bool is_labelled(const struct candidate *candidate, const char *wanted)
{
	const struct found_file *file = candidate->file;

	return has_label(file) && str_starts(candidate->nodeid, wanted) &&
	       str_equal(candidate->nodeid + strlen(wanted), file->suite + strlen(file->path));
}

/*
 * Takes the candidates at or under `wanted`, and returns whether there are any. A test that is named without a label is
 * taken with every label, unless it is `listed` and exists without one too, as in a rerun of only that one.
 */
static bool take_under(struct builder *builder, const char *wanted, bool listed)
{
	SCOPED(str) char *prefix = common_start(wanted);
	SCOPED(mem) struct candidate **found = NULL;
	size_t count = 0;
	bool has_exact = false;

	for (size_t i = first_from(builder, prefix);
	     i < builder->count && str_starts(builder->candidates[i].nodeid, prefix); i++) {
		struct candidate *candidate = &builder->candidates[i];

		if (is_labelled(candidate, wanted) || (!has_exact && nodeid_is_under(candidate->nodeid, wanted)))
			*ARRAY_PUSH(found, count) = candidate;
		if (str_equal(candidate->nodeid, wanted)) {
			candidate->details.disabled = false; /* A test that is named exactly runs. */
			has_exact = true;
		}
		if (has_exact && (listed || !builder->has_labels))
			break;
	}
	ARRAY_SORT(found, count, by_position);
	for (size_t i = 0; i < count; i++)
		take(builder, found[i]);
	return count;
}

/* The suite that an id belongs to: its file, with the id's label if the file has been found under that. */
static const char *suite_of(const struct builder *builder, const char *nodeid, const char *file)
{
	ARRAY_EACH(found, builder->discovery->files, builder->has_labels ? builder->discovery->file_count : 0)
		if (has_label(found) && nodeid_is_under(nodeid, found->suite))
			return found->suite;
	return file;
}

/* The suite itself if it is broken, or a broken conftest above it; otherwise NULL. */
static const struct found_file *broken_above(const struct discovery *discovery, const char *suite)
{
	ARRAY_EACH(other, discovery->files, discovery->file_count) {
		size_t folder = strlen(other->path) - strlen("conftest.py");

		if (discovery_is_broken(discovery, other) &&
		    (str_equal(other->suite, suite) ||
		     (str_ends(other->path, "conftest.py") && !strncmp(other->path, suite, folder))))
			return other;
	}
	return NULL;
}

/* A test that is named without a label may also be in the labelled suites of its file that could not be collected. */
static bool take_broken_labels(struct builder *builder, const char *wanted)
{
	size_t at = first_from(builder, wanted);

	if (!builder->has_labels || (at < builder->count && str_equal(builder->candidates[at].nodeid, wanted)))
		return false;
	SCOPED(str) char *file = nodeid_file(wanted);
	bool has_taken = false;

	if (suite_of(builder, wanted, NULL))
		return false;
	ARRAY_EACH(found, builder->discovery->files, builder->discovery->file_count)
		if (found->state == FILE_BROKEN && has_label(found) && str_equal(found->path, file))
			has_taken |= take_under(builder, found->suite, true);
	return has_taken;
}

/* Why a file has no tests; NULL if it has some. */
static const char *note_on(const struct discovery *discovery, const char *suite)
{
	ARRAY_EACH(file, discovery->files, discovery->file_count)
		if (str_equal(file->suite, suite))
			return file->note;
	return NULL;
}

/* A wanted id that discovery did not find is an error if its file is broken, and is missed otherwise. */
static void take_uncollected(struct builder *builder, const char *wanted, bool listed)
{
	SCOPED(str) char *file = nodeid_file(wanted);
	const char *suite = suite_of(builder, wanted, file);
	const struct found_file *broken = broken_above(builder->discovery, suite);
	bool is_repeated = (*string_index_at(&builder->uncollected, wanted))++;
	bool is_file = str_equal(suite, wanted);

	if (broken && (!listed || is_file))
		take_under(builder, broken->suite, true);
	else if (is_repeated || (builder->regex && !regex_search(builder->regex, wanted)) ||
		 str_ends(wanted, "conftest.py"))
		return;
	else if (broken)
		add_node(builder->manifest, wanted, suite, OUTCOME_ERROR, CAUSE_COLLECTION)->failure =
			&broken->failure->observation;
	else if (!is_file || str_ends(file, ".py"))
		add_node(builder->manifest, wanted, suite, OUTCOME_MISSED, CAUSE_VANISHED)->note =
			note_on(builder->discovery, suite);
}

static void take_wanted(struct builder *builder, const struct choice *choice)
{
	ARRAY_SORT(builder->candidates, builder->count, by_id);
	STRV_EACH(wanted, &choice->wanted) {
		bool is_found = take_under(builder, wanted, choice->listed);

		if (!take_broken_labels(builder, wanted) && !is_found)
			take_uncollected(builder, wanted, choice->listed);
	}
	/* A file that could not be collected has an error of its own. If it collects now, that becomes a pass. */
	STRV_EACH(file, &choice->file_nodes) {
		size_t at = first_from(builder, file);
		bool collects = str_ends(file, "conftest.py") || suite_of(builder, file, NULL) ||
				(at < builder->count && nodeid_is_under(builder->candidates[at].nodeid, file));

		/* A hook may give a test an id that looks like a file's. */
		bool is_test = at < builder->count && builder->candidates[at].file->nodes.count &&
			       str_equal(builder->candidates[at].nodeid, file);

		if (collects && !is_test && !broken_above(builder->discovery, file))
			add_node(builder->manifest, file, file, OUTCOME_PASSED, CAUSE_COLLECTION);
	}
	string_index_drop(&builder->uncollected);
}

/* Tests that are named one by one run in the order that they were named, as they do under pytest. */
static void follow_named_order(struct manifest *manifest, const struct strv *wanted)
{
	bool names_tests = false;

	STRV_EACH(name, wanted)
		names_tests |= strstr(name, "::") != NULL;
	for (size_t i = 0; names_tests && i < manifest->node_count; i++)
		if (manifest->nodes[i].position < MAX_NODES)
			manifest->nodes[i].position = (int)i;
}

static int by_suite(const void *a, const void *b)
{
	const struct manifest_node *left = a, *right = b;

	return left->suite != right->suite ? COMPARE(left->suite, right->suite) : COMPARE(left->order, right->order);
}

static void apply_exclusions(struct manifest *manifest, const struct exclusions *rules)
{
	SCOPED(exclusion_index) struct exclusion_index index = exclusion_index_of(rules);
	SCOPED(string_index) struct string_index uses = { 0 };

	ARRAY_EACH(node, manifest->nodes, manifest->node_count) {
		const struct exclusion *rule = exclusions_match(&index, node->nodeid);

		if (rule && rule->nodeid && !rule->name)
			++*string_index_at(&uses, rule->nodeid);
		/* A disabled test stays so even if an exclusion that covers it is taken back. */
		node->exclusion = node->disabled ? &DISABLED_BY_FRAMEWORK : rule;
	}
	ARRAY_EACH(rule, rules->items, rules->count)
		if (rule->nodeid && !rule->name && !string_index_get(&uses, rule->nodeid))
			strv_push(&manifest->idle_exclusions, rule->nodeid);
}

/* A run of nothing but disabled tests would be green without having tested anything, so it counts as having none. */
static bool has_only_disabled(const struct manifest *manifest)
{
	for (size_t i = 0; i < manifest->node_count; i++)
		if (!manifest->nodes[i].disabled)
			return false;
	return true;
}

void manifest_build(struct manifest *manifest, const struct discovery *discovery, const struct choice *choice,
		    const struct build *build)
{
	struct builder builder = { .manifest = manifest, .discovery = discovery, .regex = regex_of(choice->regex) };
	bool in_serial_file = false;

	*manifest = (struct manifest){ 0 };
	list_candidates(&builder);
	if (choice->wanted.count)
		take_wanted(&builder, choice);
	for (size_t i = 0; !choice->wanted.count && i < builder.count; i++)
		take(&builder, &builder.candidates[i]);
	follow_named_order(manifest, &choice->wanted);
	free(builder.candidates);
	regex_drop(&builder.regex);
	if (has_only_disabled(manifest))
		manifest->node_count = 0;
	ARRAY_SORT(manifest->nodes, manifest->node_count, by_suite);
	apply_exclusions(manifest, &choice->exclusions);
	ARRAY_EACH(node, manifest->nodes, manifest->node_count) {
		if (node == manifest->nodes || node->suite != node[-1].suite)
			in_serial_file = pytorch_is_serial(build, manifest->suites[node->suite].path);
		node->serial |= in_serial_file;
	}
	manifest_seal(manifest);
}

void manifest_seal(struct manifest *manifest)
{
	ARRAY_EACH(node, manifest->nodes, manifest->node_count)
		if (!node->exclusion)
			buf_printf(&manifest->text, "%s\n", node->nodeid);
	manifest->sha256 = sha256_of(buf_str(&manifest->text), manifest->text.len);
}

void manifest_drop(struct manifest *manifest)
{
	for (size_t i = 0; i < manifest->suite_count; i++)
		free(manifest->suites[i].path);
	free(manifest->suites);
	free(manifest->nodes);
	buf_drop(&manifest->text);
	strv_drop(&manifest->idle_exclusions);
	*manifest = (struct manifest){ 0 };
}
