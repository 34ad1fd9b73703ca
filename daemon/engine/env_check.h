/* env_check.h - takes a run's fingerprint again, and halts the run if the code under test has changed. */
#pragma once

#include "daemon/engine/run.h"

/* The run has just been submitted, so its fingerprint needs no check for a moment. */
void env_check_note_fresh(struct run *run);

/* The first asks for a check once the run has a device. The second does not wait for one, as a worker has given up. */
void env_check_request(struct run *run);
void env_check_request_now(struct run *run);

/* Whether a check is due or under way. No test process may start until it is over. */
bool env_check_is_pending(const struct run *run);

/* Call it in each cycle. The check `is_wanted` if the run has a device and means to use it. */
void env_check_advance(struct run *run, bool is_wanted);

/* Returns true once after the run has taken on code that changed before its first test. */
bool env_check_take_new_code(struct run *run);

/* Tells a worker which files to watch. */
void env_check_set_up_worker(const struct run *run, enum device_kind kind, struct setup *setup);
void env_check_note_batch(struct run *run);

/* A test on a cluster has rewritten this file of the project. */
void env_check_note_rewrite(const struct run *run, const char *file);

/* Each host of a cluster is probed once, and the user is told if it differs from the first. */
bool env_check_knows_host(const struct run *run, const char *host);
void env_check_record_host(struct run *run, const char *host, const char *probe_output);
