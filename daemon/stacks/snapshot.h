/*
 * snapshot.h - stops each thread of a process just long enough to copy its registers and the top of its stack.
 *
 * Under Yama's restricted mode only an ancestor may use ptrace, so the keeper does this. Unwinding needs no such right.
 */
#pragma once

#include <sys/types.h>

#include "common/buf.h"

enum { MOST_REGISTERS = 33 };

struct thread_snapshot {
	pid_t id;
	char *wait_channel, *problem;           /* If either is set, the rest is empty. */
	uint64_t registers[MOST_REGISTERS], sp; /* in DWARF's order */
	unsigned register_count;
	struct buf stack; /* from `sp` up */
};

struct snapshot {
	pid_t pid;
	int memory; /* a descriptor, or -1 */
	struct thread_snapshot *threads;
	size_t thread_count;
};

/* Copies one thread, or with 0 all. A thread that stops too late stays traced until snapshot_release. */
struct snapshot snapshot_take(pid_t pid, pid_t only_thread);
void snapshot_drop(struct snapshot *snapshot);

/* Lets a thread go on that wait() has reported as stopped. */
void snapshot_release(pid_t thread, int wait_status);

/* Reads from the live process, not from the copy. */
bool snapshot_read(const struct snapshot *snapshot, uint64_t address, void *bytes, size_t length);
