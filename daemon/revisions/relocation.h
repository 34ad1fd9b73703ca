/* relocation.h - changes the paths that lead into the user's checkout, so that they lead into our work tree. */
#pragma once

#include "daemon/model/build.h"
#include "daemon/model/run_spec.h"
#include "daemon/revisions/work_tree.h"

/* Whether the campaign's folder is in the repository, so that its tests run in the work tree. */
bool relocation_moves_tests(struct tree_source source);

/* Whether the tree is PyTorch's, and its tests still import a torch from elsewhere, such as a wheel. */
bool relocation_leaves_torch_behind(struct tree_source source, const struct build *build);

/*
 * For the options of a trial: --dir, the programs of --gtest, and paths among the runner's arguments. It changes
 * nothing unless the tests move, and does not look at the disk. `linked` is from relocate_linked_words, or NULL.
 */
void relocate_options(struct tree_source source, const cJSON *linked, struct run_spec *spec);

/* The rest look at the disk, so they must not run on the loop. */

/* Returns an object that maps each program or argument which reaches the checkout through a link to its new form. */
cJSON *relocate_linked_words(struct tree_source source, const struct run_spec *spec);

/* Returns a copy of the path, changed if it leads into the checkout. A virtual environment that the tree lacks stays.
 */
char *relocate_path(struct tree_source source, const char *path);

/*
 * Adds NAME=VALUE to `changes` for each variable that has such paths. With `is_built`, a variable that is no search
 * path keeps what only the checkout has, such as a folder of data that git ignores.
 */
void relocate_variables(struct tree_source source, const struct strv *env, bool is_built, struct strv *changes);
