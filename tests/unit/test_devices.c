#include "daemon/core/devices.h"
#include "tests/unit/unit.h"

static const device_set NO_HIVES[] = { 1, 2, 4, 8 };

TEST(probes_back_off_from_a_second_to_five_minutes)
{
	static const double waits[] = { 1, 2, 4, 8, 16, 32, 64, 128, 256, 300, 300 };
	struct device_facts device = { .present = true };

	for (size_t i = 0; i < ARRAY_LEN(waits); i++) {
		double now = device.health.next_probe;

		health_fail(&device.health, 1, now);
		device.scanned_at = device.scan_ended_at = now + waits[i] - 0.1;
		assert_int_equal(device_availability(&device, 1, now + waits[i] - 0.1), DEVICE_FENCED);
		assert_int_equal(device_availability(&device, 1, now + waits[i]), DEVICE_PROBE_DUE);
	}
}

TEST(two_campaigns_that_wait_for_a_dead_gpu_back_off_too)
{
	struct device_facts device = { .present = true, .released_at = 100, .scanned_at = 101, .scan_ended_at = 101 };

	for (int probe = 0; probe < 6; probe++)
		health_fail(&device.health, 1 + probe % 2, 100);
	assert_int_equal(device_availability(&device, 1, 101), DEVICE_FENCED);
	assert_int_equal(device_availability(&device, 2, 101), DEVICE_FENCED);
	assert_int_equal(device_availability(&device, 3, 101), DEVICE_PROBE_DUE);
}

TEST(clients_count_only_after_ours_have_had_time_to_leave)
{
	struct device_facts device = {
		.present = true, .has_clients = true, .released_at = 100, .scanned_at = 101, .scan_ended_at = 101
	};

	assert_int_equal(device_availability(&device, 1, 101), DEVICE_UNKNOWN);
	device.scanned_at = device.scan_ended_at = 104;
	assert_int_equal(device_availability(&device, 1, 104), DEVICE_BUSY);
	device.has_clients = false;
	assert_int_equal(device_availability(&device, 1, 104), DEVICE_FREE);
	assert_int_equal(device_availability(&device, 1, 110), DEVICE_UNKNOWN);
}

TEST(a_job_gets_all_its_gpus_or_keeps_them_only_from_our_own_campaigns)
{
	static const enum availability states[] = { DEVICE_FREE, DEVICE_OWNED, DEVICE_BUSY, DEVICE_FREE };

	assert_int_equal(devices_allot(states, NO_HIVES, 0xf, 2).take, 0x9);
	struct allotment queued = devices_allot(states, NO_HIVES, 0x3, 2),
			 busy = devices_allot(states, NO_HIVES, 0x5, 2);

	assert_true(!queued.take && queued.keep_free == 0x1 && queued.wait_reason == WAIT_REASON_QUEUED);
	assert_true(!busy.take && !busy.keep_free && busy.wait_reason == WAIT_REASON_BUSY && busy.awaited_gpu == 2);
}

TEST(a_job_stays_in_one_hive_if_it_can_and_leaves_an_empty_one_whole)
{
	static const device_set hives[] = { 0x0f, 0x0f, 0x0f, 0x0f, 0xf0, 0xf0, 0xf0, 0xf0 };
	enum availability states[8] = { DEVICE_FREE };

	assert_int_equal(devices_allot(states, hives, 0xf8, 2).take, 0x30);
	assert_int_equal(devices_allot(states, hives, 0xcf, 2).take, 0xc0);
	assert_int_equal(devices_allot(states, hives, 0x18, 2).take, 0x18);
	states[5] = DEVICE_UNKNOWN;
	struct allotment waiting = devices_allot(states, hives, 0x38, 2);

	assert_true(!waiting.take && waiting.wait_reason == WAIT_REASON_UNKNOWN && waiting.keep_free == 0x18);
}

RUN(CASE(a_job_stays_in_one_hive_if_it_can_and_leaves_an_empty_one_whole),
    CASE(probes_back_off_from_a_second_to_five_minutes), CASE(two_campaigns_that_wait_for_a_dead_gpu_back_off_too),
    CASE(clients_count_only_after_ours_have_had_time_to_leave),
    CASE(a_job_gets_all_its_gpus_or_keeps_them_only_from_our_own_campaigns))
