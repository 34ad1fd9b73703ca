/* pool.h - the devices of a run, whatever their kind. */
#pragma once

#include "daemon/device/device.h"

/* After its first fields are filled in, and whenever its placement has changed. */
void pool_configure(struct pool *pool);

/* For a run that an earlier daemon may have left something of. */
void pool_recover(struct pool *pool);
void pool_drop(struct pool *pool);

/* Once in each cycle. It sets `wait_reason`. With a NULL `reservations` the run is leaving its devices, and gets none.
 */
struct grant pool_acquire(struct pool *pool, struct slot_demand slot_demand, bool has_device,
			  struct reservations *reservations);
void pool_release(struct pool *pool, const struct grant *grant);

/* What the run is about to take is not for a lower priority. */
void pool_keep(const struct pool *pool, struct reservations *reservations);

/* Whether the run would still be given it. */
bool pool_allows(const struct pool *pool, const struct grant *grant);

/* Those of its GPUs that the driver no longer lists. It must be asked in each cycle. */
device_set pool_watch(const struct grant *grant);

/* Starts a worker, and sends it `setup` with what it must know of its devices. */
struct remote *pool_start_worker(struct pool *pool, const struct grant *grant, struct order *setup,
				 const struct remote_handlers *handlers, void *owner);
void pool_explain_loss(struct pool *pool, const struct grant *grant, const struct lost_worker *worker,
		       loss_explained *done, void *owner);
void pool_fence(struct pool *pool, enum device_kind kind, const struct device_fault *device_fault);

/* A check has passed on that host. Returns whether the history changed. */
bool pool_note_pass(struct pool *pool, const char *host);

/* Forgets the failures that led to a halt. */
void pool_forgive(struct pool *pool);
bool pool_owes_probe(const struct pool *pool);

/* The caller frees it. */
char *pool_explain_wait(const struct pool *pool);
