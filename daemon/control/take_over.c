/* import of an export: a piece is read off the loop, and stored in the next cycle. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/fs.h"
#include "common/text.h"
#include "daemon/control/methods.h"
#include "daemon/engine/status.h"
#include "daemon/import/handover.h"
#include "daemon/loop/background.h"
#include "daemon/store/runs.h"
#include "proto/limits.h"
#include "proto/lines.h"

enum { PIECE_BYTES = 256 << 10 };

struct taking {
	struct request *request;
	const char *path;
	int fd, read_errno;
	ssize_t length;
	struct lines lines;
	long line_number, outages;
	struct handover handover;
};

static void read_piece(void *context)
{
	struct taking *taking = context;
	SCOPED(mem) char *bytes = xcalloc(1, PIECE_BYTES);

	taking->fd = taking->fd < 0 ? open(taking->path, O_RDONLY | O_CLOEXEC) : taking->fd;
	taking->length = taking->fd < 0 ? -1 : read(taking->fd, bytes, PIECE_BYTES);
	taking->read_errno = errno;
	lines_feed(&taking->lines, taking->length > 0 ? bytes : "\n", taking->length > 0 ? (size_t)taking->length : 1);
}

static int store_piece(struct taking *taking, struct err *e)
{
	if (taking->outages != loop.outages || loop.stopping)
		return err_system(e, "%s: import again",
				  loop.stopping ? "the daemon is stopping" : "the store could not be written");
	if (taking->length < 0)
		return err_input(e, "cannot read %s: %s", taking->path, strerror(taking->read_errno));
	for (const char *line; (line = lines_next(&taking->lines, NULL));) {
		if (!taking->line_number++ && str_starts(line, "\ufeff"))
			line += strlen("\ufeff");
		if (handover_take_line(&taking->handover, line, e) < 0)
			return err_input(e, "%s, line %ld: %s", taking->path, taking->line_number, e->msg);
	}
	if (lines_pending(&taking->lines) > MAX_REQUEST_BYTES)
		return err_input(e, "%s, line %ld: it is longer than %d MB", taking->path, taking->line_number + 1,
				 MAX_REQUEST_BYTES >> 20);
	return !taking->length && handover_finish(&taking->handover, e) < 0
		       ? err_input(e, "%s: %s", taking->path, e->msg)
		       : 0;
}

static void on_read(void *context)
{
	struct taking *taking = context;
	struct scope view = { taking->handover.campaign, LATEST_VIEW };
	struct err e;
	bool failed = store_piece(taking, &e) < 0;

	if (!failed && taking->length) {
		offload(read_piece, on_read, taking);
		return;
	}
	if (failed) {
		SCOPED(json) cJSON *ids = cJSON_CreateArray();

		json_push_num(ids, (double)view.campaign);
		if (taking->outages == loop.outages)
			remove_campaigns(ids);
		request_fail(taking->request, &e);
	} else {
		cJSON *reply = status_of(view);

		json_set_int(reply, "run", 1);
		json_array_at(reply, "mismatches");
		request_reply(taking->request, reply);
	}
	fd_drop(&taking->fd);
	lines_drop(&taking->lines);
	handover_drop(&taking->handover);
	free(taking);
}

void take_over_export(struct request *request)
{
	const char *name = json_str(request->params, "name");
	struct err e;

	if (json_count(request->params, "files") > 1 || json_get(request->params, "into")) {
		request_refuse(request, "an export is a whole campaign: import it alone, and without --into");
		return;
	}
	if (check_campaign_name(name, &e) < 0) {
		request_fail(request, &e);
		return;
	}
	struct taking *taking = xcalloc(1, sizeof *taking);

	*taking = (struct taking){ request, json_first(json_get(request->params, "files"))->valuestring, -1,
				   .outages = loop.outages,
				   .handover = { loop.store, store_add_campaign(loop.store, name, wall_now()),
						 .runs = cJSON_CreateArray() } };
	offload(read_piece, on_read, taking);
}
