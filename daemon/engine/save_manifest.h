/* save_manifest.h - from a finished discovery to a stored manifest, a slice at a time so that the loop stays free. */
#pragma once

#include "daemon/core/discovery.h"
#include "daemon/engine/run.h"

/* Takes what *discovery holds. */
void save_manifest_begin(struct run *run, struct discovery *discovery);
