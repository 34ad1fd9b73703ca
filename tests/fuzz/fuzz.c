/* libFuzzer's entry. FUZZ_TARGET names the parser; tests/fuzz/seeds has a first input for each. */
#include <stdio.h>
#include <string.h>

#include "common/text.h"
#include "common/textfile.h"
#include "common/zone.h"
#include "daemon/core/discovery.h"
#include "daemon/core/recurrence.h"
#include "daemon/core/schedule.h"
#include "daemon/gpu/faults.h"
#include "daemon/gpu/kfd.h"
#include "daemon/import/import.h"
#include "daemon/intake/exclusions.h"
#include "daemon/intake/idlist.h"
#include "daemon/report/prose.h"
#include "daemon/triage/signature.h"
#include "daemon/triage/switches.h"
#include "daemon/worker/attempt.h"
#include "daemon/worker/capture.h"
#include "proto/lines.h"
#include "proto/order.h"
#include "proto/params.h"
#include "proto/rpc.h"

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
	struct attempt attempt;

	discovery_init(&discovery, &(cJSON){ .type = cJSON_Object });
	attempt_begin(&attempt, 0, 0);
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
			attempt_add_phase(&attempt, event, &secrets);
			discovery_hear(&discovery, copy);
			if (copy->type == MESSAGE_ENDED && !discovery_is_over(&discovery))
				cJSON_Delete(discovery_next_job(&discovery));
		}
	}
	SCOPED(message) struct message *report = attempt_take(&attempt, &secrets);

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
		idlist_parse(buf_str(input), "input", entries, &e);
}

static void fuzz_disabled(struct buf *input)
{
	SCOPED(json) cJSON *rules = cJSON_CreateArray();
	SCOPED(exclusions) struct exclusions exclusions;

	exclusions_parse_disabled(input->data, "input", &(struct strv){ 0 }, rules, &e);
	exclusions_index(&exclusions, rules);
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
	SCOPED(json) cJSON *changes = cJSON_CreateArray();

	switches_add_varied(buf_str(&text), changes, &e);
	switches_parse(text.data, "input", changes, &e);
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
	SCOPED(str) char *html = prose_to_html(input->data);

	free(prose_to_markdown(input->data));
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
	} targets[] = { { "rpc", fuzz_rpc },           { "worker", fuzz_worker }, { "window", fuzz_window },
			{ "duration", fuzz_duration }, { "idlist", fuzz_idlist }, { "disabled", fuzz_disabled },
			{ "rules", fuzz_rules },       { "log", fuzz_log },       { "runner", fuzz_log },
			{ "junit", fuzz_junit },       { "sysfs", fuzz_sysfs },   { "every", fuzz_every },
			{ "note", fuzz_note } };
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
