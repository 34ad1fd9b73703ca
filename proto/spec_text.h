/*
 * spec_text.h - the text of campaign.yaml, or of another spec, as checked options that know their lines.
 *
 * Nothing here looks at the disk, so paths stay as they were written. client/spec_file.c finds the file and resolves
 * them.
 */
#pragma once

#include "proto/spec_entries.h"

struct spec_profile {
	char *name;
	struct spec_entries entries;
};

struct spec_text {
	struct spec_entries common;
	struct spec_profile *profiles;
	size_t profile_count;
};

/* `text` is UTF-8, and `name` is the file's, for errors. All profiles are checked. Drop `spec` after a failure too. */
int spec_text_parse(struct spec_text *spec, const char *text, const char *name, struct err *e);
void spec_text_drop(struct spec_text *spec);

/* Adds the options of the profile with this name to `common`. */
int spec_text_use_profile(struct spec_text *spec, const char *name, struct err *e);
