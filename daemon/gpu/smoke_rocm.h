/* smoke_rocm.h - finds the ROCm libraries for the smoke check, and compiles its kernel with them. */
#pragma once

#include "common/buf.h"
#include "common/err.h"

/* Any of the strings may be NULL. */
struct rocm_request {
	const char *arch;    /* as the driver names it */
	const char *library; /* the HIP runtime that the tests load */
	const char *cache;   /* a folder for the compiled kernel */
	double child_deadline;
	int answer_fd; /* the pipe to the parent if this process is the check's child, and otherwise -1 */
};

/* Loads the HIP runtime that the tests would load, and returns its handle, or NULL. */
void *rocm_open_runtime(const struct rocm_request *request, struct err *e);

/* Call this when hipInit has failed with *e. If the installation explains the failure, *e then says how. */
void rocm_explain_failed_start(const struct rocm_request *request, void *runtime, const char *arch, struct err *e);

/* Gives the kernel's code object. It succeeds with `code` empty only if the compiler lacks the architecture. */
int rocm_get_kernel(const struct rocm_request *request, const char *arch, struct buf *code, struct err *e);

/* Deletes the cached kernel, so that the next check compiles it again. */
void rocm_forget_kernel(const struct rocm_request *request, const char *arch);

/*
 * The work of the check's child. With an architecture it writes the kernel's code object, or else why there is none,
 * to `request->answer_fd`. Without one it writes what the runtime logs as it starts.
 */
_Noreturn void rocm_child_main(const struct rocm_request *request);
