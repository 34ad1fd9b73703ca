/* post_run.h - what follows a run's last verdict: the project's own files, a night's judgement, --keep, and --diagnose.
 */
#pragma once

/* In each cycle. */
void post_run_advance(void);
