/* self.h - starts this same binary in another role, and tags child processes so that survivors can be found. */
#pragma once

#include "common/proctree.h"
#include "proto/link.h"

/* The running image, even after an upgrade has replaced the file. */
#define SELF_EXE "/proc/self/exe"

/* A sweep leaves alone the processes with the tag in this variable, which is that of the running daemon. */
#define SPARE_VARIABLE "CAMPAIGN_SPARE_TAG"

/* A tag for a new child of this process, which the caller frees. */
char *self_new_tag(void);

/* Returns a copy of an environment with these changes, each as for env_put. The caller drops it. */
struct strv env_with(const struct strv *env, char *const *changes);

/* Fills `env` with this process's environment and that tag. */
void self_environment(const char *tag, struct strv *env);

/* Starts `program` in a session of its own, with `link` as its stdin and, unless that is duplex, its stdout. */
int self_spawn(uv_process_t *process, const char *program, char **argv, const struct strv *env, struct link *link,
	       uv_stream_t *errors, uv_exit_cb exited);

/* Kills the processes whose tag begins with `tag`. Returns how many it found, and one of them in *survivor. */
size_t self_kill_tagged(const char *tag, struct process *survivor);

/* `campaignd sweep TAG` kills them until none is left. If one cannot be killed, it prints its pid and start time. */
int sweep_main(const char *tag);
