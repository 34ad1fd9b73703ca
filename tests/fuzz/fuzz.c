/* libFuzzer's entry. FUZZ_TARGET names the parser; tests/fuzz/seeds has a first input for each. */
#include <stdio.h>
#include <string.h>

#include "common/fs.h"
#include "common/secrets.h"
#include "common/text.h"
#include "common/textfile.h"
#include "common/zone.h"
#include "daemon/core/discovery.h"
#include "daemon/core/recurrence.h"
#include "daemon/core/schedule.h"
#include "daemon/device/peer_status.h"
#include "daemon/framework/native/ctest.h"
#include "daemon/framework/native/gtest_filter.h"
#include "daemon/framework/native/gtest_stream.h"
#include "daemon/gpu/faults.h"
#include "daemon/gpu/survey.h"
#include "daemon/import/export_reader.h"
#include "daemon/import/import.h"
#include "daemon/import/native_reports.h"
#include "daemon/intake/durations_file.h"
#include "daemon/intake/exclusions.h"
#include "daemon/intake/idlist.h"
#include "daemon/loop/masking.h"
#include "daemon/report/known_list.h"
#include "daemon/report/markdown.h"
#include "daemon/revisions/build_variables.h"
#include "daemon/revisions/git_range.h"
#include "daemon/revisions/versions.h"
#include "daemon/stacks/print.h"
#include "daemon/store/runs.h"
#include "daemon/triage/signature.h"
#include "daemon/triage/switches.h"
#include "daemon/worker/capture.h"
#include "daemon/worker/execution.h"
#include "proto/lines.h"
#include "proto/order.h"
#include "proto/params.h"
#include "proto/rpc.h"
#include "proto/spec_text.h"

static struct err e;

static void fuzz_rpc(struct buf *input)
{
	SCOPED(rpc_request) struct rpc_request request = { 0 };
	SCOPED(buf) struct buf reply = { 0 };
	const struct command *command =
		rpc_parse_request(input->data, input->len, &request, &e) ? NULL : command_find(request.method);
	SCOPED(json) cJSON *params = command ? params_normalize(command, request.params, "/here", &e) : NULL;

	if (params && params_check_required(command, params, &e) == 0)
		params_add_defaults(command, params);
	rpc_write_error(&reply, request.id, RPC_BAD_INPUT, e.msg);
	SCOPED(json) cJSON *read_back = json_parse(reply.data);

	if (!read_back)
		abort();
}

/* Lines arrive in pieces, and go to everything that reads the plugin's or the worker's messages. */
static void fuzz_worker(struct buf *input)
{
	const struct strv secrets = { .items = (char *[]){ "hunter2hunter2", NULL }, .count = 1 };
	SCOPED(lines) struct lines lines = { 0 };
	SCOPED(segments) struct segments output = { .marker = "\x1e!\x1e", .open.limit = 64 };
	SCOPED(discovery) struct discovery discovery;
	struct grouping_rules rules = { .planned = &(struct file_groups){ 0 }, .usual_gpus = 1 };
	struct execution attempt;

	execution_begin(&attempt, 0, 0);
	discovery_init(&discovery, &(struct collect_request){ 0 }, &rules);
	for (size_t at = 0, length; at < input->len; at += length) {
		length = input->len - at < 7 ? input->len - at : 7;
		lines_feed(&lines, input->data + at, length);
		segments_add(&output, input->data + at, length);
		for (const char *line; (line = lines_next(&lines, NULL));) {
			SCOPED(json) cJSON *event = json_parse(line);
			SCOPED(capture) struct capture printed = segments_take(&output);
			SCOPED(message) struct message *message = message_decode(event);
			SCOPED(message) struct message *copy = message_copy(message);
			SCOPED(order) struct order *order = order_decode(event);

			cJSON_Delete(order_encode(order));
			free(capture_text(&printed, 64, &secrets));
			execution_add_phase(&attempt, event, &secrets);
			discovery_on_message(&discovery, copy);
			if (copy->type == MESSAGE_ENDED && !discovery_is_over(&discovery)) {
				struct collect_request pass = discovery_next_pass(&discovery);

				collect_request_drop(&pass);
			}
		}
	}
	SCOPED(message) struct message *report = execution_take(&attempt, &secrets);

	cJSON_Delete(message_encode(report));
}

static void fuzz_window(struct buf *input)
{
	SCOPED(schedule) struct schedule schedule = { .zone = "America/Chicago", .offset = zone_offset };
	double now = 1772900000; /* the day before the clocks go forward */

	for (char *rest = input->data, *line; (line = text_next_line(&rest));)
		schedule_add_window(&schedule, line, &e);
	struct opening opening = schedule_opening(&schedule, now);

	if (opening.closes <= now || opening.closes <= opening.opens ||
	    (opening.opens <= now) != schedule_is_open(&schedule, now))
		abort();
}

static void fuzz_duration(struct buf *input)
{
	for (char *rest = input->data, *line; (line = text_next_line(&rest));) {
		double seconds;

		if (parse_duration(line, &seconds))
			format_duration(seconds);
		if (zone_parse_instant("Europe/Berlin", line, 1772900000, &seconds, &e) == 0)
			format_rfc3339(seconds);
	}
}

static void fuzz_idlist(struct buf *input)
{
	SCOPED(json) cJSON *entries = cJSON_CreateArray();

	if (text_decode(input, "input", &e) == 0)
		idlist_parse(buf_str(input), "input", entries, &(char){ 0 }, &e);
}

/* Drops the first entry, narrows those that match two tests, and keeps the others. */
static void fuzz_skiplist(struct buf *input)
{
	static const char *const skipped = "test_a.py::T::test_x[1]", *const freed = "test_a.py::T::test_x[12]";
	SCOPED(skiplist) struct skiplist list = { 0 };
	SCOPED(buf) struct buf edited = { 0 };

	if (skiplist_parse(&list, input, "input", &e) < 0)
		return;
	SCOPED(skip_index) struct skip_index *index = skiplist_index(&list);
	SCOPED(mem) struct skip_change *changes = xcalloc(list.count + 1, sizeof *changes);
	const size_t *found;

	changes[0].action = SKIP_DROP;
	for (size_t count = skip_index_find(index, skipped, &found); count-- > 0;) {
		changes[found[count]].action = SKIP_NARROW;
		strv_push(&changes[found[count]].skipped, skipped);
		strv_push(&changes[found[count]].freed, freed);
	}
	skiplist_edit(&list, changes, (struct skip_platform){ .arch = "gfx942" }, &edited, &e);
	ARRAY_EACH(change, changes, list.count)
		skip_change_drop(change);
}

static void fuzz_spec(struct buf *input)
{
	SCOPED(spec_text) struct spec_text spec = { 0 };

	if (text_decode(input, "input", &e) < 0)
		return;
	if (spec_text_parse(&spec, buf_str(input), "input", &e) < 0) {
		if (!str_starts(e.msg, "input:") || !isdigit((unsigned char)e.msg[strlen("input:")]))
			abort();
		return;
	}
	spec_text_use_profile(&spec, "quick", &e);
	cJSON_Delete(spec_entries_to_params(&spec.common));
}

static void fuzz_baseline(struct buf *input)
{
	SCOPED(baseline_file) struct baseline_file file = { 0 };
	SCOPED(diff_side) struct diff_side now = { .has_all = true };
	SCOPED(diff_side) struct diff_side before = { 0 };
	SCOPED(json) cJSON *unmatched = cJSON_CreateArray();

	diff_side_set(&now, &(struct result_row){ .nodeid = "test/a.py::T::test_x[1]", .outcome = OUTCOME_FAILED },
		      NULL);
	if (text_decode(input, "input", &e) == 0 && input->data &&
	    baseline_file_parse(&file, "input", input->data, &e) == 0)
		known_list_apply(&file, "/project", NULL, &now, &before, unmatched);
}

static void fuzz_durations(struct buf *input)
{
	SCOPED(durations) struct durations durations = { 0 };

	if (text_decode(input, "input", &e) < 0 ||
	    durations_parse(buf_str(input), "input", &(struct strv){ 0 }, &durations, &e) < 0)
		return;
	ARRAY_EACH(test, durations.tests.items, durations.tests.count)
		if (durations_of_test(&durations, test->name) != test->seconds)
			abort();
	durations_of_file(&durations, buf_str(input));
}

static void fuzz_versions(struct buf *input)
{
	SCOPED(revisions) struct revisions versions = { 0 };

	if (text_decode(input, "input", &e) == 0 && versions_parse(buf_str(input), "input", &versions, &e) == 0 &&
	    revisions_find(&versions, versions.items[versions.count - 1].id) != (long)versions.count - 1)
		abort();
}

static void fuzz_build_variables(struct buf *input)
{
	SCOPED(strv) struct strv variables = { 0 };

	if (text_decode(input, "input", &e) == 0)
		build_variables_parse(buf_str(input), &variables, &e);
	STRV_EACH(assignment, &variables)
		if (!strchr(assignment, '='))
			abort();
}

static void fuzz_git_range(struct buf *input)
{
	SCOPED(git_range) struct git_range range = { 0 };

	git_range_parse(input->data, NULL, &range, &e);
	ARRAY_EACH(position, range.goods, range.good_count)
		if (*position >= range.line.count)
			abort();
}

static void fuzz_disabled(struct buf *input)
{
	SCOPED(exclusions) struct exclusions rules = { 0 };

	exclusions_parse_disabled(input->data, "input", (struct skip_platform){ 0 }, &rules, &e);
	SCOPED(exclusion_index) struct exclusion_index exclusions = exclusion_index_of(&rules);

	exclusions_match(&exclusions, "test_a.py::TestOpsCUDA::test_mm_cuda_float16");
	exclusions_match(&exclusions, input->data);
}

static void fuzz_rules(struct buf *input)
{
	SCOPED(signer) struct signer *signer = signer_new(NULL, NULL, &e);
	SCOPED(buf) struct buf text = { 0 };

	text_add_utf8(&text, input->data, input->len);
	struct result_row row = {
		.nodeid = "a.py::t", .message = buf_str(&text), .traceback = buf_str(&text), .output = buf_str(&text)
	};

	for (row.outcome = OUTCOME_FAILED; row.outcome <= OUTCOME_MISSED; row.outcome++)
		free(signature_of(signer, &row));
	row.cause = "SIGABRT";
	free(signature_of(signer, &row));
	SCOPED(trial_changes) struct trial_changes changes = { 0 };

	switches_add_varied(buf_str(&text), &changes, &e);
	switches_parse(text.data, "input", &changes, &e);
	signer_add_rules(signer, input->data, "input", &e);
}

static void fuzz_every(struct buf *input)
{
	struct recurrence recurrence = { .zone = "UTC", .offset = zone_offset };

	if (recurrence_parse(&recurrence, input->data, &e) == 0 && recurrence_next(&recurrence, 1e9) > 1e9 + 7 * 86400)
		abort();
}

static void fuzz_note(struct buf *input)
{
	SCOPED(str) char *html = note_to_html(input->data);

	free(note_to_markdown(input->data));
	if (strcasestr(html, "<script"))
		abort();
}

static void fuzz_log(struct buf *input)
{
	SCOPED(imported) struct imported imported = { 0 };

	import_log(&imported, input, "input", &e);
	import_conclude(&imported);
}

static void fuzz_junit(struct buf *input)
{
	SCOPED(imported) struct imported imported = { 0 };

	import_junit(&imported, input, -1, "input", &e);
	import_conclude(&imported);
}

static void fuzz_gtest_json(struct buf *input)
{
	SCOPED(imported) struct imported imported = { 0 };

	import_gtest_json(&imported, input, "input", &e);
	import_conclude(&imported);
}

static void fuzz_gtest_stream(struct buf *input)
{
	SCOPED(parts) struct parts parts = { 0 };
	SCOPED(buf) struct buf filter = { 0 };

	filter_for(&filter, input->data, "");
	for (char *rest = input->data, *line; (line = text_next_line(&rest));) {
		free(stream_field(line, "name"));
		free(gtest_bytes_of(line));
		parts_add(&parts, line, PART_UNKNOWN, input);
	}
}

/* The messages of ctest's listing for people, each ended by '|', and then its listing in JSON. */
static void fuzz_ctest(struct buf *input)
{
	SCOPED(listing) struct listing listing = { 0 };
	SCOPED(str) char *text = xstrdup(buf_str(input));
	char *message = text;

	for (char *end; (end = strchr(message, '|')); message = end + 1) {
		*end = '\0';
		listing_add_message(&listing, message);
	}
	SCOPED(json) cJSON *details = json_parse(message);

	if (!listing_add_details(&listing, details))
		return;
	for (size_t i = 0; i < listing.count; i++)
		if (strchr(listing.entries[i].label, '\n'))
			abort();
}

/* Into a store that is never committed, and is made anew before it grows large. */
static void fuzz_export(struct buf *input)
{
	static struct store *store;
	static long uses;

	if (uses++ % 1000 == 0) {
		char home[] = "/tmp/fuzz-XXXXXX";

		store_drop(&store);
		store = store_open(mkdtemp(home), &e);
		fs_remove_tree(home);
	}
	struct export_reader export_reader = { .store = store,
					       .campaign = store_add_campaign(store, NULL, 1),
					       .runs = cJSON_CreateArray() };

	for (char *rest = input->data, *line;
	     (line = text_next_line(&rest)) && export_reader_add_line(&export_reader, line, &e) == 0;)
		;
	export_reader_finish(&export_reader, &e);
	export_reader_drop(&export_reader);
}

/* The first line is a secret, and the rest is JSON that has to stay so. */
static void fuzz_secret(struct buf *input)
{
	char *rest = input->data, *secret = text_next_line(&rest);
	SCOPED(json) cJSON *before = json_parse(rest);
	SCOPED(buf) struct buf text = { 0 };
	SCOPED(strv) struct strv env = { 0 };
	SCOPED(strv) struct strv secrets = { 0 };

	env_set(&env, "A_TOKEN", str_or(secret, ""));
	secrets_of(&env, &secrets);
	masking_learn(&secrets);
	buf_puts(&text, rest);
	json_count_values(buf_str(&text));
	mask_json(&text);
	SCOPED(json) cJSON *after = json_parse(text.data);

	secrets_mask(&secrets, &text);
	masking_close();
	if (before && !after)
		abort();
}

static void fuzz_peer_status(struct buf *input)
{
	SCOPED(peer_status) struct peer_status peer_status = peer_status_parse(input->data, 1e9);

	free(peer_status_print(&peer_status));
}

static void fuzz_stacks(struct buf *input)
{
	SCOPED(json) cJSON *process = json_parse(input->data);
	SCOPED(stacks) struct stacks stacks = { 0 };
	SCOPED(buf) struct buf text = { 0 };

	stacks_add_encoded(&stacks, process);
	print_native_stacks(&text, &stacks);
	print_python_stacks(&text, &stacks);
}

static void fuzz_sysfs(struct buf *input)
{
	cJSON_Delete(kfd_describe(input->data));
	kernel_line_is_fault(input->data);
	free(gpu_fault_line(input->data));
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
	static const struct {
		const char *name;
		void (*run)(struct buf *input);
	} targets[] = { { "rpc", fuzz_rpc },
			{ "worker", fuzz_worker },
			{ "window", fuzz_window },
			{ "duration", fuzz_duration },
			{ "idlist", fuzz_idlist },
			{ "skip_ids", fuzz_skiplist },
			{ "skip_deselect", fuzz_skiplist },
			{ "skip_k", fuzz_skiplist },
			{ "skip_disabled", fuzz_skiplist },
			{ "skip_python", fuzz_skiplist },
			{ "spec", fuzz_spec },
			{ "baseline_list", fuzz_baseline },
			{ "baseline_export", fuzz_baseline },
			{ "disabled", fuzz_disabled },
			{ "rules", fuzz_rules },
			{ "log", fuzz_log },
			{ "runner", fuzz_log },
			{ "gtest_log", fuzz_log },
			{ "ctest_log", fuzz_log },
			{ "catch2_xml", fuzz_junit },
			{ "junit", fuzz_junit },
			{ "sysfs", fuzz_sysfs },
			{ "every", fuzz_every },
			{ "note", fuzz_note },
			{ "gtest_xml", fuzz_junit },
			{ "ctest_xml", fuzz_junit },
			{ "gtest_json", fuzz_gtest_json },
			{ "gtest_stream", fuzz_gtest_stream },
			{ "ctest", fuzz_ctest },
			{ "export", fuzz_export },
			{ "shard_export", fuzz_export },
			{ "test_times", fuzz_durations },
			{ "export_times", fuzz_durations },
			{ "versions", fuzz_versions },
			{ "build_variables", fuzz_build_variables },
			{ "git_range", fuzz_git_range },
			{ "secret", fuzz_secret },
			{ "peer_status", fuzz_peer_status },
			{ "stacks", fuzz_stacks } };
	SCOPED(buf) struct buf input = { 0 };

	json_init();
	buf_add(&input, (const char *)bytes, length);
	for (size_t i = 0; i < ARRAY_LEN(targets); i++) {
		if (str_equal(targets[i].name, getenv("FUZZ_TARGET"))) {
			targets[i].run(&input);
			return 0;
		}
	}
	fputs("FUZZ_TARGET names no parser\n", stderr);
	abort();
}
