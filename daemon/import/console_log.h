/* console_log.h - the readers of console logs, one for each runner. They rewrite the text that they read. */
#pragma once

#include "daemon/import/ci_log.h"
#include "daemon/import/import.h"
#include "daemon/import/patterns.h"

void import_pytest_log(struct imported *imported, const struct ci_log *log, const char *name);
void import_run_tests_log(struct imported *imported, char *text, const char *name);
void import_gtest_log(struct imported *imported, char *text, const char *name);
void import_ctest_log(struct imported *imported, char *text, const char *name);
