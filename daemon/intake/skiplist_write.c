#include "daemon/intake/skiplist_write.h"

#include "common/index.h"
#include "common/json.h"
#include "daemon/framework/pytest/nodeid.h"
#include "daemon/intake/idlist.h"
#include "daemon/intake/keywords.h"
#include "proto/limits.h"

/* The id of a GoogleTest case is PROGRAM::Suite.Case. A file that is not Python may still have doctests. */
static bool is_of_pytest(const char *nodeid)
{
	SCOPED(str) char *file = nodeid_file(nodeid);

	return str_ends(file, ".py") || str_ends(file, ".txt") || str_ends(file, ".rst") || str_ends(file, ".md");
}

char *skiplist_spell(enum skiplist_format format, const char *nodeid)
{
	if (format == SKIPLIST_IDS || (format == SKIPLIST_DESELECT && is_of_pytest(nodeid)))
		return xstrdup(nodeid);
	if (!is_of_pytest(nodeid) || !strstr(nodeid, "::"))
		return NULL;
	const char *name = nodeid_name(nodeid);

	if (format != SKIPLIST_DISABLED_TESTS)
		return keywords_spell(name);
	/* A test outside any class gets "(__main__.)", which PyTorch matches because it compares classes by prefix. */
	SCOPED(str) char *class = nodeid_class(nodeid);

	return strpbrk(name, " \t\n\r") ? NULL : xasprintf("%s (__main__.%s)", name, class);
}

/* Brackets alone are not quoted, so that most lists also suit pytest's @FILE and $(cat FILE), which keep quotes. */
void skiplist_add_word(struct buf *out, const char *text)
{
	bool is_plain = true;

	for (const char *at = text; *at; at++)
		is_plain &= isalnum((unsigned char)*at) || *at & 0x80 || strchr("_-+=.,:/@%[]", *at);
	const char *bracket = strrchr(text, '[');

	if (is_plain && (!bracket || (bracket == strchr(text, '[') && strchr(bracket, ']')))) {
		buf_puts(out, text);
		return;
	}
	buf_putc(out, '\'');
	for (const char *at = text; *at; at++)
		buf_add(out, *at == '\'' ? "'\\''" : at, *at == '\'' ? 4 : 1);
	buf_putc(out, '\'');
}

void skiplist_add_string(struct buf *out, const char *text)
{
	SCOPED(json) cJSON *string = cJSON_CreateString(text);

	json_print(out, string);
}

struct writing {
	const struct test_to_skip **tests; /* They have different entries. */
	size_t count;
	const char *arch;
	struct buf *out;
};

static bool reads_back(const struct writing *writing, const char *text)
{
	SCOPED(json) cJSON *rows = cJSON_CreateArray();
	size_t count = 0;

	idlist_parse(text, "", rows, &(char){ 0 }, IGNORE_ERROR);
	JSON_EACH(row, rows)
		if (count == writing->count || !str_equal(json_str(row, "node"), writing->tests[count++]->entry))
			return false;
	return count == writing->count || count == MAX_LISTED_IDS;
}

/* A plain list cannot hold every id, such as one with a line break in its file's name. CSV can. */
static void write_ids(const struct writing *writing)
{
	SCOPED(buf) struct buf plain = { 0 };

	ARRAY_EACH(test, writing->tests, writing->count)
		idlist_add_line(&plain, (*test)->entry, (*test)->reason);
	if (reads_back(writing, buf_str(&plain))) {
		buf_puts(writing->out, buf_str(&plain));
		return;
	}
	buf_puts(writing->out, "nodeid,reason\n");
	ARRAY_EACH(test, writing->tests, writing->count) {
		const char *reason = str_or((*test)->reason, "");
		/* A spreadsheet would take such a reason for a formula. */
		SCOPED(str) char *cell = xasprintf("%s%s", *reason && strchr("=+-@", *reason) ? "'" : "", reason);

		idlist_add_quoted(writing->out, (*test)->entry);
		buf_putc(writing->out, ',');
		idlist_add_quoted(writing->out, cell);
		buf_putc(writing->out, '\n');
	}
}

/* --deselect acts after collection, so a file that cannot be collected needs --ignore. */
static void write_deselect(const struct writing *writing)
{
	ARRAY_EACH(test, writing->tests, writing->count) {
		buf_puts(writing->out, strstr((*test)->entry, "::") ? "--deselect=" : "--ignore=");
		skiplist_add_word(writing->out, (*test)->entry);
		buf_putc(writing->out, '\n');
	}
}

static void write_k(const struct writing *writing)
{
	for (size_t i = 0; i < writing->count; i++)
		buf_printf(writing->out, "not %s%s", writing->tests[i]->entry, i + 1 < writing->count ? " and " : "\n");
}

static void write_disabled(const struct writing *writing)
{
	buf_puts(writing->out, "{\n");
	for (size_t i = 0; i < writing->count; i++) {
		buf_puts(writing->out, "  ");
		skiplist_add_string(writing->out, writing->tests[i]->entry);
		buf_puts(writing->out, ": [");
		skiplist_add_string(writing->out, str_or(writing->tests[i]->reason, ""));
		buf_printf(writing->out, ", [\"%s\"]]%s\n", str_starts(writing->arch, "gfx") ? "rocm" : "linux",
			   i + 1 < writing->count ? "," : "");
	}
	buf_puts(writing->out, "}\n");
}

/* TheRock files the tests of test/test_nn.py under "nn". The caller frees the result. */
static char *module_of(const struct test_to_skip *test)
{
	SCOPED(str) char *file = nodeid_file(test->nodeid);
	const char *name = basename(file);

	name += str_starts(name, "test_") ? strlen("test_") : 0;
	return xstrndup(name, strcspn(name, "."));
}

static int by_module_and_reason(const void *a, const void *b)
{
	const struct test_to_skip *left = *(const struct test_to_skip *const *)a;
	const struct test_to_skip *right = *(const struct test_to_skip *const *)b;
	SCOPED(str) char *left_module = module_of(left);
	SCOPED(str) char *right_module = module_of(right);
	int order = strcmp(left_module, right_module);

	order = order ? order : strcmp(str_or(left->reason, ""), str_or(right->reason, ""));
	return order ? order : COMPARE(left, right);
}

static void write_therock(const struct writing *writing)
{
	SCOPED(str) char *section = str_starts(writing->arch, "gfx")
					    ? xstrndup(writing->arch, strcspn(writing->arch, ": "))
					    : xstrdup("common");
	SCOPED(str) char *module = NULL;
	struct buf *out = writing->out;
	const char *reason = NULL;

	ARRAY_SORT(writing->tests, writing->count, by_module_and_reason);
	buf_puts(out, "skip_tests = {\n    ");
	skiplist_add_string(out, section);
	buf_puts(out, ": {\n");
	ARRAY_EACH(test, writing->tests, writing->count) {
		SCOPED(str) char *own_module = module_of(*test);

		if (!str_equal(own_module, module)) {
			buf_puts(out, module ? "        ],\n        " : "        ");
			skiplist_add_string(out, own_module);
			buf_puts(out, ": [\n");
			str_assign(&module, own_module);
			reason = NULL;
		}
		if (!str_equal((*test)->reason, reason))
			buf_printf(out, "            # %s\n", reason = (*test)->reason);
		buf_puts(out, "            ");
		skiplist_add_string(out, (*test)->entry);
		buf_puts(out, ",\n");
	}
	buf_printf(out, "%s    },\n}\n", module ? "        ],\n" : "");
}

void skiplist_write(enum skiplist_format format, const struct test_to_skip *tests, size_t count, const char *arch,
		    struct buf *out)
{
	static void (*const writers[])(const struct writing *) = { [SKIPLIST_IDS] = write_ids,
								   [SKIPLIST_DESELECT] = write_deselect,
								   [SKIPLIST_K] = write_k,
								   [SKIPLIST_DISABLED_TESTS] = write_disabled,
								   [SKIPLIST_THEROCK] = write_therock };
	SCOPED(string_index) struct string_index written = { 0 };
	struct writing writing = { .arch = arch, .out = out };

	ARRAY_EACH(test, tests, count)
		if (!(*string_index_at(&written, test->entry))++)
			*ARRAY_PUSH(writing.tests, writing.count) = test;
	writers[format](&writing);
	free(writing.tests);
}
