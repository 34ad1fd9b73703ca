/*
 * notifier.h - telling the world about a run: --notify-command, --log-file and --progress-issue.
 *
 * A notifier speaks only of what is committed, outlives its run until it has said everything, and never disturbs it.
 */
#pragma once

#include "daemon/engine/run.h"

/* NULL if the run has nobody to tell. The other functions accept that. */
struct notifier *notifier_new(const struct run *run, bool just_submitted);
struct notifier *notifier_of(struct scope run, const struct run_spec *spec, const struct strv *env);

/* Queues the run's status as it is now, if --notify-on asks for that: after trouble, or else a change of state. */
void notifier_tell(struct notifier *notifier, bool is_trouble);

/* Asks for the progress comment to be brought up to date. */
void notifier_update_progress(struct notifier *notifier);
void notifier_let_go(struct notifier *notifier);

void notifiers_advance(void);

/* Forgets what was queued since the last commit. */
void notifiers_discard(void);
bool notifiers_busy(void);
void notifiers_close(void);
