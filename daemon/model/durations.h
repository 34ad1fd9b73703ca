/* durations.h - how long tests took elsewhere, as a run's --durations file gives it. A zeroed one knows nothing. */
#pragma once

#include "common/hash.h"
#include "common/json.h"

struct timing {
	char *name;
	double seconds;
};

struct timings {
	struct timing *items; /* They are sorted by name, and no name comes twice. */
	size_t count;
};

struct durations {
	struct timings tests; /* An export has these. */
	struct timings files; /* PyTorch's test-times.json has these instead. */

	/*
	 * An export also shows how long a slot usually went without a test: between two files, which is the cost of a
	 * process if each file has one, and between two tests of a file. They are 0 if it does not show that.
	 */
	double between_files, between_tests;
};

/* The seconds of one attempt, or -1 if the test is not listed. */
double durations_of_test(const struct durations *durations, const char *nodeid);

/*
 * The seconds of a whole file, with the start of its process and with all its labels; or -1 if the file is not listed
 * as a whole, although its tests may be. `path` may also be the name of a suite, or the id of a test.
 */
double durations_of_file(const struct durations *durations, const char *path);

static inline bool durations_are_empty(const struct durations *durations)
{
	return !durations->tests.count && !durations->files.count;
}

/* Sorts entries that were appended in any order. */
void timings_sort(struct timings *timings);

cJSON *durations_encode(const struct durations *durations);

/* `stored` may be NULL. */
struct durations durations_decode(const cJSON *stored);

/* It is equal for two files that give the same times, however they were saved. */
struct digest durations_digest(const struct durations *durations);
void durations_drop(struct durations *durations);
