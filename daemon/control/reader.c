#include "daemon/control/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "common/fs.h"
#include "common/text.h"
#include "daemon/loop/loop.h"
#include "daemon/loop/masking.h"
#include "daemon/store/view.h"
#include "proto/rpc.h"

struct answering {
	struct query query; /* It comes first, like its outlet, so that either pointer leads here. */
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

	(answering->is_json ? mask_json : mask_text)(text);
	SCOPED(json) cJSON *piece = answering->is_document ? cJSON_CreateStringReference(buf_str(text)) : NULL;
	SCOPED(str) char *quoted = json_text(piece);

	if (quoted)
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

static int compute(struct answering *answering, query_function *function, struct err *e)
{
	struct query *query = &answering->query;
	SCOPED(store) struct store *reader = query->store = store_open_reader(loop.home, e);

	if (!reader)
		return -1;
	if (answering->is_for_client &&
	    (store_view_is_stale(reader, query->scope.campaign) || store_view_is_stale(reader, query->other.campaign)))
		return err_system(e, "the campaign's results are just being changed: ask again");
	if (function(query, e) < 0 || store_check(reader, e) < 0)
		return -1;
	drain(&query->out);
	if (answering->is_document)
		write_bytes(answering, "\"}", 2);
	if (answering->write_errno)
		return err_system(e, "cannot keep the answer in %s: %s", loop.home, strerror(answering->write_errno));
	return 0;
}

/*
 * The helper is started through /proc/self/exe, so it is the daemon's very image, even after an upgrade has replaced
 * the file. It is loaded at another address, but the distance between two of its functions is the same.
 */
static long offset_of_function(query_function *function)
{
	return (intptr_t)function - (intptr_t)reader_main;
}

static query_function *function_at_offset(long offset)
{
	return (query_function *)((intptr_t)reader_main + offset); // NOLINT(performance-no-int-to-ptr)
}

static void put_scope(cJSON *object, struct scope scope)
{
	json_set_int(object, "campaign", scope.campaign);
	json_set_int(object, "run", scope.run);
}

static struct scope scope_in(const cJSON *object)
{
	return (struct scope){ .campaign = json_int(object, "campaign", 0), .run = (int)json_int(object, "run", 0) };
}

char *reader_job(const struct reading *reading, bool is_for_client)
{
	SCOPED(json) cJSON *job = cJSON_CreateObject();

	json_set_str(job, "home", loop.home);
	json_set_int(job, "function", offset_of_function(reading->function));
	json_set_bool(job, "is_for_client", is_for_client);
	put_scope(json_object_at(job, "scope"), reading->scope);
	put_scope(json_object_at(job, "other"), reading->other);
	json_set(job, "secrets", masking_export());
	cJSON_AddItemReferenceToObject(job, "params", (cJSON *)reading->params);
	cJSON_AddItemReferenceToObject(job, "status", (cJSON *)reading->status);
	return json_text(job);
}

char *reader_perform(const cJSON *job, int answer)
{
	struct answering answering = { .query = { .out.drain = drain,
						  .params = json_get(job, "params"),
						  .scope = scope_in(json_get(job, "scope")),
						  .other = scope_in(json_get(job, "other")),
						  .status = json_get(job, "status") },
				       .is_for_client = json_bool(job, "is_for_client"),
				       .is_json = true,
				       .fd = answer };
	SCOPED(json) cJSON *ending = cJSON_CreateObject();
	struct err e = { .kind = ERR_SYSTEM, .msg = "the store gave no answer" };

	if (compute(&answering, function_at_offset(json_int(job, "function", 0)), &e) < 0) {
		SCOPED(buf) struct buf message = { 0 };

		text_add_utf8(&message, e.msg, strlen(e.msg));
		json_set_str(ending, "error", buf_str(&message));
		json_set_bool(ending, "is_bad_input", e.kind == ERR_INPUT);
	}
	json_set_bool(ending, "has_met_damage", store_has_met_damage());
	buf_drop(&answering.query.out.text);
	return json_text(ending);
}

int reader_check(const char *printed, struct err *e)
{
	SCOPED(json) cJSON *ending = json_parse(printed);

	if (!ending)
		return err_system(e, "the process that read the results did not say how that ended");
	if (json_bool(ending, "has_met_damage"))
		store_note_damage();
	if (!json_str(ending, "error"))
		return 0;
	err_format(e, json_bool(ending, "is_bad_input") ? ERR_INPUT : ERR_SYSTEM, "%s", json_str(ending, "error"));
	return -1;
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
