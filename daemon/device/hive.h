/*
 * hive.h - faults that reach beyond one of this host's GPUs.
 *
 * The GPUs of a hive are reset together, and during any reset no new process on the host sees a GPU. A GPU that is in
 * no hive is one by itself.
 */
#pragma once

#include "daemon/core/devices.h"

/* With all GPUs that share a hive with one of these. */
device_set hive_of(device_set devices);

/* The GPUs that a line of the kernel's log names. */
device_set hive_named_in(const char *line);

/* `devices` is empty if it is not known which GPU it was. A reset that `is_ours` says nothing of its health. */
void hive_note_fault(device_set devices, bool is_ours);
void hive_note_pass(device_set devices, double began);

/* In each cycle in which a GPU of it is in use. */
void hive_watch(device_set hive_devices);

/* That many of its faults were a convicted node's doing. */
void hive_explain_faults(device_set devices, int count);

/* Faults are numbered from 1. These give the latest, or 0. */
long hive_last_fault(device_set devices);
long host_last_fault(void);
double host_last_fault_at(void);

struct hive_history {
	int faults; /* that are not explained */
	double watched;
};
struct hive_history hive_history(device_set devices);
