/*
 * teller.h - telling the world about a run: --notify-command, --log-file and --progress-issue.
 *
 * A teller speaks only of what is committed, outlives its run until it has said everything, and never disturbs it.
 */
#pragma once

#include "daemon/engine/run.h"

/* NULL if the run has nobody to tell. The other functions accept that. */
struct teller *teller_new(const struct run *run, bool just_submitted);

/* Queues the run's status as it is now. */
void teller_tell(struct teller *teller);

/* Asks for the progress comment to be brought up to date. */
void teller_update_progress(struct teller *teller);
void teller_let_go(struct teller *teller);

void tellers_advance(void);

/* Forgets what was queued since the last commit. */
void tellers_discard(void);
bool tellers_busy(void);
void tellers_close(void);
