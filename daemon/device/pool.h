/* pool.h - how a run gets and returns devices, whatever their kind. */
#pragma once

#include "daemon/device/fence.h"
#include "daemon/device/holders.h"

/* Call it when the first fields are filled in, and whenever the placement has changed. */
void pool_configure(struct pool *pool);

/* Cancels the Slurm jobs that an earlier daemon may have left for this run. */
void pool_recover(struct pool *pool);
void pool_drop(struct pool *pool);

/* Call it once in each cycle; it also sets `wait_reason`. A run that is leaving passes no `reservations`. */
struct grant pool_acquire(struct pool *pool, struct slot_demand demand, bool has_device,
			  struct reservations *reservations);
void pool_release(struct pool *pool, const struct grant *grant);

/* Keeps the run's eligible devices from runs of lower priority in this cycle. */
void pool_reserve(const struct pool *pool, struct reservations *reservations);

/* The most GPUs that the run can expect to get for one job. A test that skips for want of more is not run again. */
int pool_widest(const struct pool *pool);

/* Whether the grant still fits the run's placement and settings. */
bool pool_allows(const struct pool *pool, const struct grant *grant);

/* Returns the granted GPUs that the driver no longer lists. Call it in each cycle, to keep the scan fresh. */
device_set pool_vanished_gpus(const struct grant *grant);

/* Starts a worker, and sends it `setup` with what it must know of its devices. */
struct remote *pool_start_worker(struct pool *pool, const struct grant *grant, struct order *setup,
				 const struct remote_handlers *handlers, void *owner);
void pool_explain_loss(struct pool *pool, const struct grant *grant, const struct lost_worker *worker,
		       loss_explained *done, void *owner);
void pool_fence(struct pool *pool, enum device_kind kind, const struct device_fault *fault);

/* Records that a check has passed on that host. Returns whether the history changed. */
bool pool_note_pass(struct pool *pool, const char *host);

/* Forgets the failures that led to a halt. */
void pool_reset_failures(struct pool *pool);
