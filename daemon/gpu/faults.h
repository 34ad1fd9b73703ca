/* faults.h - recognising GPU faults in text. */
#pragma once

#include <stdbool.h>

bool kernel_line_is_reset(const char *line);
bool kernel_line_is_fault(const char *line);

/* When the driver resets a GPU, ROCr prints such a line in each process on that GPU, and aborts. */
bool runtime_line_is_reset(const char *line);

/* Returns the first line of a test's output that reports a GPU fault, or NULL. The caller frees it. */
char *gpu_fault_line(const char *output);

/* Whether a failure's text has a GPU runtime error, after which later tests in the process would fail too. */
bool gpu_error_is_sticky(const char *text);
