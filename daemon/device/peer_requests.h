/* peer_requests.h - what colleagues and borrowers mean for a run's GPUs, and what we tell them in turn. */
#pragma once

#include "daemon/core/run_state.h"
#include "daemon/device/device.h"
#include "daemon/device/peer_status.h"

/* Amends the states of the candidates, which so far reflect only the driver and this daemon's runs. */
void sharing_restrict(enum availability *states, device_set candidates, int per_job);

/* Those of the set that a colleague or a borrower has. */
device_set sharing_taken(device_set set);

/* How soon a borrower needs the grant back. It must be asked in each cycle. */
enum release sharing_release(const struct pool *pool, const struct grant *grant);

/* What the pool's run holds its GPUs for. */
typedef struct gpu_owner_info owner_info_of_pool(const struct pool *pool);

/* Before the runs move. With `has_strays`, processes of ours that belong to no run may still be on the GPUs. */
void sharing_begin_cycle(bool has_strays);

/* After they have: gives up the locks of GPUs that we have left, and posts our bulletin. */
void sharing_end_cycle(bool has_strays, owner_info_of_pool *describe);
