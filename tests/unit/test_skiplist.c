#include "common/json.h"
#include "common/textfile.h"
#include "daemon/intake/skiplist.h"
#include "tests/unit/unit.h"

static const char *const FAILING[] = { "a.py::T::test_x[1]", "a.py::T::test_x[2]", "a.py::T::test_bad",
				       "a.py::T::test_p", "a.py::T::test_g_cuda_int8" };
static const char *const PASSING[] = { "a.py::T::test_x[3]", "a.py::T::test_ok", "a.py::T::test_p_more",
				       "a.py::T::test_g_cuda_bool" };

static void add_matching(struct skip_index *index, const char *nodeid, struct skip_change *changes, bool fails)
{
	const size_t *found;

	for (size_t count = skip_index_find(index, nodeid, &found); count-- > 0;)
		strv_push(fails ? &changes[found[count]].skipped : &changes[found[count]].freed, nodeid);
}

/* Edits the list as an audit of those tests would. */
static void check_in(const char *encoding, const char *before, const char *after)
{
	SCOPED(buf) struct buf bytes = { 0 };
	SCOPED(buf) struct buf edited = { 0 };
	SCOPED(skiplist) struct skiplist list = { 0 };
	struct skip_change changes[8] = { 0 };
	struct err e = { 0 };

	json_init();
	buf_puts(&bytes, before);
	assert_true(text_convert(&bytes, "UTF-8", encoding));
	skiplist_parse(&list, &bytes, "list", &e);
	assert_string_equal(e.msg, "");
	SCOPED(skip_index) struct skip_index *index = skiplist_index(&list);

	for (size_t i = 0; i < ARRAY_LEN(FAILING); i++)
		add_matching(index, FAILING[i], changes, true);
	for (size_t i = 0; i < ARRAY_LEN(PASSING); i++)
		add_matching(index, PASSING[i], changes, false);
	for (size_t i = 0; i < list.count; i++)
		changes[i].action = !changes[i].skipped.count ? SKIP_DROP
				    : changes[i].freed.count  ? SKIP_NARROW
							      : SKIP_KEEP;
	skiplist_edit(&list, changes, (struct skip_platform){ .arch = "gfx942" }, &edited, &e);
	for (size_t i = 0; i < list.count; i++)
		skip_change_drop(&changes[i]);
	assert_string_equal(e.msg, "");
	assert_true(text_convert(&edited, encoding, "UTF-8"));
	assert_string_equal(buf_str(&edited), after);
}

static void check(const char *before, const char *after)
{
	static const char *const encodings[] = { "UTF-8", "UTF-16", "UTF-16BE", "UTF-32", "WINDOWS-1252" };

	for (size_t i = 0; i < ARRAY_LEN(encodings); i++)
		check_in(encodings[i], before, after);
}

TEST(ids_keep_their_comments_columns_and_line_ends)
{
	check("# café\r\na.py::T::test_ok # no\r\n a.py::T::test_x  # é\r\n\na.py::T::test_bad",
	      "# café\r\n a.py::T::test_x[1]  # é\r\n a.py::T::test_x[2]  # é\r\n\na.py::T::test_bad");
	check("why;nodeid\n\"two\nlines\";a.py::gone\nw;\"a.py::T::test_x\"\n",
	      "why;nodeid\nw;\"a.py::T::test_x[1]\"\nw;\"a.py::T::test_x[2]\"\n");
	check("a.py::T::test_x[r\"[23]$\"]@regexp\na.py::T::test_x[r\"1\"]@regexp\n",
	      "a.py::T::test_x[2]\na.py::T::test_x[r\"1\"]@regexp\n");
}

TEST(a_prefix_that_cannot_be_narrowed_stays)
{
	check("--deselect=a.py::T::test_p\n--deselect 'a.py::gone[a b]'\n--deselect a.py::T::test_x\n",
	      "--deselect=a.py::T::test_p\n--deselect a.py::T::test_x[1]\n--deselect a.py::T::test_x[2]\n");
}

TEST(an_expression_stays_one)
{
	check("not test_ok and not test_x and not gone\n", "not test_x[1] and not test_x[2]\n");
	check("-k 'not (gone or test_p or TEST_BAD)'", "-k 'not ((test_p and not test_p_more) or TEST_BAD)'");
	check("# why\nnot (gone or test_ok)\n", "# why\n\n");
	check("not test_bad and # 1\nnot gone and # 2\n# 3\nnot TEST_BAD and # 4\nnot test_ok # 5\n",
	      "not test_bad and # 1\n# 3\nnot TEST_BAD # 4\n");
	check("not gone # 1\nand not test_bad # 2\nand not test_ok # 3\n", "not test_bad # 2\n");
	check("not (\n test_bad or # 1\n gone # 2\n)\n", "not (\n test_bad # 1\n)\n");
}

TEST(other_platforms_keep_their_entries)
{
	check("{\n \"test_ok (__main__.T)\": [\"\", [\"rocm\", \"win\"]],\n \"gone (m.T)\": [\"\", []]\n}",
	      "{\n \"test_ok (__main__.T)\": [\"\", [\"win\"]]\n}");
	check("skip_tests = {'gfx950': {'a': ['gone']}, 'gfx94': {'a': {'gone', 'test_bad', 'test_ok'}}}",
	      "skip_tests = {'gfx950': {'a': ['gone']}, 'gfx94': {'a': {'test_bad',}}}");
}

TEST(narrowing_repeats_no_key)
{
	const char *taken = "{\"test_g (m.T)\": [\"\", []], \"test_g_cuda_int8 (__main__.T)\": [\"\", [\"win\"]]}";

	check("{\"test_g (m.T)\": [\"\", []]}", "{\"test_g_cuda_int8 (__main__.T)\": [\"\", []]}");
	check(taken, taken);
}

TEST(python_keeps_its_comments_and_its_tuples)
{
	check("skip_tests = {'common': {'a': [\n  # one\n  'a'\n  # two\n  'b',\n  \"test_x\",  # three\n]}}\n",
	      "skip_tests = {'common': {'a': [\n  # one\n  # two\n  \"test_x[1]\",  # three\n  \"test_x[2]\",  # three\n]}}\n");
	check("skip_dict = {'a.py': ('gone', 'test_bad'), 'b.py': ('test_bad',), D + '/c.py': None}",
	      "skip_dict = {'a.py': ('test_bad',), 'b.py': (), D + '/c.py': None}");
	check("skip_list = ('test_bad',)\nrun('b.py', skip_list)\n", "skip_list = ()\nrun('b.py', skip_list)\n");
}

TEST(what_needs_running_or_selects_tests_is_refused_with_its_line)
{
	static const char *const texts[] = { "\nskip_tests = {'common': {'a': names()}}",
					     "\nskip_tests = {",
					     "skip_tests = {}\nskip_tests.update(more)",
					     "skip_dict = {}\nskip_dict['a.py'] = ('test_x',)",
					     "skip_dict = {}\nskip_dict.update(more)",
					     "skip_list = ('test_x',)\nskip_list += more",
					     "skip_list = ('test_x',)\nskip_list = skip_list + ('test_y',)",
					     "not a\nand gpu",
					     "--deselect=a.py\n-x",
					     "\na.py::t[r\"(\"]@regexp" };

	for (size_t i = 0; i < ARRAY_LEN(texts); i++) {
		SCOPED(skiplist) struct skiplist list = { 0 };
		struct err e;

		assert_int_equal(skiplist_parse(&list,
						&(struct buf){ .data = (char *)texts[i], .len = strlen(texts[i]) },
						"list", &e),
				 -1);
		assert_non_null(strstr(e.msg, "list, line 2: "));
	}
}

RUN(CASE(ids_keep_their_comments_columns_and_line_ends), CASE(a_prefix_that_cannot_be_narrowed_stays),
    CASE(an_expression_stays_one), CASE(other_platforms_keep_their_entries), CASE(narrowing_repeats_no_key),
    CASE(python_keeps_its_comments_and_its_tuples), CASE(what_needs_running_or_selects_tests_is_refused_with_its_line))
