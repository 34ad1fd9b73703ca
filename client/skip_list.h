/* skip_list.h - `results --format`: the list goes to stdout, and what the user should know about it to stderr. */
#pragma once

#include "client/args.h"

int print_skip_list(struct invocation *call, struct err *e);
