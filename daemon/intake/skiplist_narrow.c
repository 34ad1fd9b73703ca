#include "daemon/intake/skiplist_narrow.h"

#include "common/index.h"
#include "daemon/framework/pytest/label.h"
#include "daemon/framework/pytest/nodeid.h"
#include "daemon/intake/idlist.h"
#include "daemon/intake/keywords.h"
#include "daemon/intake/skiplist_write.h"

/* Only PyTorch's tests have labels, and they are methods. For a plain function, [gloo] is a parameter. */
static char *without_label(const char *nodeid)
{
	SCOPED(str) char *class = nodeid_class(nodeid);
	SCOPED(str) char *name = label_plain_name(nodeid);

	if (!*class && !strchr(name, '['))
		return xstrdup(nodeid);
	return xasprintf("%.*s%s", (int)(nodeid_name(nodeid) - nodeid), nodeid, name);
}

static struct skip_index *index_of(enum skip_syntax syntax, const struct strv *texts)
{
	struct skip_index *index = skip_index_new();

	for (size_t i = 0; i < texts->count; i++)
		skip_index_add(index, &(struct skip_pattern){ .syntax = syntax, .text = texts->items[i] });
	return index;
}

/* Returns an operand for "A and B" from two operands. The caller frees it. */
static char *conjoin(const char *left, const char *right)
{
	bool is_conjunction = *left == '(' && !strstr(left, " or ") && str_equal(keywords_operand_end(left), "");

	if (is_conjunction)
		return xasprintf("%.*s and %s)", (int)strlen(left) - 1, left, right);
	return xasprintf(str_equal(keywords_operand_end(left), "") ? "(%s and %s)" : "((%s) and %s)", left, right);
}

/* Adds to the expression what tells the two tests apart, if anything does: the class, the file, or the other's name. */
static void tell_apart(char **expression, const char *skipped, const char *freed)
{
	SCOPED(str) char *class = nodeid_class(skipped);
	SCOPED(str) char *file = nodeid_file(skipped);
	SCOPED(str) char *other = without_label(freed);
	SCOPED(str) char *other_class = nodeid_class(freed);
	const struct {
		const char *prefix, *name;
	} tries[] = { { "", class }, { "", basename(file) }, { "not ", nodeid_name(other) }, { "not ", other_class } };

	for (size_t i = 0; i < ARRAY_LEN(tries) && keywords_match(*expression, freed); i++) {
		SCOPED(str) char *operand = keywords_spell(tries[i].name);
		SCOPED(str) char *term = xasprintf("%s%s", tries[i].prefix, str_or(operand, ""));

		if (operand && keywords_match(term, skipped) && !keywords_match(term, freed))
			str_assign_owned(expression, conjoin(*expression, term));
	}
}

/* `texts` has the name of each skipped test. A name is a substring of others, so it may need more to go with it. */
static void qualify_keywords(const struct skip_entry *entry, const struct skip_change *change, struct strv *texts)
{
	SCOPED(skip_index) struct skip_index *index = index_of(SKIP_BY_KEYWORDS, texts);
	bool is_one_word = keywords_word_length(entry->text) == strlen(entry->text);
	const size_t *found;

	for (size_t i = 0; i < texts->count; i++)
		if (!is_one_word || !strcasestr(texts->items[i], entry->text))
			str_assign_owned(&texts->items[i], conjoin(entry->text, texts->items[i]));
	STRV_EACH(freed, &change->freed)
		for (size_t count = skip_index_find(index, freed, &found); count-- > 0;)
			tell_apart(&texts->items[found[count]], change->skipped.items[found[count]], freed);
}

static bool frees_any(enum skip_syntax syntax, const struct strv *texts, const struct strv *freed)
{
	SCOPED(skip_index) struct skip_index *index = index_of(syntax, texts);
	const size_t *found;

	STRV_EACH(nodeid, freed)
		if (!skip_index_find(index, nodeid, &found))
			return true;
	return false;
}

/* The list may spell its paths from another folder than the campaign does, and its new entries must do so too. */
static char *spell_path_as_entry(const struct skip_entry *entry, const char *text)
{
	SCOPED(str) char *located = skip_pattern_path(&entry->pattern);
	SCOPED(str) char *written = nodeid_file(entry->text);

	if (entry->pattern.syntax == SKIP_BY_KEYWORDS || !str_ends(located, ".py") || !str_starts(text, located))
		return xstrdup(text);
	return xasprintf("%s%s", written, text + strlen(located));
}

static bool fits_plain_list(const char *nodeid)
{
	SCOPED(json) cJSON *rows = cJSON_CreateArray();
	SCOPED(buf) struct buf line = { 0 };

	idlist_add_line(&line, nodeid, "reason");
	idlist_parse(buf_str(&line), "", rows, &(char){ 0 }, IGNORE_ERROR);
	return str_equal(json_str(json_first(rows), "node"), nodeid);
}

/* Of two equal keys in JSON only the last counts, so a new entry would undo one for another platform, or be undone. */
static bool repeats_a_key(const struct skiplist *list, const struct skip_entry *entry, const struct strv *texts)
{
	SCOPED(string_index) struct string_index keys = { 0 };

	STRV_EACH(text, texts)
		*string_index_at(&keys, text) = 1;
	ARRAY_EACH(other, list->entries, list->count)
		if (other != entry && string_index_get(&keys, other->text))
			return true;
	return false;
}

void skiplist_narrow(const struct skiplist *list, const struct skip_entry *entry, struct skip_change *change)
{
	enum skip_syntax syntax = list->format == SKIPLIST_IDS        ? SKIP_BY_ID
				  : list->format == SKIPLIST_DESELECT ? SKIP_BY_PREFIX
								      : entry->pattern.syntax;
	/* Our own ids keep their labels. Other programs know none. */
	bool keeps_labels = list->format == SKIPLIST_IDS;
	SCOPED(string_index) struct string_index seen = { 0 };
	SCOPED(strv) struct strv texts = { 0 };

	STRV_EACH(nodeid, &change->skipped) {
		SCOPED(str) char *plain = keeps_labels ? xstrdup(nodeid) : without_label(nodeid);
		SCOPED(str) char *text = skiplist_spell(list->format, plain);

		if (!text || (list->format == SKIPLIST_IDS && !list->delimiter && !fits_plain_list(text)))
			return;
		strv_push(&texts, text);
	}
	if (syntax == SKIP_BY_KEYWORDS)
		qualify_keywords(entry, change, &texts);
	if (entry->name.start == entry->name.end || !frees_any(syntax, &texts, &change->freed))
		return;
	if (list->format == SKIPLIST_DISABLED_TESTS && repeats_a_key(list, entry, &texts))
		return;
	STRV_EACH(text, &texts)
		if (!(*string_index_at(&seen, text))++)
			strv_push_owned(&change->replacements, spell_path_as_entry(entry, text));
}
