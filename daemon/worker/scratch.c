#include "daemon/worker/scratch.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/fs.h"
#include "common/hash.h"
#include "daemon/core/disk_reserve.h"
#include "daemon/worker/tmp_gc.h"

/* Tests make Unix sockets in their temporary folder, whose paths have at most 107 bytes. */
enum { TEMPORARY_NAME_DIGITS = 3, MOST_NAMES_TRIED = 64, MOST_CITATIONS = 64 };

const char *const CACHE_VARIABLES[] = { "TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR", "TORCH_EXTENSIONS_DIR", NULL };
static const char *const CACHE_FOLDERS[] = { "inductor", "triton", "extensions" };

int scratch_prepare(const struct scratch *scratch, struct err *e)
{
	const char *temporary = scratch->setup->temporary, *caches = scratch->setup->caches;

	if (fs_make_dirs(temporary, e) < 0)
		return -1;
	/* It lies in a folder that all users can write, so another user could have created it. */
	if (!fs_is_own_dir(temporary))
		return err_system(e, "the temporary folder %s is not this user's own", temporary);
	/* Its parents are not created, since a state folder that was deleted must stay deleted. */
	if (mkdir(caches, 0700) < 0 && errno != EEXIST)
		return err_system(e, "cannot create the folder %s: %s", caches, strerror(errno));
	return 0;
}

void scratch_abandon_caches(struct scratch *scratch)
{
	fd_drop(&scratch->current.lock);
	scratch->current.lock = -1;
}

static char *generation_path(const struct scratch *scratch, long number)
{
	return xasprintf("%s/%s-g%ld", scratch->setup->caches, scratch->setup->name, number);
}

static struct generation new_generation(struct scratch *scratch)
{
	SCOPED(str) char *folder = generation_path(scratch, scratch->generations);

	return (struct generation){ scratch->generations++, tmp_gc_create(folder) };
}

/* On a full disk this can fail. The tests then fail too, and those failures do not count. */
static void link_to_generation(const struct scratch_share *share)
{
	SCOPED(str) char *generation = generation_path(share->scratch, share->generation.number);

	mkdir(generation, 0700); /* A test may have deleted it. */
	for (size_t i = 0; i < ARRAY_LEN(CACHE_FOLDERS); i++)
		mkdir(FORMATTED("%s/%s", generation, CACHE_FOLDERS[i]), 0700);
	unlink(share->link);
	if (symlink(basename(generation), share->link) < 0)
		return;
}

void scratch_attach(struct scratch_share *share)
{
	struct scratch *scratch = share->scratch;

	if (scratch->current.lock < 0)
		scratch->current = new_generation(scratch);
	fd_drop(&share->first_generation_lock);
	share->first_generation_lock = share->generation.lock;
	share->generation =
		(struct generation){ scratch->current.number, fcntl(scratch->current.lock, F_DUPFD_CLOEXEC, 0) };
	link_to_generation(share);
}

static void make_temporary(const char *parent, struct scratch_share *share)
{
	for (size_t tries = 0; tries < MOST_NAMES_TRIED; tries++) {
		str_assign_owned(&share->temporary,
				 xasprintf("%s/%s", parent, random_hex(TEMPORARY_NAME_DIGITS + tries / 8).hex));
		share->temporary_lock = tmp_gc_create(share->temporary);
		if (share->temporary_lock >= 0 || errno != EEXIST)
			break;
	}
	if (share->temporary_lock < 0)
		str_assign(&share->temporary, parent);
}

static void set_variables(const struct scratch_share *share, struct strv *env)
{
	STRV_EACH(name, &share->scratch->setup->scratch_variables) {
		int cache = str_index(CACHE_VARIABLES, ARRAY_LEN(CACHE_FOLDERS), name);

		env_set(env, name,
			cache < 0 ? share->temporary : FORMATTED("%s/%s", share->link, CACHE_FOLDERS[cache]));
	}
}

struct scratch_share *scratch_share(struct scratch *scratch, long process, bool is_apart, struct strv *env)
{
	struct scratch_share *share =
		NEW(struct scratch_share, .scratch = scratch, .generation.lock = -1, .first_generation_lock = -1);

	scratch_prepare(scratch, IGNORE_ERROR);
	share->link = xasprintf("%s/%s-p%ld", scratch->setup->caches, scratch->setup->name, process);
	make_temporary(scratch->setup->temporary, share);
	shm_watch_begin(&share->shm, share->temporary_lock);
	if (is_apart) {
		share->generation = new_generation(scratch);
		link_to_generation(share);
	} else {
		scratch_attach(share);
	}
	set_variables(share, env);
	return share;
}

static void cite_within(struct scratch_share *share, const char *folder, const char *text)
{
	SCOPED(str) char *prefix = xasprintf("/%s/", basename(folder));

	for (int count = 0; count < MOST_CITATIONS && (text = strstr(text, prefix)); count++) {
		text += strlen(prefix);
		size_t length = strcspn(text, " \t\r\n\"'`:,;()[]<>\\");
		SCOPED(str) char *path = xstrndup(text, length - (length && text[length - 1] == '.'));

		tmp_gc_note_cited(share->generation.lock, path);
		share->is_cited = true;
	}
}

void scratch_keep_cited(struct scratch_share *share, const char *text)
{
	if (!text)
		return;
	SCOPED(str) char *generation = generation_path(share->scratch, share->generation.number);

	cite_within(share, share->link, text);
	cite_within(share, generation, text);
}

void scratch_release(struct scratch_share *share)
{
	if (shm_has_changed(&share->shm))
		shm_scan(&share->shm, &(struct process_list){ 0 });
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

static bool lacks_space(const char *folder, bool had_enospc)
{
	return fs_free_space(folder) < disk_reserve_needed(fs_capacity(folder), had_enospc);
}

bool scratch_is_full(const struct scratch *scratch, const char *failure_text)
{
	bool had_enospc = failure_text && strstr(failure_text, "No space left on device");
	/* A write to a mapped file gets SIGBUS if there is no space for it. */
	bool had_bus_error = failure_text && strstr(failure_text, "Bus error");

	return lacks_space(scratch->setup->temporary, had_enospc) || lacks_space(scratch->setup->caches, had_enospc) ||
	       lacks_space(shm_folder(), had_enospc || had_bus_error);
}
