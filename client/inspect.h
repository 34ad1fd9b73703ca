/* inspect.h - tail and stack. */
#pragma once

#include "client/args.h"
#include "client/screen.h"

int action_inside(struct invocation *call, struct err *e);

/* One slot's answer, under a heading. */
void put_inspection(struct screen *screen, const cJSON *inspection);
