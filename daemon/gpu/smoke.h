/*
 * smoke.h - `campaignd smoke SPEC` checks that a GPU can fill and copy memory, and run a kernel.
 *
 * SPEC is JSON with `vendor` ("amd" or "nvidia"; by default the driver that the host has), `device` (which of the
 * visible GPUs; by default the first), `timeout`, and for AMD the strings of struct rocm_request. The check prints one
 * line, and exits with 0 only if all data came back right.
 */
#pragma once

/* A failure starts with these words if its cause is in the software, so that resetting the GPU would not help. */
#define SMOKE_BAD_INSTALLATION "a fault of the installation, not of the GPU: "
/* A pass has these words, and then the architecture, if the compiler lacks that architecture. */
#define SMOKE_WITHOUT_KERNEL "only fill and copy verified; hiprtc cannot target"

int smoke_main(const char *spec);

/* A script for the campaign's interpreter that adds two tensors on the GPU. */
const char *smoke_tensor_script(void);
