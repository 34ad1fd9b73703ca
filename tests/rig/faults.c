/*
 * faults.c - what is wrong with a GPU. A test says so by creating a file in $CAMPAIGN_RIG/faults: "hang-gpu1" holds for
 * every process on GPU 1, and "hang-pid77" for one process on any GPU, as a bug in that process would.
 */
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/rig/rig.h"

static const char *const NAMES[] = {
	[WRONG_DATA] = "wrong", [WRONG_FILL] = "wrongfill", [MEMORY_FAULT] = "fault",       [RESET] = "reset",
	[HANG] = "hang",        [NO_MEMORY] = "full",       [NO_MEMORY_LATER] = "latefull",
};
/* These hold the id of the GPU on which this process met the fault, or 0. Its queues never run again after either. */
static _Atomic uint32_t faulted_gpu, reset_gpu;

static bool file_exists(enum fault fault, const char *scope, int number)
{
	char path[PATH_MAX];

	snprintf(path, sizeof path, "%s/faults/%s-%s%d", getenv("CAMPAIGN_RIG"), NAMES[fault], scope, number);
	return !access(path, F_OK);
}

bool has_fault(uint32_t gpu_id, enum fault fault)
{
	return file_exists(fault, "gpu", gpu_id - FIRST_GPU_ID) || file_exists(fault, "pid", getpid());
}

bool fault_stops_kernel(uint32_t gpu_id)
{
	if (has_fault(gpu_id, MEMORY_FAULT))
		faulted_gpu = gpu_id;
	if (has_fault(gpu_id, RESET))
		reset_gpu = gpu_id;
	return faulted_gpu || reset_gpu || has_fault(gpu_id, HANG);
}

bool read_fault_event(uint32_t type, struct kfd_event_data *event)
{
	if (type == KFD_IOC_EVENT_MEMORY && faulted_gpu) {
		event->memory_exception_data = (struct kfd_hsa_memory_exception_data){
			.gpu_id = faulted_gpu,
			.va = 0xbad000,
			.failure.NotPresent = 1,
		};
		return true;
	}
	if (type == KFD_IOC_EVENT_HW_EXCEPTION && reset_gpu) {
		event->hw_exception_data = (struct kfd_hsa_hw_exception_data){
			.gpu_id = reset_gpu,
			.reset_type = KFD_HW_EXCEPTION_WHOLE_GPU_RESET,
			.reset_cause = KFD_HW_EXCEPTION_GPU_HANG,
			.memory_lost = 1,
		};
		return true;
	}
	return false;
}

void unsupported(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	fputs("The rig does not support ", stderr);
	vfprintf(stderr, format, arguments);
	fputs(".\n", stderr);
	va_end(arguments);
	abort();
}
