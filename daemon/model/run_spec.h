/*
 * run_spec.h - a run's options as a struct, with a field for each row of proto/options.def.
 *
 * The field of an option that was not given holds its default, or else 0, NULL or an empty list. Read the fields
 * directly, but change them only through the functions below, which keep the stored form in step.
 */
#pragma once

#include "proto/options.h"

enum option_origin {
	ORIGIN_DEFAULT,
	ORIGIN_DAEMON, /* Nobody gave it, and the daemon worked it out, as it does the time zone. */
	ORIGIN_FILE,
	ORIGIN_COMMAND_LINE,
	ORIGIN_INHERITED,
};

/* The value of an option that is a number or a word. "auto:8" has both, and "all" has the number 0. */
struct amount {
	int number;
	bool is_word;
};

#define ENUM(tag, ...) enum tag { __VA_ARGS__ };
#include "proto/options.def"

/* An ARG_CHOICES with an `unsigned` field has this bit for each constant of its enum that was chosen. */
#define CHOICE_BIT(constant) (1U << (constant))

struct run_spec {
#define OPTION(name, c_type, field, ...) c_type field;
#include "proto/options.def"
	enum option_origin origin[OPTION_COUNT];
	cJSON *json; /* The stored form, which has no defaults. It keeps the order in which the options were given. */
};

/* Decodes a run's stored options or a request's params, which may be NULL. All of them count as typed by the user. */
struct run_spec run_spec_of(const cJSON *options);
struct run_spec run_spec_copy(const struct run_spec *spec);
void run_spec_drop(struct run_spec *spec);

/* Whether the option has a value other than by default. */
static inline bool run_spec_has(const struct run_spec *spec, enum option_id id)
{
	return spec->origin[id] != ORIGIN_DEFAULT;
}

/* Whether the tests are those of GoogleTest or ctest, and so need no Python. */
static inline bool run_spec_is_native(const struct run_spec *spec)
{
	return run_spec_has(spec, OPT_gtest) || spec->ctest;
}

/* Whether the run tries tests that are skipped otherwise, by a list or in their source. */
static inline bool run_spec_is_audit(const struct run_spec *spec)
{
	return spec->list || spec->skipped;
}

/* Gives `spec` the option as `from` has it. */
void run_spec_take(struct run_spec *spec, const struct run_spec *from, enum option_id id, enum option_origin origin);

/* With these the daemon sets an option itself. One that was there already keeps its origin. */
void run_spec_set(struct run_spec *spec, enum option_id id, cJSON *owned_value);
void run_spec_set_text(struct run_spec *spec, enum option_id id, const char *text);
void run_spec_set_number(struct run_spec *spec, enum option_id id, double number);
void run_spec_set_choice(struct run_spec *spec, enum option_id id, int constant);

/* Puts the option back to its default. */
void run_spec_remove(struct run_spec *spec, enum option_id id);

/* These are for an option that may be repeated. */
const struct strv *run_spec_entries(const struct run_spec *spec, enum option_id id);
void run_spec_add_entry(struct run_spec *spec, enum option_id id, const char *entry, enum option_origin origin);
void run_spec_remove_entry(struct run_spec *spec, enum option_id id, size_t index);

/* The origins are stored beside the options. Releases up to 1.2 stored none, so `origins` may be NULL. */
cJSON *run_spec_encode_origins(const struct run_spec *spec);
void run_spec_decode_origins(struct run_spec *spec, const cJSON *origins);
