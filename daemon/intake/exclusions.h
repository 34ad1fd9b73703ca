/* exclusions.h - reading the rules by which a run leaves tests out, and finding the rule that covers a test. */
#pragma once

#include "common/index.h"
#include "daemon/intake/skiplist.h"
#include "daemon/model/plan.h"
#include "daemon/model/run_spec.h"

/* Appends the rules of --exclude, --exclude-file and --disabled-tests. The platform must have its `env`. */
int exclusions_read(const struct run_spec *spec, const char *dir, struct skip_platform platform,
		    struct exclusions *rules, struct err *e);

/* Appends a rule for each entry of a located list that holds on the platform. */
void exclusions_add_list(struct exclusions *rules, const struct skiplist *list, struct skip_platform platform);

/* Appends a rule for each test that PyTorch's JSON disables on this platform. `name` is the file's, for errors. */
int exclusions_parse_disabled(const char *text, const char *name, struct skip_platform platform,
			      struct exclusions *rules, struct err *e);

/* Finds rules by their id or name. They must outlive it. Positions count from 1, and 0 means none. */
struct exclusion_index {
	const struct exclusion *rules;
	size_t count;
	struct string_index first;
	size_t *next;                /* For each rule, the next one with the same id or name. */
	struct skip_index *patterns; /* It is NULL if no rule has a pattern. */
	size_t *pattern_rules;       /* For each pattern, its rule. */
};

struct exclusion_index exclusion_index_of(const struct exclusions *rules);
void exclusion_index_drop(struct exclusion_index *index);

/* The rule that covers the test, or NULL. */
const struct exclusion *exclusions_match(const struct exclusion_index *index, const char *nodeid);

/* The cause that is stored for a test that the rule covers: "excluded" by the user, or "disabled" by the project. */
const char *exclusion_cause(const struct exclusion *rule);
