/* campaignd is one binary with several roles. Only the daemon is for people to start. */
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>

#include "common/fs.h"
#include "daemon/control/crash_reply.h"
#include "daemon/framework/native/native.h"
#include "daemon/gpu/scan.h"
#include "daemon/gpu/smoke.h"
#include "daemon/host/doctor.h"
#include "daemon/import/convert.h"
#include "daemon/serve.h"
#include "daemon/service/query.h"
#include "daemon/store/store.h"
#include "daemon/worker/keeper.h"
#include "daemon/worker/self.h"
#include "daemon/worker/worker.h"
#include "proto/version.h"

static const char USAGE[] = "usage: campaignd [--take-over | --help | --version]\n\n"
			    "Runs the campaign daemon in the foreground, on the state in $CAMPAIGN_HOME\n"
			    "(default: ~/.local/state/campaignd). Any 'campaign' command starts it when needed.\n"
			    "--take-over first stops a daemon that already serves that state.\n\n"
			    "Examples:\n  campaignd\n  CAMPAIGN_HOME=/data/campaigns campaignd\n";

static int run_daemon(enum start start)
{
	crash_reply_install();
	return serve(start);
}

/* When memory runs out, the kernel should end this process rather than the daemon or a test. */
static void offer_to_oom_killer(void)
{
	SCOPED(fd) int score = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);

	if (score >= 0)
		dprintf(score, "1000");
}

int main(int argc, char **argv)
{
	const char *role = argc > 1 ? argv[1] : NULL, *argument = argc > 2 ? argv[2] : NULL;

	json_init();
	store_configure_library();
	signal(SIGPIPE, SIG_IGN);
	prctl(PR_SET_NAME, "campaignd"); /* A role that is started through /proc would be called "exe". */
	if (!role || str_equal(role, "--foreground"))
		return run_daemon(START_FOREGROUND);
	if (str_equal(role, "--detached"))
		return run_daemon(START_DETACHED);
	if (str_equal(role, "--detached-for-job"))
		return run_daemon(START_FOR_JOB);
	if (str_equal(role, "--take-over"))
		return run_daemon(START_TAKING_OVER);
	if (str_equal(role, "worker"))
		return worker_main();
	if (str_equal(role, "keeper"))
		return keeper_main();
	if (str_equal(role, "scan"))
		return scan_main(argument);
	if (str_equal(role, "smoke"))
		return smoke_main(argument);
	if (str_equal(role, "sweep"))
		return sweep_main(argument);
	if (str_equal(role, "drive"))
		return driver_main();
	if (str_equal(role, "probe"))
		return probe_main(argument);
	if (str_equal(role, "import") || str_equal(role, "read"))
		offer_to_oom_killer();
	if (str_equal(role, "read"))
		return reader_main(argument);
	if (str_equal(role, "import"))
		return convert_main();
	if (str_equal(role, "doctor"))
		return doctor_main(argument);
	if (str_equal(role, "self-test"))
		return doctor_self_test_main(argument);
	if (str_equal(role, "--version"))
		return puts("campaignd " CAMPAIGN_VERSION) < 0;
	if (str_equal(role, "--help") || str_equal(role, "-h"))
		return fputs(USAGE, stdout) < 0;
	fprintf(stderr, "campaignd: unknown argument '%s'\n%s", role, USAGE);
	return 2;
}
