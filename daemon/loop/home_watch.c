#include "daemon/loop/home_watch.h"

#include <sys/stat.h>

#include "common/fs.h"
#include "daemon/loop/loop.h"
#include "proto/home.h"

/* We poll, because inotify sees neither a moved parent folder nor a change made from another host. */
enum { INTERVAL_MS = 2000 };

static const char *const VITAL_FILES[] = { HOME_LOCK, HOME_STORE };

static struct {
	uv_timer_t timer;
	struct stat files[ARRAY_LEN(VITAL_FILES)];
	bool is_lost;
	void (*lost)(void);
} watch;

bool home_is_lost(void)
{
	for (size_t i = 0; i < ARRAY_LEN(VITAL_FILES) && !watch.is_lost; i++) {
		struct stat now;

		if (!watch.files[i].st_ino)
			continue;
		if (stat(FORMATTED("%s/%s", loop.home, VITAL_FILES[i]), &now) < 0)
			watch.is_lost = errno == ENOENT || errno == ENOTDIR;
		else
			watch.is_lost = now.st_ino != watch.files[i].st_ino || now.st_dev != watch.files[i].st_dev;
	}
	return watch.is_lost;
}

static void on_tick(uv_timer_t *timer)
{
	if (!home_is_lost())
		return;
	uv_timer_stop(timer);
	watch.lost();
}

void home_watch_start(void (*lost)(void))
{
	for (size_t i = 0; i < ARRAY_LEN(VITAL_FILES); i++)
		stat(FORMATTED("%s/%s", loop.home, VITAL_FILES[i]), &watch.files[i]);
	watch.lost = lost;
	uv_timer_init(loop.uv, &watch.timer);
	uv_timer_start(&watch.timer, on_tick, INTERVAL_MS, INTERVAL_MS);
}

void home_watch_stop(void)
{
	uv_close((uv_handle_t *)&watch.timer, NULL);
}
