/*
 * grouping.h - sorts the files of a run by the surroundings in which discovery must collect them.
 *
 * The plan's groups are merged where they differ only in how their tests are scheduled, since each costs a process. A
 * file that --gpus-for names goes to a group with that number of GPUs. Which files a folder holds is known only once a
 * process has looked, so such a group is open: it collects whatever is not known to belong to another.
 */
#pragma once

#include "daemon/model/plan.h"
#include "proto/limits.h"

/* All that these point to must outlive the grouping. */
struct grouping_rules {
	const struct file_groups *planned;
	int usual_gpus;
	int most_gpus;                   /* 0 on the cpu, where all files have the same. */
	bool has_rule_for[MAX_GPUS + 1]; /* The numbers that --gpus-for gives. */

	/* What --gpus-for gives a test, or 0. */
	int (*gpus_for)(const void *context, const char *nodeid);
	const void *context;
};

struct grouping {
	struct grouping_rules rules;

	/* The first has the run's own surroundings. Each has the files known so far, and 0 GPUs for the usual number.
	 */
	struct file_groups groups;
};

void grouping_init(struct grouping *grouping, const struct grouping_rules *rules,
		   const struct collect_request *request);
void grouping_drop(struct grouping *grouping);

/* The most GPUs that any process of discovery will see. */
int grouping_widest(const struct grouping_rules *rules, const struct collect_request *request);

bool grouping_is_open(const struct grouping *grouping, size_t group);

/* Whether the file is in the group. A file that was not known is first put where it belongs. */
bool grouping_place(struct grouping *grouping, size_t group, const char *file);

/* Whether a file that is not in any group would belong to this one. */
bool grouping_would_take(const struct grouping *grouping, size_t group, const char *file);

/* Whether it is known to be in other groups only. The second appends all such files. */
bool grouping_is_elsewhere(const struct grouping *grouping, size_t group, const char *file);
void grouping_list_elsewhere(const struct grouping *grouping, size_t group, struct strv *files);

/* The plan's group that has the file under that group's label, or an empty one. */
const struct file_group *grouping_planned(const struct grouping *grouping, size_t group, const char *file);
