/* method_steer.h - what pause, resume and cancel share with set. */
#pragma once

#include "daemon/control/request.h"
#include "daemon/engine/run.h"

/* The live run that the request names. If there is none, it refuses the request and returns NULL. */
struct run *live_run(struct request *request);

/* For request_wait. */
bool reply_with_status(struct request *request);
