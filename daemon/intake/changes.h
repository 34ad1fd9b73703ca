/* changes.h - the files that have changed since --changed, and what each test has to do with them. */
#pragma once

#include "common/index.h"
#include "common/json.h"
#include "daemon/core/likelihood.h"

/* The name of the run's document that changes_parse makes. */
#define CHANGES_DOCUMENT "changes"

/* Fills the command that asks git, which is to run in the folder that is tested. */
void changes_command(const char *revision, struct strv *argv);

/* Makes the run's document from what that command printed. If it failed with a `problem`, returns NULL. */
cJSON *changes_parse(const char *revision, const char *printed, const char *problem, struct err *e);

struct changes {
	char *dir, *prefix; /* the folder that is tested, and its path from the root of the checkout */
	size_t count;
	struct string_index paths;   /* from the root of the checkout */
	struct string_index modules; /* each name under which one of them might be imported */
	struct string_index stems, words;
};

/* With a NULL document, nothing has changed. */
struct changes changes_of(const cJSON *document, const char *dir);
void changes_drop(struct changes *changes);

/* The relation of all tests in a file, whose path is from `dir`. It reads the file, so it must not run on the loop. */
enum relation changes_relation_of_file(const struct changes *changes, const char *file);

/* The relation that follows from the words in a test's id. */
enum relation changes_relation_of_id(const struct changes *changes, const char *nodeid);
