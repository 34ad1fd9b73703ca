/* build_variables.h - the file $CAMPAIGN_ENV, to which a build command appends NAME=VALUE lines for the tests. */
#pragma once

#include "common/err.h"
#include "common/strv.h"

/* A value is taken as it stands, and a name's last line wins. After a failure, `variables` has the lines before it. */
int build_variables_read(const char *path, struct strv *variables, struct err *e);
int build_variables_parse(const char *text, struct strv *variables, struct err *e);
