#include "common/text.h"
#include "daemon/core/masks.h"
#include "tests/unit/unit.h"

/* The indexes that the masks leave of four GPUs, as digits. */
static const char *left_by(struct masks masks, bool is_amd)
{
	static const char *const uuids[] = { "GPU-ab10", "GPU-ab21", "GPU-ab22", NULL };
	static char digits[5];
	struct visible_gpus gpus = { .count = 4 };

	for (int i = 0; i < 4; i++)
		gpus.items[i] = (struct visible_gpu){ .index = i, .uuid = uuids[i] };
	masks_apply(masks, is_amd, &gpus);
	for (size_t i = 0; i < gpus.count; i++)
		digits[i] = (char)('0' + gpus.items[i].index);
	digits[gpus.count] = '\0';
	return digits;
}

#define assert_amd(expected, ...) assert_string_equal(left_by((struct masks){ __VA_ARGS__ }, true), expected)
#define assert_nvidia(expected, ...) assert_string_equal(left_by((struct masks){ __VA_ARGS__ }, false), expected)

TEST(rocr_stops_at_a_bad_repeated_or_ambiguous_entry)
{
	assert_amd("31", .rocr = "3, 0x1,");
	assert_amd("1", .rocr = "1,1,2");
	assert_amd("1", .rocr = "1,9,2");
	assert_amd("20", .rocr = "gpu-AB22,GPU-ab1,GPU-ab2,3");
	assert_amd("", .rocr = "");
	assert_amd("", .rocr = "1,,2");
}

TEST(hip_skips_a_repeat_and_takes_the_first_uuid_that_fits)
{
	assert_amd("12", .hip = "1,1,2");
	assert_amd("1", .hip = "1, 2");
	assert_amd("1", .hip = "GPU-ab2,GPU-AB22,0");
	assert_amd("", .hip = "-1");
	assert_amd("", .hip = "01");
}

TEST(hip_numbers_what_rocr_has_left)
{
	assert_amd("0123", .rocr = NULL);
	assert_amd("3", .rocr = "2,3", .hip = "1");
	assert_amd("2", .rocr = "2,3", .cuda = "0");
	assert_amd("", .rocr = "2", .hip = "2", .cuda = "2");
	assert_amd("1", .hip = "1", .cuda = "2");
	assert_amd("", .hip = "", .cuda = "2");
}

TEST(cuda_reads_only_its_own_mask)
{
	assert_nvidia("21", .rocr = "0", .hip = "0", .cuda = "2, 1gpu,-1,0");
	assert_nvidia("0", .cuda = "GPU-ab1,GPU-ab2");
	assert_nvidia("", .cuda = "0,1,0");
}

RUN(CASE(rocr_stops_at_a_bad_repeated_or_ambiguous_entry), CASE(hip_skips_a_repeat_and_takes_the_first_uuid_that_fits),
    CASE(hip_numbers_what_rocr_has_left), CASE(cuda_reads_only_its_own_mask))
