/* packing.h - measures how well one campaign of several widths fills 8 GPUs in two hives, on a healthy machine. */
#pragma once

#include "common/json.h"

/* Sets up such a machine, and submits a campaign with these params to all of its GPUs. */
void packing_submit(cJSON *params);

/* Returns the seconds from the submission to the last verdict. Call this when the campaign has ended. */
double packing_seconds(void);

/* A campaign of about three hours, whose files need 1, 2, 4 or 8 GPUs. */
void packing_begin(const char *folder);

/* Prints for which share of that time the GPUs were in tests, and fails the seed if that is too little. */
void packing_report(void);
