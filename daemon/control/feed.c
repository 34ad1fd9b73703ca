#include "daemon/control/feed.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "common/fs.h"
#include "common/json.h"
#include "common/text.h"
#include "daemon/loop/background.h"
#include "daemon/loop/loop.h"
#include "proto/limits.h"
#include "proto/lines.h"

enum { PIECE_BYTES = 64 << 10, PIECES_IN_A_COMMIT = 8 };

struct feed {
	char *path;
	const struct feed_handlers *handlers;
	void *owner;
	int fd, read_errno;
	ssize_t length;
	struct lines lines;
	long pieces, line_number, outages;
	char piece[PIECE_BYTES];
};

static void read_piece(void *context)
{
	struct feed *feed = context;

	feed->fd = feed->fd < 0 ? open(feed->path, O_RDONLY | O_CLOEXEC) : feed->fd;
	feed->length = feed->fd < 0 ? -1 : read(feed->fd, feed->piece, PIECE_BYTES);
	feed->read_errno = errno;
	lines_feed(&feed->lines, feed->length > 0 ? feed->piece : "\n", feed->length > 0 ? (size_t)feed->length : 1);
}

static int store_piece(struct feed *feed, struct err *e)
{
	if (loop.stopping)
		return err_system(e, "the daemon is stopping: import again");
	if (feed->outages != loop.outages)
		return err_system(e, "the store could not be written: free some space, and import again");
	if (feed->length < 0)
		return err_input(e, "it cannot be read: %s", strerror(feed->read_errno));
	for (const char *line; (line = lines_next(&feed->lines, NULL));) {
		if (!feed->line_number++ && str_starts(line, "\ufeff"))
			line += strlen("\ufeff");
		if (json_count_values(line) > MAX_JSON_VALUES)
			return err_input(e, "line %ld has more than the limit of %d values", feed->line_number,
					 MAX_JSON_VALUES);
		if (line[strspn(line, " \t\r")] && feed->handlers->line(feed->owner, line, e) < 0)
			return err_input(e, "line %ld: %s", feed->line_number, e->msg);
	}
	if (lines_pending(&feed->lines) > MAX_REQUEST_BYTES)
		return err_input(e, "line %ld is longer than the limit of %d MiB", feed->line_number + 1,
				 MAX_REQUEST_BYTES >> 20);
	if (++feed->pieces % PIECES_IN_A_COMMIT == 0)
		loop_commit_soon();
	return 0;
}

static void on_read(void *context)
{
	struct feed *feed = context;
	struct err e;
	bool failed = store_piece(feed, &e) < 0;

	if (!failed && feed->length) {
		offload(read_piece, on_read, feed);
		return;
	}
	fd_drop(&feed->fd);
	feed->handlers->ended(feed->owner, failed ? &e : NULL);
	lines_drop(&feed->lines);
	free(feed->path);
	free(feed);
}

void feed_start(const char *path, const struct feed_handlers *handlers, void *owner)
{
	struct feed *feed = xcalloc(1, sizeof *feed);

	feed->path = xstrdup(path);
	feed->handlers = handlers;
	feed->owner = owner;
	feed->fd = -1;
	feed->outages = loop.outages;
	offload(read_piece, on_read, feed);
}
