/* `campaignd read`, the helper's side of a query. */
#include <fcntl.h>
#include <unistd.h>

#include "common/fs.h"
#include "daemon/loop/masking.h"
#include "daemon/service/query.h"
#include "daemon/store/view.h"
#include "proto/rpc.h"

struct answering {
	struct query query; /* It comes first, like its `out`, so that either pointer leads here. */
	bool is_for_client, is_document, is_json;
	int fd, write_errno;
	long written;
};

static void write_bytes(struct answering *answering, const char *bytes, size_t length)
{
	if (!answering->write_errno && !fd_write_all(answering->fd, bytes, length))
		answering->write_errno = errno;
	fs_pace_spool(answering->fd, answering->written, answering->written + (long)length);
	answering->written += (long)length;
}

static void write_for_client(struct answering *answering, struct buf *text)
{
	SCOPED(buf) struct buf ready = { 0 };

	if (!answering->query.is_masked)
		(answering->is_json ? mask_json : mask_text)(text);
	SCOPED(json) cJSON *piece = answering->is_document ? cJSON_CreateStringReference(buf_str(text)) : NULL;
	SCOPED(str) char *quoted = json_text(piece);

	if (quoted) /* The pieces of a document share one pair of quotes. */
		quoted[strlen(quoted) - 1] = '\0';
	rpc_add_json(&ready, quoted ? quoted + 1 : buf_str(text));
	write_bytes(answering, ready.data, ready.len);
}

static void drain(struct output_stream *output_stream)
{
	struct answering *answering = (struct answering *)output_stream;

	if (answering->is_for_client)
		write_for_client(answering, &output_stream->text);
	else
		write_bytes(answering, output_stream->text.data, output_stream->text.len);
	buf_truncate(&output_stream->text, 0);
}

void query_begin_document(struct query *query, const char *format)
{
	struct answering *answering = (struct answering *)query;
	SCOPED(str) char *opening = xasprintf("{\"format\":\"%s\",\"text\":\"", format);

	write_bytes(answering, opening, strlen(opening));
	answering->is_document = true;
	answering->is_json = str_equal(format, "jsonl");
}

int query_answer(struct query *query, cJSON *value)
{
	json_print(&query->out.text, value);
	cJSON_Delete(value);
	return value ? 0 : -1;
}

struct signer *query_signer(const struct query *query, struct err *e)
{
	return signer_new(option_text(query->in.params, OPT_rules), loop.home, e);
}

static int compute(struct answering *answering, query_function *function, struct err *e)
{
	struct query *query = &answering->query;
	SCOPED(store) struct store *reader = query->store = store_open_reader(loop.home, e);

	if (!reader)
		return -1;
	if (answering->is_for_client && (store_view_is_stale(reader, query->in.scope.campaign) ||
					 store_view_is_stale(reader, query->in.other.campaign)))
		return err_system(e, "the campaign's results are being changed: try again in a moment");
	if (function(query, e) < 0 || store_check(reader, e) < 0)
		return -1;
	drain(&query->out);
	if (answering->is_document)
		write_bytes(answering, "\"}", 2);
	if (answering->write_errno)
		return err_system(e, "cannot keep the answer in %s: %s", loop.home, strerror(answering->write_errno));
	return 0;
}

static const struct field INPUT_FIELDS[] = {
	FIELD(struct query_input, params),
	FIELD(struct query_input, status),
	FIELD(struct query_input, scope.campaign),
	FIELD(struct query_input, scope.run),
	FIELD(struct query_input, other.campaign),
	FIELD(struct query_input, other.run),
	{ 0 },
};

/*
 * The helper is started through /proc/self/exe, so it is the daemon's very image, even after an upgrade has replaced
 * the file. It is loaded at another address, so the job names its function by the distance from reader_main.
 */
char *reader_job(query_function *function, struct query_input input, bool is_for_client)
{
	SCOPED(json) cJSON *job = codec_encode(INPUT_FIELDS, &input, cJSON_CreateObject());

	json_set_str(job, "home", loop.home);
	json_set_int(job, "function", (intptr_t)function - (intptr_t)reader_main);
	json_set_bool(job, "is_for_client", is_for_client);
	json_set(job, "secrets", masking_export());
	return json_text(job);
}

char *reader_perform(const cJSON *job, int answer)
{
	intptr_t function = (intptr_t)reader_main + json_int(job, "function", 0);
	struct answering answering = { .query.out.drain = drain,
				       .is_for_client = json_bool(job, "is_for_client"),
				       .is_json = true,
				       .fd = answer };
	SCOPED(json) cJSON *ending = cJSON_CreateObject();
	struct err e = { .kind = ERR_SYSTEM, .msg = "the store gave no answer" };

	codec_decode(INPUT_FIELDS, &answering.query.in, job);
	if (compute(&answering, (query_function *)function, &e) < 0) { // NOLINT(performance-no-int-to-ptr)
		SCOPED(buf) struct buf message = { 0 };

		text_add_utf8(&message, e.msg, strlen(e.msg));
		json_set_str(ending, "error", buf_str(&message));
		json_set_bool(ending, "is_bad_input", e.kind == ERR_INPUT);
	}
	json_set_bool(ending, "has_met_damage", store_has_met_damage());
	codec_drop(INPUT_FIELDS, &answering.query.in);
	buf_drop(&answering.query.out.text);
	return json_text(ending);
}

int reader_main(const char *answer_path)
{
	SCOPED(buf) struct buf input = { 0 };
	SCOPED(fd) int answer = answer_path ? open(answer_path, O_WRONLY | O_CLOEXEC) : -1;
	SCOPED(json) cJSON *job =
		answer >= 0 && fd_read_all(STDIN_FILENO, SIZE_MAX / 2, &input) ? json_parse(input.data) : NULL;

	if (!json_str(job, "home")) {
		fputs("campaignd: 'read' is started by the daemon, and was given no job\n", stderr);
		return ERR_INPUT;
	}
	loop.home = json_str(job, "home");
	masking_import(json_get(job, "secrets"));
	SCOPED(str) char *ending = reader_perform(job, answer);

	masking_close();
	return puts(ending) < 0;
}
