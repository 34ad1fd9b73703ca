/* gpu_client_policy.h - what another process on a GPU means for a run. */
#pragma once

#include "common/strv.h"

enum client_origin {
	CLIENT_UNKNOWN, /* Its pid is not visible here, as in a container, so it may be one of ours. */
	CLIENT_OURS,
	CLIENT_FOREIGN,
};

struct client {
	long pid;
	enum client_origin origin;
	const char *name;    /* the kernel's, cut to 15 bytes; or NULL */
	const char *program; /* the last part of its argv[0], or NULL */
};

/* Whether the run must wait for it before taking the GPU. `ignored` has the values of --ignore-client. */
bool client_is_in_the_way(const struct client *client, const struct strv *ignored);

/* Whether to warn of it when it appears on a GPU that the run holds. */
bool client_is_foreign(const struct client *client, const struct strv *ignored);
