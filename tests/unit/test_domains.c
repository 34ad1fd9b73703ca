/* Sets of GPUs are written in binary, with GPU 0 on the right. */
#include "daemon/core/domains.h"
#include "tests/unit/unit.h"

enum { GPUS = 6 };
static struct domain_evidence evidence[GPUS];

static int forget(void **state)
{
	memset(evidence, 0, sizeof evidence);
	return 0;
}

static domain_set fails_twice_and_passes(domain_set failed_in, domain_set passed_in)
{
	struct known_domain known[GPUS];

	for (size_t gpu = 0; gpu < GPUS; gpu++)
		known[gpu] = (struct known_domain){ .set = device_bit(gpu), .evidence = &evidence[gpu] };
	return domains_weigh(known, GPUS,
			     (struct recovery){ .failed_in = failed_in, .passed_in = passed_in, .failures = 2 });
}

TEST(a_host_has_something_in_common_only_with_itself)
{
	assert_int_equal(domains_common(domains_of_host(300), domains_of_host(300)), domains_of_host(300));
	assert_int_equal(domains_common(domains_of_host(1), domains_of_host(2)), 0);
	assert_int_equal(domains_common(domains_of_host(1), 0b1), 0);
	assert_int_equal(domains_common(domains_of_gpus(device_bit(63) | 0b11), device_bit(63)), device_bit(63));
}

TEST(the_job_with_the_fewest_of_the_avoided_gpus_takes_the_test)
{
	struct domain_choice choice = { .own = 0b0011 };

	assert_true(domains_are_better_elsewhere(&choice, 0b0110));
	assert_false(domains_are_better_elsewhere(&choice, 0b1100));
	choice.others[choice.other_count++] = 0b1100;
	assert_false(domains_are_better_elsewhere(&choice, 0b0110));
	assert_true(domains_are_better_elsewhere(&choice, 0b0111));
	choice.others[choice.other_count++] = 0b110000;
	assert_true(domains_are_better_elsewhere(&choice, 0b0110));
}

TEST(gpus_that_were_never_apart_are_convicted_together)
{
	assert_int_equal(fails_twice_and_passes(0b0011, 0b1100), 0);
	assert_int_equal(fails_twice_and_passes(0b0011, 0b1100), 0);
	assert_int_equal(fails_twice_and_passes(0b0011, 0b1100), 0b0011);
}

TEST(the_gpu_that_all_failing_jobs_had_is_convicted_and_its_partners_are_cleared)
{
	fails_twice_and_passes(0b0001, 0b0010);
	fails_twice_and_passes(0b0011, 0b1100);
	assert_int_equal(fails_twice_and_passes(0b0101, 0b1010), 0b0001);
	for (size_t gpu = 0; gpu < GPUS; gpu++)
		assert_int_equal(evidence[gpu].passed_elsewhere, 0);
}

TEST(a_gpu_on_which_the_test_also_passed_is_spared)
{
	fails_twice_and_passes(0b0011, 0b0110);
	fails_twice_and_passes(0b0011, 0b1100);
	assert_int_equal(fails_twice_and_passes(0b0011, 0b1100), 0b0001);
}

#define FRESH(name) cmocka_unit_test_setup(name, forget)

RUN(CASE(a_host_has_something_in_common_only_with_itself),
    CASE(the_job_with_the_fewest_of_the_avoided_gpus_takes_the_test),
    FRESH(gpus_that_were_never_apart_are_convicted_together),
    FRESH(the_gpu_that_all_failing_jobs_had_is_convicted_and_its_partners_are_cleared),
    FRESH(a_gpu_on_which_the_test_also_passed_is_spared))
