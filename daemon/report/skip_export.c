#include "daemon/report/skip_export.h"

#include "common/index.h"
#include "daemon/framework/pytest/nodeid.h"
#include "daemon/intake/skiplist_write.h"
#include "daemon/loop/masking.h"
#include "daemon/report/report.h"
#include "daemon/store/annotations.h"
#include "daemon/store/documents.h"
#include "proto/limits.h"

enum { MOST_REASON_BYTES = 400 };

struct gathering {
	const struct skip_export *request;
	cJSON *notes, *reply;
	struct string_index labels; /* The length of the label of each suite that has one, by the suite's key. */
	char *from_rootdir;         /* The way from pytest's rootdir down to --dir, such as "python/", or NULL. */
	struct string_index chosen;
	struct test_to_skip *tests;
	size_t count;
	long left, passed;
	struct skip_index *written;
};

static void gathering_drop(struct gathering *gathering)
{
	ARRAY_EACH(test, gathering->tests, gathering->count) {
		free(test->nodeid);
		free(test->entry);
		free(test->reason);
	}
	free(gathering->tests);
	free(gathering->from_rootdir);
	cJSON_Delete(gathering->notes);
	cJSON_Delete(gathering->reply);
	string_index_drop(&gathering->labels);
	string_index_drop(&gathering->chosen);
	skip_index_drop(&gathering->written);
}

static size_t *label_length_of(struct gathering *gathering, long suite)
{
	SCOPED(str) char *key = xasprintf("%ld", suite);

	return string_index_at(&gathering->labels, key);
}

static void find_labels(struct gathering *gathering)
{
	SCOPED(json) cJSON *suites = store_suites(gathering->request->store, gathering->request->scope.campaign);

	JSON_EACH(suite, suites) {
		const char *path = str_or(json_str(suite, "path"), "");
		SCOPED(str) char *file = nodeid_file(path);

		if (path[strlen(file)] == '[')
			*label_length_of(gathering, json_int(suite, "id", 0)) = strlen(path) - strlen(file);
	}
}

/*
 * --deselect compares ids as pytest spells them, from its rootdir. One below the campaign's folder does not count,
 * since pytest chooses that only if it is given paths there.
 */
static void find_rootdir(struct gathering *gathering)
{
	SCOPED(origins) struct origins *origins =
		store_origins(gathering->request->store, settings_run_of(gathering->request->scope));

	for (size_t i = 0; origins && i < origins->suites.count && !gathering->from_rootdir; i++) {
		const struct suite_origin *suite = &origins->suites.items[i];
		SCOPED(str) char *tail = xasprintf("/%s", str_or(suite->file, suite->path));

		if (str_ends(suite->as, tail))
			gathering->from_rootdir = xstrndup(suite->as, strlen(suite->as) - strlen(tail) + 1);
	}
}

/* The id as the format's own program knows it. Only ours knows labels such as [gloo]. The caller frees it. */
static char *id_in_format(struct gathering *gathering, const struct result_row *row)
{
	size_t length = strlen(row->nodeid);
	size_t label = gathering->request->format == SKIPLIST_IDS ? 0 : *label_length_of(gathering, row->suite);
	/* A file gets --ignore, which takes a path from the current folder. */
	const char *folders = strstr(row->nodeid, "::") ? str_or(gathering->from_rootdir, "") : "";

	return xasprintf("%s%.*s", folders,
			 (int)(label < length && str_ends(row->nodeid, "]") ? length - label : length), row->nodeid);
}

/* The newest note on the test, or else the newest on its signature, or NULL. */
static const cJSON *find_note(const cJSON *notes, const char *nodeid, const char *signature)
{
	const cJSON *on_test = NULL, *on_signature = NULL;

	JSON_EACH(note, notes) {
		if (!str_or(json_str(note, "text"), json_str(note, "link")))
			continue;
		if (str_equal(json_str(note, "nodeid"), nodeid))
			on_test = note;
		else if (signature && str_equal(json_str(note, "signature"), signature))
			on_signature = note;
	}
	return on_test ? on_test : on_signature;
}

static char *reason_of(const struct gathering *gathering, const struct result_row *row)
{
	SCOPED(str) char *signature =
		result_failure(row) ? signature_of(gathering->request->signer, result_failure(row)) : NULL;
	const cJSON *note = find_note(gathering->notes, row->nodeid, signature);
	SCOPED(str) char *line = text_first_line(str_or(json_str(note, "text"), str_or(signature, row->message)));
	struct buf reason = { 0 };
	char shortened[MOST_REASON_BYTES];

	str_copy(shortened, sizeof shortened, str_or(line, ""));
	text_add_printable(&reason, shortened, false);
	if (json_str(note, "link")) {
		buf_puts(&reason, reason.len ? " " : "");
		text_add_printable(&reason, json_str(note, "link"), false);
	}
	if (reason.len)
		return buf_take(&reason);
	buf_drop(&reason);
	return NULL;
}

static bool gather(void *context, const struct result_row *row)
{
	struct gathering *gathering = context;
	const struct filter *filter = gathering->request->filter;

	if (!filter_passes(filter, row) && !(row->provisional && filter_passes(filter, row->provisional)))
		return true;
	SCOPED(str) char *nodeid = id_in_format(gathering, row);
	/* A -k expression cuts an id into words, in which the masking of the reply would no longer find a secret. */
	SCOPED(str) char *masked = masked_copy(nodeid);
	char *entry = skiplist_spell(gathering->request->format, masked);

	*string_index_at(&gathering->chosen, row->nodeid) = 1;
	gathering->passed += row->outcome == OUTCOME_PASSED && !row->flaky;
	if (entry)
		*ARRAY_PUSH(gathering->tests, gathering->count) = (struct test_to_skip){
			.nodeid = xstrdup(nodeid), .entry = entry, .reason = reason_of(gathering, row)
		};
	else
		json_push_str(json_get(gathering->reply, "left_out"), row->nodeid);
	return --gathering->left > 0;
}

static bool add_if_taken(void *context, const struct result_row *row)
{
	struct gathering *gathering = context;
	SCOPED(str) char *nodeid = id_in_format(gathering, row);
	const size_t *positions;

	if (!string_index_get(&gathering->chosen, row->nodeid) &&
	    skip_index_find(gathering->written, nodeid, &positions))
		json_push_str(json_get(gathering->reply, "also_skipped"), row->nodeid);
	return true;
}

/* The list is read back, so that the answer comes from the very text that the user gets. */
static int find_also_skipped(struct gathering *gathering, const struct buf *text, struct err *e)
{
	const struct skip_export *request = gathering->request;
	SCOPED(skiplist) struct skiplist list = { 0 };

	/* Our ids are exact, and a list of them may be longer than one that we would read. */
	if (request->format == SKIPLIST_IDS && gathering->count > MAX_LISTED_IDS)
		return 0;
	if (skiplist_parse(&list, text, "the list", e) < 0)
		return -1;
	gathering->written = skiplist_index(&list);
	store_each_result(request->store, request->scope, 0, add_if_taken, gathering);
	return 0;
}

cJSON *skip_export(const struct skip_export *request, struct err *e)
{
	SCOPED(gathering) struct gathering gathering = { .request = request,
							 .notes = store_notes(request->store, request->scope.campaign),
							 .reply = cJSON_CreateObject(),
							 .left = request->limit };
	SCOPED(json) cJSON *fingerprint =
		store_document(request->store, settings_run_of(request->scope), "fingerprint");
	const char *format = SKIPLIST_FORMAT_NAMES[request->format];
	const cJSON *left_out = json_array_at(gathering.reply, "left_out");
	SCOPED(buf) struct buf text = { 0 };

	json_array_at(gathering.reply, "also_skipped");
	find_labels(&gathering);
	if (request->format == SKIPLIST_DESELECT)
		find_rootdir(&gathering);
	store_each_result(request->store, request->scope, request->after, gather, &gathering);
	if (!gathering.count && json_first(left_out)) {
		err_format(e, ERR_INPUT, "--format %s can name none of these tests, such as %.200s: use --format ids",
			   format, json_first(left_out)->valuestring);
		return NULL;
	}
	skiplist_write(request->format, gathering.tests, gathering.count,
		       json_str(json_get(fingerprint, "gpu"), "arch"), &text);
	if (find_also_skipped(&gathering, &text, e) < 0)
		return NULL;
	json_set_str(gathering.reply, "format", format);
	json_set_str(gathering.reply, "text", buf_str(&text));
	json_set_int(gathering.reply, "tests", (long)gathering.count);
	json_set_int(gathering.reply, "passed", gathering.passed);
	return json_steal(&gathering.reply);
}
