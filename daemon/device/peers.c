#include "daemon/device/peers.h"

#include <math.h>

#include "common/clock.h"
#include "common/text.h"
#include "common/timefmt.h"
#include "daemon/device/gpus.h"
#include "daemon/gpu/peer_dir.h"
#include "daemon/loop/log.h"
#include "daemon/loop/loop.h"

static const double FRESH = 0.1, POLL = 0.25;

struct colleague {
	uint32_t tag;
	long uid;
	bool is_alive;
	struct peer_status peer_status;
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

uint32_t peers_own_tag(void)
{
	if (!own.tag)
		own.tag = peer_dir_tag_of(loop.home);
	return own.tag;
}

/* Again and again, since the folder may be mended or replaced under a running daemon. */
static void open_locks(void)
{
	struct err e;
	int opened = peer_dir_open_locks(&e);
	uint32_t tag = peers_own_tag();

	warn_once(&own.lock_problem, opened < 0 ? e.msg : NULL);
	if (opened <= 0)
		return;
	hostlock_join(life_lock(tag).text, tag);
	GPU_EACH(entry, own.locked)
		hostlock_join(gpu_bus(entry), tag);
}

static void forget_peer_statuses(void)
{
	while (colleagues.count)
		peer_status_drop(&colleagues.items[--colleagues.count].peer_status);
	free(colleagues.items);
	colleagues.items = NULL;
}

static void add_peer_status(uint32_t tag, long uid, const char *text)
{
	struct lock_holder life = hostlock_holder(life_lock(tag).text);

	if (tag != own.tag)
		*ARRAY_PUSH(colleagues.items, colleagues.count) =
			(struct colleague){ .tag = tag,
					    .uid = uid,
					    .is_alive = life.exists && (life.uid < 0 || life.uid == uid),
					    .peer_status = peer_status_parse(text, wall_now()) };
}

static void read_peer_statuses(void)
{
	if (mono_now() < read_at + FRESH)
		return;
	open_locks();
	forget_peer_statuses();
	peer_dir_read(add_peer_status);
	read_at = mono_now();
}

static void add_to_view(struct peers_view *view, const struct colleague *colleague, const struct peer_gpu *said)
{
	struct lock_holder *holder = &view->holder;

	if (holder->exists && holder->tag == colleague->tag && (holder->uid < 0 || holder->uid == colleague->uid)) {
		holder->uid = colleague->uid;
		view->gpu_owner_info = said->gpu_owner_info;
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

struct peers_view peers_view(size_t entry)
{
	read_peer_statuses();
	struct peers_view view = { .holder = hostlock_holder(gpu_bus(entry)) };

	for (size_t i = 0; i < colleagues.count; i++) {
		const struct peer_gpu *said = peer_status_about(&colleagues.items[i].peer_status, gpu_bus(entry));

		if (said)
			add_to_view(&view, &colleagues.items[i], said);
	}
	/* Only a borrower's client has our tag. It can outlast the daemon that granted its loan. */
	view.gpu_owner_info.is_loan |= view.holder.exists && view.holder.tag == own.tag;
	return view;
}

void peers_watch(void)
{
	loop_wake_in(POLL);
}

bool peers_lock(device_set set)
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
		peers_keep_locks(before);
		peers_watch();
	}
	return !is_contested;
}

void peers_keep_locks(device_set set)
{
	GPU_EACH(entry, own.locked & ~set)
		hostlock_leave(gpu_bus(entry));
	own.locked &= set;
}

void peers_post(const struct peer_status *peer_status)
{
	SCOPED(str) char *text = peer_status_print(peer_status);
	struct err e;

	open_locks();
	warn_once(&own.post_problem, peer_dir_post(own.tag, text, &e) < 0 ? e.msg : NULL);
}

const char *peers_lock_problem(void)
{
	return own.lock_problem;
}

void peers_close(void)
{
	hostlock_close();
	forget_peer_statuses();
	str_assign(&own.lock_problem, NULL);
	str_assign(&own.post_problem, NULL);
}
