/* pytest.h - pytest, and what it knows of PyTorch, as a framework. */
#pragma once

#include "daemon/framework/framework.h"

extern const struct framework PYTEST;
