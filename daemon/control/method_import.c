/* import: a helper reads the files, and its lines are stored in slices. The run is out of sight until the last is in.
 */
#include <errno.h>
#include <math.h>
#include <sha2.h>
#include <string.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/fs.h"
#include "common/hash.h"
#include "common/text.h"
#include "daemon/control/feed.h"
#include "daemon/control/known_secrets.h"
#include "daemon/control/maintenance.h"
#include "daemon/control/methods.h"
#include "daemon/engine/run.h"
#include "daemon/engine/run_status.h"
#include "daemon/framework/pytest/nodeid.h"
#include "daemon/loop/background.h"
#include "daemon/store/events.h"
#include "daemon/store/journal.h"
#include "daemon/store/notices.h"
#include "daemon/store/results.h"
#include "daemon/store/runs.h"
#include "daemon/store/view.h"
#include "daemon/worker/self.h"
#include "proto/limits.h"
#include "proto/options.h"

static const double CONVERSION_TIMEOUT = 3600;

struct importing {
	struct request *request;
	int converted;
	cJSON *findings; /* warnings, mismatches and the job's failures */
	struct scope run;
	bool is_new;
	long position, room; /* for new nodes */
	long node;           /* the present one */
	char *nodeid;
	SHA2_CTX manifest;
};

static void release(struct importing *importing)
{
	link_close_file(loop.uv, importing->converted);
	cJSON_Delete(importing->findings);
	free(importing->nodeid);
	free(importing);
}

static char *path_of(int fd)
{
	return xasprintf("/proc/%d/fd/%d", getpid(), fd);
}

/* PyTorch's CI spells ids from test/, and GoogleTest does not say where its program is. */
static char *other_spelling(const struct importing *importing, const char *nodeid)
{
	SCOPED(str) char *file = nodeid_file(nodeid);
	SCOPED(json) cJSON *program =
		str_ends(file, ".py") ? NULL : store_suite_for_program(loop.store, importing->run.campaign, file);

	return program ? xasprintf("%s%s", json_str(program, "path"), nodeid + strlen(file))
		       : xasprintf("test/%s", nodeid);
}

static int begin_node(struct importing *importing, const char *nodeid, bool is_disabled, struct err *e)
{
	SCOPED(str) char *other = NULL;
	long campaign = importing->run.campaign;

	if (!importing->is_new && !store_find_node(loop.store, campaign, nodeid)) {
		other = other_spelling(importing, nodeid);
		if (store_find_node(loop.store, campaign, other))
			nodeid = other;
		else if (--importing->room < 0)
			return err_input(e, "the limit of a campaign is %d nodes", MAX_NODES);
	}
	SCOPED(str) char *file = nodeid_file(nodeid);

	str_assign(&importing->nodeid, nodeid);
	importing->node = store_add_node(loop.store, importing->run, importing->is_new,
					 &(struct new_node){ .suite = store_add_suite(loop.store, campaign, file, NULL),
							     .position = importing->position++,
							     .nodeid = nodeid,
							     .serial = false,
							     .exclusion_cause = is_disabled ? "disabled" : NULL,
							     .exclusion_reason = is_disabled ? "disabled" : NULL });
	if (is_disabled)
		return 0;
	SHA256Update(&importing->manifest, (const uint8_t *)nodeid, strlen(nodeid));
	SHA256Update(&importing->manifest, (const uint8_t *)"\n", 1);
	return 0;
}

static int store_attempt(void *owner, const char *line, struct err *e)
{
	struct importing *importing = owner;
	SCOPED(json) cJSON *record = json_parse(line);

	bool is_disabled = outcome_parse(json_str(record, "outcome")) == OUTCOME_EXCLUDED;

	mask_remarks(record);
	if (json_bool(record, "first") && begin_node(importing, json_str(record, "nodeid"), is_disabled, e) < 0)
		return -1;
	if (is_disabled)
		return 0;
	struct attempt_row attempt = { .node = importing->node,
				       .outcome = outcome_parse(json_str(record, "outcome")),
				       .cause = json_str(record, "cause"),
				       .settled = true,
				       .inner = json_bool(record, "inner"),
				       .started = json_num(record, "started", NAN),
				       .duration = json_num(record, "duration", NAN),
				       .host = json_str(record, "host"),
				       .message = json_str(record, "message"),
				       .traceback = json_str(record, "traceback"),
				       .output = json_str(record, "output") };
	struct decision decision = { .is_verdict = true,
				     .flaky = json_bool(record, "flaky"),
				     .outcome = attempt.outcome,
				     .attempt = store_add_attempt(loop.store, importing->run, &attempt) };

	if (!json_get(record, "attempts"))
		return 0;
	store_set_verdict(loop.store, importing->run, importing->is_new,
			  &(struct verdict_row){ .node = attempt.node,
						 .decision = decision,
						 .attempts = (int)json_int(record, "attempts", 1),
						 .time = wall_now(),
						 .expected = -1 });
	if (!isnan(attempt.duration))
		store_remember_duration(loop.store, SETTING_IMPORTED, importing->nodeid, attempt.duration);
	return 0;
}

static void log_warnings(const struct importing *importing)
{
	JSON_EACH(warning, json_get(importing->findings, "warnings")) {
		SCOPED(json) cJSON *event = cJSON_CreateObject();

		json_set_str(event, "message", warning->valuestring);
		store_add_event(loop.store, importing->run, wall_now(), "log", 0, event);
	}
}

/* The reply has them in the status, as for any run, so they are taken out of the findings. */
static void store_job_failures(struct importing *importing)
{
	SCOPED(json) cJSON *failures = cJSON_DetachItemFromObject(importing->findings, "job_failures");

	JSON_EACH(failure, failures) {
		mask_remarks(failure);
		store_add_session_failure(loop.store, importing->run, NULL, json_str(failure, "message"),
					  json_str(failure, "traceback"));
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

	option_put(options, OPT_files, json_copy(json_get(params, "files")));
	option_put(options, OPT_revision, cJSON_CreateString(revision));
	store_add_run(loop.store, importing->run.campaign,
		      &(struct new_run){ .kind = KIND_IMPORT,
					 .setting = SETTING_IMPORTED,
					 .code = code,
					 .options = options,
					 .created = wall_now() });
	store_freeze(loop.store, importing->run, SHA256End(&importing->manifest, (struct digest){ 0 }.hex));
	store_set_state(loop.store, importing->run, RUN_COMPLETED, NULL, NULL, wall_now());
	store_job_failures(importing);
	log_warnings(importing);
	json_set_str(event, "state", "completed");
	store_add_event(loop.store, importing->run, wall_now(), "state", 0, event);
}

static bool reply_when_fresh(struct request *request)
{
	if (store_view_is_stale(loop.store, request->scope.campaign))
		return false;
	cJSON *reply = status_of(request->scope);

	json_merge(reply, request->context);
	request_reply(request, reply);
	return true;
}

static void drop_fields(void *fields)
{
	cJSON_Delete(fields);
}

void import_reply(struct request *request, struct scope run, cJSON *fields)
{
	request->scope = run;
	request->context = fields;
	request->drop_context = drop_fields;
	request_wait(request, reply_when_fresh);
}

void import_discard_campaign(long campaign, const struct err *failure)
{
	SCOPED(json) cJSON *ids = cJSON_CreateArray();

	json_push_num(ids, (double)campaign);
	/* After an outage its number may be another's. The next start removes what is left. */
	if (failure->kind == ERR_INPUT)
		remove_campaigns(ids);
}

static void on_stored(void *owner, const struct err *failure)
{
	struct importing *importing = owner;

	maintenance_release_staged_run(importing->run.campaign);
	if (failure) {
		if (importing->is_new)
			import_discard_campaign(importing->run.campaign, failure);
		request_fail(importing->request, failure);
	} else {
		add_run(importing);
		store_set_staged_run(loop.store, importing->run.campaign, 0);
		if (!importing->is_new)
			maintenance_update_view(importing->run);
		json_set_int(importing->findings, "run", importing->run.run);
		import_reply(importing->request, importing->run, json_steal(&importing->findings));
	}
	release(importing);
}

static int find_target(struct importing *importing, struct err *e)
{
	const struct request *request = importing->request;

	importing->is_new = !json_get(request->params, "into");
	if (importing->is_new)
		return check_campaign_name(json_str(request->params, "name"), e);
	return request_find(request, "into", true, &importing->run, e) < 0
		       ? -1
		       : check_no_live_run(importing->run.campaign, KIND_IMPORT, e);
}

static int check_conversion(const struct importing *importing, const struct task_result *result, struct err *e)
{
	if (!importing->findings)
		return err_system(e, "the files could not be read: %s", result->problem);
	if (!json_str(importing->findings, "error"))
		return loop.outage ? err_system(e, "%s", loop.outage) : 0;
	err_format(e, json_bool(importing->findings, "is_bad_input") ? ERR_INPUT : ERR_SYSTEM, "%s",
		   json_str(importing->findings, "error"));
	return -1;
}

static void begin_storing(struct importing *importing)
{
	static const struct feed_handlers handlers = { store_attempt, on_stored };
	SCOPED(str) char *path = path_of(importing->converted);

	if (importing->is_new)
		importing->run.campaign =
			store_add_campaign(loop.store, json_str(importing->request->params, "name"), wall_now());
	SCOPED(json) cJSON *campaign = store_campaign(loop.store, importing->run.campaign);
	struct tally tally = store_tally(loop.store, (struct scope){ importing->run.campaign, LATEST_VIEW });

	importing->run.run = (int)json_int(campaign, "runs", 0) + 1;
	importing->room = MAX_NODES - tally.total - tally.nodes[OUTCOME_EXCLUDED];
	if (!importing->is_new)
		maintenance_claim_staged_run(importing->run);
	SHA256Init(&importing->manifest);
	feed_start(path, &handlers, importing);
}

static void on_converted(void *owner, const struct task_result *result)
{
	struct importing *importing = owner;
	struct err e;

	importing->findings = result->ok ? json_parse(result->out) : NULL;
	if (json_bool(importing->findings, "is_export")) {
		take_over_export(importing->request);
		release(importing);
	} else if (check_conversion(importing, result, &e) < 0 || find_target(importing, &e) < 0) {
		request_fail(importing->request, &e);
		release(importing);
	} else {
		begin_storing(importing);
	}
}

void handle_import(struct request *request)
{
	struct importing *importing = xcalloc(1, sizeof *importing);
	SCOPED(json) cJSON *job = cJSON_CreateObject();
	SCOPED(strv) struct strv argv = { 0 };
	SCOPED(strv) struct strv env = { 0 };
	struct err e;

	*importing = (struct importing){ .request = request, .converted = fs_open_spool(loop.home) };
	if (importing->converted < 0) {
		err_format(&e, ERR_SYSTEM, "cannot write in %s: %s", loop.home, strerror(errno));
		request_fail(request, &e);
		release(importing);
		return;
	}
	SCOPED(str) char *out = path_of(importing->converted);

	json_set(job, "files", json_copy(json_get(request->params, "files")));
	json_set_str(job, "program", json_str(request->params, "program"));
	json_set_str(job, "folder", loop.home);
	json_set_str(job, "out", out);
	SCOPED(str) char *input = json_text(job);

	argv_for_role(&argv, "import", NULL);
	self_environment("", &env);
	run_task(&(struct task_spec){ .argv = &argv, .env = &env, .input = input, .timeout = CONVERSION_TIMEOUT },
		 on_converted, importing);
}
