/*
 * revision_build.h - checks a revision out in its work tree, runs the user's build command there, and finds out how the
 * tests are to be run on the result. Nothing here blocks the loop, and no process outlives the build or the daemon.
 */
#pragma once

#include "common/strv.h"
#include "daemon/revisions/work_tree.h"

struct revision_build;

/* All of it is copied. */
struct build_order {
	struct tree_source source; /* The search must have claimed its tree. */
	const char *revision;
	const char *newest; /* The bad end. Its history is copied at the first build, in case the user's gc drops it. */
	const char *command;
	double timeout;
	const char *python;     /* The campaign's interpreter, or NULL. */
	const struct strv *env; /* The campaign's environment. */

	/* Two files of this revision's own among the run's artifacts. Their folder is made if need be. */
	const char *output_path;    /* It gets the start and the end of the output, with secrets masked. */
	const char *variables_path; /* It is $CAMPAIGN_ENV. */
};

enum build_end {
	BUILD_SUCCEEDED,
	BUILD_FAILED,      /* This revision cannot be tested: its command failed or ran out of time, for example. */
	BUILD_INTERRUPTED, /* It was cancelled, or the daemon is stopping. That says nothing about the revision. */
	BUILD_IMPOSSIBLE,  /* Neither does this: the repository is gone or the disk is full, so the search should halt.
			    */
};

struct build_result {
	enum build_end end;
	char *problem; /* One masked line, unless it succeeded. */
	double seconds;

	/* After a success, these say where and how to run the tests. */
	char *dir, *python;

	/*
	 * NAME=VALUE, to go on top of the campaign's environment: variables whose paths now lead into the tree, and
	 * then those of $CAMPAIGN_ENV. They may hold secrets, so they must not be stored. The daemon has learnt to mask
	 * those.
	 */
	struct strv variables;
};

/* It is called once, in a later cycle, when no process of the build is left. The build and its result are then freed.
 */
typedef void build_done(void *owner, const struct build_result *result);

struct revision_build *revision_build_start(const struct build_order *order, build_done *done, void *owner);

/* Gives the result of the tree's last build again, without building, as after a restart. That build must have
 * succeeded. */
struct revision_build *revision_build_recall(const struct build_order *order, build_done *done, void *owner);

/* `done` is still called, with BUILD_INTERRUPTED. */
void revision_build_cancel(struct revision_build *build);
