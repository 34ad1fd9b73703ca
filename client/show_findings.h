/* show_findings.h - findings, for people. */
#pragma once

#include "client/screen.h"

void put_diagnosis(struct screen *screen, const cJSON *findings);
