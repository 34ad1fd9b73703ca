/* known_secrets.h - the secrets of stored runs, and node ids that a client has seen masked. */
#pragma once

#include "daemon/control/request.h"

/* They are read from the runs' environments and options, or from a note of those that a daemon left when it stopped. */
void known_secrets_recall(const char *home);
void known_secrets_note(const char *home);

/* Fails if a command, an argument or a variable was copied from where its secret was masked. */
int refuse_masked_secrets(const cJSON *params, struct err *e);

/* Masks the texts that are only stored to be shown: they may outlive the campaign, or be reworded in a signature. */
void mask_remarks(cJSON *object);

/* Replaces each masked node id in the params by that of the request's campaign that it stands for. */
void unmask_node_ids(struct request *request);
