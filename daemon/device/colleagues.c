#include "daemon/device/colleagues.h"

#include <math.h>

#include "common/clock.h"
#include "common/text.h"
#include "common/timefmt.h"
#include "daemon/device/gpus.h"
#include "daemon/gpu/board.h"
#include "daemon/loop/log.h"
#include "daemon/loop/loop.h"

static const double FRESH = 0.1, POLL = 0.25;

struct colleague {
	uint32_t tag;
	long uid;
	bool is_alive;
	struct bulletin bulletin;
};

static LIST_OF(struct colleague) colleagues;
static double read_at = -INFINITY;

static struct {
	uint32_t tag;
	device_set locked;
	char *lock_problem, *post_problem;
} own;

/* A daemon holds the lock of this name for as long as it lives. */
static struct short_text life_lock(uint32_t tag)
{
	struct short_text name;

	snprintf(name.text, sizeof name.text, "daemon %08x", tag);
	return name;
}

static void warn_once(char **known, const char *problem)
{
	if (problem && !str_equal(problem, *known))
		log_warning("%s; see 'campaign doctor'", problem);
	str_assign(known, problem);
}

uint32_t colleagues_own_tag(void)
{
	if (!own.tag)
		own.tag = board_tag_of(loop.home);
	return own.tag;
}

/* Again and again, since the folder may be mended or replaced under a running daemon. */
static void open_locks(void)
{
	struct err e;
	int opened = board_open_locks(&e);
	uint32_t tag = colleagues_own_tag();

	warn_once(&own.lock_problem, opened < 0 ? e.msg : NULL);
	if (opened <= 0)
		return;
	hostlock_join(life_lock(tag).text, tag);
	GPU_EACH(entry, own.locked)
		hostlock_join(gpu_bus(entry), tag);
}

static void forget_bulletins(void)
{
	while (colleagues.count)
		bulletin_drop(&colleagues.items[--colleagues.count].bulletin);
	free(colleagues.items);
	colleagues.items = NULL;
}

static void add_bulletin(uint32_t tag, long uid, const char *text)
{
	struct lock_holder life = hostlock_holder(life_lock(tag).text);

	if (tag != own.tag)
		*ARRAY_PUSH(colleagues.items, colleagues.count) =
			(struct colleague){ tag, uid, life.exists && (life.uid < 0 || life.uid == uid),
					    bulletin_parse(text, wall_now()) };
}

static void read_bulletins(void)
{
	if (mono_now() < read_at + FRESH)
		return;
	open_locks();
	forget_bulletins();
	board_read(add_bulletin);
	read_at = mono_now();
}

static void add_to_view(struct colleagues_view *view, const struct colleague *colleague,
			const struct gpu_bulletin *said)
{
	struct lock_holder *holder = &view->holder;

	if (holder->exists && holder->tag == colleague->tag && (holder->uid < 0 || holder->uid == colleague->uid)) {
		holder->uid = colleague->uid;
		view->tenure = said->tenure;
	}
	if (colleague->is_alive && said->recall > view->recall) {
		view->recall = said->recall;
		view->borrower = colleague->uid;
	}
	view->passed_at = fmax(view->passed_at, said->health.passed_at);
	if (said->health.fenced_at > view->fence.news.fenced_at) {
		view->fence.news = said->health;
		view->fence.problem = str_or(said->problem, "it failed a check");
		view->fence.uid = colleague->uid;
	}
}

struct colleagues_view colleagues_view(size_t entry)
{
	read_bulletins();
	struct colleagues_view view = { hostlock_holder(gpu_bus(entry)) };

	for (size_t i = 0; i < colleagues.count; i++) {
		const struct gpu_bulletin *said = bulletin_about(&colleagues.items[i].bulletin, gpu_bus(entry));

		if (said)
			add_to_view(&view, &colleagues.items[i], said);
	}
	/* Only a borrower's client has our tag. It can outlast the daemon that granted its loan. */
	view.tenure.is_loan |= view.holder.exists && view.holder.tag == own.tag;
	return view;
}

void colleagues_watch(void)
{
	loop_wake_in(POLL);
}

bool colleagues_lock(device_set set)
{
	device_set before = own.locked;
	bool is_contested = false;

	open_locks();
	GPU_EACH(entry, set) {
		hostlock_join(gpu_bus(entry), own.tag);
		is_contested |= hostlock_holder(gpu_bus(entry)).exists;
	}
	own.locked |= set;
	if (is_contested) {
		colleagues_keep_locks(before);
		colleagues_watch();
	}
	return !is_contested;
}

void colleagues_keep_locks(device_set set)
{
	GPU_EACH(entry, own.locked & ~set)
		hostlock_leave(gpu_bus(entry));
	own.locked &= set;
}

void colleagues_post(const struct bulletin *bulletin)
{
	SCOPED(str) char *text = bulletin_print(bulletin);
	struct err e;

	open_locks();
	warn_once(&own.post_problem, board_post(own.tag, text, &e) < 0 ? e.msg : NULL);
}

const char *colleagues_lock_problem(void)
{
	return own.lock_problem;
}

void colleagues_close(void)
{
	hostlock_close();
	forget_bulletins();
	str_assign(&own.lock_problem, NULL);
	str_assign(&own.post_problem, NULL);
}
