#include "tests/sim/life.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "common/fs.h"
#include "common/hash.h"
#include "common/text.h"
#include "daemon/host/survival.h"
#include "daemon/loop/home_watch.h"
#include "daemon/serve.h"
#include "proto/home.h"
#include "tests/sim/chance.h"
#include "tests/sim/disk.h"
#include "tests/sim/loop.h"
#include "tests/sim/peer.h"
#include "tests/sim/pipe.h"
#include "tests/sim/record.h"
#include "tests/sim/tally.h"
#include "tests/sim/tasks.h"
#include "tests/sim/trace.h"
#include "tests/sim/vfs.h"
#include "tests/sim/worker.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>

/*
 * The sanitizer guesses the size of a loaded library's thread-local storage from its address. For one address in a
 * page that guess is wrong, and the check for leaks then crashes.
 */
const char *__asan_default_options(void)
{
	return "intercept_tls_get_addr=0";
}
#endif

static const char *library_path, *home_folder;
static void *living_library;
static jmp_buf crash_location;
static int lives, boot;
static bool is_on, is_stopping, host_is_lost;

static struct {
	enum crash crash;
	int syncs_left;
	bool after;
} planned;

bool life_is_on(void)
{
	return is_on;
}

int life_number(void)
{
	return lives;
}

int life_boot(void)
{
	return boot;
}

void *life_function(const char *name)
{
	return dlsym(living_library, name);
}

void life_expect_stop(void)
{
	is_stopping = true;
}

bool life_is_stopping(void)
{
	return is_stopping;
}

void life_crash(enum crash crash)
{
	host_is_lost = crash == CRASH_OF_HOST;
	tally("fault", host_is_lost ? "host lost" : "crash");
	longjmp(crash_location, 1);
}

void life_crash_at_sync(enum crash crash, int nth, bool after)
{
	planned.crash = crash;
	planned.syncs_left = nth;
	planned.after = after;
}

/* The simulator's own connection also syncs, when it closes after the daemon has ended. That sync must not crash. */
static void at_sync(bool is_done)
{
	if (!is_on || is_done != planned.after || !planned.syncs_left || --planned.syncs_left)
		return;
	tally("fault", is_done ? "crash after sync" : "crash before sync");
	life_crash(planned.crash);
}

/*
 * The daemon puts a buffer of its own into the environment, and that buffer is unmapped when its library is unloaded.
 */
static void reset_environment(void)
{
	clearenv();
	setenv("CAMPAIGN_HOME", home_folder, 1);
	setenv("TZ", "UTC", 1);
}

void life_prepare(const char *library, const char *folder)
{
	library_path = library;
	home_folder = xasprintf("%s/home", folder);
	reset_environment();
	vfs_register(at_sync);
}

/*
 * Only the first life can be checked. Unloading the library loses the static pointers of an earlier life, so their
 * memory would look leaked.
 */
static void check_for_leaks(void)
{
#ifdef __SANITIZE_ADDRESS__
	if (lives == 1 && __lsan_do_recoverable_leak_check())
		violation("the daemon leaks memory");
#endif
}

static void serve_from(void *library)
{
	__typeof__(serve) *serve_there = (__typeof__(serve) *)dlsym(library, "serve");

	if (setjmp(crash_location))
		return;
	int status = serve_there(START_FOREGROUND);

	trace("the daemon exits with %d", status);
	if (status ? !disk_has(DISK_FULL) : !is_stopping)
		violation("the daemon exited with %d, unasked", status);
	check_for_leaks();
}

void life_live(void)
{
	void *library = dlopen(library_path, RTLD_LAZY);

	if (!library)
		violation("cannot load the daemon: %s", dlerror());
	trace("life %d of the daemon begins", ++lives);
	living_library = library;
	is_on = true;
	is_stopping = host_is_lost = false;
	serve_from(library);
	is_on = false;
	reset_environment();
	dlclose(library);
	if (dlopen(library_path, RTLD_LAZY | RTLD_NOLOAD))
		violation("the daemon cannot be unloaded, so its next life would inherit its statics");
	if (host_is_lost)
		boot++;
	disk_end_trouble(BRIEF_LOCK);
	disk_end_trouble(LONG_LOCK);
	record_close();
	vfs_reset(host_is_lost);
	loop_reset();
	tasks_reset();
	pipes_reset();
	workers_orphan(host_is_lost);
	peer_forget_daemon();
}

bool fs_read_small(const char *path, char *text, size_t size)
{
	if (str_starts(path, "/usr/share/zoneinfo/"))
		return snprintf(text, size, "TZif") > 0;
	errno = ENOENT;
	return str_ends(path, "/boot_id") && snprintf(text, size, "boot-%d\n", boot) > 0;
}

struct digest random_hex(size_t digits)
{
	struct digest digest = { 0 };

	for (size_t i = 0; i < digits; i++)
		digest.hex[i] = "0123456789abcdef"[chance_int(0, 15)];
	return digest;
}

pid_t getpid(void)
{
	return 100;
}

int home_lock(const char *home, struct err *e)
{
	return open("/dev/null", O_RDONLY);
}

int home_listen(const char *home)
{
	return open("/dev/null", O_RDONLY);
}

/* The state folder is never deleted here. */
void home_watch_start(void (*lost)(void))
{
}

void home_watch_stop(void)
{
}

bool home_is_lost(void)
{
	return false;
}

void survival_add_warnings(const char *home, cJSON *warnings)
{
}

/* These functions replace the daemon's log. Only warnings are traced, because the other lines repeat stored events. */
void log_open(const char *home, bool detached)
{
}

void log_info(const char *format, ...)
{
}

void log_about_run(void)
{
}

void log_warning(const char *format, ...)
{
	char text[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof text, format, args);
	va_end(args);
	trace("the daemon warns: %s", text);
}
