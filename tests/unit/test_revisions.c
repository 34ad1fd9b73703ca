#include "common/fs.h"
#include "daemon/loop/loop.h"
#include "daemon/revisions/build_variables.h"
#include "daemon/revisions/git_range.h"
#include "daemon/revisions/relocation.h"
#include "daemon/revisions/versions.h"
#include "tests/unit/unit.h"

static struct err e;

static void assert_versions_refused(const char *text, const char *message)
{
	SCOPED(revisions) struct revisions versions = { 0 };

	assert_int_equal(versions_parse(text, "v", &versions, &e), -1);
	assert_non_null(strstr(e.msg, message));
}

TEST(labels_are_read_as_people_and_spreadsheets_write_them)
{
	SCOPED(revisions) struct revisions versions = { 0 };

	assert_int_equal(
		versions_parse("# wheels\nVersion,,\n\"3.10\",,\n,,\n\n a==1 b==2 # note\nt.whl#sha256=0\xc2\xa0", "v",
			       &versions, &e),
		0);
	assert_int_equal(versions.count, 3);
	assert_string_equal(versions.items[0].id, "3.10");
	assert_string_equal(versions.items[1].id, "a==1 b==2");
	assert_string_equal(versions.items[2].id, "t.whl#sha256=0");
}

TEST(a_list_that_cannot_be_searched_is_refused)
{
	assert_versions_refused("", "no labels");
	assert_versions_refused("1\n", "only one label");
	assert_versions_refused("1\n\n2\n1\n", "v:4: '1' is on line 1 already");
	assert_versions_refused("1\tMonday\n2\tTuesday\n", "v:1 has a tab");
}

TEST(a_builds_variables_are_literal_and_the_last_wins)
{
	SCOPED(strv) struct strv variables = { 0 };

	assert_int_equal(build_variables_parse("A=1\n\n# note\nB=\nA=$x \"y\"=z\n", &variables, &e), 0);
	assert_int_equal(variables.count, 2);
	assert_string_equal(env_get(&variables, "A"), "$x \"y\"=z");
	assert_string_equal(env_get(&variables, "B"), "");
	assert_int_equal(build_variables_parse("A=1\nexport B=2\n", &variables, &e), -1);
	assert_non_null(strstr(e.msg, "line 2"));
}

TEST(a_good_end_off_the_line_begins_at_the_shared_commit)
{
	SCOPED(git_range) struct git_range range = { 0 };

	assert_int_equal(git_range_parse("repository /a b\ngood 1 bb\ngood 2 ff\nrevision aa \037Ann\037\n"
					 "revision bb aa\037Bo\037Fix \033[2J\nrevision cc bb dd\037Cy\037Merge\n",
					 NULL, &range, &e),
			 0);
	assert_string_equal(range.repository, "/a b");
	assert_int_equal(range.goods[0], 1);
	assert_int_equal(range.goods[1], 0);
	assert_int_equal(range.warnings.count, 1);
	assert_null(strchr(range.line.items[1].subject, '\033'));
	assert_int_equal(range.line.items[1].parents.count, 0);
	assert_string_equal(range.line.items[2].parents.items[1], "dd");
}

TEST(only_paths_in_the_checkout_move)
{
	struct tree_source source = { .repository = "/src/lib", .dir = "/src/lib/build" };
	SCOPED(json) cJSON *options = json_parse("{\"gtest\": [\"bin/a\", \"/src/lib/b\", \"../../c\"], "
						 "\"pytest_args\": [\"--data=/src/lib/d\", \"/src/library\"]}");
	SCOPED(run_spec) struct run_spec spec = run_spec_of(options);

	loop.home = "/state";
	SCOPED(str) char *tree = work_tree_path(source);

	relocate_options(source, NULL, &spec);
	assert_true(str_starts(spec.dir, tree) && str_ends(spec.dir, "/lib/build"));
	assert_string_equal(spec.gtest.items[0], "bin/a");
	assert_string_equal(spec.gtest.items[1] + strlen(tree), "/b");
	assert_string_equal(spec.gtest.items[2], "/src/c");
	assert_true(str_starts(spec.pytest_args.items[0], "--data=/state/trees/"));
	assert_string_equal(spec.pytest_args.items[1], "/src/library");
}

static bool leaves_torch_behind(const char *folder, struct pytorch_checkout *checkout)
{
	struct tree_source source = { .repository = "/src/pytorch", .dir = "/src/pytorch" };
	SCOPED(json) cJSON *fingerprint = cJSON_CreateObject();
	struct build build = { .probe = { .fingerprint = fingerprint, .pytorch = checkout } };

	json_set_str(json_object_at(fingerprint, "torch"), "path", FORMATTED("%s/torch", folder));
	return relocation_leaves_torch_behind(source, &build);
}

TEST(a_torch_outside_pytorchs_tree_is_left_behind)
{
	struct pytorch_checkout checkout = { 0 };

	loop.home = "/state";
	SCOPED(str) char *tree = work_tree_path((struct tree_source){ .repository = "/src/pytorch" });

	assert_true(leaves_torch_behind("/venv/site-packages", &checkout));
	assert_true(leaves_torch_behind("/src/pytorch", &checkout));
	assert_false(leaves_torch_behind("/venv/site-packages", NULL));
	assert_false(leaves_torch_behind(tree, &checkout));
	assert_false(leaves_torch_behind(FORMATTED("/mnt%s", tree), &checkout));
}

RUN(CASE(labels_are_read_as_people_and_spreadsheets_write_them), CASE(a_list_that_cannot_be_searched_is_refused),
    CASE(a_builds_variables_are_literal_and_the_last_wins), CASE(a_good_end_off_the_line_begins_at_the_shared_commit),
    CASE(only_paths_in_the_checkout_move), CASE(a_torch_outside_pytorchs_tree_is_left_behind))
