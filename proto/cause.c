#include "proto/cause.h"

#include <sys/wait.h>

#include "common/text.h"

const char *CAUSE_NAMES[CAUSE_COUNT] = { NULL,
					 "xpass",
					 "teardown",
					 "collection",
					 "vanished",
					 "gpu_fault",
					 "gpu_unhealthy",
					 "unchecked",
					 "disk_full",
					 "worker_lost",
					 "host_lost",
					 "daemon_lost",
					 "daemon_stopped",
					 "window",
					 "allocation",
					 "pause",
					 "cancel",
					 "excluded",
					 "environment_changed",
					 "company",
					 "used_process",
					 "follows_failure" };

__attribute__((constructor)) static void name_endings(void)
{
	static char endings[CAUSE_COUNT][16];

	for (int cause = CAUSE_SIGNAL; cause < CAUSE_COUNT; cause++) {
		if (cause >= CAUSE_EXIT)
			snprintf(endings[cause], sizeof *endings, "exit %d", cause - CAUSE_EXIT);
		else if (sigabbrev_np(cause - CAUSE_SIGNAL))
			snprintf(endings[cause], sizeof *endings, "SIG%s", sigabbrev_np(cause - CAUSE_SIGNAL));
		else
			snprintf(endings[cause], sizeof *endings, "signal %d", cause - CAUSE_SIGNAL);
		CAUSE_NAMES[cause] = endings[cause];
	}
}

enum cause cause_parse(const char *name)
{
	int index = str_index(CAUSE_NAMES, CAUSE_COUNT, name);

	return index < 0 ? CAUSE_NONE : (enum cause)index;
}

enum cause cause_of_status(int wait_status)
{
	return WIFSIGNALED(wait_status) ? CAUSE_SIGNAL + WTERMSIG(wait_status) : CAUSE_EXIT + WEXITSTATUS(wait_status);
}
