/* discover.h - lists a run's tests in one of its slots, in the passes that core/discovery.h asks for. */
#pragma once

#include "daemon/core/discovery.h"
#include "daemon/engine/slot_context.h"

bool discover_is_in(const struct slot_context *context);

/* Fills in the next pass, or ends discovery and returns false. The GPU must have passed a check since the last pass. */
bool discover_next(struct slot_context *context, struct collect_request *pass);

/* These do nothing unless discovery is in that slot. Once it is abandoned, it begins again in any slot. */
void discover_handle_message(struct slot_context *context, const struct message *message);
void discover_handle_fault(struct slot_context *context);
void discover_abandon(struct slot_context *context);

/* The discovery that is under way there, or NULL. */
const struct discovery *discover_state(const struct slot_context *context);

/* The file that is being collected there, or NULL. */
const char *discover_file(const struct slot_context *context);
