/* masks.h - which GPUs the *_VISIBLE_DEVICES variables leave to a process, read as each runtime reads them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "proto/limits.h"

/* Each is NULL if the variable is unset. An empty one hides every GPU. */
struct masks {
	const char *rocr, *hip, *cuda;
};

/* GPUs of one vendor, in the order in which a process numbers them. */
struct visible_gpus {
	struct visible_gpu {
		int index;        /* among all of that vendor's GPUs on the host */
		const char *uuid; /* NULL if it has none */
	} items[MAX_GPUS];
	size_t count;
};

/* Removes the GPUs that the masks hide, and puts the rest in the masks' order. */
void masks_apply(struct masks masks, bool is_amd, struct visible_gpus *gpus);
