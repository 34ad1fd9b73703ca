/* faults.h - recognising GPU faults in text. */
#pragma once

#include <stdbool.h>

bool kernel_line_is_reset(const char *line);
bool kernel_line_is_fault(const char *line);

/* The driver tells each process on a GPU when it resets that GPU, and ROCr then prints this line and aborts. */
bool runtime_line_is_reset(const char *line);

/* The first line of a test's output in which the runtime or the kernel reports a fault, or NULL. The caller frees it.
 */
char *gpu_fault_line(const char *output);

/* Whether a failure's text has an error of the GPU runtime, after which its process is of no use. */
bool gpu_error_sticks(const char *text);
