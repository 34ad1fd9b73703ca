/*
 * job_marks.h - the variables by which a CI system knows the processes of a job. When the job ends, it signals every
 * process that has them, whatever its parent or session.
 */
#pragma once

#include "common/strv.h"

/* Jenkins' BUILD_ID counts as a mark only for a process that may outlive the job. Returns whether `env` had any. */
bool job_marks_remove(struct strv *env, bool outlives_job);
