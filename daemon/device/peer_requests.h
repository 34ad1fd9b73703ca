/* peer_requests.h - applies the claims of other daemons and of borrowers to our runs, and posts our own claims. */
#pragma once

#include "daemon/device/device.h"
#include "daemon/device/peer_status.h"

/* Marks candidates that a peer or a loan has claimed as busy. One that a peer has fenced becomes the last choice. */
void peer_requests_restrict(enum availability *states, device_set candidates, int per_job);

/* Returns how soon a borrower needs the grant back. Call it in each cycle. */
enum release peer_requests_release(const struct pool *pool, const struct grant *grant);

/* Describes the pool's campaign for our status file. */
typedef struct gpu_owner_info owner_describer(const struct pool *pool);

/* Call it before the runs advance. `has_strays` means that processes of ours without a run may still be on the GPUs. */
void peer_requests_begin_cycle(bool has_strays);

/* Call it after they have. It posts our status, and unlocks the GPUs that we have left. */
void peer_requests_end_cycle(bool has_strays, owner_describer *describe);
