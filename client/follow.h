/* follow.h - the steps of submitting and following a campaign that `run` shares with other commands. */
#pragma once

#include "client/args.h"

void print_warnings(const cJSON *reply);

/* The method by which `submit`, `run` or `audit` starts its campaign. */
const char *submit_method(const struct invocation *call);

/* Sends a request that makes a run, and prints the warnings in its reply. */
cJSON *submit_and_warn(const char *method, const cJSON *params, struct err *e);

/* Submits with --collect-only, and prints what is found. Returns the exit code, or -1. */
int collect_only(const struct invocation *call, struct err *e);

/* Shows the campaign until it ends or halts, and then returns 0. Otherwise it returns the exit code, or -1. */
int watch_campaign(cJSON *params, bool json, bool live, struct err *e);

/*
 * Tells a run's progress on stderr until it ends or halts, and returns its last status. `subject` begins the sentences
 * that give its state, as "the search is" does.
 */
cJSON *follow_experiment(const char *run, const char *subject, struct err *e);

/* Makes Ctrl-C end this process, with a notice that the campaign goes on. */
void detach_on_ctrl_c(void);

/* Both take the reply of `wait`. */
void print_ending(const cJSON *status, const char *campaign, bool json, bool in_full);
int exit_code_of(const cJSON *status);
