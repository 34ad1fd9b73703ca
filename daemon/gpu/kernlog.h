/* kernlog.h - the GPU driver's new lines in the kernel log, where this user may read it. It never blocks. */
#pragma once

#include "common/json.h"
#include "proto/lines.h"

enum { BUS_LENGTH = 10 /* "0000:47:00": partitions differ only in the function */ };

struct kernlog {
	int fd; /* -1 if not open */
	struct lines lines;
	struct strv buses;
};

/* Lines that name a PCI address other than one of `buses` are left out, but for resets, or if that list is empty. */
void kernlog_open(struct kernlog *log, const struct strv *buses);
void kernlog_read(struct kernlog *log, struct strv *lines);
void kernlog_close(struct kernlog *log);

/* Where the line names a PCI address; or "". */
const char *kernlog_bus_in(const char *line);
