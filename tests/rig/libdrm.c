/* libdrm.c - the calls of libdrm through which the runtime asks the graphics half of the driver about a GPU. */
#include <fcntl.h>
#include <libdrm/amdgpu.h>
#include <libdrm/amdgpu_drm.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/rig/rig.h"

struct amdgpu_device {
	int fd;
};

EXPORTED int drmOpenRender(int minor)
{
	char path[32];

	snprintf(path, sizeof path, "/dev/dri/renderD%d", minor);
	return open(path, O_RDWR | O_CLOEXEC);
}

EXPORTED int drmClose(int fd)
{
	return close(fd);
}

EXPORTED int amdgpu_device_initialize(int fd, uint32_t *major, uint32_t *minor, amdgpu_device_handle *device)
{
	*device = malloc(sizeof **device);
	if (!*device)
		return -1;
	(*device)->fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	*major = 3;
	*minor = 59;
	return 0;
}

/* The descriptor stays open, because the runtime goes on using the one that amdgpu_device_get_fd gave it. */
EXPORTED int amdgpu_device_deinitialize(amdgpu_device_handle device)
{
	free(device);
	return 0;
}

EXPORTED int amdgpu_device_get_fd(amdgpu_device_handle device)
{
	return device->fd;
}

EXPORTED const char *amdgpu_get_marketing_name(amdgpu_device_handle device)
{
	return "Stand-in GPU";
}

EXPORTED int amdgpu_query_gpu_info(amdgpu_device_handle device, struct amdgpu_gpu_info *info)
{
	/* The frequency is in kHz, and is that of gpu_clock. */
	*info = (struct amdgpu_gpu_info){ .family_id = AMDGPU_FAMILY_AI, .gpu_counter_freq = 1000000 };
	return 0;
}
