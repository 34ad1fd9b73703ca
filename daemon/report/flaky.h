/* flaky.h - finds the tests that both passed and failed on the same code, from the digests of finished runs. */
#pragma once

#include "daemon/report/output_stream.h"
#include "daemon/triage/signature.h"

/*
 * Writes JSON: our own rows, or for the `format` "disabled-tests" PyTorch's { "test_x (__main__.Class)": [url,
 * [platforms]] }, or for "issue" the { title, body } that its bot would file.
 */
void flaky_write(struct store *store, struct signer *signer, const char *pattern, const char *format,
		 struct output_stream *out);
