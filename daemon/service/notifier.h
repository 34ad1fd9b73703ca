/*
 * notifier.h - sends word of a run: --notify-command, --log-file and --progress-issue.
 *
 * A notifier reports only what is committed. It outlives its run until all is sent, and its failures are only logged.
 */
#pragma once

#include "daemon/engine/run.h"

/* The engine's handler: it keeps a notifier for each live run whose options ask for one. */
void notifiers_on_update(const struct run *run, enum run_update update);

/* For a run that has ended without ever being live. NULL if its options ask for none, which notifier_finish accepts. */
struct notifier *notifier_of(struct scope run, const struct run_spec *spec, const struct strv *env);
void notifier_finish(struct notifier *notifier);

/* Call it after each commit. */
void notifiers_advance(void);

/* Forgets what was queued since the last commit. */
void notifiers_discard(void);
bool notifiers_busy(void);
void notifiers_close(void);
