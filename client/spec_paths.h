/*
 * spec_paths.h - the paths in a spec.
 *
 * The daemon knows only absolute paths. In the file, paths are relative to the file's own folder, and the project's
 * folder is written ${dir} inside other text, such as a variable's value.
 */
#pragma once

#include "proto/spec_entries.h"

#define DIR_MARK "${dir}"

struct spec_place {
	const char *name;     /* What messages call the file. */
	const char *folder;   /* Its paths are relative to this. */
	bool is_project_file; /* It is a campaign.yaml. */
};

/*
 * Makes the paths of the entries absolute, and their tests relative to the folder that is tested, which it returns.
 * `typed` has the options of the command line. The caller frees the result, as it does those below.
 */
char *spec_paths_resolve(struct spec_entries *entries, const struct spec_place *place, cJSON *typed, const char *cwd);

/* Returns the folder that a clone copies: the git checkout that holds `dir`, or else `dir` itself. */
char *checkout_of(const char *dir);

/* Returns `path` relative to `folder`. Both are absolute. */
char *path_from(const char *folder, const char *path);
