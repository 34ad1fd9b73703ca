#include "daemon/worker/scratch.h"

#include <math.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/fs.h"
#include "common/text.h"

const char *const CACHE_VARIABLES[] = { "TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR", "TORCH_EXTENSIONS_DIR", NULL };
static const char *const CACHE_FOLDERS[] = { "inductor", "triton", "extensions" };

int scratch_prepare(const struct scratch *scratch, struct err *e)
{
	struct stat info;

	if (fs_make_dirs(scratch->temporary, e) < 0)
		return -1;
	/* It lies in a folder that all users can write. */
	if (lstat(scratch->temporary, &info) < 0 || !S_ISDIR(info.st_mode) || info.st_uid != geteuid())
		return err_system(e, "the temporary folder %s is not this user's own", scratch->temporary);
	return fs_make_dirs(scratch->caches, e);
}

static char *link_path(const struct scratch *scratch, long process)
{
	return xasprintf("%s/%s-p%ld", scratch->caches, scratch->name, process);
}

void scratch_add_variables(const struct scratch *scratch, long process, struct strv *env)
{
	SCOPED(str) char *link = link_path(scratch, process);

	for (size_t i = 0; i < ARRAY_LEN(CACHE_FOLDERS); i++) {
		SCOPED(str) char *folder = xasprintf("%s/%s", link, CACHE_FOLDERS[i]);

		if (strv_contains(&scratch->variables, CACHE_VARIABLES[i]))
			env_set(env, CACHE_VARIABLES[i], folder);
	}
	if (strv_contains(&scratch->variables, "TMPDIR"))
		env_set(env, "TMPDIR", scratch->temporary);
}

void scratch_attach(const struct scratch *scratch, long process)
{
	SCOPED(str) char *generation = xasprintf("%s-g%ld", scratch->name, scratch->generation);
	SCOPED(str) char *link = link_path(scratch, process);
	struct err ignored; /* on a full disk the tests will say so, and their failures are void */

	scratch_prepare(scratch, &ignored);
	for (size_t i = 0; i < ARRAY_LEN(CACHE_FOLDERS); i++) {
		SCOPED(str) char *folder = xasprintf("%s/%s/%s", scratch->caches, generation, CACHE_FOLDERS[i]);

		fs_make_dirs(folder, &ignored);
	}
	unlink(link);
	if (symlink(generation, link) < 0)
		return;
}

bool scratch_is_full(const struct scratch *scratch, const char *last_words)
{
	double room = fmin(fs_free_space(scratch->temporary), fs_free_space(scratch->caches));
	/* By now the test's teardown may have freed a little. */
	bool complained = last_words && strstr(last_words, "No space left on device");

	return room < (complained ? 64 << 20 : DISK_FULL_BYTES);
}

void scratch_drop(struct scratch *scratch)
{
	free(scratch->temporary);
	free(scratch->caches);
	free(scratch->name);
	strv_drop(&scratch->variables);
}
