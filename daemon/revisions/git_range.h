/*
 * git_range.h - asks git for the commits between a good and a bad end, or inside a merge. It only reads the repository.
 *
 * Run the command as a task, with the user's environment and GIT_RANGE_TIMEOUT, and give its output to git_range_parse.
 */
#pragma once

#include "daemon/model/revision.h"

enum { GIT_RANGE_TIMEOUT = 120 };

struct git_range {
	char *repository; /* The real path of the checkout's top folder, or of a bare repository. */

	/* The first parents from the oldest good end to the bad one, with both. There are at least two. */
	struct revisions line;

	/*
	 * The position in `line` of each good end, in the order given. One that is not a first parent of the bad end
	 * has the position of the newest commit that both have, and a warning. The last position means that nothing is
	 * left to search for that end.
	 */
	size_t *goods;
	size_t good_count;
	struct strv warnings;
};

/* `folder` is anywhere in the repository. The ends are any names that git knows, and there is at least one good one. */
void git_range_command(const char *folder, const struct strv *goods, const char *bad, struct strv *argv);

/*
 * Asks for the branch that a merge brought in, which ends at `merge->parents.items[side]`; `side` is 1 except in an
 * octopus merge. The line begins with the commit at which the branch forked, which is not one of its own. If the answer
 * is a failure, as for unrelated histories, the merge has no inside to search.
 */
void git_range_inside_command(const char *repository, const struct revision *merge, size_t side, struct strv *argv);

/* `problem` is the task's if that failed, and else NULL. The caller drops `range` even after a failure. */
int git_range_parse(const char *printed, const char *problem, struct git_range *range, struct err *e);
void git_range_drop(struct git_range *range);
