/* regressions.h - the failing tests of a campaign that passed earlier, each with the commits at which it last did. */
#pragma once

#include "daemon/report/baseline_file.h"

/* The repositories whose commits a fingerprint records. */
enum component { COMPONENT_CHECKOUT, COMPONENT_TORCH, COMPONENT_TRITON, COMPONENT_COUNT };
extern const char *const COMPONENT_NAMES[COMPONENT_COUNT];

struct tested_commits {
	char *label;                    /* What a message calls the run, such as "campaign 3". */
	char *commits[COMPONENT_COUNT]; /* Those that were not recorded are NULL. */
	bool is_dirty;                  /* The checkout had changes that were not committed. */
};

/* `fingerprint` may be NULL. */
struct tested_commits tested_commits_of(const cJSON *fingerprint, const char *label);
void tested_commits_drop(struct tested_commits *commits);

struct regression {
	size_t pass; /* Its position in `passes`. */
	long since;  /* The first night on which it failed, or 0 against a baseline. */
};

/* A zeroed one is empty. */
struct regressions {
	/* The first is that of the baseline or the previous night. There are none if the campaign has neither. */
	struct tested_commits *passes;
	size_t pass_count;

	struct regression *items;
	size_t count;
	struct string_index positions; /* By test id, counted from 1. */
};

/*
 * Compares with the baseline, which is a campaign or a file, or without one with the earlier nights of the series. A
 * file that can no longer be collected stands for its tests. This reads every result, so it belongs in a thread.
 */
void regressions_read(struct regressions *regressions, struct store *store, struct scope scope, struct scope baseline,
		      const struct baseline_file *file);
void regressions_drop(struct regressions *regressions);

/* Returns NULL if the test is none. */
const struct regression *regressions_find(const struct regressions *regressions, const char *nodeid);
