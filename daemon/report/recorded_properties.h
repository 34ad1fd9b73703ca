/* recorded_properties.h - what tests gave pytest's JUnit writer through record_property and its like. */
#pragma once

#include "common/index.h"
#include "common/json.h"

struct recorded_properties {
	cJSON *of_suite; /* pairs of a name and a value */
	struct strv lines;
	struct string_index line_of; /* by pytest's id, from 1 */
};

/* Reads what the plugin's junit.py has left in the campaign's records. A test's latest attempt counts. */
void recorded_properties_read(struct recorded_properties *recorded, const char *records);
void recorded_properties_drop(struct recorded_properties *recorded);

/* An object with the test's `attributes` and `properties`, which the caller frees; or NULL. */
cJSON *recorded_properties_of(const struct recorded_properties *recorded, const char *nodeid);
