#include "daemon/device/peers.h"

#include <pwd.h>

#include "common/clock.h"
#include "common/fs.h"
#include "daemon/device/gpus.h"
#include "daemon/gpu/peer_dir.h"
#include "daemon/loop/background.h"
#include "daemon/loop/log.h"
#include "daemon/loop/loop.h"

static const double CACHE_SECONDS = 0.1, POLL_SECONDS = 0.25;
enum { MOST_USERS = 64, ENTRY_BYTES = 4096 };

struct peer {
	uint32_t tag;
	long uid;
	bool is_alive;
	struct peer_status status;
};

static LIST_OF(struct peer) peers;
static double read_at = -INFINITY;

static struct {
	uint32_t tag;
	device_set locked;
	char *lock_problem, *post_problem;
} own;

/* A daemon holds the lock of this name for as long as it lives. */
#define LIVENESS_LOCK(tag) FORMATTED("daemon %08x", tag)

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

/* This is repeated, because the folder may be repaired or replaced while the daemon runs. */
static void open_locks(void)
{
	struct err e;
	int opened = peer_dir_open_locks(&e);
	uint32_t tag = peers_own_tag();

	warn_once(&own.lock_problem, opened < 0 ? e.msg : NULL);
	if (opened <= 0)
		return;
	hostlock_join(LIVENESS_LOCK(tag), tag);
	GPU_EACH(entry, own.locked)
		hostlock_join(gpu_bus(entry), tag);
}

static void forget_peer_statuses(void)
{
	while (peers.count)
		peer_status_drop(&peers.items[--peers.count].status);
	free(peers.items);
	peers.items = NULL;
}

static void add_peer_status(uint32_t tag, long uid, const char *text)
{
	struct lock_holder lock = hostlock_holder(LIVENESS_LOCK(tag));

	if (tag != own.tag)
		*ARRAY_PUSH(peers.items, peers.count) =
			(struct peer){ .tag = tag,
				       .uid = uid,
				       .is_alive = lock.exists && (lock.uid < 0 || lock.uid == uid),
				       .status = peer_status_parse(text, wall_now()) };
}

static void read_peer_statuses(void)
{
	if (mono_now() < read_at + CACHE_SECONDS)
		return;
	open_locks();
	forget_peer_statuses();
	peer_dir_read(add_peer_status);
	read_at = mono_now();
}

/* Any user can write a status file, so a peer is believed about who holds the GPU only if it has the lock. */
static void add_to_view(struct peers_view *view, const struct peer *peer, const struct peer_gpu *gpu)
{
	struct lock_holder *holder = &view->holder;

	if (holder->exists && holder->tag == peer->tag && (holder->uid < 0 || holder->uid == peer->uid)) {
		holder->uid = peer->uid;
		view->owner = gpu->owner;
	}
	if (peer->is_alive && gpu->recall > view->recall) {
		view->recall = gpu->recall;
		view->borrower = peer->uid;
	}
	view->passed_at = fmax(view->passed_at, gpu->health.passed_at);
	if (gpu->health.fenced_at > view->fence.health.fenced_at) {
		view->fence.health = gpu->health;
		view->fence.problem = str_or(gpu->problem, "it failed a check");
		view->fence.uid = peer->uid;
	}
}

static double time_of(const cJSON *record)
{
	const char *text = json_str(record, "time");
	double time;
	bool zoned;

	return text && parse_datetime(text, &time, &zoned) ? time : 0;
}

struct peer_health peers_own_health(size_t entry)
{
	const cJSON *record = gpus[entry].record, *check = json_get(record, "last_check");
	bool passed = json_bool(check, "ok");
	double failed_at = passed ? 0 : time_of(check);

	if (!gpus[entry].facts.health.fenced)
		return (struct peer_health){ .passed_at = passed ? time_of(check) : 0 };
	JSON_EACH(fault, json_get(record, "faults"))
		failed_at = fmax(failed_at, time_of(fault));
	return (struct peer_health){ .fenced_at = failed_at,
				     .distrusted_until = json_num(record, "distrusted_until", 0) };
}

struct peers_view peers_view(size_t entry)
{
	read_peer_statuses();
	struct peers_view view = { .holder = hostlock_holder(gpu_bus(entry)) };

	ARRAY_EACH(peer, peers.items, peers.count) {
		ARRAY_EACH(gpu, peer->status.gpus.items, peer->status.gpus.count) {
			if (str_equal(gpu->bus, gpu_bus(entry))) {
				add_to_view(&view, peer, gpu);
				break;
			}
		}
	}
	if (view.fence.problem)
		view.is_fenced = peer_health_fence_stands(
			view.fence.health, fmax(view.passed_at, peers_own_health(entry).passed_at), wall_now());
	/* Another process with our tag is our borrower's client, which can outlive the daemon that granted the loan. */
	view.owner.is_loan |= view.holder.exists && view.holder.tag == own.tag;
	return view;
}

void peers_lift_fences(void)
{
	if (loop.outage)
		return;
	GPU_EACH(entry, ALL_GPUS) {
		const struct device_facts *facts = &gpus[entry].facts;

		if (!facts->health.fenced || facts->owned || !facts->present || gpu_has_stuck_process(entry))
			continue;
		struct peer_health health = peers_own_health(entry);

		if (health.fenced_at > 0 &&
		    !peer_health_fence_stands(health, peers_view(entry).passed_at, wall_now())) {
			gpu_unfence(entry);
			log_info("%s is healthy again: it passed another daemon's check", gpu_label(entry).text);
		}
	}
}

void peers_watch(void)
{
	loop_wake_in(POLL_SECONDS);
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

void peers_post(const struct peer_status *status)
{
	SCOPED(str) char *text = peer_status_print(status);
	struct err e;

	open_locks();
	warn_once(&own.post_problem, peer_dir_post(own.tag, text, &e) < 0 ? e.msg : NULL);
}

const char *peers_lock_problem(void)
{
	return own.lock_problem;
}

/* The names of the peers' users. Those not in /etc/passwd are looked up on a thread, since LDAP can be slow. */
static struct user {
	long uid;
	struct short_text name;
	struct short_text answer; /* The thread owns this until it is done. */
} users[MOST_USERS];
static size_t user_count;

static bool find_in_etc_passwd(struct user *user)
{
	FILE *file = fopen("/etc/passwd", "re");
	struct passwd entry, *found = NULL;
	char bytes[ENTRY_BYTES];

	if (!file)
		return false;
	while (fgetpwent_r(file, &entry, bytes, sizeof bytes, &found) == 0 && entry.pw_uid != user->uid)
		;
	fclose(file);
	if (found)
		str_copy(user->name.text, sizeof user->name.text, found->pw_name);
	return found;
}

static void ask_directory(void *context)
{
	struct user *user = context;
	struct passwd entry, *found = NULL;
	char bytes[ENTRY_BYTES];

	if (getpwuid_r((uid_t)user->uid, &entry, bytes, sizeof bytes, &found) == 0 && found)
		str_copy(user->answer.text, sizeof user->answer.text, found->pw_name);
}

static void on_directory_answered(void *context)
{
	struct user *user = context;

	if (*user->answer.text)
		user->name = user->answer;
}

struct short_text user_name(long uid)
{
	struct user unknown = { .uid = uid };

	for (size_t i = 0; i < user_count; i++)
		if (users[i].uid == uid)
			return users[i].name;
	snprintf(unknown.name.text, sizeof unknown.name.text, "uid %ld", uid);
	if (user_count == MOST_USERS)
		return unknown.name;
	struct user *user = &users[user_count++];

	*user = unknown;
	if (!find_in_etc_passwd(user))
		offload(ask_directory, on_directory_answered, user);
	return user->name;
}

void peers_close(void)
{
	hostlock_close();
	forget_peer_statuses();
	str_assign(&own.lock_problem, NULL);
	str_assign(&own.post_problem, NULL);
}
