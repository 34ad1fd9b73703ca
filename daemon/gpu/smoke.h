/*
 * smoke.h - `campaignd smoke SPEC`: proves that the first visible GPU computes.
 *
 * SPEC is JSON: vendor ("amd" or "nvidia"; without one, whichever driver the host has), the check's timeout, and for
 * AMD the members of struct smoke_request. It prints one line and exits 0 only if every word came back right.
 */
#pragma once

#include "common/err.h"
#include "common/json.h"

enum { SMOKE_WORDS = 1 << 18, SMOKE_BLOCK = 256, SMOKE_FILL = 0x5a17c0de };

/* A failure starts with these words if its cause is in the software, so that resetting the GPU would not help. */
#define SMOKE_BAD_INSTALLATION "a fault of the installation, not of the GPU: "
/* A pass has these words, and then the architecture, if the compiler lacks that architecture. */
#define SMOKE_WITHOUT_KERNEL "only fill and copy verified; hiprtc cannot target"

/* Any of the strings may be NULL. */
struct smoke_request {
	const char *arch;    /* as the driver names it */
	const char *library; /* the HIP runtime that the tests load */
	const char *cache;   /* a folder for the compiled kernel */
	double child_deadline;
	int answer_into; /* a pipe in the check's own child, and otherwise -1 */
};

struct smoke {
	uint32_t input[SMOKE_WORDS], output[SMOKE_WORDS];
	char summary[512];
};

/* Check `output` after the kernel (input * 3 + index), or after a fill of the first half and a copy of the second. */
int smoke_verify_kernel(const struct smoke *smoke, struct err *e);
int smoke_verify_fill_and_copy(const struct smoke *smoke, struct err *e);

int smoke_hip(struct smoke *smoke, const struct smoke_request *request, struct err *e);
int smoke_cuda(struct smoke *smoke, struct err *e);
int smoke_main(const char *spec);

/* A script for the campaign's interpreter that adds two tensors on the GPU. */
const char *smoke_tensor_script(void);
