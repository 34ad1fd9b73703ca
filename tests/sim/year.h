/* year.h - a series that comes round at 02:30 in Chicago, for a year of crashes, downtime and both changes of the
 * clock. */
#pragma once

#include <stdbool.h>

void year_begin(const char *folder);
bool year_is_over(void);

/* How long the daemon now stays away. */
double year_downtime(void);
void year_report(void);
