/* cause.h - the cause of an attempt's outcome, where the outcome alone does not explain it. */
#pragma once

#include <signal.h>

/* A row has the constant, the name that is stored and sent, and the words that a person reads. */
#define CAUSES(ROW)                                                                                                    \
	ROW(CAUSE_XPASS, "xpass", "it passed, but is marked as an expected failure")                                   \
	ROW(CAUSE_TEARDOWN, "teardown", "its teardown failed")                                                         \
	ROW(CAUSE_COLLECTION, "collection", "its file could not be collected")                                         \
	ROW(CAUSE_VANISHED, "vanished", "it was no longer found when its turn came")                                   \
	ROW(CAUSE_GPU_FAULT, "gpu_fault", "the GPU failed its check afterwards")                                       \
	ROW(CAUSE_GPU_UNHEALTHY, "gpu_unhealthy", "the GPU was unhealthy")                                             \
	ROW(CAUSE_UNCHECKED, "unchecked", "the run stopped before the GPU could be checked")                           \
	ROW(CAUSE_DISK_FULL, "disk_full", "the disk was full")                                                         \
	ROW(CAUSE_WORKER_LOST, "worker_lost", "its worker process died or stopped answering")                          \
	ROW(CAUSE_HOST_LOST, "host_lost", "its machine went down")                                                     \
	ROW(CAUSE_DAEMON_LOST, "daemon_lost", "the daemon died")                                                       \
	ROW(CAUSE_DAEMON_STOPPED, "daemon_stopped", "the daemon was stopped")                                          \
	ROW(CAUSE_WINDOW, "window", "the time window closed")                                                          \
	ROW(CAUSE_TIME_LIMIT, "time_limit", "the run reached its time limit")                                          \
	ROW(CAUSE_ALLOCATION, "allocation", "the Slurm allocation ended")                                              \
	ROW(CAUSE_PAUSE, "pause", "the run was paused")                                                                \
	ROW(CAUSE_CANCEL, "cancel", "the run was cancelled")                                                           \
	ROW(CAUSE_EXCLUDED, "excluded", "it was excluded")                                                             \
	ROW(CAUSE_ENVIRONMENT, "environment_changed", "the code or the environment changed")                           \
	ROW(CAUSE_SHARED_GPU, "company", "it did not pass while other tests shared its GPU")                           \
	ROW(CAUSE_USED_PROCESS, "used_process", "it failed after another test had failed in the same process")         \
	ROW(CAUSE_NO_NETWORK, "no_network", "it wanted the network, and its process had only loopback")                \
	ROW(CAUSE_RANK_CRASHED, "rank_crashed", "it passed, although one of its ranks crashed")                        \
	ROW(CAUSE_FOLLOWS_FAILURE, "follows_failure",                                                                  \
	    "it skipped or xfailed after another test had failed in the same process")

enum { MOST_GPUS_NEEDED = 255 };

#define CAUSE_CONSTANT(constant, name, words) constant,
enum cause {
	CAUSE_NONE,
	CAUSES(CAUSE_CONSTANT)
	/* If the test skipped for want of GPUs, it is CAUSE_NEEDS_GPUS plus the number that it asked for. */
	CAUSE_NEEDS_GPUS,
	/* If the process ended, it is CAUSE_SIGNAL plus the signal's number, or CAUSE_EXIT plus the exit code. */
	CAUSE_SIGNAL = CAUSE_NEEDS_GPUS + MOST_GPUS_NEEDED + 1,
	CAUSE_EXIT = CAUSE_SIGNAL + 128,
	CAUSE_COUNT = CAUSE_EXIT + 256,
	CAUSE_SIGABRT = CAUSE_SIGNAL + SIGABRT,
	CAUSE_SIGKILL = CAUSE_SIGNAL + SIGKILL,
};

/* The names as they are stored and sent. That of CAUSE_NONE is NULL. */
extern const char *CAUSE_NAMES[CAUSE_COUNT];

/* An unknown name reads as none. */
enum cause cause_parse(const char *name);

/* Explains the cause of this name. A name that needs no explanation, such as SIGSEGV, is returned as it is. */
const char *cause_in_words(const char *name);
enum cause cause_of_status(int wait_status);

/* The number of GPUs for want of which the test skipped, or 0 if the cause is another. */
static inline int cause_gpus_needed(enum cause cause)
{
	return cause > CAUSE_NEEDS_GPUS && cause < CAUSE_SIGNAL ? (int)cause - CAUSE_NEEDS_GPUS : 0;
}
