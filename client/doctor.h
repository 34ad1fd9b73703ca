/* doctor.h - the client runs the doctor by itself, since it is most needed when no daemon can start. */
#pragma once

#include "client/args.h"

int action_doctor(struct invocation *call, struct err *e);
