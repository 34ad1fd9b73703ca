/*
 * query.h - a long read of the store, which runs in the helper process `campaignd read`.
 *
 * The memory that a query needs grows with the campaign. In a process of its own it can run out of memory or crash
 * without harm to the daemon. query.c is the daemon's side, and reader.c the helper's.
 */
#pragma once

#include "daemon/report/baseline.h"
#include "daemon/report/report.h"
#include "daemon/service/service.h"

struct query_input {
	cJSON *params, *status;    /* Either may be NULL. The helper gets copies, which it may change. */
	struct scope scope, other; /* `other` is a baseline or the later side of a comparison, if it has a campaign. */
};

struct query {
	struct output_stream out; /* It takes JSON, unless a document has begun. */
	struct store *store;
	struct query_input in;
	bool is_masked; /* The function has masked the secrets itself. Doing so again could damage compressed data. */
};

/* It runs in the helper, so it has the query, `loop.home` and masking, and nothing else of the daemon's memory. */
typedef int query_function(struct query *query, struct err *e);

/*
 * Without `take_file`, the caller gets the unmasked answer, which should be small. With it, a successful query calls
 * that instead of `done`, with a file that has the masked answer. A query for a client takes its turn with others.
 */
void query_start(query_function *function, struct query_input input, struct caller caller,
		 void (*take_file)(void *owner, int file));

/* Fails with the "error" in the JSON that a helper has printed, if that has one. */
int check_helper_error(const cJSON *printed, struct err *e);

/* The answer is { format, text }, and what is written from here on is that text. */
void query_begin_document(struct query *query, const char *format);

/* Writes the value as the answer, and frees it. Fails if it is NULL. */
int query_answer(struct query *query, cJSON *value);

/* Reads the signature rules that the params name. The caller drops the result, which is NULL on failure. */
struct signer *query_signer(const struct query *query, struct err *e);

/* Reads the file that the param "baseline" names, unless it names a campaign or is absent. `file` must be zeroed. */
static inline int query_baseline_file(const struct query *query, struct baseline_file *file, struct err *e)
{
	const char *path = query->in.other.campaign ? NULL : json_str(query->in.params, "baseline");

	return path ? baseline_file_read(file, path, e) : 0;
}

/* Returns the text for the helper's stdin, which the caller frees. */
char *reader_job(query_function *function, struct query_input input, bool is_for_client);

/* Does the job and writes the answer to the descriptor. Returns what the helper prints, which the caller frees. */
char *reader_perform(const cJSON *job, int answer);
int reader_main(const char *answer_path);
