/* driver.c - runs GoogleTest programs or ctest for a worker, as the plugin runs pytest. */
#include <sys/prctl.h>

#include "common/fs.h"
#include "daemon/framework/native/channel.h"
#include "daemon/framework/native/ctest.h"
#include "daemon/framework/native/driver_discovery.h"
#include "daemon/framework/native/gtest.h"
#include "daemon/framework/native/native.h"
#include "daemon/framework/native/script_run.h"
#include "daemon/stacks/sampler.h"

/* A batch has the tests of one program, which its first lease names. */
static void run_program(const cJSON *job)
{
	const struct lease *first = channel_next("");

	if (!first)
		return;
	JSON_EACH(path, json_get(job, "programs")) {
		SCOPED(program) struct program program = gtest_program_of_job(job, path);

		if (str_starts(first->id, FORMATTED("%s::", path->string))) {
			gtest_run(&program, path->string, 0);
			return;
		}
	}
	channel_report_missed(first, "its program is not one of --gtest");
}

int driver_main(void)
{
	const cJSON *job = channel_open();
	bool is_script = json_str(job, "script"), is_ctest = !is_script && !json_get(job, "programs");
	SCOPED(listing) struct listing listing = { 0 };

	if (!job)
		return 2;
	prctl(PR_SET_NAME, DRIVER_NAME);
	SCOPED(str) char *problem = is_ctest ? ctest_list_for_job(&listing, job) : NULL;

	if (problem) {
		channel_uncollectable(json_str(job, "file"), problem, true);
		return 1;
	}
	if (json_bool(job, "discover")) {
		channel_send("collected", is_ctest ? ctest_discover(job, &listing) : discover_programs(job));
		return 0;
	}
	channel_send_with_output("ready", NULL);
	if (is_script)
		script_run();
	else if (is_ctest)
		ctest_run_leases(&listing);
	else
		run_program(job);
	channel_close();
	channel_send("done", NULL);
	return 0;
}
