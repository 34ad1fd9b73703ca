/*
 * rig.h - a stand-in for AMD's kernel driver, KFD, on which the unmodified HIP runtime runs without a GPU.
 *
 * A process gets it through LD_PRELOAD, and sees the GPUs that tests/e2e/rig.py has described in the folder
 * $CAMPAIGN_RIG. The memory of a GPU is ordinary memory of the process, and a thread does the work of each queue.
 * No GPU instruction is executed: kernels.c imitates the few kernels that the tests launch.
 */
#pragma once

#include <hsa/hsa.h>
#include <linux/kfd_ioctl.h>
#include <stdbool.h>
#include <stdint.h>

/* The library is loaded into every process of a test, so it exports only the functions that it replaces. */
#define EXPORTED __attribute__((visibility("default")))

/* KFD names a GPU by an arbitrary number. tests/e2e/rig.py counts up from this one. */
enum { FIRST_GPU_ID = 7000 };
enum { PAGE_BYTES = 4096 };

/* A ring of packets, which the runtime writes and the GPU consumes. */
struct queue {
	uint32_t gpu_id;
	char *ring;
	uint64_t ring_bytes;
	/* Both only grow. They count packets in a compute queue, and bytes in a copy queue. */
	_Atomic uint64_t *consumed, *written;
};

/* The runtime passes addresses as integers, and an address means the same to the GPU and to the process. */
static inline void *at_address(uint64_t address)
{
	return (void *)address; /* NOLINT(performance-no-int-to-ptr) */
}

/* files.c: whether the descriptor stands for /dev/kfd or for a render node. */
bool is_device(int fd);

/* faults.c */
enum fault { WRONG_DATA, WRONG_FILL, MEMORY_FAULT, RESET, HANG, NO_MEMORY, NO_MEMORY_LATER };
bool has_fault(uint32_t gpu_id, enum fault fault);
/* Whether a fault keeps the GPU from running a kernel now. A memory fault or a reset also raises its event. */
bool fault_stops_kernel(uint32_t gpu_id);
/* Fills in the event and returns true, if one of this KFD_IOC_EVENT_ type has been raised. */
bool read_fault_event(uint32_t type, struct kfd_event_data *event);
/* Ends the process when the runtime asks for something that the rig lacks, so that no test passes by accident. */
_Noreturn void unsupported(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* queues.c: these return 0 or an errno. */
int queue_create(struct kfd_ioctl_create_queue_args *args);
int queue_destroy(uint32_t id);
uint64_t gpu_clock(void);
/* Nothing rings a doorbell or raises an interrupt here, so whoever waits for the other side polls at this pace. */
void wait_a_moment(void);

/* aql.c and sdma.c: these carry out the next packet, and return false if it has to wait. */
bool aql_step(struct queue *queue);
bool sdma_step(struct queue *queue);

/* kernels.c */
void kernel_run(uint32_t gpu_id, const hsa_kernel_dispatch_packet_t *packet);
bool any_kernel_filled_memory(void);
