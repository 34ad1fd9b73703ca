/* serve.h - the daemon's life, from taking the state folder to a clean stop. */
#pragma once

enum start {
	START_FOREGROUND,
	START_DETACHED,
	START_FOR_JOB, /* It is detached too, and stops when nothing needs it. */
	START_TAKING_OVER,
};

/* Returns the exit status. */
int serve(enum start start);
