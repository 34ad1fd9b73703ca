#include "tests/sim/colleague.h"

#include "common/hostlock.h"
#include "common/text.h"
#include "common/timefmt.h"
#include "daemon/gpu/peer_dir.h"
#include "tests/sim/agenda.h"
#include "tests/sim/chance.h"
#include "tests/sim/tally.h"
#include "tests/sim/trace.h"

enum { DAEMON_TAG = 1, COLLEAGUE_TAG = 2, COLLEAGUE_PID = 700, COLLEAGUE_UID = 1001 };

static gpu_set daemon_locks;

static struct {
	gpu_set wanted, held;
	const char *recall;
	double patience_ends, fenced_at;
} colleague;

static void leave(void *unused)
{
	trace("the colleague leaves");
	colleague.wanted = colleague.held = 0;
}

/* A dead daemon's workers take a moment to go, which only the driver's list shows. */
static bool is_in_use(gpu_set set)
{
	LIST_EACH(worker, workers)
		if (worker->gpus & set)
			return true;
	return false;
}

static void try_lock(void *unused)
{
	if (mono_now() > colleague.patience_ends) {
		leave(NULL);
	} else if ((daemon_locks & colleague.wanted) || is_in_use(colleague.wanted)) {
		agenda_add(0.25, try_lock, NULL);
	} else {
		tally("checked", "colleague's lock");
		colleague.held = colleague.wanted;
		colleague.fenced_at = chance(0.3) ? wall_now() : 0;
		agenda_add(chance_seconds(1, 30), leave, NULL);
	}
}

bool colleague_arrive(struct worker *unused)
{
	static const char *const recalls[] = { "none", "when_free", "at_boundary", "now" };

	if (colleague.wanted || !gpus_local_count())
		return false;
	colleague.wanted = 1U << chance_int(0, gpus_local_count() - 1);
	colleague.recall = CHANCE_PICK(recalls);
	colleague.patience_ends = mono_now() + 60;
	try_lock(NULL);
	return true;
}

bool colleague_is_locked_out(gpu_set set)
{
	return !(set & ~daemon_locks) && !(set & colleague.held);
}

void colleague_forget_daemon(void)
{
	daemon_locks = 0;
}

static gpu_set gpu_of_lock(const char *name)
{
	return str_starts(name, "daemon ") ? 0 : gpus_at_bus(name);
}

struct lock_holder hostlock_holder(const char *name)
{
	if (gpu_of_lock(name) & ~colleague.held)
		return (struct lock_holder){ .uid = -1 };
	return (struct lock_holder){ .exists = true, .tag = COLLEAGUE_TAG, .pid = COLLEAGUE_PID, .uid = COLLEAGUE_UID };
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
	GPU_EACH(gpu, colleague.wanted) {
		SCOPED(str) char *text =
			xasprintf("{\"gpus\":[{\"bus\":\"%s\",\"recall\":\"%s\",\"tenure\":{\"campaign\":7},"
				  "\"health\":{\"fenced_at\":%.3f}}]}",
				  gpus_bus(gpu), colleague.held ? "none" : colleague.recall, colleague.fenced_at);

		found(COLLEAGUE_TAG, COLLEAGUE_UID, text);
	}
}

/* Its header is the devices'. */
struct short_text user_name(long uid)
{
	return (struct short_text){ "someone" };
}
