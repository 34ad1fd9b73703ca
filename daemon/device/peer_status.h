/* peer_status.h - what a daemon tells the host's other daemons about each GPU. Later versions may only add fields. */
#pragma once

#include "daemon/core/loan.h"
#include "daemon/core/peer_health.h"
#include "proto/codec.h"

/* What a GPU is held for. */
struct gpu_owner_info {
	long campaign; /* 0 for a loan, or if nothing is known */
	char *name;
	bool lends, is_loan;
	double until; /* the campaign's ETA or the loan's end, by the wall clock; 0 if unknown */
};

struct peer_gpu {
	char *bus;
	struct gpu_owner_info gpu_owner_info;
	enum recall recall;
	struct peer_health health;
	char *problem;
};

struct peer_status {
	LIST_OF(struct peer_gpu) gpus;
};

/* The caller frees it. */
char *peer_status_print(const struct peer_status *peer_status);

/* From any text at all. Its strings come out short and printable, and its times believable. */
struct peer_status peer_status_parse(const char *text, double now);

/* NULL if it says nothing of that GPU. */
const struct peer_gpu *peer_status_about(const struct peer_status *peer_status, const char *bus);
void peer_status_drop(struct peer_status *peer_status);
