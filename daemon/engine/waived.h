/* waived.h - the name by which engine.c still calls verdict_abandon_samples. */
#pragma once

#include "daemon/engine/verdict.h"

#define waived_drop verdict_abandon_samples
