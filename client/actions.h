/* actions.h - what the client does for each command. */
#pragma once

#include "client/args.h"

/* Returns the exit code, or -1 with *e set. */
int action_perform(struct invocation *call, struct err *e);

/* follow.c */
int action_wait(struct invocation *call, struct err *e);
int action_watch(struct invocation *call, struct err *e);
int action_diagnose(struct invocation *call, struct err *e);
int action_log(struct invocation *call, struct err *e);

/* Watches a campaign that was just submitted, and ends as `wait` does. */
int follow_to_the_end(const struct invocation *call, long campaign, const cJSON *judging, struct err *e);
