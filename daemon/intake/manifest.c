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
	struct string_index uncollected; /* The wanted ids that are no candidates, once they have been taken. */
};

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
		add_node(manifest, candidate->nodeid, candidate->file->path, OUTCOME_PENDING, CAUSE_NONE);

	node->serial = candidate->details.serial;
	node->disabled = candidate->details.disabled;
	node->position = candidate->details.position;
}

static void take(struct builder *builder, struct candidate *candidate)
{
	const struct found_file *file = candidate->file;

	if (candidate->taken)
		return;
	candidate->taken = true;
	if (file->state == FILE_BROKEN)
		add_node(builder->manifest, file->path, file->path, OUTCOME_ERROR, CAUSE_COLLECTION)->failure =
			&file->failure->observation;
	else if (!file->nodes.count)
		suite_index(builder->manifest, file->path, file->note);
	else if (!builder->regex || regex_search(builder->regex, candidate->nodeid))
		add_collected(builder->manifest, candidate);
}

/* A broken or empty file is one candidate, named as the file. */
static void list_candidates(struct builder *builder)
{
	ARRAY_EACH(file, builder->discovery->files, builder->discovery->file_count) {
		size_t count = file->state == FILE_BROKEN ? 0 : file->nodes.count;

		for (size_t at = 0; at < count || (!at && (file->listed || file->state == FILE_BROKEN)); at++) {
			struct candidate candidate = { .nodeid = count ? file->nodes.items[at] : file->path,
						       .file = file,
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

/* Takes the candidates at or under `wanted`, and returns whether there are any. */
static bool take_under(struct builder *builder, const char *wanted)
{
	const char *prefix = str_equal(wanted, ".") ? "" : wanted;
	SCOPED(mem) struct candidate **found = NULL;
	size_t count = 0;

	for (size_t i = first_from(builder, prefix);
	     i < builder->count && str_starts(builder->candidates[i].nodeid, prefix); i++) {
		if (nodeid_is_under(builder->candidates[i].nodeid, wanted))
			*ARRAY_PUSH(found, count) = &builder->candidates[i];
		if (str_equal(builder->candidates[i].nodeid, wanted)) {
			builder->candidates[i].details.disabled = false; /* A test that is named exactly runs. */
			break;
		}
	}
	ARRAY_SORT(found, count, by_position);
	for (size_t i = 0; i < count; i++)
		take(builder, found[i]);
	return count;
}

/* The file itself if it is broken, or a broken conftest above it; otherwise NULL. */
static const struct found_file *broken_above(const struct discovery *discovery, const char *file)
{
	ARRAY_EACH(other, discovery->files, discovery->file_count) {
		size_t folder = strlen(other->path) - strlen("conftest.py");

		if (other->state == FILE_BROKEN &&
		    (str_equal(other->path, file) ||
		     (str_ends(other->path, "conftest.py") && !strncmp(other->path, file, folder))))
			return other;
	}
	return NULL;
}

/* Why a file has no tests; NULL if it has some. */
static const char *note_on(const struct discovery *discovery, const char *path)
{
	ARRAY_EACH(file, discovery->files, discovery->file_count)
		if (str_equal(file->path, path))
			return file->note;
	return NULL;
}

/* A wanted id that discovery did not find is an error if its file is broken, and is missed otherwise. */
static void take_uncollected(struct builder *builder, const char *wanted, bool listed)
{
	SCOPED(str) char *file = nodeid_file(wanted);
	const struct found_file *broken = broken_above(builder->discovery, file);
	bool is_repeated = (*string_index_at(&builder->uncollected, wanted))++;
	bool is_file = str_equal(file, wanted);

	if (broken && (!listed || is_file))
		take_under(builder, broken->path);
	else if (is_repeated || (builder->regex && !regex_search(builder->regex, wanted)) ||
		 str_ends(wanted, "conftest.py"))
		return;
	else if (broken)
		add_node(builder->manifest, wanted, file, OUTCOME_ERROR, CAUSE_COLLECTION)->failure =
			&broken->failure->observation;
	else if (!is_file || str_ends(file, ".py"))
		add_node(builder->manifest, wanted, file, OUTCOME_MISSED, CAUSE_VANISHED)->note =
			note_on(builder->discovery, file);
}

static void take_wanted(struct builder *builder, const struct choice *choice)
{
	ARRAY_SORT(builder->candidates, builder->count, by_id);
	STRV_EACH(wanted, &choice->wanted)
		if (!take_under(builder, wanted))
			take_uncollected(builder, wanted, choice->listed);
	/* A file that could not be collected has an error of its own. If it collects now, that becomes a pass. */
	STRV_EACH(file, &choice->file_nodes) {
		size_t at = first_from(builder, file);
		bool collects = str_ends(file, "conftest.py") ||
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

		if (rule && rule->nodeid)
			++*string_index_at(&uses, rule->nodeid);
		/* A disabled test stays so even if an exclusion that covers it is taken back. */
		node->exclusion = node->disabled ? &DISABLED_BY_FRAMEWORK : rule;
	}
	ARRAY_EACH(rule, rules->items, rules->count)
		if (rule->nodeid && !string_index_get(&uses, rule->nodeid))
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
		if (!node->exclusion)
			buf_printf(&manifest->text, "%s\n", node->nodeid);
	}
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
