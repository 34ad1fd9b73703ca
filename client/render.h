/* render.h - replies, for people. */
#pragma once

#include "client/screen.h"

void put_list(struct screen *screen, const cJSON *campaigns);
void put_results(struct screen *screen, const cJSON *results);
void put_groups(struct screen *screen, const cJSON *groups, const char *key);
void put_notes(struct screen *screen, const cJSON *notes);
void put_differences(struct screen *screen, const cJSON *differences);
void put_node(struct screen *screen, const cJSON *node);
void put_gpu_table(struct screen *screen, const cJSON *gpus);
void put_openings(struct screen *screen, const cJSON *openings);
void put_fingerprint(struct screen *screen, const cJSON *fingerprint);
void put_flaky(struct screen *screen, const cJSON *nodes);
void put_issues(struct screen *screen, const cJSON *issues);
void put_bisection(struct screen *screen, const cJSON *answer);
void put_findings(struct screen *screen, const cJSON *findings);
void put_freed(struct screen *screen, const cJSON *freed);
