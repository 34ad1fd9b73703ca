#include "tests/sim/peer.h"

#include "common/hostlock.h"
#include "common/text.h"
#include "common/timefmt.h"
#include "daemon/gpu/peer_dir.h"
#include "tests/sim/agenda.h"
#include "tests/sim/chance.h"
#include "tests/sim/tally.h"
#include "tests/sim/trace.h"

enum { DAEMON_TAG = 1, PEER_TAG = 2, PEER_PID = 700, PEER_UID = 1001 };

static gpu_set daemon_locks;

static struct {
	gpu_set wanted, held;
	const char *recall;
	double gives_up_at, fenced_at;
	bool was_urgent;
	void (*answered)(bool got_gpu);
} peer;

static void leave(void *unused)
{
	trace("the peer leaves");
	peer.wanted = peer.held = 0;
}

/*
 * The locks of a daemon die with it, but its workers take a moment to exit. A real peer sees them in the driver's list
 * of GPU clients, and waits.
 */
static bool is_in_use(gpu_set set)
{
	LIST_EACH(worker, workers)
		if (worker->gpus & set)
			return true;
	return false;
}

static void try_lock(void *unused)
{
	if (mono_now() > peer.gives_up_at) {
		leave(NULL);
		if (peer.answered)
			peer.answered(false);
	} else if ((daemon_locks & peer.wanted) || is_in_use(peer.wanted)) {
		agenda_add(0.25, try_lock, NULL);
	} else {
		tally("checked", "peer's lock");
		peer.held = peer.wanted;
		peer.fenced_at = chance(0.3) ? wall_now() : 0;
		agenda_add(chance_seconds(1, 30), leave, NULL);
		if (peer.answered)
			peer.answered(true);
	}
}

void peer_ask(int gpu, const char *recall, double seconds, void (*answered)(bool got_gpu))
{
	peer.wanted = 1U << gpu;
	peer.recall = recall;
	peer.was_urgent |= str_equal(recall, "now");
	peer.gives_up_at = mono_now() + seconds;
	peer.answered = answered;
	try_lock(NULL);
}

bool peer_was_urgent(void)
{
	return peer.was_urgent;
}

bool peer_arrive(struct worker *unused)
{
	static const char *const recalls[] = { "none", "when_free", "at_boundary", "now" };

	if (peer.wanted || !gpus_local_count())
		return false;
	int gpu = chance_int(0, gpus_local_count() - 1);

	peer_ask(gpu, CHANCE_PICK(recalls), 60, NULL);
	return true;
}

bool peer_is_locked_out(gpu_set set)
{
	return !(set & ~daemon_locks) && !(set & peer.held);
}

void peer_forget_daemon(void)
{
	daemon_locks = 0;
}

static gpu_set gpu_of_lock(const char *name)
{
	return str_starts(name, "daemon ") ? 0 : gpus_at_bus(name);
}

struct lock_holder hostlock_holder(const char *name)
{
	if (gpu_of_lock(name) & ~peer.held)
		return (struct lock_holder){ .uid = -1 };
	return (struct lock_holder){ .exists = true, .tag = PEER_TAG, .pid = PEER_PID, .uid = PEER_UID };
}

void hostlock_join(const char *name, uint32_t tag)
{
	daemon_locks |= gpu_of_lock(name);
}

void hostlock_leave(const char *name)
{
	daemon_locks &= ~gpu_of_lock(name);
}

int peer_dir_open_locks(struct err *e)
{
	return 0;
}

uint32_t peer_dir_tag_of(const char *home)
{
	return DAEMON_TAG;
}

int peer_dir_post(uint32_t tag, const char *text, struct err *e)
{
	return 0;
}

void peer_dir_read(void (*found)(uint32_t tag, long uid, const char *text))
{
	GPU_EACH(gpu, peer.wanted) {
		SCOPED(str) char *text =
			xasprintf("{\"gpus\":[{\"bus\":\"%s\",\"recall\":\"%s\",\"tenure\":{\"campaign\":7},"
				  "\"health\":{\"fenced_at\":%.3f}}]}",
				  gpus_bus(gpu), peer.held ? "none" : peer.recall, peer.fenced_at);

		found(PEER_TAG, PEER_UID, text);
	}
}

/* This replaces the daemon's lookup of a user's name, which would differ from one machine to the next. */
struct short_text user_name(long uid)
{
	return (struct short_text){ "someone" };
}
