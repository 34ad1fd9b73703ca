/*
 * scheduled_run.h - campaigns that begin later: at a time, or after --before-command.
 *
 * Such a campaign is planned: it has its id, options and environment, but is probed and submitted only when it begins.
 */
#pragma once

#include "daemon/intake/submission.h"

int nights_check(const struct run_spec *spec, struct err *e);

static inline bool night_needs_plan(const struct run_spec *spec)
{
	return spec->every || spec->before_command;
}

/* Returns the campaign, or 0. With --every, the series recurs with these options from now on. */
long nights_plan(const struct run_spec *spec, const char *name, const struct strv *env, struct err *e);
bool night_is_planned(long campaign);
void night_cancel(long campaign);

/* Returns whether it was recurring. */
bool nights_stop(const char *series);

/* Applies --keep, once `newest` has its result. */
void nights_prune(const struct run_spec *spec, long newest);

/* In each cycle. */
void nights_advance(void);
