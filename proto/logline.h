/* logline.h - an event as a line of a campaign's log, for `log`, a piped `watch` and --log-file. */
#pragma once

#include "common/json.h"

/* Appends one printable line. Events that only repeat others add nothing; `brief` also leaves out routine ones. */
void logline_add(struct buf *out, const cJSON *event, bool brief);
