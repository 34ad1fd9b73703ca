/* Discovery through groups of files, against a model of the plugin, and the manifest and jobs that follow from it. */
#include "common/fs.h"
#include "daemon/framework/pytest/nodeid.h"
#include "daemon/intake/manifest.h"
#include "tests/unit/unit.h"

/* A file of the model. It kills a process that sees too few GPUs, and raises under one label. */
struct model_file {
	const char *path;
	int needs_gpus;
	const char *raises_under;
};

static const struct model_file PROJECT[] = { { .path = "t/a.py" },
					     { .path = "t/pair.py", .needs_gpus = 2 },
					     { .path = "t/serial.py" },
					     { .path = "t/spawn.py", .raises_under = "nccl" } };

static const char PLAN[] =
	"{\"paths\":[\"t\"],\"groups\":["
	"{\"files\":[\"t/serial.py\",\"other/b.py\"],\"serial\":true},"
	"{\"files\":[\"other/c.py\"],\"gpus\":8},"
	"{\"files\":[\"t/spawn.py\"],\"label\":\"nccl\",\"gpus\":4,\"isolated\":true},"
	"{\"files\":[\"t/spawn.py\"],\"label\":\"gloo\",\"gpus\":4,\"env\":{\"BACKEND\":\"gloo\"}}]}";

static int two_for_pairs(const void *context, const char *nodeid)
{
	return strstr(nodeid, "pair") ? 2 : 0;
}

static struct run_plan plan_of(const char *text)
{
	SCOPED(json) cJSON *json = json_parse(text);
	struct run_plan plan = { 0 };

	codec_decode(RUN_PLAN_FIELDS, &plan, json);
	return plan;
}

static struct grouping_rules rules_of(const struct run_plan *plan, int most_gpus)
{
	return (struct grouping_rules){ .planned = &plan->groups,
					.usual_gpus = 1,
					.most_gpus = most_gpus,
					.has_rule_for[2] = true,
					.gpus_for = two_for_pairs };
}

static void tell(struct discovery *discovery, struct message message)
{
	discovery_on_message(discovery, &message);
}

static void make_pass(struct discovery *discovery)
{
	SCOPED(collect_request) struct collect_request pass = discovery_next_pass(discovery);
	const char *label = discovery_pass_group(discovery)->label;
	int gpus = discovery_pass_gpus(discovery);

	ARRAY_EACH(file, PROJECT, ARRAY_LEN(PROJECT)) {
		SCOPED(strv) struct strv nodes = { 0 };

		if (!collect_request_covers(&pass, file->path) || strv_contains(&pass.skip, file->path))
			continue;
		tell(discovery, (struct message){ .type = MESSAGE_COLLECTING, .file = file->path });
		if (gpus && gpus < file->needs_gpus) {
			tell(discovery, (struct message){ .type = MESSAGE_ENDED });
			return;
		}
		if (label && str_equal(label, file->raises_under))
			tell(discovery, (struct message){ .type = MESSAGE_UNCOLLECTABLE, .file = file->path });
		else
			strv_push_owned(&nodes, xasprintf("%s::on%d%s", file->path, gpus,
							  label ? FORMATTED("[%s]", label) : ""));
		tell(discovery, (struct message){ .type = MESSAGE_SUITE, .file = file->path, .suite.nodes = nodes });
	}
	tell(discovery, (struct message){ .type = MESSAGE_COLLECTED });
	tell(discovery, (struct message){ .type = MESSAGE_ENDED, .ended.how = ENDING_FINISHED });
}

/* Returns how many processes it took. */
static int discover(struct discovery *discovery, const struct run_plan *plan, int most_gpus)
{
	struct grouping_rules rules = rules_of(plan, most_gpus);
	int passes = 0;

	discovery_init(discovery, &plan->collect, &rules);
	for (; !discovery_is_over(discovery) && passes < 20; passes++)
		make_pass(discovery);
	assert_null(discovery->problem);
	return passes;
}

static void assert_manifest(const struct discovery *discovery, const char *wanted, const char *expected)
{
	SCOPED(choice) struct choice choice = { .listed = true };
	SCOPED(manifest) struct manifest manifest;
	struct build build = { 0 };

	if (wanted)
		strv_push(&choice.wanted, wanted);
	manifest_build(&manifest, discovery, &choice, &build);
	assert_string_equal(buf_str(&manifest.text), expected);
}

TEST(each_file_is_collected_in_its_own_surroundings)
{
	SCOPED(run_plan) struct run_plan plan = plan_of(PLAN);
	SCOPED(discovery) struct discovery discovery;
	struct grouping_rules rules = rules_of(&plan, 8);

	assert_int_equal(grouping_widest(&rules, &plan.collect), 4);
	/* The first process dies of pair.py. The serial file needs none of its own, nor does the file that is not
	 * chosen. */
	assert_int_equal(discover(&discovery, &plan, 8), 5);
	assert_manifest(&discovery, NULL,
			"t/a.py::on1\nt/serial.py::on1\nt/pair.py::on2\nt/spawn.py[nccl]\nt/spawn.py::on4[gloo]\n");
	SCOPED(origins) struct origins *found = discovery_origins(&discovery);
	SCOPED(origins) struct origins *origins = origins_copy(found);
	SCOPED(json) cJSON *job = origins_job(origins, "t/spawn.py[gloo]");

	assert_int_equal(origins_gpus(origins, "t/pair.py"), 2);
	assert_int_equal(origins_gpus(origins, "t/a.py"), 0);
	assert_true(origins_suite(origins, "t/serial.py")->serial &&
		    origins_suite(origins, "t/spawn.py[nccl]")->isolated);
	assert_string_equal(origins_suite_of_test(origins, "t/spawn.py::on4[gloo]")->path, "t/spawn.py[gloo]");
	assert_string_equal(env_get(&origins_group(origins, "t/spawn.py[gloo]")->env, "BACKEND"), "gloo");
	assert_string_equal(json_str(job, "file"), "t/spawn.py");
}

TEST(no_group_has_more_gpus_than_the_run)
{
	SCOPED(run_plan) struct run_plan plan = plan_of(PLAN);
	SCOPED(discovery) struct discovery on_two;
	SCOPED(discovery) struct discovery on_cpu;

	discover(&on_two, &plan, 2);
	assert_manifest(&on_two, "t/spawn.py[gloo]", "t/spawn.py::on2[gloo]\n");
	assert_int_equal(discover(&on_cpu, &plan, 0), 3);
	assert_manifest(&on_cpu, "t/pair.py", "t/pair.py::on0\n");
}

TEST(a_name_without_a_label_covers_all_labels)
{
	SCOPED(run_plan) struct run_plan plan = plan_of(PLAN);
	SCOPED(discovery) struct discovery discovery;

	discover(&discovery, &plan, 4);
	assert_manifest(&discovery, "t/spawn.py", "t/spawn.py[nccl]\nt/spawn.py::on4[gloo]\n");
	assert_manifest(&discovery, "t/spawn.py::on4", "t/spawn.py::on4[gloo]\nt/spawn.py[nccl]\n");
	assert_manifest(&discovery, "t/spawn.py::on4[gloo]", "t/spawn.py::on4[gloo]\n");
	assert_manifest(&discovery, "t/spawn.py::on4[nccl]", "t/spawn.py::on4[nccl]\n");
	assert_manifest(&discovery, "t/spawn.py[nccl]", "t/spawn.py[nccl]\n");
}

TEST(a_named_file_needs_only_its_own_process)
{
	SCOPED(run_plan) struct run_plan plan = plan_of("{\"paths\":[\"t/pair.py\"]}");
	SCOPED(discovery) struct discovery discovery;

	assert_int_equal(discover(&discovery, &plan, 4), 1);
	assert_manifest(&discovery, NULL, "t/pair.py::on2\n");
}

TEST(the_label_of_a_suite_is_no_part_of_its_file)
{
	SCOPED(str) char *file = nodeid_file("t/spawn.py[gloo]");
	SCOPED(str) char *folder = nodeid_file("t[1]");

	assert_string_equal(file, "t/spawn.py");
	assert_string_equal(folder, "t[1]");
	assert_string_equal(nodeid_name("t/spawn.py[gloo]"), "t/spawn.py[gloo]");
	assert_true(nodeid_is_under("t/spawn.py[gloo]", "t") && nodeid_is_under("t/spawn.py[gloo]", "t/spawn.py"));
	assert_false(nodeid_is_under("t/spawn.py::x[nccl]", "t/spawn.py[gloo]"));
	assert_true(nodeid_is_under("t/spawn.py::x[2][gloo]", "t/spawn.py::x[2]"));
	assert_false(nodeid_is_under("t/spawn.py::x[2][3]", "t/spawn.py::x[2]"));
}

RUN(CASE(each_file_is_collected_in_its_own_surroundings), CASE(no_group_has_more_gpus_than_the_run),
    CASE(a_name_without_a_label_covers_all_labels), CASE(a_named_file_needs_only_its_own_process),
    CASE(the_label_of_a_suite_is_no_part_of_its_file))
