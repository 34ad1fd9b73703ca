/* self_test.h - runs a short campaign on each free GPU, and compares its verdicts with the expected ones. */
#pragma once

#include "daemon/host/findings.h"

/* Adds its findings, and tells its progress on stderr. SIGINT, SIGTERM and SIGHUP make it clean up and return. */
void self_test(struct examination *exam, const cJSON *options);
