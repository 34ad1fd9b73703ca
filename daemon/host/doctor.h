/* doctor.h - examines this host, and prints a JSON array of { check, status (ok, warn or fail), detail, fix }. */
#pragma once

#include "daemon/model/build.h"

/* `campaignd doctor [PYTHON]` */
int doctor_main(const char *python);

/* `campaignd self-test OPTIONS` (self_test.c), with the options of `campaign doctor` as JSON. It needs a daemon. */
int doctor_self_test_main(const char *options);

struct examination {
	cJSON *findings;
	struct probe_answer probe;
	cJSON *gpus;        /* The scan, or NULL if it failed. */
	const cJSON *torch; /* The interpreter's torch, or NULL if it has none. */
	struct strv env;
	bool is_self_test; /* Campaigns will check the GPUs, so the doctor does not. */
};

/* The self-test adds its own findings between these two. The second frees `exam`, and returns the exit status. */
struct examination doctor_examine(const char *python, bool is_self_test);
int doctor_print(struct examination *exam);

/* The secrets of the environment are masked in a finding, since people paste it into bug reports. */
PRINTF_LIKE(5, 6)
void add_finding(struct examination *exam, const char *check, const char *status, const char *fix, const char *format,
		 ...);

/* Adds the result of a smoke check, whose last line is `text`. A pass without our kernel is a warning. */
void add_smoke_finding(struct examination *exam, const char *label, bool passed, const char *text);

static inline const char *finding_status(bool fails, bool warns)
{
	if (fails)
		return "fail";
	return warns ? "warn" : "ok";
}
