/* import.h - results that were made elsewhere: JUnit XML, GoogleTest's reports, pytest's logs and run_tests.py logs. */
#pragma once

#include "common/buf.h"
#include "common/err.h"
#include "common/strv.h"
#include "daemon/core/ledger.h"
#include "daemon/import/ci.h"
#include "daemon/import/totals.h"

struct imported_attempt {
	char *nodeid, *cause, *message, *traceback, *output;
	const char *host, *platform; /* where it ran; NULL if the file does not say */
	enum outcome outcome;        /* interrupted if it began and the file does not say how it ended */
	bool inner;                  /* pytest ran it again in the same process */
	double started, duration;    /* NAN if unknown */
	double file_time;
	size_t order;
	long spilled_at; /* from 1 */
};

struct imported_node {
	const char *nodeid;
	size_t first, count;     /* in `attempts` */
	size_t order;            /* of its first attempt */
	struct decision verdict; /* its attempt is an index in `attempts` */
};

struct imported {
	struct imported_attempt *attempts;
	size_t attempt_count;
	struct imported_node *nodes; /* after import_conclude, in the order of their first attempts */
	size_t node_count;
	struct strv unused; /* what could not be used, and why */
	struct mismatches mismatches;
	const char *program; /* of GoogleTest's reports; NULL: each file's name */
	FILE *spill;         /* where the attempts' long texts wait; may be NULL */
	struct strv origins; /* owns the attempts' hosts and platforms */
};

/* A file of any of the kinds, or a folder of XML files. */
int import_path(struct imported *imported, const char *path, struct err *e);
void import_conclude(struct imported *imported);
void imported_drop(struct imported *imported);

/* Appends what the user must hear: the mismatches, then what could not be used. */
void import_warnings(const struct imported *imported, struct strv *warnings);

/* The host and the platform as one name, or NULL. The caller frees it. */
char *import_origin(const struct imported_attempt *attempt);

/* For the readers. The attempt is valid until the next is added. */
struct imported_attempt *import_add(struct imported *imported, const char *nodeid, enum outcome outcome);
void import_note_unused(struct imported *imported, char *owned_note);

/* These concern the attempts from `first` on. */
void import_forget(struct imported *imported, size_t first);
void import_set_origin(struct imported *imported, size_t first, const char *host, const char *platform);
void import_spill(struct imported *imported, size_t first);

void import_unspill(struct imported *imported, struct imported_attempt *attempt);
void import_free_texts(struct imported_attempt *attempt);

/* A file that begins with `start`, and goes on in `fd` unless that is -1. */
int import_junit(struct imported *imported, const struct buf *start, int fd, const char *name, struct err *e);

/* These rewrite the text that they read. */
void import_pytest_log(struct imported *imported, const struct ci_log *log, const char *name);
void import_runner_log(struct imported *imported, char *text, const char *name);
int import_log(struct imported *imported, struct buf *text, const char *name, struct err *e);
