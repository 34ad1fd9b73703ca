/* shared_health.h - see peers.h. */
#pragma once

#include "daemon/device/peers.h"
