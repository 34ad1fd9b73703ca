/* actions.h - what the client does for each command. All return the exit code, or -1 with *e set. */
#pragma once

#include "client/args.h"

enum { EXIT_INCOMPLETE = 3, EXIT_INTERRUPTED = 130 };

int action_perform(struct invocation *call, struct err *e);

int action_borrow(struct invocation *call, struct err *e);
int action_bundle(struct invocation *call, struct err *e);
int action_inspect(struct invocation *call, struct err *e);
int action_run(struct invocation *call, struct err *e);
int action_web(struct invocation *call, struct err *e);

/* These are in follow.c. */
int action_create(struct invocation *call, struct err *e);
int action_wait(struct invocation *call, struct err *e);
int action_watch(struct invocation *call, struct err *e);
int action_log(struct invocation *call, struct err *e);
int action_diagnose(struct invocation *call, struct err *e);
int action_culprit(struct invocation *call, struct err *e);
int action_findings(struct invocation *call, struct err *e);
