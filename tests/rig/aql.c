/* aql.c - the packets of a compute queue, whose format the HSA standard calls AQL. */
#include <hsa/amd_hsa_signal.h>

#include "tests/rig/rig.h"

/* AMD's own packet that waits until a signal compares with a value. Debian 12's headers do not have it yet. */
enum { BARRIER_VALUE_FORMAT = 2 };
struct barrier_value {
	uint16_t header;
	uint8_t format;
	hsa_signal_t signal;
	int64_t value, mask;
	uint32_t condition;
};

/* Every packet is 64 bytes long, starts with its type, and ends with the signal that it completes. */
union packet {
	_Atomic uint16_t header;
	hsa_kernel_dispatch_packet_t dispatch;
	hsa_barrier_and_packet_t barrier;
	struct barrier_value barrier_value;
};

static amd_signal_t *signal_of(hsa_signal_t signal)
{
	return at_address(signal.handle);
}

static bool all_are_complete(const hsa_barrier_and_packet_t *barrier)
{
	for (size_t i = 0; i < sizeof barrier->dep_signal / sizeof *barrier->dep_signal; i++)
		if (barrier->dep_signal[i].handle && signal_of(barrier->dep_signal[i])->value)
			return false;
	return true;
}

static bool condition_holds(const struct barrier_value *barrier)
{
	if (!barrier->signal.handle)
		return true;
	int64_t value = signal_of(barrier->signal)->value & barrier->mask;

	switch (barrier->condition) {
	case HSA_SIGNAL_CONDITION_EQ:
		return value == barrier->value;
	case HSA_SIGNAL_CONDITION_NE:
		return value != barrier->value;
	case HSA_SIGNAL_CONDITION_LT:
		return value < barrier->value;
	default:
		return value >= barrier->value;
	}
}

static bool carry_out(uint32_t gpu_id, const union packet *packet)
{
	unsigned type = packet->header & 0xff;

	switch (type) {
	case HSA_PACKET_TYPE_INVALID:
		/* The runtime has claimed the slot, and is still writing the packet. */
		return false;
	case HSA_PACKET_TYPE_KERNEL_DISPATCH:
		if (fault_stops_kernel(gpu_id))
			return false;
		kernel_run(gpu_id, &packet->dispatch);
		return true;
	case HSA_PACKET_TYPE_BARRIER_AND:
		return all_are_complete(&packet->barrier);
	case HSA_PACKET_TYPE_VENDOR_SPECIFIC:
		/* AMD's other packet flushes caches, and there are none. */
		return packet->barrier_value.format != BARRIER_VALUE_FORMAT || condition_holds(&packet->barrier_value);
	default:
		unsupported("AQL packets of type %u", type);
	}
}

bool aql_step(struct queue *queue)
{
	union packet *packet = (union packet *)(queue->ring + *queue->consumed * sizeof *packet % queue->ring_bytes);

	if (!carry_out(queue->gpu_id, packet))
		return false;
	amd_signal_t *completion = signal_of(packet->barrier.completion_signal);

	/* The slot is given back first, since the runtime may destroy the queue as soon as the signal is complete. */
	packet->header = HSA_PACKET_TYPE_INVALID;
	++*queue->consumed;
	if (completion) {
		completion->start_ts = completion->end_ts = gpu_clock();
		__atomic_fetch_sub(&completion->value, 1, __ATOMIC_RELEASE);
	}
	return true;
}
