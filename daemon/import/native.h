/* native.h - what is particular to the reports of GoogleTest and ctest. */
#pragma once

#include "common/json.h"
#include "daemon/import/import.h"

enum dialect { DIALECT_JUNIT, DIALECT_GTEST, DIALECT_CTEST };

/* By how a file begins. */
enum dialect dialect_of_xml(const char *start);
bool is_gtest_json(const char *start);

/* The PROGRAM of its ids. The caller frees it. */
char *program_of_report(const struct imported *imported, const char *path);

/* For an XML test case: its id, which the caller frees, and what its attributes say of it. */
char *native_begin_case(enum dialect dialect, const char *program, const char **attributes,
			struct imported_attempt *attempt);

/* For a `failure` or `skipped` inside it. */
void native_take_result(enum dialect dialect, const char *element, const char *message,
			struct imported_attempt *attempt);

int import_gtest_json(struct imported *imported, struct buf *text, const char *path, struct err *e);
