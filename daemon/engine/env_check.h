/* env_check.h - taking a run's fingerprint again, and stopping it if the code under test has changed. */
#pragma once

#include "daemon/engine/run.h"

/* Its fingerprint has just been taken. */
void env_check_trust(struct run *run);
void env_check_doubt(struct run *run);

/* A worker has given up, so it is taken again although the run may have no device. */
void env_check_suspect(struct run *run);

/* Tells a worker which files to watch. */
void env_check_brief_worker(const struct run *run, enum device_kind kind, struct setup *setup);
void env_check_note_batch(struct run *run);

/* A test on a cluster has rewritten this file of the project. */
void env_check_note_rewrite(const struct run *run, const char *file);

/* Until it has been taken again, no process may start. */
bool env_check_is_in_doubt(const struct run *run);

/* `is_wanted` if the run has a device, and means to use it. */
void env_check_advance(struct run *run, bool is_wanted);

bool env_check_knows_host(const struct run *run, const char *host);
void env_check_record_host(struct run *run, const char *host, const char *probe_output);
