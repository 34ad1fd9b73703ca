/*
 * snapshot.h - the registers and the top of the stack of each thread of a process, which is stopped only for that.
 *
 * Under Yama's restricted mode only an ancestor may do this, so the keeper does. Unwinding needs no such right.
 */
#pragma once

#include <sys/types.h>

#include "common/buf.h"

enum { MOST_REGISTERS = 33 };

struct thread_snapshot {
	pid_t id;
	char *wait_channel, *problem;               /* with either, the rest is empty */
	uint64_t registers[MOST_REGISTERS], pc, sp; /* in DWARF's order */
	unsigned register_count;
	struct buf stack; /* from `sp` up */
};

struct snapshot {
	pid_t pid;
	int memory; /* a descriptor, or -1 */
	struct thread_snapshot *threads;
	size_t thread_count;
};

/* Of one thread, or with 0 of all. A thread that is slow to stop is left for snapshot_release. */
struct snapshot snapshot_take(pid_t pid, pid_t only_thread);
void snapshot_drop(struct snapshot *snapshot);

/* For a thread that wait() reports as stopped. */
void snapshot_release(pid_t thread, int wait_status);

/* From the process as it is now. */
bool snapshot_read(const struct snapshot *snapshot, uint64_t address, void *bytes, size_t length);
