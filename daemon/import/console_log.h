/* console_log.h - the readers of console logs, one for each runner. They rewrite the text that they read. */
#pragma once

#include "common/regex.h"
#include "daemon/import/ci.h"
#include "daemon/import/import.h"

void import_pytest_log(struct imported *imported, const struct ci_log *log, const char *name);
void import_runner_log(struct imported *imported, char *text, const char *name);
void import_gtest_log(struct imported *imported, char *text, const char *name);
void import_ctest_log(struct imported *imported, char *text, const char *name);

/* A group of the last search as a number, or 0 if it took no part. */
long log_number(const struct regex *regex, const char *line, unsigned group);
