/* verdict.h - recording attempts, and the verdicts that follow from them. */
#pragma once

#include "daemon/engine/slot_context.h"
#include "daemon/store/journal.h"

/* An attempt on its way to being judged. */
struct ended_attempt {
	struct run *run;
	struct slot_context *context; /* NULL if it is found in the store after a restart */
	int node;
	long batch, row; /* `row` is 0 until it is stored */
	const struct message *message;
	struct process_past {
		double began, in_doubt_until; /* until then, a fault may have overlapped its start */
		enum gpu_finding gpu;         /* since it began */
		bool had_hive, is_on_first_node;
		bool on_shared_gpu, follows_failure;
	} process;
	int signature; /* if it is an ordinary exception */
	bool is_waived;
};

/* The executions that the framework itself repeated. */
void verdict_store_reruns(const struct ended_attempt *report);

/* Stores it as unsettled, to be judged later. */
void verdict_put_off(struct ended_attempt *report);
void verdict_judge(struct ended_attempt *report, enum gpu_finding finding);

/* The node was running when its worker, allocation, daemon or host went. The report has no message. */
void verdict_lose_node(struct ended_attempt *report, double started, enum cause cause);

/* A batch ended before its first node, on a device that is well. */
void verdict_count_early_death(const struct ended_attempt *death, int suite);

void verdict_record(struct run *run, const char *nodeid, const struct verdict_row *verdict, double duration);
