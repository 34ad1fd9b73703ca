/* query.h - a request that is answered from a thread, with a reader of its own. It ends when its client goes. */
#pragma once

#include "daemon/control/request.h"
#include "daemon/report/outlet.h"

struct query {
	struct outlet out; /* takes JSON, unless a document has begun */
	struct store *store;
	const cJSON *params;
	struct scope scope, other; /* `other` is a baseline, or the later side of a comparison; campaign 0 if none */
	cJSON *status;             /* taken on the loop just before; the query may change it */
};
typedef int query_function(struct query *query, struct err *e);
void request_query(struct request *request, query_function *function, struct scope other, cJSON *status);

/* The answer is { format, text }, and what is written from here on is that text. */
void query_begin_document(struct query *query, const char *format);

/* Writes the value as the answer, and frees it. Fails if it is NULL. */
int query_answer(struct query *query, cJSON *value);
