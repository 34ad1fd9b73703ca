/* sdma.c - the packets of a copy queue, which AMD calls SDMA. Each is a few 32-bit words, laid out as below. */
#include <string.h>

#include "tests/rig/rig.h"

enum { NOP = 0, COPY = 1, FENCE = 5, TRAP = 6, POLL = 8, ATOMIC_ADD = 10, TIMESTAMP = 13, FLUSH_CACHES = 17 };

/* The operation is the low byte of the header. */
#pragma pack(push, 4)
union packet {
	uint32_t header;
	struct {
		uint32_t header, last_byte, parameters;
		const void *from;
		void *to;
	} copy;
	struct {
		uint32_t header;
		_Atomic uint32_t *word;
		uint32_t value;
	} fence;
	struct {
		uint32_t header, context;
	} trap;
	struct {
		uint32_t header;
		_Atomic uint32_t *word;
		uint32_t value, mask, retries;
	} poll;
	struct {
		uint32_t header;
		_Atomic int64_t *sum;
		int64_t amount, compared;
		uint32_t interval;
	} add;
	struct {
		uint32_t header;
		uint64_t *time;
	} timestamp;
	uint32_t flush_caches[5];
};
#pragma pack(pop)

/* Returns the length of the packet in bytes, or 0 if it has to wait. */
static size_t carry_out(const union packet *packet)
{
	switch (packet->header & 0xff) {
	case NOP:
		/* The upper half of the header counts the words of padding that follow. */
		return (1 + (packet->header >> 16 & 0x3fff)) * sizeof(uint32_t);
	case COPY:
		if (packet->header >> 8 & 0xff)
			unsupported("SDMA copies that are not linear");
		memcpy(packet->copy.to, packet->copy.from, packet->copy.last_byte + 1UL);
		return sizeof packet->copy;
	case FENCE:
		*packet->fence.word = packet->fence.value;
		return sizeof packet->fence;
	case TRAP:
		return sizeof packet->trap;
	case POLL:
		/* Without the top bit of the header the packet is about a register, and there are none. */
		if (packet->header >> 31 && (*packet->poll.word & packet->poll.mask) != packet->poll.value)
			return 0;
		return sizeof packet->poll;
	case ATOMIC_ADD:
		*packet->add.sum += packet->add.amount;
		return sizeof packet->add;
	case TIMESTAMP:
		*packet->timestamp.time = gpu_clock();
		return sizeof packet->timestamp;
	case FLUSH_CACHES:
		return sizeof packet->flush_caches;
	default:
		unsupported("the SDMA packet %#x", packet->header);
	}
}

bool sdma_step(struct queue *queue)
{
	size_t length = carry_out((union packet *)(queue->ring + *queue->consumed % queue->ring_bytes));

	*queue->consumed += length;
	return length > 0;
}
