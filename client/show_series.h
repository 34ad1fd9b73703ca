/* show_series.h - series and their nights, for people. */
#pragma once

#include "client/screen.h"

/* A list of either. */
void put_series(struct screen *screen, const cJSON *list);
