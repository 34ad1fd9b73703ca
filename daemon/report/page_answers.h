/*
 * page_answers.h - the answers that the page asks for. page/types.js describes each, under the name given here.
 *
 * The method `page` makes one for each query, and html.c packs them into a file. The caller frees them.
 */
#pragma once

#include "daemon/report/page_campaign.h"

/* page_overview.c: a CampaignList and an Overview. The second needs the clusters. */
cJSON *page_campaigns(struct store *store, const cJSON *statuses);
cJSON *page_overview(const struct page_campaign *campaign);

/* page_items.c: a ClusterRow, a Cluster, a TestRow and a Test. The last is NULL if the scope lacks the test. */
cJSON *page_cluster_row(const struct page_campaign *campaign, const struct page_cluster *cluster);
cJSON *page_cluster(const struct page_campaign *campaign, const struct page_cluster *cluster);
cJSON *page_test_row(const struct page_campaign *campaign, long node);
cJSON *page_test(struct page_campaign *campaign, long node);

/* The `key` of a Campaign. */
char *page_key(struct scope scope);

/* The `message` of a TestRow, in which a search looks. */
enum { LONGEST_ROW_MESSAGE = 2000 };
char *page_row_message(const char *message);

/* These append a Note, and a step whose command is `campaign VERB ID OPTIONS WORD`. The last two may be NULL. */
void page_add_note(cJSON *notes, const cJSON *note);
struct page_step {
	const char *text, *verb, *options, *word;
};
void page_add_step(cJSON *steps, struct scope scope, struct page_step step);

/* page_search.c: the answers to a ClustersQuery and a TestsQuery. */
cJSON *page_clusters(const struct page_campaign *campaign, const cJSON *query);
cJSON *page_tests(const struct page_campaign *campaign, const cJSON *query);

/* page_sections.c: the answers of these names. That of `report` is made from the report's outline. */
cJSON *page_files(const struct report_source *source);
cJSON *page_series(const struct report_source *source);
cJSON *page_reruns(const struct report_source *source);
cJSON *page_runs(const struct report_source *source);
cJSON *page_report(const cJSON *outline);
cJSON *page_parity(const cJSON *parity);
