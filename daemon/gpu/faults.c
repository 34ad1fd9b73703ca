#include "daemon/gpu/faults.h"

#include "common/text.h"

static const char *const KERNEL_FAULTS[] = {
	"GPU reset", "page fault (src_id:", " timeout", "VRAM is lost", "Queue preemption failed", "NVRM: Xid", NULL
};
static const char *const RUNTIME_FAULTS[] = {
	"Memory access fault by GPU",
	"HW Exception by GPU",
	"GPU Hang",
	"HSA_STATUS_ERROR_EXCEPTION",
	"HSA_STATUS_ERROR_MEMORY_",
	"HSA_STATUS_ERROR_ILLEGAL_INSTRUCTION",
	"HSA_STATUS_ERROR_OUT_OF_RESOURCES",
	"an illegal memory access was encountered",
	"unspecified launch failure",
	NULL,
};
enum { LONGEST_LINE = 400 };

static bool mentions(const char *text, const char *const *phrases)
{
	for (; *phrases; phrases++)
		if (strstr(text, *phrases))
			return true;
	return false;
}

bool kernel_line_is_reset(const char *line)
{
	return strstr(line, "GPU reset begin");
}

bool kernel_line_is_fault(const char *line)
{
	return mentions(line, KERNEL_FAULTS);
}

bool runtime_line_is_reset(const char *line)
{
	return strstr(line, "HW Exception by GPU node-");
}

bool gpu_error_is_sticky(const char *text)
{
	static const char *const errors[] = { "HIP error", "hipError", "CUDA error", "cudaError", NULL };

	return text && (mentions(text, errors) || mentions(text, RUNTIME_FAULTS));
}

char *gpu_fault_line(const char *output)
{
	if (!output || (!mentions(output, RUNTIME_FAULTS) && !strstr(output, "[kernel] ")))
		return NULL;
	for (size_t length; *output; output += length + (output[length] != '\0')) {
		length = strcspn(output, "\n");
		SCOPED(str) char *line = xstrndup(output, length);

		if (mentions(line, RUNTIME_FAULTS) || (str_starts(line, "[kernel] ") && kernel_line_is_fault(line))) {
			char shown[LONGEST_LINE];

			str_copy(shown, sizeof shown, str_trim(line));
			return xstrdup(shown);
		}
	}
	return NULL;
}
