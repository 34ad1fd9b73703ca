/*
 * page_campaign.h - what the page's answers need to know of a campaign: its failures, their clusters, and what is new.
 *
 * It is read from the failures alone, so that it is quick even if there are very many tests.
 */
#pragma once

#include "common/index.h"
#include "daemon/intake/repro_source.h"
#include "daemon/report/report.h"

struct page_test {
	long node, suite;
	const char *nodeid, *message;
	enum outcome outcome; /* That of the failure, if it is provisional. */
	double duration;
	bool is_flaky, is_provisional;

	/* Only a failure has these. */
	const char *signature;
	const char *change; /* "new", "changed" or "known"; NULL without a baseline. */
	bool is_new;        /* It is new or changed. */
};

struct page_cluster {
	const cJSON *json; /* As in the report's model. */
	const char *signature;
	long provisional, new_tests;
	size_t rank; /* Its position by size. */
};

struct page_campaign {
	const struct report_source *source;

	/* Of the report's model, this has `baseline`, `findings`, `notes`, and `clusters` with the provisional ones. */
	cJSON *model;
	bool knows_lost_tests; /* Whether the baseline lists those. */
	cJSON *notes, *corrections;
	struct page_file {
		long suite;
		const char *path;
	} * files;
	size_t file_count;

	struct page_test *failures; /* They are in manifest order. */
	size_t failure_count;
	struct page_cluster *clusters; /* Those with new failures come first, and then the largest. */
	size_t cluster_count;
	struct string_index cluster_positions; /* By signature, counted from 1. */
	struct strv texts;                     /* It owns the texts of the files and the failures. */
	struct repro_source repros;
};

enum page_depth { PAGE_FAILURES, PAGE_CLUSTERS };

/* `campaign` must be zeroed. `report` is the report's whole model if the caller has made it, and otherwise NULL. */
void page_campaign_read(struct page_campaign *campaign, const struct report_source *source, enum page_depth depth,
			const cJSON *report);
void page_campaign_drop(struct page_campaign *campaign);

/* Whether the campaign is compared with an earlier one, or with a file. */
bool page_has_baseline(const struct page_campaign *campaign);

const char *page_file_of(const struct page_campaign *campaign, long suite);

/* These return NULL if there is none. A signature may be given as it was shown, with a secret masked. */
const struct page_test *page_find_failure(const struct page_campaign *campaign, long node);
const struct page_cluster *page_find_cluster(const struct page_campaign *campaign, const char *signature);

/* Whether `given` is the text, or is how that is shown once its secrets are masked. */
bool page_is_shown_as(const char *text, const char *given);

/* The texts point into the row. */
struct page_test page_test_of(const struct result_row *row);

/*
 * Visits the new failures, then the other failures, and then the rest. `each_result` reads the rest: it is
 * page_read_results, store_skim_results, or NULL to leave them out.
 */
typedef void page_test_visitor(void *context, const struct page_test *test);
typedef void result_reader(struct store *store, struct scope scope, result_visitor *visit, void *context);
result_reader page_read_results;
void page_each_test(const struct page_campaign *campaign, result_reader *each_result, page_test_visitor *visit,
		    void *context);
