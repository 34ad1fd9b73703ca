/* smoke_rocm.h - the installation of ROCm that the check uses: its libraries, and the kernel that it compiles. */
#pragma once

#include "common/buf.h"
#include "daemon/gpu/smoke.h"

/* Loads the HIP runtime that the tests would load, and returns its handle, or NULL. */
void *rocm_open_runtime(const struct smoke_request *request, struct err *e);

/* Call this when hipInit has failed with *e. If the installation explains the failure, *e then says how. */
void rocm_explain_failed_start(const struct smoke_request *request, void *runtime, const char *arch, struct err *e);

/* Gives the kernel's code object. It succeeds with `code` empty only if the compiler lacks the architecture. */
int rocm_get_kernel(const struct smoke_request *request, const char *arch, struct buf *code, struct err *e);

/* Deletes the cached kernel, so that the next check compiles it again. */
void rocm_forget_kernel(const struct smoke_request *request, const char *arch);

/*
 * The work of the check's child. With an architecture it writes the kernel's code object, or else why there is none,
 * to `request->answer_into`. Without one it writes what the runtime logs as it starts.
 */
_Noreturn void rocm_answer(const struct smoke_request *request);
