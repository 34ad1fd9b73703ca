/* ci_jobs.h - cancels the runs that are tied to a CI job, once that job has ended. */
#pragma once

#include "daemon/model/run_spec.h"

#define CI_JOB_HAS_ENDED "it is cancelled, since its CI job has ended"

/* Whether the options name a job, and that has ended. While it has not, this asks for a cycle in which to look again.
 */
bool ci_job_has_ended(const struct run_spec *spec);

/* Call it in each cycle before the runs move, so that a new daemon starts no test for a job that is gone. */
void ci_jobs_advance(void);
