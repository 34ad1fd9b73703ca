/* spec_entries.h - the options of a spec or of one profile, and how a stronger set of options overrides them. */
#pragma once

#include "proto/options.h"

/* One value of an option. A list has an entry for each of its elements. */
struct spec_entry {
	const struct option *option; /* It is one of `run`, which has all those of `submit`. */
	cJSON *value; /* It is as params_normalize gives it, or NULL where the file takes the option back. */
	int line;
};

struct spec_entries {
	struct spec_entry *items;
	size_t count;
};

/* Moves the entries of `stronger` to the end of `entries`, and removes those that they override. */
void spec_entries_add(struct spec_entries *entries, struct spec_entries *stronger);

/* Removes the entries that these params override, and those without a value. */
void spec_entries_override(struct spec_entries *entries, const cJSON *stronger);

/* Returns the entries in the form of a request's params. One that takes its option back is a null. */
cJSON *spec_entries_to_params(const struct spec_entries *entries);

void spec_entries_drop(struct spec_entries *entries);
