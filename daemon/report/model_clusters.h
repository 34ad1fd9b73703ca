/* model_clusters.h - the part of the report's model that gathers failures by their signature. */
#pragma once

#include "common/index.h"
#include "daemon/report/report.h"

/* The member names are the keys in the JSON report. */
struct report_cluster {
	char *signature;
	long count;
	struct strv nodeids;
	struct cluster_example {
		char *nodeid, *outcome;
		int run;
		char *message, *traceback;
	} example;
	char *excerpt, *repro, *gpu_fault; /* These three are the example's. */
	cJSON *notes;
	struct strv findings; /* What kinds of cause the diagnoses and the searches for culprits found. */
	cJSON *culprits;      /* model_add_culprits sets it. */
	char *owner, *confidence;

	/* These are only used while the cluster is built. */
	long example_node;
	struct strv coarse_signatures;
};

struct report_cluster report_cluster_decode(const cJSON *json);
void report_cluster_drop(struct report_cluster *cluster);

/* A zeroed one is empty. */
struct clusters {
	struct report_cluster *items;
	size_t count;
	long tests;
	bool omits_repro; /* The page does not need the examples' commands, which take long for many clusters. */
	struct string_index positions; /* By signature, counted from 1. */
};

/* Returns the failure's signature, which the cluster owns. */
const char *clusters_add(struct clusters *clusters, struct signer *signer, const struct result_row *failure);

/*
 * Frees `clusters` and returns them as an array, largest first. Provisional failures have no `findings` (NULL), and
 * their clusters no owner or confidence either.
 */
cJSON *clusters_finish(struct clusters *clusters, const struct report_source *source, const cJSON *notes,
		       const cJSON *findings);

/* Returns the clusters of run 1 that a later run or a correction has resolved. */
cJSON *clusters_resolved(const struct report_source *source, const cJSON *notes);
