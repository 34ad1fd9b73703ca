/* provenance.h - taking a run's fingerprint again, and stopping it if the code under test has changed. */
#pragma once

#include "daemon/engine/run.h"

/* Its fingerprint has just been taken. */
void provenance_trust(struct run *run);
void provenance_doubt(struct run *run);

/* A worker has given up, so it is taken again although the run may have no device. */
void provenance_suspect(struct run *run);

/* Tells a worker which files to watch. */
void provenance_brief_worker(const struct run *run, enum device_kind kind, struct setup *setup);
void provenance_note_batch(struct run *run);

/* A test on a cluster has rewritten this file of the project. */
void provenance_note_rewrite(const struct run *run, const char *file);

/* Until it has been taken again, no process may start. */
bool provenance_is_in_doubt(const struct run *run);

/* `is_wanted` if the run has a device, and means to use it. */
void provenance_advance(struct run *run, bool is_wanted);

bool provenance_knows_host(const struct run *run, const char *host);
void provenance_record_host(struct run *run, const char *host, const char *probe_output);
