#include "daemon/intake/audited_list.h"

#include "daemon/store/runs.h"

#define DOCUMENT "audited_list"

/* clang-format off */
static const struct field PATTERN_FIELDS[] = {
	ENUM_FIELD("syntax", struct skip_pattern, syntax, SKIP_SYNTAX_NAMES, SKIP_BY_ID),
	FIELD(struct skip_pattern, text), FIELD(struct skip_pattern, scope), { 0 }
};

#define ENTRY(member) FIELD(struct audited_entry, member)
static const struct field ENTRY_FIELDS[] = {
	ENTRY(text), ENTRY(reason), ENTRY(platforms), ENTRY(line), STRUCT_FIELD(struct audited_entry, pattern, PATTERN_FIELDS),
	ENTRY(applies), ENTRY(is_gone), ENTRY(is_outside), ENTRY(is_covered), { 0 }
};

#define OWN(member) FIELD(struct audited_list, member)
static const struct field LIST_FIELDS[] = {
	OWN(path), OWN(sha256), OWN(arch), OWN(variables), OWN(leaves_out_gpus), OWN(test_files),
	LIST_FIELD(struct audited_list, entries, ENTRY_FIELDS), { 0 }
};
/* clang-format on */

void audited_list_save(struct store *store, struct scope run, const struct audited_list *list)
{
	SCOPED(json) cJSON *document = codec_encode(LIST_FIELDS, list, cJSON_CreateObject());

	store_put_document(store, run, DOCUMENT, document);
}

struct audited_list audited_list_load(struct store *store, struct scope run)
{
	SCOPED(json) cJSON *document = store_document(store, run, DOCUMENT);
	struct audited_list list = { 0 };

	codec_decode(LIST_FIELDS, &list, document);
	return list;
}

void audited_list_drop(struct audited_list *list)
{
	codec_drop(LIST_FIELDS, list);
}

struct skip_index *audited_list_index(const struct audited_list *list)
{
	struct skip_index *index = skip_index_new();

	ARRAY_EACH(entry, list->entries.items, list->entries.count)
		skip_index_add(index, &entry->pattern);
	return index;
}

static bool is_skipped_here(const struct audited_list *list, struct skip_index *index, const char *nodeid)
{
	const size_t *positions;

	for (size_t count = skip_index_find(index, nodeid, &positions); count-- > 0;)
		if (list->entries.items[positions[count]].applies)
			return true;
	return false;
}

void audited_list_narrow(const struct audited_list *list, struct manifest *manifest)
{
	if (!list->path)
		return;
	SCOPED(skip_index) struct skip_index *index = audited_list_index(list);
	size_t kept = 0;

	ARRAY_EACH(node, manifest->nodes, manifest->node_count)
		if (node->known.cause == CAUSE_COLLECTION || is_skipped_here(list, index, node->nodeid))
			manifest->nodes[kept++] = *node;
	manifest->node_count = kept;
	/* An audit collects only some files, so an exclusion that matches nothing here is no sign of a typo. */
	strv_drop(&manifest->idle_exclusions);
	buf_truncate(&manifest->text, 0);
	manifest_seal(manifest);
}
