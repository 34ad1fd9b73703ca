#include "daemon/engine/save_manifest.h"

#include <math.h>

#include "common/clock.h"
#include "common/fs.h"
#include "common/text.h"
#include "daemon/engine/verdict.h"
#include "daemon/framework/pytest/pytorch.h"
#include "daemon/intake/exclusions.h"
#include "daemon/intake/manifest.h"
#include "daemon/loop/background.h"
#include "daemon/store/journal.h"
#include "daemon/store/notices.h"
#include "daemon/store/runs.h"

enum { NODES_PER_SLICE = 400, PASSED_OVER_NAMED = 3 };

struct freeze {
	struct run *run;
	struct scope scope;
	struct discovery discovery;
	struct choice choice;
	bool has_choice;
	char *manifest_path;
	struct manifest manifest;
	long *suite_keys;
	size_t stored;
	struct err error;
};

static void release(struct freeze *freeze)
{
	run_step_phase(freeze->run, PHASE_GIVE_UP); /* unless it is frozen by now */
	run_release(freeze->run);
	manifest_drop(&freeze->manifest);
	discovery_drop(&freeze->discovery);
	choice_drop(&freeze->choice);
	free(freeze->manifest_path);
	free(freeze->suite_keys);
	free(freeze);
}

static void record_known_verdict(struct run *run, const struct manifest_node *node)
{
	const char *fallback = node->known.outcome != OUTCOME_MISSED ? "the file collects now"
			       : node->note                          ? node->note
			       : run->build.python                   ? "pytest does not collect this id"
								     : "no such test is listed";
	const struct observation *failure = node->failure ? node->failure : &(const struct observation){ 0 };
	struct attempt_row attempt = { .node = store_find_node(loop.store, run->scope.campaign, node->nodeid),
				       .outcome = node->known.outcome,
				       .cause = CAUSE_NAMES[node->known.cause],
				       .settled = true,
				       .started = wall_now(),
				       .duration = NAN,
				       .message = str_or(failure->message, fallback),
				       .traceback = failure->traceback,
				       .output = failure->output };
	struct decision decision = { .is_verdict = true,
				     .flaky = false,
				     .outcome = node->known.outcome,
				     .attempt = store_add_attempt(loop.store, run->scope, &attempt) };

	verdict_record(
		run, node->nodeid,
		&(struct verdict_row){
			.node = attempt.node, .decision = decision, .attempts = 1, .time = wall_now(), .expected = -1 },
		NAN);
}

static bool is_passed_over(const struct manifest_suite *suite)
{
	return str_starts(suite->note, "passed over");
}

/* Names the first few files that their own runner would pass over, with the reasons. NULL if there are none. */
static char *describe_passed_over(const struct manifest *manifest)
{
	struct buf text = { 0 };
	long count = 0;

	ARRAY_EACH(suite, manifest->suites, manifest->suite_count)
		if (is_passed_over(suite) && count++ < PASSED_OVER_NAMED)
			buf_printf(&text, "%s%s is %.300s", text.len ? "; " : "", suite->path, suite->note);
	if (count > PASSED_OVER_NAMED)
		buf_printf(&text, "; the report has %ld more", count - PASSED_OVER_NAMED);
	return count ? buf_take(&text) : NULL;
}

static void announce(const struct freeze *freeze)
{
	struct run *run = freeze->run;
	const struct manifest *manifest = &freeze->manifest;
	SCOPED(json) cJSON *warnings = cJSON_CreateArray();
	SCOPED(strv) struct strv files = { 0 };
	long excluded = 0;

	for (size_t i = 0, last = SIZE_MAX; i < manifest->node_count; i++) {
		excluded += manifest->nodes[i].exclusion != NULL;
		if (!manifest->nodes[i].exclusion && manifest->nodes[i].suite != last)
			strv_push(&files, manifest->suites[last = manifest->nodes[i].suite].path);
	}
	run_say(run, "%zu node%s in %zu file%s, %ld of them excluded; manifest %s", manifest->node_count,
		plural((long)manifest->node_count), manifest->suite_count, plural((long)manifest->suite_count),
		excluded, manifest->sha256.hex);
	for (size_t i = 0; i < manifest->idle_exclusions.count && i < 20 && run->scope.run == 1; i++)
		run_say(run, "the exclusion %s matches no node", manifest->idle_exclusions.items[i]);
	pytorch_warn(&run->build, &files, run->record.placement.vendor, warnings);
	if (freeze->discovery.summary)
		STRV_EACH(warning, &freeze->discovery.summary->collected.warnings)
			json_push_str(warnings, warning);
	SCOPED(str) char *passed_over = describe_passed_over(manifest);

	if (passed_over)
		json_push_str(warnings, passed_over);
	JSON_EACH(warning, warnings)
		run_say(run, "warning: %s", warning->valuestring);
	store_set_warnings(loop.store, run->scope, warnings);
	run->news = run->news ? run->news : NEWS_OF_TOTAL;
}

static void complete(struct freeze *freeze)
{
	struct run *run = freeze->run;
	const struct manifest *manifest = &freeze->manifest;

	store_freeze(loop.store, run->scope, manifest->sha256.hex);
	if (!run->parent)
		announce(freeze);
	for (size_t i = 0; i < manifest->node_count; i++)
		if (outcome_is_verdict(manifest->nodes[i].known.outcome) && !manifest->nodes[i].exclusion)
			record_known_verdict(run, &manifest->nodes[i]);
	origins_drop(&run->origins);
	run->origins = discovery_origins(&freeze->discovery);
	store_put_origins(loop.store, run->scope, run->origins);
	run->pool.losses_without_progress = 0;
	run_step_phase(run, PHASE_FINISH);
}

static bool store_slice(void *context)
{
	struct freeze *freeze = context;
	const struct manifest *manifest = &freeze->manifest;
	struct run *run = freeze->run;
	size_t end = freeze->stored + NODES_PER_SLICE;

	for (; !run->dropped && freeze->stored < end && freeze->stored < manifest->node_count; freeze->stored++) {
		const struct manifest_node *node = &manifest->nodes[freeze->stored];
		struct new_node row = { .suite = freeze->suite_keys[node->suite],
					.position = run->settings.is_session && node->position < MAX_NODES
							    ? node->position - MAX_NODES
							    : (long)freeze->stored,
					.nodeid = node->nodeid,
					.serial = node->serial,
					.exclusion_cause = node->exclusion ? exclusion_cause(node->exclusion) : NULL,
					.exclusion_reason = node->exclusion ? node->exclusion->reason : NULL };

		store_add_node(loop.store, run->scope, run->counts, &row);
	}
	if (!run->dropped && freeze->stored < manifest->node_count)
		return true;
	if (!run->dropped)
		complete(freeze);
	release(freeze);
	return false;
}

static void build(void *context)
{
	struct freeze *freeze = context;
	SCOPED(store) struct store *reader = store_open_reader(loop.home, &freeze->error);
	struct err ignored; /* the file is a convenience; the store has the manifest */

	freeze->has_choice = reader && store_choice(reader, freeze->scope, &freeze->choice);
	if (!freeze->has_choice)
		return;
	manifest_build(&freeze->manifest, &freeze->discovery, &freeze->choice, &freeze->run->build);
	if (freeze->manifest_path)
		fs_write(freeze->manifest_path, buf_str(&freeze->manifest.text), freeze->manifest.text.len, 0600,
			 &ignored);
}

/* The report still lists the files that were passed over. */
static void halt_without_tests(const struct freeze *freeze)
{
	struct run *run = freeze->run;
	SCOPED(str) char *passed_over = describe_passed_over(&freeze->manifest);

	ARRAY_EACH(suite, freeze->manifest.suites, freeze->manifest.suite_count)
		if (is_passed_over(suite))
			store_add_suite(loop.store, run->scope.campaign, suite->path, suite->note);
	if (passed_over)
		run_halt(run, REASON_NO_TESTS, "no test was found: %s", passed_over);
	else
		run_halt(run, REASON_NO_TESTS,
			 "no test was found%s: check the paths and the arguments after --, and submit again",
			 freeze->choice.regex ? " that matches --regex" : "");
}

static void on_built(void *context)
{
	struct freeze *freeze = context;
	const struct manifest *manifest = &freeze->manifest;
	struct run *run = freeze->run;

	if (!run->dropped && !freeze->has_choice)
		run_halt(run, REASON_PREFLIGHT_FAILED, "cannot read the store: %s", freeze->error.msg);
	else if (!run->dropped && !manifest->node_count)
		halt_without_tests(freeze);
	if (run->dropped || !manifest->node_count) {
		release(freeze);
		return;
	}
	store_thaw(loop.store, run->scope);
	freeze->suite_keys = xcalloc(manifest->suite_count, sizeof(long));
	for (size_t i = 0; i < manifest->suite_count; i++)
		freeze->suite_keys[i] = store_add_suite(loop.store, run->scope.campaign, manifest->suites[i].path,
							manifest->suites[i].note);
	in_slices(store_slice, freeze);
}

void save_manifest_begin(struct run *run, struct discovery *discovery)
{
	struct freeze *freeze = xcalloc(1, sizeof *freeze);

	*freeze = (struct freeze){ .run = run_hold(run),
				   .scope = run->scope,
				   .discovery = *discovery,
				   .manifest_path = run->parent ? NULL : run_artifact(run, "manifest.txt") };
	*discovery = (struct discovery){ 0 };
	offload(build, on_built, freeze);
}
