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

enum { HIP_TO_DEVICE = 1, HIP_TO_HOST = 2, HIP_ON_DEVICE = 3 };
