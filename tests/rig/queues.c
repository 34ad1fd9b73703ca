/* queues.c - gives each queue of the runtime a thread, which plays the GPU. */
#include <errno.h>
#include <pthread.h>
#include <time.h>
#include <unistd.h>

#include "tests/rig/rig.h"

enum { MOST_QUEUES = 256 };

static struct consumer {
	struct queue queue;
	bool (*step)(struct queue *queue);
	pthread_t thread;
	_Atomic bool is_destroyed;
} consumers[MOST_QUEUES];

uint64_t gpu_clock(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

void wait_a_moment(void)
{
	usleep(1000);
}

static void *consume(void *argument)
{
	struct consumer *consumer = argument;
	struct queue *queue = &consumer->queue;

	while (!consumer->is_destroyed)
		if (*queue->consumed >= *queue->written || !consumer->step(queue))
			wait_a_moment();
	return NULL;
}

int queue_create(struct kfd_ioctl_create_queue_args *args)
{
	static _Atomic uint32_t created;
	uint32_t id = created++;

	if (id >= MOST_QUEUES)
		return ENOMEM;
	struct consumer *consumer = &consumers[id];

	consumer->queue = (struct queue){
		.gpu_id = args->gpu_id,
		.ring = at_address(args->ring_base_address),
		.ring_bytes = args->ring_size,
		.consumed = at_address(args->read_pointer_address),
		.written = at_address(args->write_pointer_address),
	};
	consumer->step = args->queue_type == KFD_IOC_QUEUE_TYPE_COMPUTE_AQL ? aql_step : sdma_step;
	args->queue_id = id;
	args->doorbell_offset = id * sizeof(uint64_t);
	return pthread_create(&consumer->thread, NULL, consume, consumer);
}

int queue_destroy(uint32_t id)
{
	consumers[id].is_destroyed = true;
	return pthread_join(consumers[id].thread, NULL);
}
