#include "daemon/core/architecture.h"
#include "daemon/core/gpu_client_policy.h"
#include "tests/unit/unit.h"

#define IGNORING(...) (&(struct strv){ (char *[]){ __VA_ARGS__, NULL }, ARRAY_LEN(((char *[]){ __VA_ARGS__ })) })

TEST(the_commonest_architecture_wins_and_then_the_largest)
{
	const struct gpu_model integrated = { .arch = "gfx1036", .simds = 4, .memory = 64e9 },
			       desktop = { .arch = "gfx1100", .simds = 192, .memory = 24e9 },
			       small = { .arch = "sm_75", .simds = 0, .memory = 8e9 },
			       large = { .arch = "sm_90", .simds = 0, .memory = 80e9 };

	assert_int_equal(architecture_choose((struct gpu_model[]){ large, small, small }, 3), 1);
	assert_int_equal(architecture_choose((struct gpu_model[]){ small, large }, 2), 1);
	assert_int_equal(architecture_choose((struct gpu_model[]){ integrated, desktop }, 2), 1);
	assert_int_equal(architecture_choose((struct gpu_model[]){ desktop, integrated }, 2), 0);
	assert_int_equal(architecture_choose((struct gpu_model[]){ desktop, large }, 2), 1);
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
