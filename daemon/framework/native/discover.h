/* discover.h - the driver's side of a discovery. */
#pragma once

#include "daemon/framework/native/ctest.h"

/* `path` is a member of the job's `programs`. */
void program_of_job(struct program *program, const cJSON *job, const cJSON *path);

void discover_programs(const cJSON *job);
void discover_entries(const cJSON *job, const struct entries *entries);
