#include "proto/rpc.h"

#include "proto/limits.h"

/* Released clients match these very bytes. */
#define NOTIFICATION_START "{\"jsonrpc\":\"2.0\",\"method\":\"%s\",\"params\":"

#define refuse(e, code, ...) (err_format(e, ERR_INPUT, __VA_ARGS__), code)

int rpc_parse_request(const char *line, size_t length, struct rpc_request *out, struct err *e)
{
	bool is_too_large = json_count_values(line) > MAX_JSON_VALUES;
	SCOPED(json) cJSON *message = strlen(line) == length && !is_too_large ? json_parse(line) : NULL;
	const cJSON *id = cJSON_IsObject(message) ? cJSON_GetObjectItemCaseSensitive(message, "id") : NULL;
	cJSON *params = json_get(message, "params");

	*out = (struct rpc_request){ 0 };
	if (is_too_large)
		return refuse(e, RPC_BAD_INPUT, "the request has more than the limit of %d values", MAX_JSON_VALUES);
	if (!message)
		return refuse(e, RPC_PARSE_ERROR, "the line is not JSON, or nests more than %d deep",
			      CJSON_NESTING_LIMIT);
	if (cJSON_IsString(id) || cJSON_IsNumber(id) || cJSON_IsNull(id))
		out->id = json_copy(id);
	if (!str_equal(json_str(message, "jsonrpc"), "2.0") || !json_str(message, "method") || (id && !out->id))
		return refuse(e, RPC_INVALID_REQUEST,
			      "a request is one object with \"jsonrpc\": \"2.0\", an id, a method and params");
	if (params && !cJSON_IsObject(params))
		return refuse(e, RPC_BAD_INPUT, "params must be an object");
	out->method = xstrdup(json_str(message, "method"));
	out->params = params ? cJSON_DetachItemViaPointer(message, params) : cJSON_CreateObject();
	return 0;
}

void rpc_request_drop(struct rpc_request *request)
{
	cJSON_Delete(request->id);
	cJSON_Delete(request->params);
	free(request->method);
	*request = (struct rpc_request){ 0 };
}

void rpc_write_request(struct buf *out, const char *method, const cJSON *params)
{
	buf_printf(out, "{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"%s\",\"params\":", method);
	json_print(out, params);
	buf_puts(out, "}\n");
}

static void begin_reply(struct buf *out, const cJSON *id, const char *member)
{
	buf_puts(out, "{\"jsonrpc\":\"2.0\",\"id\":");
	json_print(out, id);
	buf_printf(out, ",\"%s\":", member);
}

void rpc_begin_result(struct buf *out, const cJSON *id)
{
	begin_reply(out, id, "result");
}

/* Paths and arguments are bytes; a reply must be UTF-8 whatever they hold. */
void rpc_add_json(struct buf *out, const char *json)
{
	size_t plain = 0, length = strlen(json);

	for (size_t at = 0; at < length;) {
		unsigned c;
		size_t width = json[at] & 0x80 ? utf8_decode(json + at, length - at, &c) : 1;

		if (!width) {
			buf_add(out, json + plain, at - plain);
			buf_puts(out, "\\ufffd");
			plain = at + 1;
		}
		at += width ? width : 1;
	}
	buf_add(out, json + plain, length - plain);
}

static void write_reply(struct buf *out, const cJSON *id, const char *member, const char *value)
{
	begin_reply(out, id, member);
	rpc_add_json(out, value);
	buf_puts(out, RPC_END);
}

void rpc_write_result(struct buf *out, const cJSON *id, const char *result)
{
	write_reply(out, id, "result", result);
}

void rpc_write_error(struct buf *out, const cJSON *id, int code, const char *message)
{
	SCOPED(json) cJSON *error = cJSON_CreateObject();

	json_set_int(error, "code", code);
	json_set_str(error, "message", message);
	SCOPED(str) char *text = json_text(error);

	write_reply(out, id, "error", text);
}

void rpc_write_notification(struct buf *out, const char *method, const char *params)
{
	buf_printf(out, NOTIFICATION_START "%s}\n", method, params);
}

char *rpc_notification_params(char *line, const char *method)
{
	char start[128];
	int length = snprintf(start, sizeof start, NOTIFICATION_START, method);

	if (!str_starts(line, start) || !str_ends(line + length, "}"))
		return NULL;
	line[strlen(line) - 1] = '\0';
	return line + length;
}
