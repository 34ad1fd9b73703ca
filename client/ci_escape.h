/*
 * ci_escape.h - keeps a CI system from taking text for one of its commands.
 *
 * GitHub's runner obeys a line of stdout or stderr that begins with "::" after any blanks, and "##[" anywhere in a
 * line. Azure Pipelines and TeamCity have "##vso[" and "##teamcity[". The text itself is changed, since a fence of
 * ::stop-commands:: around it would not hold for stderr, which the runner reads apart.
 */
#pragma once

#include "common/buf.h"

enum ci_text { CI_PLAIN_TEXT, CI_JSON_TEXT };

/* Appends the text, with a backslash before such a "::" or "[". In JSON, whose value stays the same, it is \u005b. */
void ci_escape(struct buf *out, const char *text, enum ci_text kind);
