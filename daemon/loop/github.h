/* github.h - GitHub's REST API, through the user's own gh and its login. */
#pragma once

#include "common/json.h"

enum { GITHUB_BODY_LIMIT = 65536 };

/* This is called in a later cycle. `problem` is NULL on success. */
typedef void github_done(void *owner, const cJSON *reply, const char *problem);

/* `body`, which may be NULL, is sent as the "body" field. */
void github_call(const struct strv *env, const char *method, const char *path, const char *body, github_done *done,
		 void *owner);
