#include "daemon/worker/port_lock.h"

#include "common/clock.h"
#include "common/hostlock.h"
#include "daemon/gpu/peer_dir.h"

/*
 * Only the holder of NEXT_IN_LINE may take PORTS. Otherwise a slot that has its next process ready would take the lock
 * again before a waiting one has looked. Daemons of different versions may share a host, so the names must not change.
 */
static const char PORTS[] = "ports", NEXT_IN_LINE[] = "next for the ports";

static bool is_next;

static bool take(const char *name)
{
	if (hostlock_holder(name).exists)
		return false;
	hostlock_join(name, 0);
	if (!hostlock_holder(name).exists)
		return true;
	hostlock_leave(name);
	return false;
}

bool port_lock_try(void)
{
	/* A container may lack the folder of locks. Any folder that all its processes can read will do. */
	if (!is_next && peer_dir_open_locks(IGNORE_ERROR) < 0)
		hostlock_open("/", IGNORE_ERROR);
	is_next = is_next || take(NEXT_IN_LINE);
	if (!is_next || !take(PORTS))
		return false;
	hostlock_leave(NEXT_IN_LINE);
	is_next = false;
	return true;
}

/* The pause varies, so that two processes that have both backed off do not meet again. */
double port_lock_pause(void)
{
	return 0.02 + 0.03 * fmod(mono_now() * 1e4, 1);
}

void port_lock_leave(void)
{
	hostlock_close();
	is_next = false;
}
