/*
 * hive.h - faults that reach beyond one of this host's GPUs.
 *
 * A hive is a group of linked GPUs that the driver resets together. A GPU with no links counts as a hive of one. During
 * any reset, no new process on the host sees a GPU.
 */
#pragma once

#include "daemon/core/devices.h"

/* Returns these GPUs, and all that share a hive with one of them. */
device_set hive_of(device_set devices);

/* Fills in hive_of for each entry of the table of GPUs. */
void hive_table(device_set *hives);

/* The GPUs that a line of the kernel's log names. */
device_set hive_named_in(const char *line);

/* `devices` is empty if the GPU is not known. A reset that we caused (`is_ours`) does not count against the hive. */
void hive_note_fault(device_set devices, bool is_ours);
void hive_note_pass(device_set devices, double began);

/* Adds to the hive's time in use. Call it in each cycle in which one of its GPUs is in use. */
void hive_note_use(device_set hive_devices);

/* Takes `count` faults off the history, because a test was found to have caused them. */
void hive_explain_faults(device_set devices, int count);

/* Faults are numbered from 1. These give the number, or 0, and the monotonic time of the latest. */
long hive_last_fault(device_set devices);
long host_last_fault(void);
double host_last_fault_at(void);

struct hive_history {
	int faults;     /* those that no test is known to have caused */
	double watched; /* seconds in use */
};
struct hive_history hive_history(device_set devices);
