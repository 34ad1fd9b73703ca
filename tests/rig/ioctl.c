/* ioctl.c - answers the requests that the runtime sends to /dev/kfd. */
#include <errno.h>
#include <stdarg.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/rig/rig.h"

#define GIB (1ULL << 30)

/* The runtime asks with room for every node of the topology, of which the first is the CPU. */
static void describe_apertures(struct kfd_ioctl_get_process_apertures_new_args *args)
{
	struct kfd_process_device_apertures *gpus = at_address(args->kfd_process_device_apertures_ptr);

	args->num_of_nodes -= args->num_of_nodes > 0;
	for (uint32_t i = 0; i < args->num_of_nodes; i++) {
		/* As with the real driver, a GPU shares all user addresses, and its private memories lie above them. */
		gpus[i] = (struct kfd_process_device_apertures){
			.gpu_id = FIRST_GPU_ID + i,
			.gpuvm_base = 16ULL * PAGE_BYTES,
			.gpuvm_limit = (1ULL << 47) - 1,
			.lds_base = 1ULL << 48,
			.lds_limit = (1ULL << 48) + 4 * GIB - 1,
			.scratch_base = 1ULL << 49,
			.scratch_limit = (1ULL << 49) + 4 * GIB - 1,
		};
	}
}

static void read_clocks(struct kfd_ioctl_get_clock_counters_args *args)
{
	args->gpu_clock_counter = args->cpu_clock_counter = args->system_clock_counter = gpu_clock();
	args->system_clock_freq = 1000000000;
}

/* The runtime has reserved the addresses already, so they only have to become usable. */
static int allocate(struct kfd_ioctl_alloc_memory_of_gpu_args *args)
{
	static _Atomic uint32_t allocations;

	if (args->flags & KFD_IOC_ALLOC_MEM_FLAGS_VRAM &&
	    (has_fault(args->gpu_id, NO_MEMORY) ||
	     (any_kernel_filled_memory() && has_fault(args->gpu_id, NO_MEMORY_LATER))))
		return ENOMEM;
	args->handle = (uint64_t)args->gpu_id << 32 | ++allocations;
	if (!(args->flags & KFD_IOC_ALLOC_MEM_FLAGS_USERPTR)) {
		args->mmap_offset = PAGE_BYTES;
		mprotect(at_address(args->va_addr), args->size, PROT_READ | PROT_WRITE);
	}
	return 0;
}

/* The KFD_IOC_EVENT_ type of each event, by its id. */
static uint32_t event_types[KFD_SIGNAL_EVENT_LIMIT];

static int create_event(struct kfd_ioctl_create_event_args *args)
{
	static _Atomic uint32_t events;
	uint32_t id = ++events;

	if (id >= KFD_SIGNAL_EVENT_LIMIT)
		return ENOMEM;
	event_types[id] = args->event_type;
	args->event_id = args->event_slot_index = args->event_trigger_data = id;
	args->event_page_offset = PAGE_BYTES;
	return 0;
}

/* Only faults raise events. Any other wait times out early, upon which the runtime looks at its signals again. */
static void wait_for_events(struct kfd_ioctl_wait_events_args *args)
{
	struct kfd_event_data *events = at_address(args->events_ptr);

	wait_a_moment();
	args->wait_result = KFD_IOC_WAIT_RESULT_TIMEOUT;
	for (uint32_t i = 0; i < args->num_events; i++)
		if (read_fault_event(event_types[events[i].event_id], &events[i]))
			args->wait_result = KFD_IOC_WAIT_RESULT_COMPLETE;
}

/* Returns 0 or an errno. A request is known by its number alone, since its arguments grow from version to version. */
static int answer(unsigned number, void *args)
{
	switch (number) {
	case _IOC_NR(AMDKFD_IOC_GET_VERSION):
		*(struct kfd_ioctl_get_version_args *)args =
			(struct kfd_ioctl_get_version_args){ .major_version = 1, .minor_version = 13 };
		return 0;
	case _IOC_NR(AMDKFD_IOC_GET_PROCESS_APERTURES_NEW):
		describe_apertures(args);
		return 0;
	case _IOC_NR(AMDKFD_IOC_GET_CLOCK_COUNTERS):
		read_clocks(args);
		return 0;
	case _IOC_NR(AMDKFD_IOC_SET_XNACK_MODE):
		((struct kfd_ioctl_set_xnack_mode_args *)args)->xnack_enabled = 0;
		return 0;
	case _IOC_NR(AMDKFD_IOC_AVAILABLE_MEMORY):
		((struct kfd_ioctl_get_available_memory_args *)args)->available = 8 * GIB;
		return 0;
	case _IOC_NR(AMDKFD_IOC_ALLOC_MEMORY_OF_GPU):
		return allocate(args);
	case _IOC_NR(AMDKFD_IOC_MAP_MEMORY_TO_GPU):
	case _IOC_NR(AMDKFD_IOC_UNMAP_MEMORY_FROM_GPU): {
		/* The two have the same arguments. */
		struct kfd_ioctl_map_memory_to_gpu_args *mapping = args;

		mapping->n_success = mapping->n_devices;
		return 0;
	}
	case _IOC_NR(AMDKFD_IOC_CREATE_EVENT):
		return create_event(args);
	case _IOC_NR(AMDKFD_IOC_WAIT_EVENTS):
		wait_for_events(args);
		return 0;
	case _IOC_NR(AMDKFD_IOC_CREATE_QUEUE):
		return queue_create(args);
	case _IOC_NR(AMDKFD_IOC_DESTROY_QUEUE):
		return queue_destroy(((struct kfd_ioctl_destroy_queue_args *)args)->queue_id);
	default:
		/* The rest set up or release things that only hardware needs, such as cache policies and trap handlers.
		 */
		return 0;
	}
}

EXPORTED int ioctl(int fd, unsigned long request, ...)
{
	va_list rest;

	va_start(rest, request);
	void *args = va_arg(rest, void *);

	va_end(rest);
	if (_IOC_TYPE(request) != AMDKFD_IOCTL_BASE || !is_device(fd))
		return syscall(SYS_ioctl, fd, request, args);
	errno = answer(_IOC_NR(request), args);
	return errno ? -1 : 0;
}
