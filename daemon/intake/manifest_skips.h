/* manifest_skips.h - the lifted skips of an audit, narrowed to the tests of its manifest. */
#pragma once

#include "daemon/intake/manifest.h"

/* Each skip comes once, with its tests from all files, in the order of collection. The caller drops the list. */
struct lifted_skips manifest_skips(const struct manifest *manifest, const struct discovery *discovery);
