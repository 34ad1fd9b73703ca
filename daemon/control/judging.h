/*
 * judging.h - judges the nights of a series in a thread, and stores the outcome.
 *
 * One night is judged at a time, because a judgement gives out the numbers of the series' new tests. Besides those
 * that are asked for, it judges each night that the store has marked as due: one that was cancelled, halted, corrected
 * or invalidated, one that follows such a night, and one that an earlier version has left.
 */
#pragma once

#include "daemon/control/request.h"

/* `done` is called on the loop, also if the judgement could not be stored. See night_read for `is_completing`. */
void judging_ask(long campaign, bool is_completing, void (*done)(void *context, bool is_stored), void *context);

/* Answers `series accept`. `campaign` is the newest night that has a result. */
void judging_accept(struct request *request, long campaign);

/* Whether a judgement is due in the campaign's series or, given 0, in any series, and can be waited for. */
bool judging_is_behind(long campaign);

/* Whether the request would show a judgement that is out of date, or remove a night before its marks are stored. */
bool judging_holds_up(const struct request *request);

/* In each cycle. */
void judging_advance(void);
