#include "daemon/core/gpu_client_policy.h"
#include "daemon/intake/gpu_candidates.h"
#include "tests/unit/unit.h"

#define IGNORING(...) (&(struct strv){ (char *[]){ __VA_ARGS__, NULL }, ARRAY_LEN(((char *[]){ __VA_ARGS__ })) })

#define GPU(arch, simds, memory)                                                                                       \
	"{\"vendor\":\"amd\",\"arch\":\"" arch "\",\"simds\":" #simds ",\"memory\":" #memory "}"
#define INTEGRATED GPU("integrated", 4, 64e9)
#define DESKTOP GPU("desktop", 192, 24e9)
#define SMALL GPU("small", 0, 8e9)
#define LARGE GPU("large", 0, 80e9)

static void assert_chosen(const char *scan, const char *arch)
{
	SCOPED(json) cJSON *gpus = json_parse(scan);
	SCOPED(json) cJSON *chosen = cJSON_CreateArray();
	struct err e;

	assert_int_equal(candidates_choose(chosen, gpus, &(struct strv){ 0 }, NULL, NULL, &e), 1);
	assert_string_equal(json_str(json_first(chosen), "arch"), arch);
}

TEST(the_commonest_architecture_wins_and_then_the_largest)
{
	assert_chosen("[" LARGE "," SMALL "," SMALL "]", "small");
	assert_chosen("[" SMALL "," LARGE "]", "large");
	assert_chosen("[" INTEGRATED "," DESKTOP "]", "desktop");
	assert_chosen("[" DESKTOP "," INTEGRATED "]", "desktop");
	assert_chosen("[" DESKTOP "," LARGE "]", "large");
}

TEST(a_client_is_ignored_by_its_pid_or_whole_name)
{
	const struct client agent = {
		.pid = 77, .origin = CLIENT_FOREIGN, .name = "device-metrics-", .program = "python3"
	};

	assert_true(client_is_in_the_way(&agent, &(struct strv){ 0 }));
	assert_true(client_is_in_the_way(&agent, IGNORING("7", "python", "device")));
	assert_false(client_is_in_the_way(&agent, IGNORING("7", "77")));
	assert_false(client_is_in_the_way(&agent, IGNORING("python3")));
	assert_false(client_is_in_the_way(&agent, IGNORING("device-metrics-exporter")));
	assert_false(client_is_in_the_way(&agent, IGNORING("all")));
}

TEST(ours_are_never_ignored_and_only_a_known_foreigner_is_a_stranger)
{
	const struct client ours = { .pid = 1, .origin = CLIENT_OURS },
			    unknown = { .pid = 2, .origin = CLIENT_UNKNOWN },
			    foreign = { .pid = 3, .origin = CLIENT_FOREIGN };

	assert_true(client_is_in_the_way(&ours, IGNORING("all")));
	assert_false(client_is_in_the_way(&unknown, IGNORING("all")));
	assert_false(client_is_foreign(&ours, IGNORING("rdcd")) || client_is_foreign(&unknown, IGNORING("rdcd")));
	assert_true(client_is_foreign(&foreign, IGNORING("rdcd")));
	assert_false(client_is_foreign(&foreign, IGNORING("3")));
}

RUN(CASE(the_commonest_architecture_wins_and_then_the_largest), CASE(a_client_is_ignored_by_its_pid_or_whole_name),
    CASE(ours_are_never_ignored_and_only_a_known_foreigner_is_a_stranger))
