/* import: parse off the loop, then store in slices. A new campaign is out of sight until its last node is in. */
#include "daemon/import/import.h"

#include <math.h>
#include <string.h>

#include "common/clock.h"
#include "common/fs.h"
#include "common/hash.h"
#include "common/text.h"
#include "daemon/control/methods.h"
#include "daemon/engine/run.h"
#include "daemon/engine/status.h"
#include "daemon/framework/pytest/nodeid.h"
#include "daemon/import/handover.h"
#include "daemon/loop/background.h"
#include "daemon/store/events.h"
#include "daemon/store/journal.h"
#include "daemon/store/runs.h"

enum { NODES_PER_SLICE = 200 };

struct importing {
	struct request *request;
	struct imported imported;
	struct strv warnings;
	struct scope run;
	bool is_new, is_export, failed;
	long outages;
	size_t stored;
	struct buf manifest;
	struct err error;
};

static void release(struct importing *importing)
{
	imported_drop(&importing->imported);
	strv_drop(&importing->warnings);
	buf_drop(&importing->manifest);
	free(importing);
}

static void parse(void *context)
{
	struct importing *importing = context;
	bool proves_anything = false;
	char start[64];

	JSON_EACH(file, json_get(importing->request->params, "files"))
		importing->is_export |=
			fs_read_small(file->valuestring, start, sizeof start) && handover_is_export(start);
	if (importing->is_export)
		return;
	JSON_EACH(file, json_get(importing->request->params, "files"))
		if (!importing->failed)
			importing->failed = import_path(&importing->imported, file->valuestring, &importing->error) < 0;
	import_conclude(&importing->imported);
	import_warnings(&importing->imported, &importing->warnings);
	for (size_t i = 0; i < importing->imported.node_count; i++)
		proves_anything |= importing->imported.nodes[i].verdict.is_verdict;
	if (!importing->failed && !proves_anything)
		importing->failed = err_input(
			&importing->error,
			"%s proves no verdict%s%s; import reads JUnit XML, pytest's logs and run_tests.py logs",
			json_first(json_get(importing->request->params, "files"))->valuestring,
			importing->warnings.count ? ": " : "",
			importing->warnings.count ? importing->warnings.items[0] : "");
}

/* PyTorch's CI spells ids from test/, and a campaign from the checkout. */
static char *id_in_campaign(const struct importing *importing, const char *nodeid)
{
	char *in_test = xasprintf("test/%s", nodeid);

	if (!importing->is_new && !store_find_node(loop.store, importing->run.campaign, nodeid) &&
	    store_find_node(loop.store, importing->run.campaign, in_test))
		return in_test;
	free(in_test);
	return xstrdup(nodeid);
}

static void store_node(struct importing *importing, const struct imported_node *node)
{
	SCOPED(str) char *nodeid = id_in_campaign(importing, node->nodeid);
	SCOPED(str) char *file = nodeid_file(nodeid);
	struct new_node row = { store_add_suite(loop.store, importing->run.campaign, file, NULL),
				(long)importing->stored, nodeid };
	struct verdict_row verdict = { store_add_node(loop.store, importing->run, true, &row), node->verdict,
				       (int)node->count, wall_now(), -1 };

	for (size_t i = node->first; i < node->first + node->count; i++) {
		const struct imported_attempt *a = &importing->imported.attempts[i];
		SCOPED(str) char *host = import_origin(a);
		long id = store_add_attempt(loop.store, importing->run,
					    &(struct attempt_row){ .node = verdict.node,
								   .outcome = a->outcome,
								   .cause = a->cause,
								   .settled = true,
								   .inner = a->inner,
								   .started = a->started,
								   .duration = a->duration,
								   .host = host,
								   .message = a->message,
								   .traceback = a->traceback,
								   .output = a->output });

		if ((long)i != node->verdict.attempt)
			continue;
		verdict.decision.attempt = id;
		if (!isnan(a->duration))
			store_remember_duration(loop.store, SETTING_IMPORTED, nodeid, a->duration);
	}
	store_set_verdict(loop.store, importing->run, true, &verdict);
	buf_printf(&importing->manifest, "%s\n", nodeid);
}

static cJSON *totals_json(const struct totals *totals)
{
	cJSON *object = cJSON_CreateObject();

	for (enum total total = 0; total < TOTAL_COUNT; total++)
		if (totals->of[total] != NOT_COUNTED)
			json_set_int(object, total_name(total), totals->of[total]);
	return object;
}

static cJSON *mismatches_json(const struct mismatches *mismatches)
{
	cJSON *list = cJSON_CreateArray();

	for (size_t i = 0; i < mismatches->count; i++) {
		const struct mismatch *mismatch = &mismatches->items[i];
		cJSON *entry = json_push_object(list);

		json_set_str(entry, "file", mismatch->file);
		json_set_str(entry, "message", mismatch->message);
		json_set(entry, "counted", totals_json(&mismatch->counted));
		json_set(entry, "found", totals_json(&mismatch->found));
	}
	return list;
}

static void log_warnings(const struct importing *importing)
{
	STRV_EACH(warning, &importing->warnings) {
		SCOPED(json) cJSON *event = cJSON_CreateObject();

		json_set_str(event, "message", warning);
		store_add_event(loop.store, importing->run, wall_now(), "log", 0, event);
	}
}

static void add_run(struct importing *importing)
{
	const cJSON *params = importing->request->params;
	const char *revision = json_str(params, "revision");
	SCOPED(json) cJSON *options = cJSON_CreateObject();
	SCOPED(json) cJSON *event = cJSON_CreateObject();
	/* Without a word on what was tested, a pass and a failure are comparable only within one import. */
	SCOPED(str) char *code = xasprintf("imported %s", revision ? revision : random_hex(16).hex);

	json_set(options, "files", json_copy(json_get(params, "files")));
	json_set_str(options, "revision", revision);
	store_add_run(loop.store, importing->run.campaign,
		      &(struct new_run){ KIND_IMPORT, SETTING_IMPORTED, code, options, wall_now() });
	store_freeze(loop.store, importing->run, sha256_of(importing->manifest.data, importing->manifest.len).hex);
	store_set_state(loop.store, importing->run, RUN_COMPLETED, NULL, NULL, wall_now());
	log_warnings(importing);
	json_set_str(event, "state", "completed");
	store_add_event(loop.store, importing->run, wall_now(), "state", 0, event);
}

static bool store_slice(void *context)
{
	struct importing *importing = context;
	const struct imported *imported = &importing->imported;
	/* The latest view of an existing campaign must change in one commit. */
	size_t end = importing->is_new ? importing->stored + NODES_PER_SLICE : SIZE_MAX;

	if (importing->outages != loop.outages) {
		err_format(&importing->error, ERR_SYSTEM,
			   "the store could not be written: free some space, and import again");
		request_fail(importing->request, &importing->error);
		release(importing);
		return false;
	}
	for (; importing->stored < end && importing->stored < imported->node_count; importing->stored++)
		if (imported->nodes[importing->stored].verdict.is_verdict)
			store_node(importing, &imported->nodes[importing->stored]);
	if (importing->stored < imported->node_count)
		return true;
	add_run(importing);
	cJSON *reply = status_of(importing->run);

	json_set_int(reply, "run", importing->run.run);
	json_set(reply, "warnings", json_from_strv(&importing->warnings));
	json_set(reply, "mismatches", mismatches_json(&imported->mismatches));
	request_reply(importing->request, reply);
	release(importing);
	return false;
}

static int find_target(struct importing *importing, struct err *e)
{
	const struct request *request = importing->request;

	importing->is_new = !json_get(request->params, "into");
	if (importing->is_new)
		return check_campaign_name(json_str(request->params, "name"), e);
	if (json_get(request->params, "name"))
		return err_input(e, "--name is for a new campaign, and does not go with --into");
	return request_find(request, "into", true, &importing->run, e) < 0
		       ? -1
		       : check_no_live_run(importing->run.campaign, KIND_IMPORT, e);
}

static void on_parsed(void *context)
{
	struct importing *importing = context;

	if (importing->is_export) {
		take_over_export(importing->request);
		release(importing);
		return;
	}
	if (importing->failed || find_target(importing, &importing->error) < 0) {
		request_fail(importing->request, &importing->error);
		release(importing);
		return;
	}
	if (importing->is_new)
		importing->run.campaign =
			store_add_campaign(loop.store, json_str(importing->request->params, "name"), wall_now());
	SCOPED(json) cJSON *campaign = store_campaign(loop.store, importing->run.campaign);

	importing->run.run = (int)json_int(campaign, "runs", 0) + 1;
	importing->outages = loop.outages;
	if (store_slice(importing))
		in_slices(store_slice, importing);
}

void handle_import(struct request *request)
{
	struct importing *importing = xcalloc(1, sizeof *importing);

	importing->request = request;
	offload(parse, on_parsed, importing);
}
