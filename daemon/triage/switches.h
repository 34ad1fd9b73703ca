/* switches.h - the changes that a diagnosis may try, and reading them from --vary and from files of switches. */
#pragma once

#include "daemon/model/run_spec.h"
#include "proto/codec.h"

struct trial_change {
	const char *key;       /* It is "env.NAME", "python" or "timeout". */
	const char *text;      /* The variable's value, which is NULL to unset it; or the interpreter. */
	double seconds;        /* The new limit. 0 stands for a multiple of the present one, until that is known. */
	const char *points_to; /* What it means if this change cures a test. */
	const char *suits;     /* A pattern of the signatures that it is likely to cure. */
	bool apart, likely, earlier; /* See struct diagnosis_search. */
	bool has_passed;             /* It is taken from a run in which the test passed. */
	int likelihood;
};

/* The list owns the texts of its changes. */
struct trial_changes {
	struct trial_change *items;
	size_t count;
};

extern const struct field TRIAL_CHANGE_FIELDS[];
void trial_changes_drop(struct trial_changes *changes);

/* Replaces one text of a change in a list with a copy of `text`. */
void change_set_text(const char **field, const char *text);

/* The name of the variable that it changes, or NULL. */
const char *change_variable(const struct trial_change *change);

/* Returns the change with the key and value of `wanted`. If the list has none, a copy of `wanted` is added. */
struct trial_change *switches_add(struct trial_changes *changes, const struct trial_change *wanted);

/* These add the changes of a file, whose `name` is for errors, and of one --vary. */
int switches_parse(char *text, const char *name, struct trial_changes *changes, struct err *e);
int switches_add_varied(const char *choice, struct trial_changes *changes, struct err *e);

/* Adds those of --vary, those of --switches or of the state folder's file, a longer limit, and the built-in ones. */
int switches_read(const struct run_spec *spec, const char *home, struct trial_changes *changes, struct err *e);

/*
 * Lists those of a finding's changes whose `effect` is this one, as "NAME=VALUE", "NAME unset" or "a limit of 15m".
 * A cure has no `effect`, so NULL selects it. The caller frees the text.
 */
char *changes_in_words(const cJSON *changes, const char *effect, const char *separator);
