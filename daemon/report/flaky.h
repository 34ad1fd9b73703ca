/* flaky.h - the answer of `flaky`. */
#pragma once

#include "daemon/report/output_stream.h"
#include "daemon/triage/signature.h"

/* As JSON: our rows; PyTorch's { "test_x (__main__.Class)": [url, [platforms]] }; or its bot's { title, body }. */
void flaky_write(struct store *store, struct signer *signer, const char *pattern, const char *format,
		 struct output_stream *out);
