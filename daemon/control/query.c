/* A long answer waits in a file, so that a client that reads slowly holds neither a thread nor a view of the store. */
#include "daemon/control/query.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include "common/fs.h"
#include "common/text.h"
#include "daemon/loop/background.h"
#include "daemon/loop/masking.h"
#include "daemon/store/view.h"
#include "proto/rpc.h"

enum { LONGEST_IN_MEMORY = 1 << 20, ROOMY_DISK = 256 << 20 };

struct answering {
	struct query query; /* first, like its outlet */
	struct request *request;
	query_function *function;
	bool is_document, is_json, failed;
	struct buf ready;
	int spool, spool_errno;
	long spooled;
	struct err error;
};

static void spool_ready(struct answering *answering)
{
	if (answering->spool < 0)
		answering->spool = fs_free_space(loop.home) < ROOMY_DISK ? memfd_create("answer", MFD_CLOEXEC)
									 : fs_open_spool(loop.home);
	if (!answering->spool_errno &&
	    (answering->spool < 0 || !fd_write_all(answering->spool, answering->ready.data, answering->ready.len)))
		answering->spool_errno = errno;
	fs_pace_spool(answering->spool, answering->spooled, answering->spooled + (long)answering->ready.len);
	answering->spooled += (long)answering->ready.len;
	buf_truncate(&answering->ready, 0);
}

static void drain(struct outlet *outlet)
{
	struct answering *answering = (struct answering *)outlet;

	(answering->is_json ? mask_json : mask_text)(&outlet->text);
	SCOPED(json) cJSON *piece = answering->is_document ? cJSON_CreateStringReference(buf_str(&outlet->text)) : NULL;
	SCOPED(str) char *quoted = json_text(piece);

	if (quoted)
		quoted[strlen(quoted) - 1] = '\0';
	rpc_add_json(&answering->ready, quoted ? quoted + 1 : buf_str(&outlet->text));
	buf_truncate(&outlet->text, 0);
	if (answering->ready.len > LONGEST_IN_MEMORY)
		spool_ready(answering);
}

void query_begin_document(struct query *query, const char *format)
{
	struct answering *answering = (struct answering *)query;

	buf_printf(&answering->ready, "{\"format\":\"%s\",\"text\":\"", format);
	answering->is_document = true;
	answering->is_json = str_equal(format, "jsonl");
}

int query_answer(struct query *query, cJSON *value)
{
	json_print(&query->out.text, value);
	cJSON_Delete(value);
	return value ? 0 : -1;
}

static int compute(struct answering *answering, struct err *e)
{
	struct query *query = &answering->query;
	SCOPED(store) struct store *reader = query->store = store_open_reader(loop.home, e);

	if (!reader)
		return -1;
	store_read_until(reader, &answering->request->is_abandoned);
	if (store_view_is_stale(reader, query->scope.campaign) || store_view_is_stale(reader, query->other.campaign))
		return err_system(e, "the campaign's results are just being changed: ask again");
	if (answering->function(query, e) < 0 || store_check(reader, e) < 0)
		return -1;
	drain(&query->out);
	buf_puts(&answering->ready, answering->is_document ? "\"}" RPC_END : RPC_END);
	if (answering->spool_errno)
		return err_system(e, "cannot keep the answer in %s: %s", loop.home, strerror(answering->spool_errno));
	return 0;
}

static void run_query(void *context)
{
	struct answering *answering = context;

	answering->failed = answering->request->is_abandoned || compute(answering, &answering->error) < 0;
}

static void send_answer(void *context)
{
	SCOPED(mem) struct answering *answering = context;

	if (answering->failed) {
		link_close_file(loop.uv, answering->spool);
		request_fail(answering->request, &answering->error);
	} else {
		request_reply_masked(answering->request, answering->spool, &answering->ready);
	}
	cJSON_Delete(answering->query.status);
	buf_drop(&answering->query.out.text);
	buf_drop(&answering->ready);
}

void request_query(struct request *request, query_function *function, struct scope other, cJSON *status)
{
	struct answering *answering = xcalloc(1, sizeof *answering);

	*answering = (struct answering){ { { .drain = drain }, NULL, request->params, request->scope, other, status },
					 request,
					 function,
					 .is_json = true,
					 .spool = -1 };
	request->is_answered = NULL;
	offload_query(run_query, send_answer, answering);
}
