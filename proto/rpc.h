/* rpc.h - JSON-RPC 2.0 envelopes, one to a line. */
#pragma once

#include "common/json.h"

enum rpc_error {
	RPC_PARSE_ERROR = -32700,
	RPC_INVALID_REQUEST = -32600,
	RPC_NO_METHOD = -32601,
	RPC_BAD_INPUT = -32602,
	RPC_SYSTEM = -32000,
	RPC_STOPPING = -32001, /* nothing was done; ask the next daemon */
};

struct rpc_request {
	cJSON *id; /* NULL in a notification, which gets no reply */
	char *method;
	cJSON *params; /* always an object */
};

/* Returns 0 or an rpc_error. Either way the caller drops *out, whose id may be set. */
int rpc_parse_request(const char *line, size_t length, struct rpc_request *out, struct err *e);
void rpc_request_drop(struct rpc_request *request);

void rpc_write_request(struct buf *out, const char *method, const cJSON *params);

/* `result` and `params` are JSON text. */
void rpc_write_result(struct buf *out, const cJSON *id, const char *result);
void rpc_write_notification(struct buf *out, const char *method, const char *params);
/* The params of a line that rpc_write_notification wrote for this method, cut out in place; or NULL. */
char *rpc_notification_params(char *line, const char *method);
void rpc_write_error(struct buf *out, const cJSON *id, int code, const char *message);

/* A result in pieces: begin it, add whole characters of its JSON text, and put RPC_END. */
#define RPC_END "}\n"
void rpc_begin_result(struct buf *out, const cJSON *id);
void rpc_add_json(struct buf *out, const char *json);
