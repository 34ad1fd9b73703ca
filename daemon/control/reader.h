/*
 * reader.h - `campaignd read`, the helper process in which a query runs.
 *
 * The memory that a query needs grows with the campaign. In a process of its own it can run out of memory or crash
 * without harm to the daemon, and all that it used goes back to the system when it ends.
 */
#pragma once

#include "daemon/report/output_stream.h"
#include "daemon/store/store.h"

struct query {
	struct output_stream out; /* takes JSON, unless a document has begun */
	struct store *store;
	const cJSON *params;
	struct scope scope, other; /* `other` is a baseline, or the later side of a comparison; campaign 0 if none */
	cJSON *status;             /* taken on the loop just before; the query may change it */
};

/* It runs in the helper, so it has the query, `loop.home` and masking, and nothing else of the daemon's memory. */
typedef int query_function(struct query *query, struct err *e);

/* The answer is { format, text }, and what is written from here on is that text. */
void query_begin_document(struct query *query, const char *format);

/* Writes the value as the answer, and frees it. Fails if it is NULL. */
int query_answer(struct query *query, cJSON *value);

/* What the daemon asks of the helper. The members are those of `struct query`, and either JSON value may be NULL. */
struct reading {
	query_function *function;
	const cJSON *params, *status;
	struct scope scope, other;
};

/* The text for the helper's stdin, which the caller frees. Only an answer for a client is masked. */
char *reader_job(const struct reading *reading, bool is_for_client);

/* Takes what the helper printed. Returns 0 if its answer is complete. */
int reader_check(const char *printed, struct err *e);

/* Does the job and writes the answer to the descriptor. Returns what the helper prints, which the caller frees. */
char *reader_perform(const cJSON *job, int answer);

int reader_main(const char *answer_path);
