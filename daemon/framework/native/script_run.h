/* script_run.h - the driver runs a bundle's repro.sh in place of a test, so that it has a test's GPUs and limits. */
#pragma once

/* Runs the job's `script` for the first lease. It has failed unless it exits with 0. */
void script_run(void);
