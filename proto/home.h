/* home.h - where the state lives, and how its socket is reached. */
#pragma once

#include "common/err.h"

#define HOME_SOCKET "control.sock"
#define HOME_LOCK "daemon.lock"
#define HOME_LOG "daemon.log"
#define HOME_STORE "store.db"
/* Exists from a stop to the next start, so that a client that was waiting does not undo the stop. */
#define HOME_STOPPED "stopped"

/* The absolute path, which the caller frees. The folder need not exist. */
char *home_path(struct err *e);

/* Where it is when $CAMPAIGN_HOME is not set; NULL without a home folder. */
char *home_default_path(void);

/* Creates it, and makes sure that it is this user's and private. */
int home_prepare(const char *home, struct err *e);

/* Takes the lock that makes this process the daemon, and returns its descriptor. The kernel frees it with the process.
 */
int home_lock(const char *home, struct err *e);

/* The holder of the lock: 0 if there is none, and -1 if it is in another pid namespace. Not for the holder to call. */
int home_daemon_pid(const char *home);

/* Both return a descriptor, or -1 with errno set. They work however long the path is. */
int home_connect(const char *home);
int home_listen(const char *home);
