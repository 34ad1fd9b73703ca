/*
 * smoke.h - `campaignd smoke SPEC`: proves that the first visible GPU computes.
 *
 * SPEC is JSON: vendor ("amd" or "nvidia"; without one, whichever driver the host has), and for AMD the arch, the
 * library that the tests load, and a folder for the compiled kernel. It prints one line and exits 0 only if every
 * word came back right.
 */
#pragma once

#include "common/err.h"
#include "common/json.h"

enum { SMOKE_WORDS = 1 << 18, SMOKE_BLOCK = 256, SMOKE_FILL = 0x5a17c0de };

struct smoke {
	uint32_t input[SMOKE_WORDS], output[SMOKE_WORDS];
	char summary[512];
};

/* Check `output` after the kernel (input * 3 + index), or after a fill of the first half and a copy of the second. */
int smoke_verify_kernel(const struct smoke *smoke, struct err *e);
int smoke_verify_fill_and_copy(const struct smoke *smoke, struct err *e);

int smoke_hip(struct smoke *smoke, const cJSON *spec, struct err *e);
int smoke_cuda(struct smoke *smoke, struct err *e);
int smoke_main(const char *spec);

/* A script for the campaign's interpreter that adds two tensors on the GPU. */
const char *smoke_tensor_script(void);
