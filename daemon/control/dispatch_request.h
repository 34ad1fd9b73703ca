/* dispatch_request.h - from a line that a client has sent to the call of its method. */
#pragma once

#include "daemon/control/request.h"

void dispatch_request(struct connection *connection, const char *line, size_t length);
