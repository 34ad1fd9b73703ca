/*
 * project_files.h - the steps of a run's epilogue that answer the `requests` of its discovery.
 *
 * Both work off the loop, and hold the run until they are done. What goes wrong is a failure outside the tests.
 */
#pragma once

#include "daemon/engine/run.h"

/* Writes the project's coverage data and reports, and checks its floor. */
void project_files_combine_coverage(struct run *run);

/* Writes the files of --junitxml and its like. */
void project_files_write_reports(struct run *run);
