#include "daemon/control/store_check.h"

#include "daemon/engine/engine.h"
#include "daemon/loop/background.h"
#include "daemon/loop/log.h"

static struct store *reader;
static _Atomic bool is_stopped;
static bool is_sound;

static void inspect(void *unused)
{
	is_sound = !is_stopped && store_is_sound(reader);
}

static void on_inspected(void *unused)
{
	store_drop(&reader);
	if (is_sound)
		store_note_checked(loop.store);
	if (store_has_met_damage()) {
		log_warning("the store in %s is damaged, so the daemon stops", loop.home);
		engine_stop();
	}
}

void inspection_start(void)
{
	struct err ignored; /* it stays unchecked, for the next start */

	if (!store_is_unchecked(loop.store) || !(reader = store_open_reader(loop.home, &ignored)))
		return;
	store_read_until(reader, &is_stopped);
	offload(inspect, on_inspected, NULL);
}

void inspection_stop(void)
{
	is_stopped = true;
	if (reader)
		store_interrupt(reader);
}
