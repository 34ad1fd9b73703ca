/* holders.h - tells the user who has each GPU: a run, a borrower, another daemon or a foreign process. */
#pragma once

#include "daemon/device/device.h"

extern const struct pool *cpu_owner; /* NULL while the cpu is free */

/* Returns "GPU 0 (0000:47:00.0) is held by ...", or NULL unless a peer, a loan or --collect-only keeps it from us. */
char *holders_explain(size_t entry);

/* Returns "GPU 0 (0000:47:00.0) is about to be borrowed by ...", or NULL. The caller frees all of these texts. */
char *holders_explain_recall(size_t entry);

/* Says why the run has no device. */
char *pool_explain_wait(const struct pool *pool);

/* Notes in the run's log when foreign processes come onto its GPUs or leave them. Call it in each cycle. */
void holders_log_foreign(const struct pool *pool);

/* The GPU's entry in `campaign gpus`. */
cJSON *holders_gpu_to_json(size_t entry);
