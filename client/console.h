/*
 * console.h - what `run --ci` prints for the log of a CI job: progress at intervals, each cluster's first failure as
 * it comes, and a closing list. On GitHub Actions it adds annotations and the step summary.
 *
 * The console asks the daemon for details by itself, in short requests. One that fails only leaves that detail out.
 */
#pragma once

#include "common/json.h"

struct console;

/*
 * Call this before anything is printed: from here on, no text that the client prints can be taken for a command of the
 * CI system. With `json`, the console writes to stderr, and leaves stdout to the final status.
 */
struct console *console_new(bool json);
void console_drop(struct console **console);

/* Names the campaign, once it has been submitted. */
void console_follow(struct console *console, long campaign);

/* A text_listener for all the events of `watch`, from the first. */
void console_event(void *console, const char *text);

/* Prints a line of progress if one is due. Call it about once a second, also while no event comes. */
void console_tick(struct console *console);

/*
 * Prints the closing list, the comparison with the baseline and the counts; with `json` the caller prints the status
 * too. It is the reply of `wait`, or of `cancel` or `status` if the job cannot wait. Write the job's files first.
 */
void console_close(struct console *console, const cJSON *final_status);
