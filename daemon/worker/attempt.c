#include "daemon/worker/attempt.h"

#include "common/text.h"
#include "daemon/worker/capture.h"
#include "proto/limits.h"

enum { MOST_RERUNS_KEPT = 100 };

void attempt_begin(struct attempt *attempt, long key, double started)
{
	*attempt = (struct attempt){ .key = key, .started = started, .outcome = OUTCOME_PENDING };
}

static void add_traceback(struct attempt *attempt, const char *text)
{
	if (str_or(text, NULL))
		buf_printf(&attempt->traceback, "%s%s", attempt->traceback.len ? "\n\n" : "", text);
}

static void conclude(struct attempt *attempt, enum outcome outcome, const char *cause, const char *message)
{
	attempt->outcome = outcome;
	str_assign(&attempt->cause, cause);
	str_assign(&attempt->message, message);
}

/* Moves the conclusion so far into `to`. */
static void write_conclusion(struct attempt *attempt, cJSON *to, const struct strv *secrets)
{
	SCOPED(str) char *message = bounded_text(attempt->message, MAX_MESSAGE_BYTES, secrets);
	SCOPED(str) char *traceback = bounded_text(attempt->traceback.data, MAX_TRACEBACK_BYTES, secrets);

	json_set_str(to, "outcome", outcome_name(attempt->outcome));
	if (attempt->cause)
		json_set_str(to, "cause", attempt->cause);
	if (message)
		json_set_str(to, "message", message);
	if (traceback)
		json_set_str(to, "traceback", traceback);
	conclude(attempt, OUTCOME_PENDING, NULL, NULL);
	buf_drop(&attempt->traceback);
}

static void add_failure(struct attempt *attempt, const cJSON *phase)
{
	enum outcome outcome = str_equal(json_str(phase, "when"), "call") ? OUTCOME_FAILED : OUTCOME_ERROR;

	/* The first failure names the attempt; thousands of failing subtests must not grow it without bound. */
	if (!outcome_is_failure(attempt->outcome))
		conclude(attempt, outcome, json_bool(phase, "shared") ? "teardown" : NULL, json_str(phase, "message"));
	if (attempt->traceback.len < MAX_TRACEBACK_BYTES)
		add_traceback(attempt, json_str(phase, "traceback"));
}

void attempt_add_phase(struct attempt *attempt, const cJSON *phase, const struct strv *secrets)
{
	const char *outcome = json_str(phase, "outcome"), *message = json_str(phase, "message");

	if (str_equal(outcome, "failed")) {
		add_failure(attempt, phase);
	} else if (str_equal(outcome, "rerun")) {
		SCOPED(json) cJSON *rerun = cJSON_CreateObject();

		add_failure(attempt, phase);
		write_conclusion(attempt, rerun, secrets);
		if (!attempt->reruns)
			attempt->reruns = cJSON_CreateArray();
		if (cJSON_GetArraySize(attempt->reruns) < MOST_RERUNS_KEPT)
			cJSON_AddItemToArray(attempt->reruns, json_steal(&rerun));
	} else if (attempt->outcome == OUTCOME_PENDING) {
		if (str_equal(outcome, "xpassed"))
			conclude(attempt, OUTCOME_PASSED, "xpass", message);
		else
			conclude(attempt, str_equal(outcome, "xfailed") ? OUTCOME_XFAILED : OUTCOME_SKIPPED, NULL,
				 message);
	}
}

void attempt_complete(struct attempt *attempt, bool proven)
{
	if (attempt->outcome != OUTCOME_PENDING)
		return;
	if (proven)
		conclude(attempt, OUTCOME_PASSED, NULL, NULL);
	else
		conclude(attempt, OUTCOME_ERROR, NULL,
			 "pytest reported no result for this node: a plugin kept it from running");
}

void attempt_cut(struct attempt *attempt, enum outcome outcome, const char *cause, const char *message,
		 const char *stacks)
{
	conclude(attempt, outcome, cause, message);
	add_traceback(attempt, stacks);
}

void attempt_write(struct attempt *attempt, cJSON *message, const struct strv *secrets)
{
	json_set_int(message, "key", attempt->key);
	json_set_seconds(message, "started", attempt->started);
	write_conclusion(attempt, message, secrets);
	if (attempt->reruns)
		json_set(message, "reruns", json_steal(&attempt->reruns));
}
