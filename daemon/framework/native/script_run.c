#include "daemon/framework/native/script_run.h"

#include <sys/wait.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/fs.h"
#include "common/proctree.h"
#include "daemon/framework/native/channel.h"
#include "daemon/framework/native/child.h"
#include "daemon/gpu/gpu_info.h"
#include "daemon/worker/output_pipe.h"
#include "daemon/worker/scratch.h"
#include "proto/cause.h"

/* A shell reports that a signal has ended its command by this status plus the signal's number. */
enum { SHELL_SIGNAL_STATUS = 128 };

/*
 * These say who the user is and where software is installed, which the script's readers have too, or they keep the
 * process within what it was granted and out of the checkout. Any other variable must come from the script.
 */
static const char KEPT_VARIABLES[] = "HOME USER LOGNAME LANG TMPDIR PATH LD_LIBRARY_PATH ZE_AFFINITY_MASK "
				     "PYTHONDONTWRITEBYTECODE HSA_DISABLE_COREDUMP_ON_EXCEPTION " TAG_VARIABLE;

static void make_clean_environment(struct strv *env, const cJSON *job)
{
	const char *python = json_str(job, "script_python");

	PIECE_EACH(name, KEPT_VARIABLES, " ")
		env_set(env, name, getenv(name));
	for (char *const *name = VISIBILITY_VARIABLES; *name; name++)
		env_set(env, *name, getenv(*name));
	for (const char *const *name = CACHE_VARIABLES; *name; name++)
		env_set(env, *name, getenv(*name));
	JSON_EACH(assignment, json_get(job, "script_env"))
		env_put(env, assignment->valuestring);
	if (!python)
		return;
	SCOPED(str) char *folder = path_absolute(python, "..");
	SCOPED(str) char *path = xasprintf("%s:%s", folder, str_or(env_get(env, "PATH"), "/usr/bin:/bin"));

	env_set(env, "PATH", path);
	env_set(env, "PYTHON", python);
}

static void report_status(int status)
{
	int code = WIFEXITED(status) ? WEXITSTATUS(status) : 0;

	if (WIFSIGNALED(status))
		channel_phase_died(status);
	else if (code > SHELL_SIGNAL_STATUS && code < SHELL_SIGNAL_STATUS + SIGRTMIN)
		channel_phase_died(W_EXITCODE(0, code - SHELL_SIGNAL_STATUS));
	else if (code)
		channel_phase("call", "failed",
			      FORMATTED("the process ended with %s", CAUSE_NAMES[cause_of_status(status)]), NULL);
}

void script_run(void)
{
	const cJSON *job = channel_job();
	const struct lease *lease = channel_next("");

	if (!lease)
		return;
	SCOPED(fd) int script = memory_file(json_str(job, "script"));
	SCOPED(program) struct program shell = { 0 };
	SCOPED(child) struct child child = { .keep = SIZE_MAX / 2 };
	double began = mono_now();

	strv_push(&shell.argv, "/bin/sh");
	strv_push(&shell.argv, descriptor_path(script).text);
	make_clean_environment(&shell.env, job);
	channel_begin(lease, 0);
	child_start(&child, &shell);
	while (child.pid && !channel_was_interrupted()) {
		child_wait(&child, NULL, 0, INFINITY);
		fd_write_all(STDOUT_FILENO, buf_str(&child.output), child.output.len);
		buf_truncate(&child.output, 0);
	}
	if (child.pid)
		return;
	report_status(child.status);
	channel_end(mono_now() - began);
}
