/* manifest_skips.h - the lifted skips that bear on the tests of an audit. */
#pragma once

#include "daemon/intake/manifest.h"

/*
 * Each skip that has a test in the manifest comes once, in the order of collection. It keeps its other tests too, so
 * that an audit of only some of them is not taken for an audit of the skip. The caller drops the list.
 */
struct lifted_skips manifest_skips(const struct manifest *manifest, const struct discovery *discovery);
