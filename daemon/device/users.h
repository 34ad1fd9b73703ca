/* users.h - users' names, without waiting for a directory server. */
#pragma once

#include "common/timefmt.h"

/* "uid 1234" while the name is not known. */
struct short_text user_name(long uid);
