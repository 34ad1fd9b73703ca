/* hip_api.h - the part of HIP that the smoke check calls. A test compares it with HIP's own headers. */
#pragma once

#include <stddef.h>

#define HIP_API(X)                                                                                                     \
	X(hipInit, int, unsigned)                                                                                      \
	X(hipGetDeviceCount, int, int *)                                                                               \
	X(hipSetDevice, int, int)                                                                                      \
	X(hipRuntimeGetVersion, int, int *)                                                                            \
	X(hipGetErrorName, const char *, int)                                                                          \
	X(hipMalloc, int, void **, size_t)                                                                             \
	X(hipFree, int, void *)                                                                                        \
	X(hipMemcpy, int, void *, const void *, size_t, int)                                                           \
	X(hipMemsetD32, int, void *, int, size_t)                                                                      \
	X(hipDeviceSynchronize, int, void)                                                                             \
	X(hipModuleLoadData, int, void **, const void *)                                                               \
	X(hipModuleGetFunction, int, void **, void *, const char *)                                                    \
	X(hipModuleLaunchKernel, int, void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,    \
	  void *, void **, void **)

#define HIPRTC_API(X)                                                                                                  \
	X(hiprtcCreateProgram, int, void **, const char *, const char *, int, const char **, const char **)            \
	X(hiprtcCompileProgram, int, void *, int, const char **)                                                       \
	X(hiprtcGetCodeSize, int, void *, size_t *)                                                                    \
	X(hiprtcGetCode, int, void *, char *)

#define HIPRTC_LOG_API(X) X(hiprtcGetProgramLogSize, int, void *, size_t *) X(hiprtcGetProgramLog, int, void *, char *)

#define COMGR_API(X) X(amd_comgr_get_isa_count, int, size_t *) X(amd_comgr_get_isa_name, int, size_t, const char **)

/* Where hipDeviceProp_t has gcnArchName. HIP 6 changed the layout, and gave the function a new name for it. */
enum { HIP_5_ARCH_OFFSET = 396, HIP_6_ARCH_OFFSET = 1160, HIP_PROPERTIES_ROOM = 4096 };

enum { HIP_TO_DEVICE = 1, HIP_TO_HOST = 2, HIP_ON_DEVICE = 3 };
