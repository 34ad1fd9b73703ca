/*
 * import.h - reads results that were made elsewhere: the reports and logs of test runners.
 *
 * files.c picks the reader for each file, the readers add attempts, and imported_verdict.c then gives each test its
 * verdict.
 */
#pragma once

#include "daemon/core/ledger.h"
#include "daemon/import/ci_log.h"
#include "daemon/import/totals.h"
#include "proto/codec.h"

/* Where and how a test ran. Results that differ in any of these are not retries of each other. */
enum origin {
	/* A file may leave out these three. */
	ORIGIN_HOST,
	ORIGIN_PLATFORM,
	ORIGIN_PROJECT, /* pytest's root folder, or ctest's build folder */

	ORIGIN_FOLDER,  /* the folder that holds the imported file */
	ORIGIN_BACKEND, /* the pass of one of PyTorch's distributed files, such as dist-gloo-init-env */
	ORIGIN_COUNT
};

struct imported_attempt {
	char *nodeid, *cause, *message, *traceback, *output;
	const char *origin[ORIGIN_COUNT]; /* NULL where the file does not say */
	size_t process;                   /* numbers the report, or the runner's start in a log, that it is from */
	enum outcome outcome;             /* interrupted if it began and the file does not say how it ended */
	bool inner;                       /* pytest ran it again in the same process */
	bool is_retry;                    /* the runner says that it ran the test again because it had failed */
	double started, duration;         /* NAN if unknown */
	double file_time;                 /* sorts the reports of a folder */
	size_t order;
	long spilled_at; /* the offset of its texts in the spill file, plus one; or 0 */
};

struct imported_node {
	const char *nodeid;
	size_t first, count;     /* in `attempts` */
	size_t order;            /* of its first attempt */
	struct decision verdict; /* its attempt is an index in `attempts` */
};

/* Why the import is not green, although no test may have failed. It is stored as a failure outside the tests. */
struct job_failure {
	char *message, *traceback;
};

/* A file's own totals differ from the results that it names. */
struct mismatch {
	char *file, *message;
	cJSON *counted, *found;
};

struct imported {
	struct imported_attempt *attempts;
	size_t attempt_count;
	struct imported_node *nodes; /* after import_conclude, in the order of their first attempts */
	size_t node_count;
	size_t process_count;
	LIST_OF(struct job_failure) job_failures;
	LIST_OF(struct mismatch) mismatches;
	size_t mismatches_left_out; /* how many did not fit within the list's limit */
	struct strv empty_logs;     /* the files in which no runner's output was found */
	struct strv warnings;       /* what could not be used, and why */
	const char *program;        /* names the GoogleTest or Catch2 program; if NULL, each file suggests a name */
	FILE *spill;         /* a temporary file that keeps the attempts' long texts out of memory; may be NULL */
	struct strv origins; /* owns the attempts' origins */
};

/* The mismatches and the job's failures. */
extern const struct field IMPORT_PROBLEM_FIELDS[];

/* Reads a report, a log, or a folder of reports. */
int import_path(struct imported *imported, const char *path, struct err *e);
void import_conclude(struct imported *imported);
void imported_drop(struct imported *imported);

/* Appends all that the user must be told: the mismatches, the job's failures, then the other warnings. */
void import_warnings(const struct imported *imported, struct strv *warnings);

/* The host, the platform and the backend as one name, or NULL. The caller frees it. */
char *import_origin_name(const struct imported_attempt *attempt);

/*
 * The rest is for the readers. A new attempt belongs to the latest process, and its address is valid until the next is
 * added.
 */
struct imported_attempt *import_add(struct imported *imported, const char *nodeid, enum outcome outcome);
struct imported_attempt *import_last(const struct imported *imported);

/* Indexes store an attempt's position plus one, so that 0 can mean none. Then this returns NULL. */
struct imported_attempt *import_at(const struct imported *imported, size_t position);

/* Stores a copy that is cut to the limit for messages, or NULL. */
void import_set_message(struct imported_attempt *attempt, const char *message);

PRINTF_LIKE(2, 3) void import_warn(struct imported *imported, const char *format, ...);
PRINTF_LIKE(3, 4) void import_fail_job_with(struct imported *imported, const char *details, const char *format, ...);
#define import_fail_job(imported, ...) import_fail_job_with(imported, NULL, __VA_ARGS__)
PRINTF_LIKE(5, 6)
void import_mismatch(struct imported *imported, const char *file, const struct totals *counted,
		     const struct totals *found, const char *format, ...);

/* Gives an error to a test that began and has no result, because its job was killed or its log is cut short. */
void import_mark_cut_short(struct imported_attempt *attempt);

/* These concern the attempts from `first` on. */
void import_forget(struct imported *imported, size_t first);
void import_set_origin(struct imported *imported, size_t first, enum origin origin, const char *value);
void import_spill(struct imported *imported, size_t first);

void import_unspill(struct imported *imported, struct imported_attempt *attempt);
void import_free_texts(struct imported_attempt *attempt);

/* The readers follow. This one reads XML that begins with `start`, and goes on in `fd` unless that is -1. */
int import_junit(struct imported *imported, const struct buf *start, int fd, const char *name, struct err *e);

/* Reads the console log of any of the runners, and frees the text. */
int import_log(struct imported *imported, struct buf *text, const char *name, struct err *e);

/* It gives each runner's lines to one of these, which rewrite the text that they read. */
void import_pytest_log(struct imported *imported, const struct ci_log *log, const char *name);
void import_run_tests_log(struct imported *imported, char *text, const char *name);
void import_gtest_log(struct imported *imported, char *text, const char *name);
void import_ctest_log(struct imported *imported, char *text, const char *name);
