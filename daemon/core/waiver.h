/*
 * waiver.h - saving restarts and retries when many tests fail in the same way, as they do with a broken build.
 *
 * Normally a failure ends its process and is retried in a fresh one. Once ten tests have failed for good with one
 * signature although they had fresh processes, the waiver for that signature is "established". Further such failures
 * then need neither, provided that a sample of them still fails when it is rerun.
 */
#pragma once

#include "daemon/core/ledger.h"

/* What a run has seen of one signature. */
struct signature_evidence {
	int first_attempts;
	int failed_on_shared_gpu;
	int failed_for_good; /* since the waiver was last withdrawn */
	long waived;
};

/* A test has its verdict, with this signature on every attempt. Returns whether that establishes the waiver. */
bool waiver_note_verdict(struct signature_evidence *evidence, const struct ledger *ledger);

/* A test with this signature has passed on a rerun. Returns whether there was a waiver to withdraw. */
bool waiver_withdraw(struct signature_evidence *evidence);
bool waiver_is_established(const struct signature_evidence *evidence);
bool waiver_lets_process_go_on(const struct signature_evidence *evidence, bool on_shared_gpu);

enum waiver {
	WAIVER_NONE,
	WAIVER_OF_RESTART,   /* The failure counts although it followed another in its process, but it is retried. */
	WAIVER_AT_ONCE,      /* It is the verdict. */
	WAIVER_AFTER_SAMPLE, /* It is the verdict if the sample fails too. */
};

struct waiver_facts {
	bool on_shared_gpu, is_first_in_process;
	bool wants_retries;       /* The user has asked for retries explicitly. */
	bool has_several_domains; /* One bad GPU may then be what fails them all. */
};

enum waiver waiver_for(const struct signature_evidence *evidence, const struct ledger *ledger,
		       struct waiver_facts facts);

/* Counts one more waived failure, and returns whether to rerun it as a sample: the 1st, 4th, 16th and so on. */
bool waiver_takes_sample(struct signature_evidence *evidence);

/* Whether most of the tests that have run have failed in this way. */
bool signature_is_common(const struct signature_evidence *evidence, int all_first_attempts);
