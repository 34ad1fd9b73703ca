/* native_reports.h - what is particular to the reports of GoogleTest, ctest and Catch2. */
#pragma once

#include "common/index.h"
#include "daemon/import/import.h"
#include "daemon/import/junit_id.h"

enum dialect { DIALECT_JUNIT, DIALECT_GTEST, DIALECT_CTEST, DIALECT_CATCH2 };

/* These judge by the start of a file. A report of Catch2 is recognised later, by its suite. */
enum dialect dialect_of_xml(const char *start);
bool is_gtest_json(const char *start);

/* One report of a GoogleTest program, in XML or JSON. */
struct gtest_report {
	struct imported *imported;
	const char *path;
	char *program;
	struct string_index names; /* how many tests have had each */
	bool last_never_started;
};

struct gtest_report gtest_report_of(struct imported *imported, const char *path);
void gtest_report_drop(struct gtest_report *report);

/* The id of the next test that is called "Suite.Test". The caller frees it. */
char *gtest_next_id(struct gtest_report *report, const char *name);

/* These set the attempt from a <testcase>, and return its id, which the caller frees, or NULL if it has no name. */
char *gtest_begin_xml_case(struct gtest_report *report, const char **attributes, struct imported_attempt *attempt);
char *ctest_begin_case(const char **attributes, struct imported_attempt *attempt);

/* The caller frees these ids. Catch2's is "PROGRAM::NAME" or "PROGRAM::Fixture.NAME"; `program` may be NULL. */
char *ctest_nodeid(const char *name);
char *catch2_nodeid(const char *program, const char *suite, const struct case_names *names);

/* Takes a failure's message from its traceback, and makes a signal there its cause. */
void catch2_end_case(struct imported_attempt *attempt);

/* Returns whether the case is a test. One without a name holds what failed outside the tests. */
bool gtest_end_case(struct gtest_report *report, const char *nodeid, const struct imported_attempt *attempt);

/*
 * Renames the second test of one name to NAME[2], as a campaign does, among the attempts from `first` on. `numbers` has
 * ctest's number of each attempt's test. If it is NULL, each attempt is another test.
 */
void ctest_number_duplicates(struct imported *imported, size_t first, const long *numbers);

/* Applies a <failure>, <error> or <skipped> element of a test case to its attempt. */
void native_take_result(enum dialect dialect, const char *element, const char *message,
			struct imported_attempt *attempt);

int import_gtest_json(struct imported *imported, struct buf *text, const char *path, struct err *e);
