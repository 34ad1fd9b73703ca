/*
 * env_watch.h - detects that the interpreter or the project has changed while tests were running.
 *
 * When a check below returns true, the worker blames no test and ends the process as stale, and the daemon takes the
 * fingerprint again. Files that a test is known to have rewritten are ignored. A test may also touch files unnoticed,
 * without changing them, so each check reports only a limited number of changes.
 */
#pragma once

#include "daemon/worker/identity.h"
#include "proto/order.h"

struct env_watch {
	const struct setup *setup;
	struct buf host_identity; /* replaces the probe's list on a cluster, where that cannot be read */
	bool has_reported;        /* A change was reported, and the daemon has started no process since. */
	struct rewrites rewrites;
	struct rewrites forwarded; /* on a cluster, the rewrites that the daemon has been told of */
	int stale_in_a_row, reported_after_pass;
	LIST_OF(int) discounted; /* a test's key, for each of its attempts that did not count */
};

/* The watched files as they were accepted when a process started, and when it may next check them. */
struct env_baseline {
	struct buf identity;
	double next_check, next_check_after_pass;
};

void env_watch_init(struct env_watch *watch, const struct setup *setup);
void env_watch_drop(struct env_watch *watch);

/* Fails if the project's folder or the interpreter is missing. */
int env_watch_find_project(const struct env_watch *watch, struct err *e);

/* The baseline for a new process. The caller drops its `identity`. */
struct env_baseline env_watch_baseline(struct env_watch *watch);

/* Call this before a process's first lease, and before reporting what it has collected or failed to collect. */
bool env_watch_check_process(struct env_watch *watch, struct env_baseline *baseline);

/* Call this after a test that did not pass. Skips can come by the thousand, so not every skip is checked. */
bool env_watch_check_test(struct env_watch *watch, struct env_baseline *baseline, int key, bool has_failed);

/* Call this after a pass, which counts in any case. Otherwise a process in which nothing fails would never notice. */
bool env_watch_check_after_pass(struct env_watch *watch, struct env_baseline *baseline);

/* Call this after a failed check of the GPU. */
bool env_watch_check_command(struct env_watch *watch);
