/* access.h - who may see the live page. Nothing here does I/O. */
#pragma once

#include <stdbool.h>

/*
 * Whether a Host header, which may be NULL, names the loopback interface. Another site's page can point its own name
 * at 127.0.0.1, but cannot change this header. Any port will do, since a tunnel may have another than ours.
 */
bool access_host_is_local(const char *host);

/* The time that it takes does not depend on how much of `given`, which may be NULL, is right. */
bool access_token_matches(const char *token, const char *given);
