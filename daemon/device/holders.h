/* holders.h - saying who has a GPU, when that is no run of this daemon. */
#pragma once

#include "common/json.h"

/* "GPU 0 (0000:47:00.0) is held by ...", or borrowed or fenced by someone; or NULL. The caller frees it. */
char *holders_explain(size_t entry);

/* Likewise, that a borrower waits for it. */
char *holders_explain_promise(size_t entry);

/* As gpu_to_json, with `holder` and with colleagues' fences. */
cJSON *holders_gpu_to_json(size_t entry);
