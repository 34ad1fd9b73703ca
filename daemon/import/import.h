/* import.h - results that were made elsewhere: the reports and logs of test runners. */
#pragma once

#include "common/buf.h"
#include "common/err.h"
#include "common/strv.h"
#include "daemon/core/ledger.h"
#include "daemon/import/totals.h"

/* Where and how a test ran. Results that differ in any of these are not retries of each other. */
enum origin {
	/* A file may be silent on these three. */
	ORIGIN_HOST,
	ORIGIN_PLATFORM,
	ORIGIN_PROJECT, /* pytest's root folder, or ctest's build folder */

	ORIGIN_FOLDER,  /* that holds the imported file */
	ORIGIN_BACKEND, /* of PyTorch's distributed tests */
	ORIGIN_COUNT
};

struct imported_attempt {
	char *nodeid, *cause, *message, *traceback, *output;
	const char *origin[ORIGIN_COUNT]; /* NULL where the file does not say */
	size_t process;           /* the number of the report, or of the runner's start in a log, that it is from */
	enum outcome outcome;     /* interrupted if it began and the file does not say how it ended */
	bool inner;               /* pytest ran it again in the same process */
	bool is_retry;            /* the runner says that it ran the test again because it had failed */
	double started, duration; /* NAN if unknown */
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

/* A reason why the import is not green although no test may have failed. It is stored as a failure outside the tests.
 */
struct job_failure {
	char *message, *details;
};

struct imported {
	struct imported_attempt *attempts;
	size_t attempt_count;
	struct imported_node *nodes; /* after import_conclude, in the order of their first attempts */
	size_t node_count;
	size_t process_count;
	struct job_failure *job_failures;
	size_t job_failure_count;
	struct strv empty_logs; /* the files in which no runner's output was found */
	struct strv unused;     /* what could not be used, and why */
	struct mismatches mismatches;
	const char *program; /* of GoogleTest and Catch2; NULL: what each file suggests */
	FILE *spill;         /* where the attempts' long texts wait; may be NULL */
	struct strv origins; /* owns the attempts' origins */
};

/* A file of any of the kinds, or a folder of XML files. */
int import_path(struct imported *imported, const char *path, struct err *e);
void import_conclude(struct imported *imported);
void imported_drop(struct imported *imported);

/* Appends what the user must hear: the mismatches, the job's failures, then what could not be used. */
void import_warnings(const struct imported *imported, struct strv *warnings);

/* The host, the platform and the backend as one name, or NULL. The caller frees it. */
char *import_origin(const struct imported_attempt *attempt);

/* For the readers. The attempt belongs to the latest process, and is valid until the next is added. */
struct imported_attempt *import_add(struct imported *imported, const char *nodeid, enum outcome outcome);
void import_note_unused(struct imported *imported, char *owned_note);
void import_fail_job(struct imported *imported, char *owned_message, const char *details);

/* Gives an error to a test that began and has no result, because its job was killed or its log is cut short. */
void import_mark_cut_short(struct imported_attempt *attempt);

/* These concern the attempts from `first` on. */
void import_forget(struct imported *imported, size_t first);
void import_set_origin(struct imported *imported, size_t first, enum origin origin, const char *value);
void import_spill(struct imported *imported, size_t first);

void import_unspill(struct imported *imported, struct imported_attempt *attempt);
void import_free_texts(struct imported_attempt *attempt);

/* A file that begins with `start`, and goes on in `fd` unless that is -1. */
int import_junit(struct imported *imported, const struct buf *start, int fd, const char *name, struct err *e);

/* A console log of any of the runners. It uses up the text. */
int import_log(struct imported *imported, struct buf *text, const char *name, struct err *e);
