#include "daemon/import/import.h"

#include "common/fs.h"
#include "proto/limits.h"

enum { MOST_WARNINGS = 20, MOST_JOB_FAILURES = 100, MOST_MISMATCHES = 100, LONGEST_ORIGIN = 255 };

/* clang-format off */
#define MISMATCH(member) FIELD(struct mismatch, member)
static const struct field MISMATCH_FIELDS[] = { MISMATCH(file), MISMATCH(message), MISMATCH(counted), MISMATCH(found), { 0 } };
static const struct field FAILURE_FIELDS[] = { FIELD(struct job_failure, message), FIELD(struct job_failure, traceback), { 0 } };
const struct field IMPORT_PROBLEM_FIELDS[] = {
	LIST_FIELD(struct imported, mismatches, MISMATCH_FIELDS), LIST_FIELD(struct imported, job_failures, FAILURE_FIELDS), { 0 }
};
/* clang-format on */

struct imported_attempt *import_add(struct imported *imported, const char *nodeid, enum outcome outcome)
{
	struct imported_attempt *attempt = ARRAY_PUSH(imported->attempts, imported->attempt_count);

	*attempt = (struct imported_attempt){ .nodeid = xstrdup(nodeid),
					      .process = imported->process_count,
					      .outcome = outcome,
					      .started = NAN,
					      .duration = NAN,
					      .order = imported->attempt_count };
	return attempt;
}

struct imported_attempt *import_at(const struct imported *imported, size_t position)
{
	return position ? &imported->attempts[position - 1] : NULL;
}

struct imported_attempt *import_last(const struct imported *imported)
{
	return &imported->attempts[imported->attempt_count - 1];
}

void import_set_message(struct imported_attempt *attempt, const char *message)
{
	str_assign_owned(&attempt->message, message ? xstrndup(message, MAX_MESSAGE_BYTES) : NULL);
}

void import_warn(struct imported *imported, const char *format, ...)
{
	char message[MAX_MESSAGE_BYTES + 1];

	FORMAT_INTO(message, format);
	if (imported->warnings.count <= MOST_WARNINGS)
		strv_push(&imported->warnings,
			  imported->warnings.count < MOST_WARNINGS ? message : "and more that could not be used");
}

void import_fail_job_with(struct imported *imported, const char *details, const char *format, ...)
{
	char message[MAX_MESSAGE_BYTES + 1];

	FORMAT_INTO(message, format);
	if (imported->job_failures.count < MOST_JOB_FAILURES)
		*ARRAY_PUSH(imported->job_failures.items, imported->job_failures.count) =
			(struct job_failure){ .message = xstrdup(message),
					      .traceback = details ? xstrndup(details, MAX_TRACEBACK_BYTES) : NULL };
}

void import_mismatch(struct imported *imported, const char *file, const struct totals *counted,
		     const struct totals *found, const char *format, ...)
{
	char message[MAX_MESSAGE_BYTES + 1];

	FORMAT_INTO(message, format);
	if (imported->mismatches.count == MOST_MISMATCHES)
		imported->mismatches_left_out++;
	else
		*ARRAY_PUSH(imported->mismatches.items, imported->mismatches.count) =
			(struct mismatch){ .file = xstrdup(file),
					   .message = xstrdup(message),
					   .counted = totals_to_json(counted),
					   .found = totals_to_json(found) };
}

void import_mark_cut_short(struct imported_attempt *attempt)
{
	attempt->outcome = OUTCOME_ERROR;
	str_assign(&attempt->message, "it began, but the log does not say how it ended");
}

static const char *keep_origin(struct strv *origins, const char *name)
{
	/* A path that is too long keeps its end, where sibling folders differ. */
	SCOPED(buf) struct buf kept = { 0 };
	size_t length = strlen(name), skipped = length > LONGEST_ORIGIN ? length - LONGEST_ORIGIN : 0;

	text_add_utf8(&kept, name + skipped, length - skipped);
	if (!origins->count || !str_equal(origins->items[origins->count - 1], buf_str(&kept)))
		strv_push(origins, buf_str(&kept));
	return origins->items[origins->count - 1];
}

void import_set_origin(struct imported *imported, size_t first, enum origin origin, const char *value)
{
	if (first == imported->attempt_count || !value)
		return;
	value = keep_origin(&imported->origins, value);
	for (size_t i = first; i < imported->attempt_count; i++)
		imported->attempts[i].origin[origin] = value;
}

void import_warnings(const struct imported *imported, struct strv *warnings)
{
	size_t left_out = imported->mismatches_left_out;

	ARRAY_EACH(mismatch, imported->mismatches.items, imported->mismatches.count)
		strv_push(warnings, mismatch->message);
	if (left_out)
		strv_push_owned(warnings, xasprintf("and the totals differ or are missing in %zu more place%s",
						    left_out, plural((long)left_out)));
	ARRAY_EACH(failure, imported->job_failures.items, imported->job_failures.count)
		strv_push(warnings, failure->message);
	strv_extend(warnings, imported->warnings.items);
}

void import_free_texts(struct imported_attempt *attempt)
{
	str_assign(&attempt->message, NULL);
	str_assign(&attempt->traceback, NULL);
	str_assign(&attempt->output, NULL);
}

/* In the spill file, each text has '+' in front if it exists and '-' if it is NULL, and ends with a NUL. */
void import_spill(struct imported *imported, size_t first)
{
	for (size_t i = first; imported->spill && i < imported->attempt_count; i++) {
		struct imported_attempt *attempt = &imported->attempts[i];
		const char *texts[] = { attempt->message, attempt->traceback, attempt->output };

		if (!texts[0] && !texts[1] && !texts[2])
			continue;
		attempt->spilled_at = 1 + ftell(imported->spill);
		for (size_t t = 0; t < ARRAY_LEN(texts); t++)
			fprintf(imported->spill, "%c%s%c", texts[t] ? '+' : '-', str_or(texts[t], ""), '\0');
		fs_pace_spool(fileno(imported->spill), attempt->spilled_at, ftell(imported->spill));
		import_free_texts(attempt);
	}
}

void import_unspill(struct imported *imported, struct imported_attempt *attempt)
{
	char **texts[] = { &attempt->message, &attempt->traceback, &attempt->output };
	SCOPED(str) char *text = NULL;
	size_t size = 0;

	if (!attempt->spilled_at || fseek(imported->spill, attempt->spilled_at - 1, SEEK_SET) < 0)
		return;
	for (size_t t = 0; t < ARRAY_LEN(texts) && getdelim(&text, &size, '\0', imported->spill) > 0; t++)
		if (*text == '+' && !*texts[t])
			*texts[t] = xstrdup(text + 1);
}

void import_forget(struct imported *imported, size_t first)
{
	while (imported->attempt_count > first) {
		struct imported_attempt *attempt = &imported->attempts[--imported->attempt_count];

		free(attempt->nodeid);
		free(attempt->cause);
		import_free_texts(attempt);
	}
}

void imported_drop(struct imported *imported)
{
	import_forget(imported, 0);
	if (imported->spill)
		fclose(imported->spill);
	free(imported->attempts);
	free(imported->nodes);
	codec_drop(IMPORT_PROBLEM_FIELDS, imported);
	strv_drop(&imported->empty_logs);
	strv_drop(&imported->warnings);
	strv_drop(&imported->origins);
}
