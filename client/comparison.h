/* comparison.h - two campaigns against each other, for people. Long lists are summed up by file. */
#pragma once

#include "client/screen.h"
#include "common/timefmt.h"

void put_nodes(struct screen *screen, const cJSON *from, const char *key, const char *title, enum style style);
void put_comparison(struct screen *screen, const cJSON *comparison);
void put_baseline(struct screen *screen, const cJSON *baseline);
void put_parity(struct screen *screen, const cJSON *parity);

/* "night 12, " and its local time, from two members of the object; or "-" if it has no such night. */
struct short_text night_in_words(const cJSON *object, const char *night_key, const char *time_key);
