#include "proto/spec_text.h"
#include "tests/unit/unit.h"

/* Returns the options in force as JSON with ' for ", or else the error. `profile` and `typed` may be NULL. */
static char *read_text(const char *text, const char *profile, const char *typed)
{
	SCOPED(spec_text) struct spec_text spec = { 0 };
	SCOPED(json) cJSON *stronger = typed ? json_parse(typed) : NULL;
	struct err e;

	if (spec_text_parse(&spec, text, "f", &e) < 0 || (profile && spec_text_use_profile(&spec, profile, &e) < 0))
		return xstrdup(e.msg);
	spec_entries_override(&spec.common, stronger);
	SCOPED(json) cJSON *params = spec_entries_to_params(&spec.common);

	return str_replace_char(json_text(params), '"', '\'');
}

static void expect(const char *text, const char *profile, const char *typed, const char *wanted)
{
	SCOPED(str) char *got = read_text(text, profile, typed);

	assert_string_equal(got, wanted);
}

static void expect_refusal(const char *text, const char *place, const char *advice)
{
	SCOPED(str) char *got = read_text(text, NULL, NULL);

	if (!str_starts(got, place) || !strstr(got, advice))
		fail_msg("%.80s gave: %s", text, got);
}

TEST(the_option_decides_what_a_word_is)
{
	static const char *const cases[][2] = {
		{ "", "{}" },
		{ "---\n# nothing yet\nexclude:\n#  - a.py\n---\n", "{}" },
		{ "cpu: Yes\nlend: off\nname: no", "{'cpu':true,'name':'no'}" },
		{ "env: {A: no, B: 1.10, C: 010, D: 1e3, E: '', F: ~}",
		  "{'env':['A=no','B=1.10','C=010','D=1e3','E='],'unset':['F']}" },
		{ "env:\n- A=1\n- B: 2", "{'env':['A=1','B=2']}" },
		{ "timeout: 1e3\nretries: 010\njobs: auto:4\nevery: 08:00",
		  "{'timeout':1000,'retries':10,'jobs':'auto:4','every':'08:00'}" },
		{ "Exclude_File: a.txt\n--reruns: 1", "{'exclude_file':['a.txt'],'retries':1}" },
		{ "gpu-ids: [0, 2-3]\npreset: [core, distributed]", "{'gpu_ids':'0,2-3','preset':'core,distributed'}" },
		{ "pytest-args: -m 'not slow' -x", "{'pytest_args':['-m','not slow','-x']}" },
		{ "exclude: |\n  a.py::t[1 2]\n  b.py\npaths: [c.py::t]",
		  "{'exclude':['a.py::t[1 2]','b.py'],'paths':['c.py::t']}" },
		{ "timeout-for: {pool: 15m}\nstop-pattern: []", "{'timeout_for':['pool=15m'],'stop_pattern':['']}" },
		{ "x-a: &a {retries: 1, timeout: 2}\n<<: *a\nretries: 3", "{'retries':3,'timeout':2}" },
		{ "\t{\n\t\"name\":\t\"\\ud83d\\ude00\\/\xc2\x85\",\"env\":{\"A\":1},\"origins\":{}}",
		  "{'name':'\xf0\x9f\x98\x80/\xc2\x85','env':['A=1']}" },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++)
		expect(cases[i][0], NULL, NULL, cases[i][1]);
}

TEST(a_mistake_is_refused_with_its_line)
{
	static const char *const cases[][3] = {
		{ "timeout: 5s\ntimeuot: 6s", "f:2: ", "Did you mean 'timeout'" },
		{ "env:\n\tA: 1", "f:2: ", "has a tab" },
		{ "env:\n\xc2\xa0 A: 1", "f:2: ", "no-break" },
		{ "timeout: 1\ncpu: true\ntimeout: 2", "f:3: ", "line 1" },
		{ "exclude-file: a\nexclude_file: b", "f:2: ", "line 1" },
		{ "\ntimeout: 08:00", "f:2: ", "not a duration" },
		{ "retries: 1.000", "f:1: ", "whole number" },
		{ "cpu: true\ntimeout:\xc2\xa0 5\nlend:\xc2\xa0true", "f:2: ", "no-break" },
		{ "timeout:5s", "f:1: ", "a space after the colon" },
		{ "cpu: true\nretries = 1\nlend: true", "f:2: ", "option: value" },
		{ "cpu: true\nregex: 'a\nlend: true\n", "f:2: ", "not closed" },
		{ "cpu: true\npaths: [a,\n  b\n", "f:2: ", "not valid YAML" },
		{ "regex: \"\\d\"", "f:1: ", "single quotes" },
		{ "regex: [ab]", "f:1: ", "quote text" },
		{ "regex: *ab", "f:1: ", "quote text" },
		{ "regex: !ab", "f:1: ", "quote text" },
		{ "regex: \"a\\0\"", "f:1: ", "NUL" },
		{ "cpu: true\nname: \x01", "f:2: ", "control characters" },
		{ "env:\n  A:\n", "f:2: ", "without a value" },
		{ "x-a: &a [*a]", "f:1: ", "no &a" },
		{ "cpu: true\n---\nlend: true", "f:2: ", "second document" },
		{ "spec: other.yaml", "f:1: ", "command line" },
		{ "tied-to: x", "f:1: ", "no option" },
		{ "profiles:\n  unused:\n    cpu: maybe", "f:3: ", "true or false" },
		{ "profiles:\n  quick:\n  regex: a", "f:3: ", "option: value" },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++)
		expect_refusal(cases[i][0], cases[i][1], cases[i][2]);
}

TEST(aliases_and_nesting_have_limits)
{
	SCOPED(buf) struct buf bomb = { 0 };
	SCOPED(buf) struct buf deep = { 0 };

	buf_puts(&bomb, "x-0: &a0 text\n");
	for (int i = 0; i < 40; i++)
		buf_printf(&bomb, "x-%d: &a%d [*a%d, *a%d]\n", i + 1, i + 1, i, i);
	expect_refusal(bomb.data, "f:18: ", "aliases");
	for (int i = 0; i < 100000; i++)
		buf_putc(&deep, '[');
	expect_refusal(deep.data, "f:1: ", "100 levels");
}

TEST(a_profile_and_then_the_command_line_win_and_add_to_lists)
{
	static const char text[] =
		"paths: [a]\npytest-args: -x\nenv: {A: 1, B: 1}\nnum-gpus: 2\nlend: true\nexclude: c\n"
		"profiles:\n"
		"  p: {paths: b, pytest-args: -q, unset: A, cpu: true, lend: false, exclude: null}";

	expect(text, "p", NULL, "{'pytest_args':['-x','-q'],'env':['B=1'],'paths':['b'],'unset':['A'],'cpu':true}");
	expect(text, "p", "{\"paths\":[\"d\"],\"env\":[\"A=2\"],\"gpu_ids\":\"0\",\"pytest_args\":[\"-s\"]}",
	       "{'pytest_args':['-x','-q'],'env':['B=1']}");
	expect("stop-pattern: a", NULL, "{\"stop_pattern\":[\"\"]}", "{}");
	expect(text, "q", NULL, "there is no profile 'q'; the file has p");
}

TEST(tests_that_are_named_in_one_way_replace_those_that_are_named_in_another)
{
	static const char text[] = "paths: [a]\nprofiles:\n  listed: {from-file: l}\n  both: {from-file: l, paths: b}";

	expect(text, NULL, "{\"from_file\":\"/l\"}", "{}");
	expect(text, NULL, "{\"rerun_failed\":\"/log\"}", "{}");
	expect(text, NULL, "{\"input_files\":[\"b\"]}", "{}");
	expect(text, NULL, "{\"regex\":\"b\"}", "{'paths':['a']}");
	expect(text, "listed", NULL, "{'from_file':'l'}");
	expect(text, "listed", "{\"paths\":[\"b\"]}", "{}");
	expect(text, "both", NULL, "{'from_file':'l','paths':['b']}");
}

RUN(CASE(the_option_decides_what_a_word_is), CASE(a_mistake_is_refused_with_its_line),
    CASE(aliases_and_nesting_have_limits), CASE(a_profile_and_then_the_command_line_win_and_add_to_lists),
    CASE(tests_that_are_named_in_one_way_replace_those_that_are_named_in_another))
