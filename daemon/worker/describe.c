#include "daemon/worker/describe.h"

#include <string.h>

#include "common/text.h"
#include "daemon/stacks/location.h"
#include "daemon/stacks/print.h"
#include "proto/limits.h"

static const char *word_condition(const struct hang_analysis *hang_analysis)
{
	if (hang_analysis->is_busy)
		return hang_analysis->condition == CONDITION_SLOW ? "still using CPU (slow)"
								  : "still using CPU (spinning)";
	if (hang_analysis->condition == CONDITION_SLOW)
		return hang_analysis->was_printing ? "still printing (slow)" : "still moving (slow)";
	return "using no CPU (hung, or waiting)";
}

char *describe_timeout(const struct test_process *process)
{
	bool has_condition = process->hang_analysis.samples;

	return xasprintf("timed out after %s%s%s", format_duration(process_limit(process)).text,
			 has_condition ? ", " : "", has_condition ? word_condition(&process->hang_analysis) : "");
}

char *describe_end(const struct test_process *process)
{
	if (process->cut == CUT_DEADLINE)
		return describe_timeout(process);
	if (process->cut == CUT_BLOCKED)
		return xasprintf("process %d stayed blocked in the kernel (state D)", process->watchdog.blocked.pid);
	if (process->cut == CUT_OVERLONG)
		return xasprintf("it sent its worker a line longer than the limit of %d MiB",
				 MAX_WORKER_LINE_BYTES >> 20);
	if (process->cut == CUT_INTERRUPTED)
		return xasprintf("interrupted: %s", str_or(CAUSE_NAMES[process->cut_cause], "stop"));
	return xasprintf("the process ended with %s", CAUSE_NAMES[cause_of_status(process->end.status)]);
}

static void print_crash(struct buf *out, const struct stacks *crash)
{
	const struct stack_list *native = crash->processes.count ? &crash->processes.items->native : NULL;
	SCOPED(str) char *location = native && native->count ? location_of_fault(native->items) : NULL;

	if (location)
		buf_printf(out, "Crashed in %s.\n", location);
	print_native_stacks(out, crash);
}

char *describe_stacks(const struct test_process *process)
{
	SCOPED(str) char *dump = capture_text(&process->stack_dump, MAX_TRACEBACK_BYTES, &process->worker->secrets);
	const struct stacks *stacks =
		process->hang_analysis.samples ? &process->hang_analysis.stacks : &process->end.crash;
	SCOPED(buf) struct buf text = { 0 };

	if (process->hang_analysis.samples) {
		hang_analysis_print_finding(&process->hang_analysis, &text);
		print_native_stacks(&text, stacks);
	} else {
		print_crash(&text, stacks);
	}
	if (process->hang_analysis.samples && !process->dumps_waves_until &&
	    strstr(str_or(env_get(&process->worker->env, "HSA_TOOLS_LIB"), ""), "rocm-debug-agent"))
		buf_puts(&text, "\nThere is no dump of the GPU's waves: no process has loaded ROCm's debug agent.\n");
	if (process->hang_analysis.samples || !*dump)
		print_python_stacks(&text, stacks);
	if (*dump)
		buf_printf(&text, "\n%s", dump);
	trim_runner_frames(&text);
	return bounded_text(buf_str(&text) + (*buf_str(&text) == '\n'), MAX_TRACEBACK_BYTES, &process->worker->secrets);
}
