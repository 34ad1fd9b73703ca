/* run_commands.h - the changes that the rest of the daemon may ask of a live run, besides those in run.h. */
#pragma once

#include "daemon/core/trial.h"
#include "daemon/engine/run.h"

/* Call it when run_steer has resumed the run, with the flags of `campaign resume`. */
void run_override(struct run *run, bool accept_environment, bool ignore_window);

/* Cancels the run, and keeps its verdicts out of the campaign's latest view. */
void run_invalidate(struct run *run);

struct run_change {
	const struct run_spec *before, *given; /* the run's options until now, and those of the request */
	bool changes_window, changes_timeout;
	bool replaces_exclusions; /* The rules are all that hold from now on. Otherwise they are added. */
	const struct exclusions *rules;
};

/* Completes a `campaign set`, after run_reconfigure: it records the change, and applies it to the work under way. */
void run_apply_change(struct run *run, const struct run_change *change);

/* The post-run step that may begin now, if any. Call it in each cycle. */
enum post_run run_due_post_run(struct run *run);

/* Notes that this step has begun, and returns the run, which stays in memory until run_end_post_run. */
struct run *run_begin_post_run(struct run *run);

/* Unless the step `is_done`, it is due again. The run may have been dropped meanwhile, and is then freed here. */
void run_end_post_run(struct run *run, bool is_done);

/* Takes the number for the next trial of an experiment. */
int run_new_trial_number(struct run *run);

/* Notes that the run has no further trial to start until one of its trials ends. */
void run_await_trials(struct run *run);

/*
 * Notes what an experiment is doing itself, and in `detail` (or NULL) how its status says that. While there is such
 * work the run stays in memory, even if it is dropped; so with OWN_WORK_NONE it may be freed here.
 */
void run_set_own_work(struct run *run, enum own_work work, const char *detail);

/* Whether the trial has nothing more of use to run. */
bool run_trial_is_over(const struct run *trial);

/* Fills in how the trial's first process ended. Returns false if the trial's changes or build kept it from starting at
 * all. */
bool run_trial_facts(const struct run *trial, struct trial_facts *facts);

/* Ends a trial that is over, and passes what it has learnt about the project on to its parent. */
void run_end_trial(struct run *trial);

/* Ends an experiment. `answer` is the JSON text that its status will show. */
void run_conclude(struct run *run, const char *answer);
