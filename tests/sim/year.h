/* year.h - a series that runs at 02:30 in Chicago, through a year of crashes, downtime and daylight saving. */
#pragma once

#include <stdbool.h>

void year_begin(const char *folder);
bool year_is_over(void);

/* Returns how long the daemon stays down before its next start. */
double year_downtime(void);
void year_report(void);
