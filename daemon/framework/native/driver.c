#include "daemon/framework/native/driver.h"

#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "common/text.h"
#include "daemon/framework/native/channel.h"
#include "daemon/framework/native/ctest.h"
#include "daemon/framework/native/driver_discovery.h"
#include "daemon/framework/native/gtest.h"
#include "daemon/stacks/sampler.h"

static void run_program(const cJSON *job, const struct lease *first)
{
	JSON_EACH(path, json_get(job, "programs")) {
		SCOPED(str) char *prefix = xasprintf("%s::", path->string);
		SCOPED(program) struct program program;

		program_of_job(&program, job, path);
		if (str_starts(first->id, prefix)) {
			gtest_run(job, &program, path->string, 0);
			return;
		}
	}
	channel_vanish(first, "its program is not one of --gtest");
}

int driver_main(void)
{
	const cJSON *job = channel_open();

	if (!job)
		return 2;
	prctl(PR_SET_NAME, DRIVER_NAME);
	if (!json_get(job, "programs"))
		return ctest_drive(job);
	if (json_bool(job, "discover")) {
		discover_programs(job);
		return 0;
	}
	channel_send_with_output("ready", NULL);
	const struct lease *first = channel_next("");

	if (first)
		run_program(job, first);
	channel_close();
	channel_send("done", NULL);
	return 0;
}
