/* home.h - the state folder: where it is, the lock that its daemon holds, and the control socket in it. */
#pragma once

#include "common/err.h"

#define HOME_SOCKET "control.sock"
#define HOME_LOCK "daemon.lock"
#define HOME_LOG "daemon.log"
#define HOME_STORE "store.db"
/* This file exists from a stop to the next start, so that a waiting client does not restart the daemon. */
#define HOME_STOPPED "stopped"

/* The absolute path, which the caller frees. The folder need not exist. */
char *home_path(struct err *e);

/* Where it is when $CAMPAIGN_HOME is not set; NULL without a home folder. */
char *home_default_path(void);

/* Creates it, and makes sure that it is this user's and private. */
int home_prepare(const char *home, struct err *e);

/* Takes the lock that makes this process the daemon until it exits, and returns its descriptor. */
int home_lock(const char *home, struct err *e);

/*
 * Returns the pid of the lock's holder, 0 if there is none, or -1 if it is in another pid namespace. The daemon must
 * not call this, because closing the file would drop its lock.
 */
int home_daemon_pid(const char *home);

/* Both return a descriptor, or -1 with errno set. They work however long the path is. */
int home_connect(const char *home);
int home_listen(const char *home);
