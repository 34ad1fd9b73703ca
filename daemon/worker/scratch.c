#include "daemon/worker/scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/fs.h"
#include "common/hash.h"
#include "common/text.h"
#include "daemon/core/disk_reserve.h"
#include "daemon/worker/tmp_gc.h"

/* Tests make Unix sockets in their temporary folder, whose paths have at most 107 bytes. */
enum { TEMPORARY_NAME_DIGITS = 3, MOST_NAMES_TRIED = 64, MOST_CITATIONS = 64 };

const char *const CACHE_VARIABLES[] = { "TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR", "TORCH_EXTENSIONS_DIR", NULL };
static const char *const CACHE_FOLDERS[] = { "inductor", "triton", "extensions" };

void scratch_init(struct scratch *scratch, const struct setup *setup)
{
	*scratch = (struct scratch){ .setup = setup, .current.lock = -1 };
}

int scratch_prepare(const struct scratch *scratch, struct err *e)
{
	const char *temporary = scratch->setup->temporary, *caches = scratch->setup->caches;

	if (fs_make_dirs(temporary, e) < 0)
		return -1;
	/* It lies in a folder that all users can write. */
	if (!fs_is_own_dir(temporary))
		return err_system(e, "the temporary folder %s is not this user's own", temporary);
	/* Not its parents: a state folder that was deleted must stay so. */
	if (mkdir(caches, 0700) < 0 && errno != EEXIST)
		return err_system(e, "cannot create the folder %s: %s", caches, strerror(errno));
	return 0;
}

void scratch_abandon_caches(struct scratch *scratch)
{
	fd_drop(&scratch->current.lock);
	scratch->current.lock = -1;
}

static char *generation_name(const struct scratch *scratch, long number)
{
	return xasprintf("%s-g%ld", scratch->setup->name, number);
}

static struct generation new_generation(struct scratch *scratch)
{
	SCOPED(str) char *name = generation_name(scratch, scratch->generations);
	SCOPED(str) char *folder = xasprintf("%s/%s", scratch->setup->caches, name);

	return (struct generation){ scratch->generations++, tmp_gc_create(folder) };
}

/* On a full disk this can fail. The tests will say so, and their failures are void. */
static void link_to_generation(const struct scratch *scratch, const struct scratch_share *share)
{
	SCOPED(str) char *name = generation_name(scratch, share->generation.number);
	SCOPED(str) char *generation = xasprintf("%s/%s", scratch->setup->caches, name);

	mkdir(generation, 0700); /* a test may have deleted it */
	for (size_t i = 0; i < ARRAY_LEN(CACHE_FOLDERS); i++) {
		SCOPED(str) char *folder = xasprintf("%s/%s", generation, CACHE_FOLDERS[i]);

		mkdir(folder, 0700);
	}
	unlink(share->link);
	if (symlink(name, share->link) < 0)
		return;
}

void scratch_attach(struct scratch *scratch, struct scratch_share *share)
{
	if (scratch->current.lock < 0)
		scratch->current = new_generation(scratch);
	fd_drop(&share->first_generation_lock);
	share->first_generation_lock = share->generation.lock;
	share->generation =
		(struct generation){ scratch->current.number, fcntl(scratch->current.lock, F_DUPFD_CLOEXEC, 0) };
	link_to_generation(scratch, share);
}

static void make_temporary(const char *parent, struct scratch_share *share)
{
	for (size_t tries = 0; tries < MOST_NAMES_TRIED; tries++) {
		free(share->temporary);
		share->temporary = xasprintf("%s/%s", parent, random_hex(TEMPORARY_NAME_DIGITS + tries / 8).hex);
		share->temporary_lock = tmp_gc_create(share->temporary);
		if (share->temporary_lock >= 0 || errno != EEXIST)
			break;
	}
	if (share->temporary_lock < 0)
		str_assign(&share->temporary, parent);
}

static void set_variables(const struct scratch *scratch, const struct scratch_share *share, struct strv *env)
{
	STRV_EACH(name, &scratch->setup->scratch_variables) {
		int cache = str_index(CACHE_VARIABLES, ARRAY_LEN(CACHE_FOLDERS), name);
		SCOPED(str) char *folder = cache < 0 ? NULL : xasprintf("%s/%s", share->link, CACHE_FOLDERS[cache]);

		env_set(env, name, str_or(folder, share->temporary));
	}
}

struct scratch_share *scratch_share(struct scratch *scratch, long process, bool is_apart, struct strv *env)
{
	struct scratch_share *share = xcalloc(1, sizeof *share);
	struct err ignored;

	scratch_prepare(scratch, &ignored);
	share->link = xasprintf("%s/%s-p%ld", scratch->setup->caches, scratch->setup->name, process);
	share->generation.lock = share->first_generation_lock = -1;
	make_temporary(scratch->setup->temporary, share);
	shm_watch_begin(&share->shm);
	if (is_apart) {
		share->generation = new_generation(scratch);
		link_to_generation(scratch, share);
	} else {
		scratch_attach(scratch, share);
	}
	set_variables(scratch, share, env);
	return share;
}

static void cite_within(struct scratch_share *share, const char *folder_name, const char *text)
{
	SCOPED(str) char *lead = xasprintf("/%s/", folder_name);

	for (int count = 0; count < MOST_CITATIONS && (text = strstr(text, lead)); count++) {
		text += strlen(lead);
		size_t length = strcspn(text, " \t\r\n\"'`:,;()[]<>\\");
		SCOPED(str) char *path = xstrndup(text, length - (length && text[length - 1] == '.'));

		tmp_gc_note_cited(share->generation.lock, path);
		share->is_cited = true;
	}
}

void scratch_keep_cited(const struct scratch *scratch, struct scratch_share *share, const char *text)
{
	if (!share || !text)
		return;
	SCOPED(str) char *generation = generation_name(scratch, share->generation.number);

	cite_within(share, strrchr(share->link, '/') + 1, text);
	cite_within(share, generation, text);
}

static void note_shared(void *owner, const char *name, ino_t inode)
{
	const struct scratch_share *share = owner;

	tmp_gc_note_shared(share->temporary_lock, name, inode);
}

void scratch_claim_shared(struct scratch_share *share, const struct process_list *living)
{
	shm_look(&share->shm, living, note_shared, share);
}

void scratch_release(struct scratch_share *share)
{
	if (shm_is_stirred(&share->shm))
		scratch_claim_shared(share, &(struct process_list){ 0 });
	if (!share->is_cited)
		unlink(share->link);
	fd_drop(&share->temporary_lock);
	fd_drop(&share->generation.lock);
	fd_drop(&share->first_generation_lock);
	shm_watch_drop(&share->shm);
	free(share->temporary);
	free(share->link);
	free(share);
}

struct sweep {
	uv_work_t request;
	const struct setup *setup;
	void (*done)(void *owner);
	void *owner;
};

static void run_sweep(uv_work_t *request)
{
	const struct sweep *sweep = request->data;

	tmp_gc_sweep(sweep->setup->temporary);
	tmp_gc_sweep(sweep->setup->caches);
}

static void finish_sweep(uv_work_t *request, int status)
{
	SCOPED(mem) struct sweep *sweep = request->data;

	if (sweep->done)
		sweep->done(sweep->owner);
}

void scratch_sweep(const struct scratch *scratch, uv_loop_t *loop, void (*done)(void *owner), void *owner)
{
	struct sweep *sweep = xcalloc(1, sizeof *sweep);

	*sweep = (struct sweep){ .request.data = sweep, .setup = scratch->setup, .done = done, .owner = owner };
	uv_queue_work(loop, &sweep->request, run_sweep, finish_sweep);
}

void scratch_leave(struct scratch *scratch)
{
	scratch_abandon_caches(scratch);
	tmp_gc_sweep(scratch->setup->temporary);
	tmp_gc_sweep(scratch->setup->caches);
}

static bool lacks_room(const char *folder, bool complained)
{
	return fs_free_space(folder) < disk_reserve_needed(fs_capacity(folder), complained);
}

bool scratch_is_full(const struct scratch *scratch, const char *last_words)
{
	bool complained = last_words && strstr(last_words, "No space left on device");
	/* That is how a write to a mapping finds no room. */
	bool had_bus_error = last_words && strstr(last_words, "Bus error");

	return lacks_room(scratch->setup->temporary, complained) || lacks_room(scratch->setup->caches, complained) ||
	       lacks_room(shm_folder(), complained || had_bus_error);
}
