/*
 * audited_list.h - the skip list of an audit, as it was when the audit was submitted.
 *
 * It is a document of the run, so neither the choice of tests nor the findings depend on what becomes of the file.
 */
#pragma once

#include "daemon/intake/manifest.h"
#include "daemon/intake/skip_pattern.h"
#include "daemon/store/store.h"

struct audited_entry {
	char *text, *reason;
	struct strv platforms;
	long line;
	struct skip_pattern pattern;
	bool applies;    /* It is for this platform. */
	bool is_gone;    /* The file or folder that it names does not exist. */
	bool is_outside; /* Its file is not in the campaign's folder, but may be in another. */
	bool is_covered; /* The run's options leave none of its tests out. */
};

struct audited_list {
	char *path;   /* NULL if the run audits no list. */
	char *sha256; /* That of the file's bytes. */
	char *arch;   /* This and the next are the platform. */
	struct strv variables;
	bool leaves_out_gpus;   /* It runs on the cpu, although the machine has GPUs or torch was built for them. */
	struct strv test_files; /* If pytest chooses the files itself, all that are named like files of tests. */
	LIST_OF(struct audited_entry) entries;
};

void audited_list_save(struct store *store, struct scope run, const struct audited_list *list);
struct audited_list audited_list_load(struct store *store, struct scope run);
void audited_list_drop(struct audited_list *list);

/* The positions in the index are those of the entries. */
struct skip_index *audited_list_index(const struct audited_list *list);

/* Leaves in the manifest only the tests that the list skips here, and the files that could not be collected. */
void audited_list_narrow(const struct audited_list *list, struct manifest *manifest);
