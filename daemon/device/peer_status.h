/* peer_status.h - what a daemon's status file says of each GPU. Other versions read it, so fields may only be added. */
#pragma once

#include "daemon/core/loan.h"
#include "daemon/core/peer_health.h"
#include "proto/codec.h"

/* Who holds a GPU, and until when. */
struct gpu_owner_info {
	long campaign; /* 0 for a loan, or if nothing is known */
	char *name;
	bool lends, is_loan;
	double until; /* the campaign's ETA or the loan's end, by the wall clock; 0 if unknown */
};

struct peer_gpu {
	char *bus;
	struct gpu_owner_info owner;
	enum recall recall;
	struct peer_health health;
	char *problem;
};

struct peer_status {
	LIST_OF(struct peer_gpu) gpus;
};

/* The caller frees it. */
char *peer_status_print(const struct peer_status *status);

/* Any user may have written the text, so strings are made short and printable, and implausible times dropped. */
struct peer_status peer_status_parse(const char *text, double now);

void peer_status_drop(struct peer_status *status);
