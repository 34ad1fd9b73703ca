/*
 * skiplist.h - lists of tests to skip, in the formats that teams keep them in. No list is ever executed.
 *
 * A reader turns a file into entries, each with a pattern (skip_pattern.h) and its place in the file. skiplist_edit
 * changes only those places. docs/reference/skip-lists.md describes the formats.
 */
#pragma once

#include "common/buf.h"
#include "common/err.h"
#include "daemon/intake/skip_pattern.h"

enum skiplist_format {
	SKIPLIST_IDS, /* It also covers CSV, and the lists of Intel's Triton. */
	SKIPLIST_DESELECT,
	SKIPLIST_K,
	SKIPLIST_DISABLED_TESTS,
	SKIPLIST_THEROCK,
	SKIPLIST_INTEL, /* It is read and edited, but not written. */
	SKIPLIST_FORMATS
};
extern const char *const SKIPLIST_FORMAT_NAMES[SKIPLIST_FORMATS];

/* A part of a list's `text`, from `start` up to but not including `end`. */
struct text_span {
	size_t start, end;
};

struct skip_entry {
	char *text;            /* The entry as the list spells it, without quotes. Two entries may have the same. */
	char *reason;          /* It is NULL if the list gives none. */
	struct strv platforms; /* TheRock's section, or PyTorch's platforms. With none, the entry holds everywhere. */
	long line;
	struct skip_pattern pattern;

	/* These are for the editor. */
	struct text_span whole; /* All that belongs to the entry alone, such as its row, or its name with the "not". */
	struct text_span name;  /* The part of that which says what is skipped. It is empty if it could not be found. */
	struct text_span group; /* In Python, the brackets around the entry. In JSON, those around its platforms. */
};

struct skiplist {
	char *path;
	enum skiplist_format format;
	struct skip_entry *entries; /* They are in the order of the file. */
	size_t count;
	struct strv warnings; /* What the author probably did not mean, such as a missing comma. */

	struct buf bytes;            /* The file as it was read. */
	struct buf text;             /* The same in UTF-8, with \n line ends. */
	char delimiter;              /* That of a CSV file with several columns, or 0. */
	struct text_span expression; /* The whole of a -k expression. */
};

/* Both tell the format from the content, and take any encoding. The caller drops `list`, also after a failure. */
int skiplist_read(struct skiplist *list, const char *path, struct err *e);
int skiplist_parse(struct skiplist *list, const struct buf *bytes, const char *path, struct err *e);
void skiplist_drop(struct skiplist *list);

/*
 * Spells the paths in the patterns as a campaign in `dir` does. Call it once, before matching. It looks at the disk,
 * and fails for an entry that is outside `dir`.
 */
int skiplist_locate(struct skiplist *list, const char *dir, struct err *e);

/* Does the same for a copy of one entry's pattern. */
int skiplist_locate_pattern(const struct skiplist *list, struct skip_pattern *pattern, const char *dir, struct err *e);

/* Where tests run. Either member may be NULL. */
struct skip_platform {
	const char *arch;       /* Such as gfx942. */
	const struct strv *env; /* It has our injections, such as PYTORCH_TEST_WITH_ROCM. */
};

bool skiplist_applies(const struct skiplist *list, const struct skip_entry *entry, struct skip_platform platform);

/* What one of the platforms in PyTorch's JSON, such as "rocm" or "win", says about this one. */
enum platform_answer { PLATFORM_UNKNOWN, PLATFORM_HERE, PLATFORM_ELSEWHERE };
enum platform_answer skiplist_pytorch_platform(const char *name, struct skip_platform platform);

/* Returns an index whose positions are those of the entries. It has every entry, whatever its platform. */
struct skip_index *skiplist_index(const struct skiplist *list);

/* What is to become of one entry. A zeroed one leaves it as it is. */
struct skip_change {
	enum { SKIP_KEEP, SKIP_DROP, SKIP_NARROW } action;
	struct strv skipped; /* To narrow: the ids of all its tests that must stay skipped. */
	struct strv freed;   /* To narrow: the ids of its tests that should run again. */

	/* skiplist_edit fills these. A format cannot always tell the tests apart, and the entry then stays as it is. */
	bool is_made;
	struct strv replacements; /* The entries that took the place of a narrowed one. */
};

void skip_change_drop(struct skip_change *change);

/*
 * Appends the file's new bytes to `out`. `changes` has one element for each entry. Comments, order, layout, line ends
 * and encoding stay, but a comment on an entry's own line goes with it. An entry of PyTorch's JSON that also names
 * other platforms only loses those of `platform`, and is never narrowed.
 */
int skiplist_edit(const struct skiplist *list, struct skip_change *changes, struct skip_platform platform,
		  struct buf *out, struct err *e);
