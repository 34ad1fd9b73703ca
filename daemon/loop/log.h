/* log.h - the daemon's own log: the journal when systemd has connected it, and otherwise a file of bounded size. */
#pragma once

#include "daemon/store/store.h"

/* With `detached`, stderr becomes the log file; otherwise lines go to both. */
void log_open(const char *home, bool detached);

/* Masks the log files again, for secrets that we learnt after a line was written. Any thread may call it. */
void log_mask_files(void);

PRINTF_LIKE(1, 2) void log_info(const char *format, ...);
PRINTF_LIKE(1, 2) void log_warning(const char *format, ...);

/* In the journal this has CAMPAIGN_ID, CAMPAIGN_RUN and CAMPAIGN_STATE fields. */
void log_about_run(struct scope run, const char *state, const char *text);
