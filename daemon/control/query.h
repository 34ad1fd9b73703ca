/* query.h - the daemon's side of a long read, which runs in a helper process (reader.h). */
#pragma once

#include "daemon/control/reader.h"
#include "daemon/control/request.h"

/* Answers the request with what `function` writes, and frees `status`. The helper is killed if the client goes. */
void request_query(struct request *request, query_function *function, struct scope other, cJSON *status);

/* Either `answer` or `failure` is NULL. The answer is not masked, and is freed after the call. */
typedef void query_done(void *owner, const cJSON *answer, const struct err *failure);

/*
 * A read whose answer the daemon needs itself, and so should be small. `done` is called later, in a cycle. The read
 * fails if the daemon stops. If it serves a request, it takes its turn with those of other clients and ends when the
 * client goes, but it does not answer the request. With a NULL `request` it starts at once.
 */
void query_start(const struct reading *reading, struct request *request, query_done *done, void *owner);
