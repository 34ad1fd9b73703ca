/* kernlog.h - reads the GPU driver's new lines from the kernel log, if this user may, and never blocks. */
#pragma once

#include "common/strv.h"
#include "proto/lines.h"

/* The length of "0000:47:00", the part of a PCI address that the partitions of one GPU share. */
enum { BUS_LENGTH = 10 };

struct kernlog {
	int fd; /* -1 if not open */
	struct lines lines;
	struct strv buses;
};

/* If `buses` is not empty, lines about other GPUs are left out, unless they announce a reset. */
void kernlog_open(struct kernlog *log, const struct strv *buses);
void kernlog_read(struct kernlog *log, struct strv *lines);
void kernlog_close(struct kernlog *log);

/* Returns the rest of the line from its PCI address on, or "" if it has none. */
const char *kernlog_bus_in(const char *line);
