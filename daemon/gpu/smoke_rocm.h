/* smoke_rocm.h - the installation of ROCm that the check uses: its libraries, and the kernel that it compiles. */
#pragma once

#include "common/buf.h"
#include "daemon/gpu/smoke.h"

/* Loads the HIP runtime that the tests would load, and returns its handle, or NULL. */
void *rocm_open_runtime(const struct smoke_request *request, struct err *e);

/* Call this when hipInit has failed with *e. If the installation explains the failure, *e then says how. */
void rocm_explain_failed_start(void *runtime, const char *arch, struct err *e);

/* Gives the kernel's code object. It succeeds with `code` empty only if the compiler lacks the architecture. */
int rocm_get_kernel(const struct smoke_request *request, const char *arch, struct buf *code, struct err *e);

/* Deletes the cached kernel, so that the next check compiles it again. */
void rocm_forget_kernel(const struct smoke_request *request, const char *arch);

/* The child of rocm_get_kernel. It writes the code object, or else the reason, to `request->compile_into`. */
_Noreturn void rocm_compile(const struct smoke_request *request);
