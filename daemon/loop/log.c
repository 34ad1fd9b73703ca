#include "daemon/loop/log.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <syslog.h>
#include <systemd/sd-journal.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/fs.h"
#include "common/timefmt.h"
#include "daemon/loop/masking.h"
#include "proto/home.h"

enum { LARGEST_LOG = 2 << 20, LONGEST_LINE = 2048 };

static struct {
	char path[4096];
	int fd;
	bool journal, detached;
} sink = { .fd = -1 };

static bool stderr_is_journal(void)
{
	struct stat info;

	return fstat(STDERR_FILENO, &info) == 0 &&
	       str_equal(getenv("JOURNAL_STREAM"),
			 FORMATTED("%ju:%ju", (uintmax_t)info.st_dev, (uintmax_t)info.st_ino));
}

static void open_file(void)
{
	fd_drop(&sink.fd);
	sink.fd = open(sink.path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
	if (sink.detached && sink.fd >= 0)
		dup2(sink.fd, STDERR_FILENO);
}

void log_open(const char *home, bool detached)
{
	snprintf(sink.path, sizeof sink.path, "%s/" HOME_LOG, home);
	sink.detached = detached;
	sink.journal = !detached && stderr_is_journal();
	if (!sink.journal)
		open_file();
}

static void write_line(const char *text)
{
	SCOPED(buf) struct buf line = { 0 };

	if (lseek(sink.fd, 0, SEEK_END) > LARGEST_LOG) {
		rename(sink.path, FORMATTED("%s.1", sink.path));
		open_file();
	}
	buf_printf(&line, "%s ", format_rfc3339(wall_now()).text);
	text_add_printable(&line, text, false);
	buf_putc(&line, '\n');
	fd_write_all(sink.fd, line.data, line.len);
	if (!sink.detached)
		fd_write_all(STDERR_FILENO, line.data, line.len);
}

/* A masked line is cut or padded to its old length, so that the loop can append to the file meanwhile. */
static void mask_file(const char *path)
{
	SCOPED(fd) int fd = open(path, O_RDWR | O_CLOEXEC);
	SCOPED(buf) struct buf text = { 0 };

	if (fd < 0 || !fd_read_all(fd, 16UL * LARGEST_LOG, &text) || !text.len)
		return;
	for (char *line = text.data, *end; (end = memchr(line, '\n', text.len - (size_t)(line - text.data)));
	     line = end + 1) {
		*end = '\0';
		SCOPED(str) char *masked = masked_copy(line);
		int length = (int)strlen(line);

		if (str_equal(masked, line))
			continue;
		SCOPED(str) char *fitted = xasprintf("%-*.*s", length, length, masked);

		if (pwrite(fd, fitted, (size_t)length, line - text.data) < 0)
			return;
	}
}

void log_mask_files(void)
{
	mask_file(sink.path);
	mask_file(FORMATTED("%s.1", sink.path));
}

/* The text is cut after it is masked, since half of a secret would not be found. */
static void log_at(int priority, const char *whole)
{
	SCOPED(str) char *masked = masked_copy(whole);
	char text[LONGEST_LINE];

	str_copy(text, sizeof text, masked);
	if (sink.journal)
		sd_journal_send("MESSAGE=%s", text, "PRIORITY=%d", priority, NULL);
	else
		write_line(text);
}

void log_info(const char *format, ...)
{
	char text[4 * LONGEST_LINE];

	FORMAT_INTO(text, format);
	log_at(LOG_INFO, text);
}

void log_warning(const char *format, ...)
{
	char text[4 * LONGEST_LINE];

	FORMAT_INTO(text, format);
	log_at(LOG_WARNING, text);
}

void log_about_run(struct scope run, const char *state, const char *text)
{
	SCOPED(str) char *detail = masked_copy(text);
	SCOPED(str) char *line =
		xasprintf("campaign %ld:%d is %s%s%s", run.campaign, run.run, state, text ? ": " : "", detail);

	if (sink.journal)
		sd_journal_send("MESSAGE=%s", line, "PRIORITY=%d", text ? LOG_NOTICE : LOG_INFO, "CAMPAIGN_ID=%ld",
				run.campaign, "CAMPAIGN_RUN=%d", run.run, "CAMPAIGN_STATE=%s", state, NULL);
	else
		write_line(line);
}
