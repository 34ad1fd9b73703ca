/*
 * pytest_ending.h - whether a pytest process named all its results, and whether it or later ones finished its work.
 *
 * After a crash or a failure, PyTorch's runner starts one process to retry that test and another for the rest. Such a
 * job has run to its end if these processes have, between them, all the tests that the first one collected.
 */
#pragma once

#include "common/index.h"
#include "daemon/import/import.h"

/* How a process ended. Its attempts are the last of the import. */
struct ending {
	size_t first_attempt;
	long collected;   /* 0 if the log does not say */
	bool resumes;     /* PyTorch's plugin has left out the tests that an earlier process ran */
	bool has_stopped; /* at a failure, as -x asks */
	char *broken;     /* pytest's words for why the session went wrong as a whole */
};

/* Adds a mismatch if the totals differ, or if `counted` is NULL as the log has none. `where` begins the message. */
void ending_check_totals(struct imported *imported, const char *file, const char *where, const struct totals *counted,
			 const struct totals *named, bool is_verbose);

/* A process that ended early. It is zeroed while there is none. */
struct unfinished {
	char *problem;
	long collected, seen;
	struct string_index tests; /* those that were seen */
	bool is_completed;
};

/*
 * Call this for each process of a job, in order. It fails the job unless the log proves that the work was finished, and
 * names all that failed. `counted` is NULL if pytest printed no totals. `where` begins a message.
 */
void unfinished_check(struct unfinished *unfinished, struct imported *imported, const struct ending *ending,
		      const struct totals *counted, const struct totals *named, const char *where);

/* Fails the job if the work was not finished, and zeroes `unfinished`. */
void unfinished_close(struct unfinished *unfinished, struct imported *imported);
