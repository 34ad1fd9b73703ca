#include "daemon/gpu/kernlog.h"

#include <fcntl.h>
#include <unistd.h>

#include "daemon/gpu/faults.h"
#include "daemon/gpu/sysroot.h"

enum { MOST_READS = 256 };

void kernlog_open(struct kernlog *log, const struct strv *buses)
{
	log->fd = open(SYSTEM_PATH("/dev/kmsg"), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (log->fd >= 0)
		lseek(log->fd, 0, SEEK_END);
	strv_extend(&log->buses, buses->items);
}

const char *kernlog_bus_in(const char *line)
{
	const char *device = strstr(line, "amdgpu ");

	device = device ? device + strlen("amdgpu ") : "";
	return strlen(device) >= BUS_LENGTH && device[4] == ':' && device[7] == ':' ? device : "";
}

static bool concerns_us(const struct kernlog *log, const char *text)
{
	const char *device = kernlog_bus_in(text);

	if (!strstr(text, "amdgpu") && !strstr(text, "kfd") && !strstr(text, "NVRM"))
		return false;
	/* While any GPU is reset, no new process on the host can open a GPU, so every reset concerns us. */
	if (!log->buses.count || !*device || kernel_line_is_reset(text))
		return true;
	STRV_EACH(bus, &log->buses)
		if (!strncmp(device, bus, BUS_LENGTH))
			return true;
	return false;
}

void kernlog_read(struct kernlog *log, struct strv *lines)
{
	for (int reads = 0; log->fd >= 0 && reads < MOST_READS; reads++) {
		char record[8192];
		ssize_t length = read(log->fd, record, sizeof record);

		if (length < 0 && errno == EPIPE) /* The kernel overwrote records that we had not read. */
			continue;
		if (length <= 0)
			return;
		lines_feed(&log->lines, record, (size_t)length);
		/* A record is "level,sequence,time,flags;text", then indented lines of properties. */
		for (const char *line; (line = lines_next(&log->lines, NULL));) {
			const char *text = strchr(line, ';') ? strchr(line, ';') + 1 : line;

			if (*line != ' ' && concerns_us(log, text))
				strv_push(lines, text);
		}
	}
}

void kernlog_close(struct kernlog *log)
{
	fd_drop(&log->fd);
	lines_drop(&log->lines);
	strv_drop(&log->buses);
}
