/* cause.h - the cause of an attempt's outcome, where the outcome alone does not explain it. */
#pragma once

#include <signal.h>

enum cause {
	CAUSE_NONE,
	CAUSE_XPASS,
	CAUSE_TEARDOWN,
	CAUSE_COLLECTION,
	CAUSE_VANISHED,
	CAUSE_GPU_FAULT,
	CAUSE_GPU_UNHEALTHY,
	CAUSE_UNCHECKED,
	CAUSE_DISK_FULL,
	CAUSE_WORKER_LOST,
	CAUSE_HOST_LOST,
	CAUSE_DAEMON_LOST,
	CAUSE_DAEMON_STOPPED,
	CAUSE_WINDOW,
	CAUSE_ALLOCATION,
	CAUSE_PAUSE,
	CAUSE_CANCEL,
	CAUSE_EXCLUDED,
	CAUSE_ENVIRONMENT,
	CAUSE_SHARED_GPU,
	CAUSE_USED_PROCESS,
	CAUSE_FOLLOWS_FAILURE,
	/* If the process ended, it is CAUSE_SIGNAL plus the signal's number, or CAUSE_EXIT plus the exit code. */
	CAUSE_SIGNAL,
	CAUSE_EXIT = CAUSE_SIGNAL + 128,
	CAUSE_COUNT = CAUSE_EXIT + 256,
	CAUSE_SIGABRT = CAUSE_SIGNAL + SIGABRT,
	CAUSE_SIGKILL = CAUSE_SIGNAL + SIGKILL,
};

/* The names as they are stored and sent. That of CAUSE_NONE is NULL. */
extern const char *CAUSE_NAMES[CAUSE_COUNT];

/* An unknown name reads as none. */
enum cause cause_parse(const char *name);
enum cause cause_of_status(int wait_status);
