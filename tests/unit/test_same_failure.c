#include "common/text.h"
#include "daemon/triage/same_failure.h"
#include "tests/unit/unit.h"

static bool alike(const char *a, const char *b)
{
	SCOPED(failure_comparer) struct failure_comparer comparer = { 0 };

	return signatures_are_alike(&comparer, a, b);
}

static void check_assertion(const char *message, const char *traceback, const char *expected)
{
	SCOPED(failure_comparer) struct failure_comparer comparer = { 0 };
	SCOPED(str) char *found =
		failed_assertion(&comparer, &(struct result_row){ .message = message, .traceback = traceback });

	assert_string_equal(str_or(found, "none"), expected);
}

TEST(paths_and_hashes_make_no_other_failure)
{
	assert_true(alike("ImportError: no 'x' in (/home/me/torch/a.py)", "ImportError: no 'x' in (<tmp>)"));
	assert_true(
		alike("RuntimeError: triton N+gitab12cd34 is broken", "RuntimeError: triton N+gitf00d1234 is broken"));
	assert_true(alike("OSError: /a/long/folder/lib.so: undefined ...", "OSError: /b/lib.so: undefined symbol"));
}

TEST(other_words_do)
{
	assert_false(alike("RuntimeError: no kernel for float16", "RuntimeError: no kernel for float32"));
	assert_false(alike("KeyError: /a/b", "ValueError: /a/b"));
	assert_false(alike("RuntimeError: failed", "RuntimeError: failed to launch"));
}

TEST(the_statement_is_found_in_each_style_of_traceback)
{
	check_assertion(
		"assert 1 == 2",
		"    def test():\n        assert a\n>       assert b == c\nE       assert 1 == 2\n\nt.py:3: AssertionError",
		"assert b == c");
	check_assertion("assert 1 == 2", "t.py:3: in test\n    def test(): assert b == c\nE   assert 1 == 2",
			"assert b == c");
	check_assertion(
		"AssertionError: assert 'a' == 'b'",
		"  File \"t.py\", line 3, in test\n    assert b == c\nAssertionError: assert 'a' == 'b'\n +  where assert x",
		"assert b == c");
	check_assertion("AssertionError: out of memory", ">   assert ok, why\nE   AssertionError: out of memory",
			"none");
	check_assertion("assert 1 == 2", NULL, "none");
}

RUN(CASE(paths_and_hashes_make_no_other_failure), CASE(other_words_do),
    CASE(the_statement_is_found_in_each_style_of_traceback))
