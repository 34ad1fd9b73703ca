/* local_paths.h - keeps this machine's folders, and any secret, out of text that is written for strangers. */
#pragma once

#include "common/regex.h"
#include "daemon/intake/repro_source.h"

struct local_paths {
	/* The longest path comes first, since one folder may be inside another. */
	struct local_folder {
		char *path, *shown;
	} * folders;
	size_t count;
	struct regex *patterns[4];
};

/* Adds the folders of a run: its project, interpreter, home and so on. A zeroed `paths` has none. */
void local_paths_add_run(struct local_paths *paths, const struct repro_source *run, const char *state_folder);
void local_paths_drop(struct local_paths *paths);

/* Whether any machine may have this absolute path, as with /usr/bin/env or /opt/rocm/lib. */
bool path_is_of_system(const char *path);

/* Makes the project's paths relative, and gives other folders names such as <tmp>. The caller frees the copy. */
char *local_paths_hidden(const struct local_paths *paths, const char *text);

/* Does that to each string in the tree. */
void local_paths_hide_in(const struct local_paths *paths, cJSON *tree);
