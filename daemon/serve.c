#include "daemon/serve.h"

#include <fcntl.h>
#include <malloc.h>
#include <sys/resource.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/fs.h"
#include "daemon/control/idle_stop.h"
#include "daemon/control/request.h"
#include "daemon/control/server.h"
#include "daemon/experiment/experiment.h"
#include "daemon/host/systemd.h"
#include "daemon/loop/background.h"
#include "daemon/loop/home_watch.h"
#include "daemon/loop/log.h"
#include "daemon/loop/masking.h"
#include "daemon/service/ci_jobs.h"
#include "daemon/service/notifier.h"
#include "proto/home.h"
#include "proto/version.h"

enum { FEWEST_DESCRIPTORS = 64, WANTED_DESCRIPTORS = 16384, LOCK_POLL_MICROSECONDS = 10000 };
enum { LARGE_BLOCK = 256 << 10, KEPT_FREE = 4 << 20 };

/* SIGHUP is caught only to be ignored, because children would inherit SIG_IGN. */
static const int SIGNALS[] = { SIGHUP, SIGTERM, SIGINT };
static uv_signal_t signal_handles[ARRAY_LEN(SIGNALS)];

/* Tells systemd what the daemon is doing, at most once a second while tests run. */
static void report_progress(void)
{
	static double reported_at;
	static const struct run *reported_first;
	const struct run *first = run_after(NULL);
	SCOPED(buf) struct buf text = { 0 };

	if (mono_now() < reported_at + 1 && first && first == reported_first && run_view(first).holds_devices)
		return;
	reported_at = mono_now();
	reported_first = first;
	RUN_EACH(run) {
		struct run_view now = run_view(run);

		if (now.parent)
			continue;
		buf_printf(&text, "%scampaign %ld %s", text.len ? "; " : "", run_scope(run).campaign,
			   run_state_name(now.state));
		if (now.has_work)
			buf_printf(&text, ", %ld of %ld done", now.done, now.total);
	}
	systemd_status(loop.outage ? loop.outage : str_or(text.data, "idle"));
}

static void mark_stopped(const char *home, bool stopped)
{
	SCOPED(str) char *path = xasprintf("%s/" HOME_STOPPED, home);
	SCOPED(fd) int marker = stopped ? open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600) : -1;

	if (marker < 0)
		unlink(path);
}

static void advance_services(void)
{
	ci_jobs_advance();
	experiments_advance();
	post_run_advance();
	scheduled_advance();
	start_prepared_campaigns();
	idle_stop_advance();
}

static bool any_run_holds_devices(void)
{
	RUN_EACH(run)
		if (run_view(run).holds_devices)
			return true;
	return false;
}

static void on_committed(void)
{
	static bool announced;

	notifiers_advance();
	requests_recheck();
	maintenance_after_commit();
	if (loop.stopping && !announced && loop_is_settled()) {
		announced = true;
		if (!home_is_lost() && !idle_stop_has_begun())
			mark_stopped(loop.home, true);
		systemd_stopping();
		server_stop_listening();
	}
	report_progress();
	loop_trim_soon(any_run_holds_devices());
}

static void on_stopped(void)
{
	if (notifiers_busy())
		return;
	server_stop_listening();
	connections_close();
	maintenance_stop();
	engine_close();
	systemd_close();
	home_watch_stop();
	for (size_t i = 0; i < ARRAY_LEN(signal_handles); i++)
		uv_close((uv_handle_t *)&signal_handles[i], NULL);
}

static void on_signal(uv_signal_t *handle, int number)
{
	if (number != SIGHUP)
		engine_stop();
}

static void on_home_lost(void)
{
	log_warning("the state in %s has been deleted or replaced, so the daemon stops", loop.home);
	engine_stop();
}

static int raise_descriptor_limit(struct err *e)
{
	struct rlimit files;

	if (getrlimit(RLIMIT_NOFILE, &files) < 0 || files.rlim_cur >= WANTED_DESCRIPTORS)
		return 0;
	files.rlim_cur = files.rlim_max < WANTED_DESCRIPTORS ? files.rlim_max : WANTED_DESCRIPTORS;
	setrlimit(RLIMIT_NOFILE, &files);
	if (files.rlim_cur < FEWEST_DESCRIPTORS)
		return err_system(
			e, "too few file descriptors: the limit (ulimit -n) is %d, and the daemon needs at least %d",
			(int)files.rlim_cur, FEWEST_DESCRIPTORS);
	return 0;
}

static void prepare_process(uv_loop_t *uv)
{
	/*
	 * What a discovery needed for a moment goes back to the system. The threads share the loop's arena, because
	 * malloc_trim() leaves the top of any other arena resident.
	 */
	mallopt(M_ARENA_MAX, 1);
	mallopt(M_MMAP_THRESHOLD, LARGE_BLOCK);
	/* The watchers' buffers are kept, since they are needed again ten times a second. */
	mallopt(M_TRIM_THRESHOLD, KEPT_FREE);
	for (size_t i = 0; i < ARRAY_LEN(signal_handles); i++) {
		uv_signal_init(uv, &signal_handles[i]);
		uv_signal_start(&signal_handles[i], on_signal, SIGNALS[i]);
	}
}

/* A client may have started a daemon before the unit was, and systemd's socket has replaced that one's. */
static int take_lock(const char *home, enum start start, struct err *e)
{
	int lock = home_lock(home, e);

	for (int holder; lock < 0 && start == START_TAKING_OVER && (holder = home_daemon_pid(home)) > 0;) {
		kill(holder, SIGTERM);
		while (home_daemon_pid(home) == holder)
			usleep(LOCK_POLL_MICROSECONDS);
		lock = home_lock(home, e);
	}
	return lock;
}

static int run(const char *home, enum start start, struct err *e)
{
	static const struct engine_handlers handlers = { .plan = advance_services,
							 .committed = on_committed,
							 .stopped = on_stopped,
							 .discarded = notifiers_discard,
							 .update = notifiers_on_update };
	int activated = systemd_socket();
	SCOPED(fd) int lock = home_prepare(home, e) < 0 ? -1 : take_lock(home, start, e);
	SCOPED(store) struct store *store = lock < 0 ? NULL : store_open(home, e);
	uv_loop_t *uv = uv_default_loop();

	if (!store)
		return -1;
	int listener = activated >= 0 ? activated : home_listen(home);

	if (listener < 0)
		return err_system(e, "cannot listen on %s/" HOME_SOCKET ": %s", home, strerror(errno));
	if (chdir("/") < 0)
		return err_system(e, "cannot leave the working folder: %s", strerror(errno));
	mark_stopped(home, false);
	log_open(home, start == START_DETACHED || start == START_FOR_JOB);
	idle_stop_enable(start == START_FOR_JOB);
	log_info("campaignd " CAMPAIGN_VERSION " serves %s as pid %d", home, getpid());
	prepare_process(uv);
	known_secrets_load(home);
	masking_learn_from(&(struct strv){ .items = environ });
	systemd_ready(uv);
	engine_start(uv, home, store, &handlers);
	background_start();
	maintenance_start();
	home_watch_start(on_home_lost);
	loop_later(finish_interrupted_removals, NULL);
	server_start(listener);
	uv_run(uv, UV_RUN_DEFAULT);
	notifiers_advance();
	requests_recheck();
	notifiers_close();
	engine_free();
	log_info("campaignd has stopped");
	masking_close();
	if (!home_is_lost()) {
		known_secrets_save(home);
		store_close(&store, home);
	}
	return 0;
}

int serve(enum start start)
{
	struct err e;

	systemd_leave_init();
	SCOPED(str) char *home = home_path(&e);

	if (home && raise_descriptor_limit(&e) == 0 && run(home, start, &e) == 0)
		return 0;
	fprintf(stderr, "campaignd: %s\n", e.msg);
	return e.kind;
}
