#include "daemon/core/gpu_skips.h"
#include "tests/unit/unit.h"

static int needs(const char *message, int seen, int most)
{
	SCOPED(matcher) struct matcher matcher = { 0 };

	return gpu_skip_needs(&matcher, message, NULL, seen, most);
}

TEST(the_usual_spellings_give_their_number)
{
	static const struct {
		const char *message;
		int gpus;
	} skips[] = {
		{ "Need at least 4 CUDA devices", 4 },
		{ "Skipped: Need at least 8 accelerator devices", 8 },
		{ "NCCL test requires 2+ GPUs", 2 },
		{ "Requires at least 2 GPUs", 2 },
		{ "Test requires 4 GPUs, found 1", 4 },
		{ "The test need at least 2 devices", 2 },
		{ "At least 2 CUDA GPUS needed", 2 },
		{ "2 CUDA GPUs are needed", 2 },
		{ "fewer than 3 devices detected", 3 },
		{ "multi-GPU not supported", 2 },
		{ "No multigpu", 2 },
		{ "only one GPU detected", 2 },
		{ "detected only one GPU", 2 },
		{ "found only 1 GPU", 2 },
		{ "need multiple GPU", 2 },
		{ "requires multiple cuda devices", 2 },
		{ "Multiple GPUs needed", 2 },
		{ "Not enough CUDA devices", 2 },
		{ "test requires multiple hardware accelerators", 2 },
		{ "requires multi-GPU", 2 },
		{ "Need at least 16 GPUs to run the test.", 16 },
		{ "Requires: [Linux + GPUs>=4]", 4 },
		{ "Skipping test because not enough GPUs are available: 4 required, 1 available", 4 },
		{ "Not enough GPUs (have 1, need 6)", 6 },
		{ "needs Four GPUs", 4 },
		{ "requires 3 or more GPUs", 3 },
		{ "Requires >= 2 GPUs", 2 },
		{ "needs more than one GPU", 2 },
		{ "More than 2 GPUs are required", 3 },
		{ "Skipping because numDevices < 2", 2 },
		{ "accelerator count is less than 2", 2 },
		{ "The number of GPUs is less than 4", 4 },
		{ "Test requires world size of 4", 4 },
	};

	ARRAY_EACH(skip, skips, ARRAY_LEN(skips))
		if (needs(skip->message, 1, 8) != skip->gpus)
			fail_msg("'%s' gave %d", skip->message, needs(skip->message, 1, 8));
}

TEST(other_skips_ask_for_nothing)
{
	static const char *const messages[] = {
		"CUDA is not available.",
		"Need at least 1 CUDA device",
		"Need at least 2 XPU devices",
		"needs 2 audio devices",
		"needs 2 GPU streams",
		"requires 16 GB GPU",
		"Not enough GPU memory",
		"Insufficient device memory",
		"requires sm_90 GPUs",
		"MI300 GPUs are required",
		"not supported on devices less than 8.0",
		"skipped on GPUs less than 16 GB",
		"compute capability 7.5 GPUs required",
		"test requires 0 or 1 or 2 GPUs",
		"requires 2 GPUs or fewer",
		"requires at most 2 GPUs",
		"requires fewer than 4 GPUs",
		"does not need 2 GPUs",
		"hangs with multiple GPUs",
		"fails on 4 GPUs",
		"Testing on one GPU is sufficient",
		"multi-GPU not supported by this backend",
		"Skipped due to odd world size.",
		"Test requires world size of 4 with MPI",
		"needs 999 GPUs",
		"needs 99999999999999999999 GPUs",
		"",
		NULL,
	};

	ARRAY_EACH(message, messages, ARRAY_LEN(messages))
		if (needs(*message, 1, 8) || needs(*message, 0, 0))
			fail_msg("'%s' was taken to ask for GPUs", *message);
}

TEST(a_test_that_had_what_it_asks_for_skipped_for_another_reason)
{
	assert_int_equal(needs("Need at least 4 CUDA devices", 3, 8), 4);
	assert_int_equal(needs("Need at least 4 CUDA devices", 4, 8), 0);
	assert_int_equal(needs("multi-GPU not supported", 2, 8), 0);
}

TEST(without_a_number_the_gpus_are_doubled)
{
	assert_int_equal(needs("Not enough GPUs", 0, 0), 2);
	assert_int_equal(needs("Not enough GPUs", 2, 6), 4);
	assert_int_equal(needs("Not enough GPUs", 4, 6), 6);
	assert_int_equal(needs("Not enough GPUs", 6, 6), 7);
}

TEST(the_reason_of_a_rank_is_read_from_the_output)
{
	static const char generic[] = "Test skipped at subprocess level, look at subprocess log for skip reason";
	static const char of_process[] =
		"needs 8 GPUs\nI0611 Process 0 skipping test test_x for following reason: requires 4 GPUs, found 2\n";
	static const char of_thread[] =
		"Thread 1 skipping test <function T.test_x at 0x7f> for following reason: Not enough CUDA devices\n";
	static const char unrelated[] =
		"Process 0 skipping test test_x for following reason: needs sm90\nneeds 8 GPUs\n";
	SCOPED(matcher) struct matcher matcher = { 0 };

	assert_int_equal(gpu_skip_needs(&matcher, generic, of_process, 2, 8), 4);
	assert_int_equal(gpu_skip_needs(&matcher, generic, of_thread, 1, 8), 2);
	assert_int_equal(gpu_skip_needs(&matcher, generic, unrelated, 2, 8), 0);
	assert_int_equal(gpu_skip_needs(&matcher, generic, NULL, 2, 8), 0);
	assert_int_equal(gpu_skip_needs(&matcher, "Test skipped for ROCm", of_process, 2, 8), 0);
}

RUN(CASE(the_reason_of_a_rank_is_read_from_the_output), CASE(the_usual_spellings_give_their_number),
    CASE(other_skips_ask_for_nothing), CASE(a_test_that_had_what_it_asks_for_skipped_for_another_reason),
    CASE(without_a_number_the_gpus_are_doubled))
