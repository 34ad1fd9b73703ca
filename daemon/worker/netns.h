/*
 * netns.h - a network namespace with only loopback, so that tests which listen on fixed ports can run side by side.
 *
 * Loopback also gets the host's own addresses, so a test can reach itself by the host's name. A user other than root
 * needs a user namespace as well. In it the user keeps the same ids and groups, and has no more rights than outside.
 */
#pragma once

#include "common/err.h"
#include "common/strv.h"

/* With this set to 1 in a campaign's environment, its tests stay on the host's network and take turns. */
#define HOST_NETWORK_VARIABLE "CAMPAIGN_HOST_NETWORK"

/*
 * Moves the caller, which must have only one thread, into a new namespace. If that fails, the caller stays where it
 * was. In a user namespace, it can no longer open the descriptors of a process outside through /proc.
 */
int netns_enter(const struct strv *env, struct err *e);

/* Whether netns_enter would succeed. */
int netns_check(const struct strv *env, struct err *e);

/* Points the variables that choose a network interface at loopback, if they are set. */
void netns_adapt_variables(struct strv *env);
