/* ctest.h - the tests of a CMake build, as ctest lists them and would run them. */
#pragma once

#include "daemon/framework/framework.h"
#include "daemon/framework/native/child.h"

/* The suite of all entries that are not expanded. */
#define CTEST_SUITE "ctest"

struct entry {
	char *name; /* unique */
	cJSON *properties;
	struct program program; /* no argv if ctest found no executable */
	size_t *depends, depend_count;
	size_t group;   /* the same for all that dependencies connect */
	bool is_needed; /* by one that is not its fixture's cleanup; or it sets one up, or cleans one up */
};

/* Each comes after those that it depends on. */
struct entries {
	struct entry *items;
	size_t count;
};

/* Asks ctest, given its arguments. Returns NULL or the problem, which the caller frees. */
char *ctest_list(const char *build, const cJSON *arguments, struct entries *entries);
void ctest_read_listing(const cJSON *listing, double usual_timeout, struct entries *entries);
void entries_drop(struct entries *entries);

/* Whether a list of the first has a word of a list of the second. */
bool entries_share(const struct entry *a, const char *a_list, const struct entry *b, const char *b_list);

/* A warning for each property that some have, and that we do not honour. */
void ctest_warn(const struct entries *entries, cJSON *warnings);

/* 0 if it has none. */
double entry_timeout(const struct entry *entry);

struct entry_result {
	enum { ENTRY_PASSED, ENTRY_SKIPPED, ENTRY_FAILED, ENTRY_NOT_RUN, ENTRY_CRASHED } outcome;
	char *message;
	struct child child;
};

/* As the node that has begun, or else on the side: unheard, and within a limit that it keeps itself. */
void entry_run(const cJSON *job, const struct entry *entry, bool is_node, struct entry_result *result);
void entry_result_drop(struct entry_result *result);

/* A PCRE for one of CMake's regular expressions. The caller frees it. */
char *ctest_pattern(const char *expression);

/* What native.c asks in the daemon. */
struct runner_rules ctest_runner_rules(struct project project);
void ctest_add_job_fields(struct project project, struct setup *setup);
void ctest_add_repro(struct buf *command, const cJSON *options, const struct strv *nodeids);

/* Finds the files for the fingerprint. Returns NULL, or why the run is refused, which the caller frees. */
char *ctest_probe(const cJSON *request, struct strv *lists, struct strv *programs);

/* The driver's whole work for a job. Returns its exit status. */
int ctest_drive(const cJSON *job);
void ctest_discover(const cJSON *job, const struct entries *entries);
