#include "daemon/engine/save_manifest.h"

#include "common/clock.h"
#include "common/fs.h"
#include "daemon/core/gpu_skips.h"
#include "daemon/engine/run_private.h"
#include "daemon/engine/verdict.h"
#include "daemon/framework/pytest/nodeid.h"
#include "daemon/framework/pytest/pytorch.h"
#include "daemon/intake/audited_list.h"
#include "daemon/intake/division.h"
#include "daemon/intake/exclusions.h"
#include "daemon/intake/manifest_skips.h"
#include "daemon/loop/background.h"
#include "daemon/store/given_durations.h"
#include "daemon/store/journal.h"
#include "daemon/store/notices.h"
#include "daemon/store/shards.h"

enum { NODES_PER_SLICE = 400, DIVIDED_PER_SLICE = 2000, PASSED_OVER_NAMED = 3 };

struct saving {
	struct run *run;
	struct discovery discovery;
	struct choice choice;
	bool has_choice;
	char *manifest_path;
	struct manifest manifest;
	const struct framework *framework;
	struct division division;
	bool lifts_skips;
	cJSON *lifted_skips;
	long *suite_keys;
	size_t stored, stored_of_division;
	struct err error;
};

static void release(struct saving *saving)
{
	run_step_phase(saving->run, PHASE_GIVE_UP); /* This has no effect if the manifest is stored. */
	run_release(saving->run);
	manifest_drop(&saving->manifest);
	division_drop(&saving->division);
	discovery_drop(&saving->discovery);
	choice_drop(&saving->choice);
	free(saving->manifest_path);
	cJSON_Delete(saving->lifted_skips);
	free(saving->suite_keys);
	free(saving);
}

/* Some tests have their verdict without running, such as those of a file that cannot be collected. */
static void record_known_verdict(struct run *run, const struct manifest_node *node)
{
	const char *fallback = node->known.outcome != OUTCOME_MISSED ? "the file collects now"
			       : node->note                          ? node->note
			       : run->build.python                   ? "pytest does not collect this id"
								     : "no such test is listed";
	const struct observation *failure = node->failure ? node->failure : &(const struct observation){ 0 };
	struct attempt attempt = { .node = store_find_node(loop.store, run->scope.campaign, node->nodeid),
				   .outcome = node->known.outcome,
				   .cause = CAUSE_NAMES[node->known.cause],
				   .settled = true,
				   .started = wall_now(),
				   .duration = NAN,
				   .message = str_or(failure->message, fallback),
				   .traceback = failure->traceback,
				   .output = failure->output };
	struct decision decision = { .is_verdict = true,
				     .outcome = node->known.outcome,
				     .attempt = store_add_attempt(loop.store, run->scope, &attempt) };

	verdict_record(
		run, node->nodeid,
		&(struct verdict_row){
			.node = attempt.node, .decision = decision, .attempts = 1, .time = wall_now(), .expected = -1 },
		NAN);
}

/* An excluded test may be readmitted, and no test process could then find out what discovery knew of it. */
static void record_known_verdicts(struct run *run, const struct manifest *manifest)
{
	SCOPED(json) cJSON *withheld = cJSON_CreateArray();

	ARRAY_EACH(node, manifest->nodes, manifest->node_count) {
		if (!outcome_is_verdict(node->known.outcome))
			continue;
		if (!node->exclusion) {
			record_known_verdict(run, node);
			continue;
		}
		cJSON *verdict = json_push_object(withheld);

		json_set_str(verdict, "nodeid", node->nodeid);
		json_set_str(verdict, "outcome", outcome_name(node->known.outcome));
		json_set_str(verdict, "cause", CAUSE_NAMES[node->known.cause]);
		json_set_str(verdict, "message", node->failure ? node->failure->message : node->note);
		json_set_str(verdict, "traceback", node->failure ? node->failure->traceback : NULL);
	}
	if (json_first(withheld))
		store_put_document(loop.store, run->scope, "withheld_verdicts", withheld);
}

void save_manifest_readmit(struct run *run)
{
	SCOPED(json) cJSON *withheld = store_document(loop.store, run->scope, "withheld_verdicts");
	SCOPED(json) cJSON *left = cJSON_CreateArray();
	SCOPED(exclusion_index) struct exclusion_index exclusions = exclusion_index_of(&run->record.late_exclusions);

	store_readmit(loop.store, run->scope, run->counts);
	JSON_EACH(verdict, withheld) {
		struct observation failure = { .message = cJSON_GetStringValue(json_get(verdict, "message")),
					       .traceback = cJSON_GetStringValue(json_get(verdict, "traceback")) };
		struct manifest_node node = { .nodeid = json_str(verdict, "nodeid"),
					      .known = { .outcome = outcome_parse(json_str(verdict, "outcome")),
							 .cause = cause_parse(json_str(verdict, "cause")) },
					      .failure = &failure };

		if (exclusions_match(&exclusions, node.nodeid))
			cJSON_AddItemToArray(left, json_copy(verdict));
		else
			record_known_verdict(run, &node);
	}
	if (withheld)
		store_put_document(loop.store, run->scope, "withheld_verdicts", left);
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

/* A file that skips at import has no tests that could run again or be counted apart. NULL if none wants more GPUs. */
static char *describe_files_short_of_gpus(const struct saving *saving)
{
	static const char skipped[] = "skipped at import: ";
	const struct discovery *discovery = &saving->discovery;
	const struct grouping_rules *rules = &discovery->grouping.rules;
	SCOPED(matcher) struct matcher matcher = { 0 };
	struct buf text = { 0 };
	long count = 0;

	ARRAY_EACH(file, discovery->files, discovery->file_count) {
		if (!str_starts(file->note, skipped))
			continue;
		int of_group = discovery->grouping.groups.items[file->group].gpus;
		int seen = !rules->most_gpus ? 0 : of_group ? of_group : rules->usual_gpus;
		int needed = gpu_skip_needs(&matcher, file->note + strlen(skipped), NULL, seen, rules->most_gpus);

		if (needed && count++ < PASSED_OVER_NAMED)
			buf_printf(&text, "%s%s skips at import for want of %d GPUs", text.len ? "; " : "", file->suite,
				   needed);
	}
	if (count > PASSED_OVER_NAMED)
		buf_printf(&text, "; so do %ld more", count - PASSED_OVER_NAMED);
	if (count && rules->most_gpus)
		buf_puts(&text, "; --gpus-for gives a file more");
	return count ? buf_take(&text) : NULL;
}

static void log_manifest(const struct saving *saving)
{
	struct run *run = saving->run;
	const struct manifest *manifest = &saving->manifest;
	SCOPED(json) cJSON *warnings = cJSON_CreateArray();
	SCOPED(strv) struct strv files = { 0 };
	size_t last_suite = SIZE_MAX;
	long excluded = 0;

	ARRAY_EACH(node, manifest->nodes, manifest->node_count) {
		if (node->exclusion) {
			excluded++;
		} else if (node->suite != last_suite) {
			last_suite = node->suite;
			strv_push_owned(&files, nodeid_file(manifest->suites[last_suite].path));
		}
	}
	if (saving->division.summary)
		run_log(run, "%s", saving->division.summary);
	run_log(run, "found %zu test%s in %zu file%s%s", manifest->node_count, plural((long)manifest->node_count),
		manifest->suite_count, plural((long)manifest->suite_count),
		excluded ? FORMATTED(", %ld of them excluded", excluded) : "");
	for (size_t i = 0; i < manifest->idle_exclusions.count && i < 20 && run->scope.run == 1; i++)
		run_log(run, "the exclusion %s matches no test", manifest->idle_exclusions.items[i]);
	pytorch_warn(&run->build, &files, run->record.placement.vendor, warnings);
	STRV_EACH(warning, &saving->discovery.warnings)
		json_push_str(warnings, warning);
	STRV_EACH(warning, &saving->division.warnings)
		json_push_str(warnings, warning);
	SCOPED(str) char *passed_over = describe_passed_over(manifest);
	SCOPED(str) char *short_of_gpus = describe_files_short_of_gpus(saving);

	if (passed_over)
		json_push_str(warnings, passed_over);
	if (short_of_gpus)
		json_push_str(warnings, short_of_gpus);
	JSON_EACH(warning, warnings)
		run_log(run, "warning: %s", warning->valuestring);
	store_set_warnings(loop.store, run->scope, warnings);
	run_note(run, UPDATE_OF_TOTAL);
}

static void complete(struct saving *saving)
{
	struct run *run = saving->run;
	const struct manifest *manifest = &saving->manifest;

	if (saving->division.tests)
		store_put_shard(loop.store, run->scope, &saving->division.shard);
	if (saving->lifted_skips)
		store_put_document(loop.store, run->scope, LIFTED_SKIPS_DOCUMENT, saving->lifted_skips);
	store_freeze(loop.store, run->scope, manifest->sha256.hex);
	if (!run->traits.is_hidden)
		log_manifest(saving);
	record_known_verdicts(run, manifest);
	run_set_origins(run, discovery_origins(&saving->discovery));
	run->pool.losses_without_progress = 0;
	run_step_phase(run, PHASE_FINISH);
}

/* Returns false if there was nothing left to store. */
static bool store_slice_of_division(struct saving *saving)
{
	size_t first = saving->stored_of_division, left = saving->division.whole.node_count - first;
	size_t count = left < DIVIDED_PER_SLICE ? left : DIVIDED_PER_SLICE;

	if (count)
		store_put_divided_tests(loop.store, saving->run->scope, first, saving->division.tests + first, count);
	saving->stored_of_division += count;
	return count;
}

static bool store_slice(void *context)
{
	struct saving *saving = context;
	const struct manifest *manifest = &saving->manifest;
	struct run *run = saving->run;
	size_t end = saving->stored + NODES_PER_SLICE;

	if (!run->dropped && store_slice_of_division(saving))
		return true;
	for (; !run->dropped && saving->stored < end && saving->stored < manifest->node_count; saving->stored++) {
		const struct manifest_node *node = &manifest->nodes[saving->stored];
		struct new_node row = { .suite = saving->suite_keys[node->suite],
					.position = run->settings.is_session && node->position < MAX_NODES
							    ? node->position - MAX_NODES
							    : (long)saving->stored,
					.nodeid = node->nodeid,
					.serial = node->serial,
					.exclusion_cause = node->exclusion ? exclusion_cause(node->exclusion) : NULL,
					.exclusion_reason = node->exclusion ? node->exclusion->reason : NULL };

		store_add_node(loop.store, run->scope, run->counts, &row);
	}
	if (!run->dropped && saving->stored < manifest->node_count)
		return true;
	if (!run->dropped)
		complete(saving);
	release(saving);
	return false;
}

static void keep_own_shard(struct saving *saving, struct store *reader)
{
	SCOPED(durations) struct durations durations = store_given_durations(reader, saving->run->scope);

	/* A shard that went on without its durations would divide the tests differently from the others. */
	saving->has_choice = store_check(reader, &saving->error) == 0;
	if (!saving->has_choice)
		saving->manifest.node_count = 0;
	division_make(&saving->division, &saving->manifest,
		      &(struct division_facts){ .discovery = &saving->discovery,
						.build = &saving->run->build,
						.framework = saving->framework,
						.durations = &durations });
}

/* This runs on another thread. */
static void build(void *context)
{
	struct saving *saving = context;
	SCOPED(store) struct store *reader = store_open_reader(loop.home, &saving->error);
	struct err ignored; /* The file is only a convenience, since the store has the manifest. */

	saving->has_choice = reader && store_choice(reader, saving->run->scope, &saving->choice);
	if (!saving->has_choice)
		return;
	manifest_build(&saving->manifest, &saving->discovery, &saving->choice, &saving->run->build);
	SCOPED(audited_list) struct audited_list audited = audited_list_load(reader, saving->run->scope);

	audited_list_narrow(&audited, &saving->manifest);
	if (saving->division.shard.count)
		keep_own_shard(saving, reader);
	if (saving->lifts_skips) {
		SCOPED(lifted_skips) struct lifted_skips skips = manifest_skips(&saving->manifest, &saving->discovery);

		saving->lifted_skips = lifted_skips_encode(&skips);
	}
	if (saving->manifest_path)
		fs_write(saving->manifest_path, buf_str(&saving->manifest.text), saving->manifest.text.len, 0600,
			 &ignored);
}

/* The files that were passed over are stored all the same, so that the report can list them. */
static void halt_without_tests(const struct saving *saving)
{
	struct run *run = saving->run;
	SCOPED(str) char *passed_over = describe_passed_over(&saving->manifest);
	SCOPED(str) char *short_of_gpus = describe_files_short_of_gpus(saving);

	ARRAY_EACH(suite, saving->manifest.suites, saving->manifest.suite_count)
		if (is_passed_over(suite))
			store_add_suite(loop.store, run->scope.campaign, suite->path, suite->note);
	if (passed_over || short_of_gpus)
		run_halt(run, REASON_NO_TESTS, "no test was found: %s", str_or(short_of_gpus, passed_over));
	else
		run_halt(run, REASON_NO_TESTS,
			 "no test was found%s: check the paths and the arguments after --, and submit again",
			 saving->choice.regex ? " that matches --regex" : "");
}

static void on_built(void *context)
{
	struct saving *saving = context;
	const struct manifest *manifest = &saving->manifest;
	struct run *run = saving->run;
	bool has_tests = manifest->node_count || saving->division.tests; /* A shard may be empty if others are not. */

	/* For an audit it is an answer that no test matches. */
	has_tests |= saving->has_choice && run->kind == KIND_PRIMARY && run_spec_is_audit(&run->spec);
	if (!run->dropped && !saving->has_choice)
		run_halt(run, REASON_PREFLIGHT_FAILED, "cannot read the store: %s", saving->error.msg);
	else if (!has_tests && run->plan.variation.build_folder)
		run->cannot_start = true;
	else if (!run->dropped && !has_tests)
		halt_without_tests(saving);
	if (run->dropped || !has_tests) {
		release(saving);
		return;
	}
	store_thaw(loop.store, run->scope);
	saving->suite_keys = xcalloc(manifest->suite_count, sizeof(long));
	for (size_t i = 0; i < manifest->suite_count; i++)
		saving->suite_keys[i] = store_add_suite(loop.store, run->scope.campaign, manifest->suites[i].path,
							manifest->suites[i].note);
	in_slices(store_slice, saving);
}

void save_manifest_begin(struct run *run, struct discovery *discovery)
{
	struct saving *saving = xcalloc(1, sizeof *saving);

	*saving = (struct saving){ .run = run_hold(run),
				   .discovery = *discovery,
				   .framework = run->settings.framework,
				   .lifts_skips = run->spec.skipped != NULL,
				   .manifest_path = run->traits.is_hidden ? NULL : run_artifact(run, "manifest.txt") };
	*discovery = (struct discovery){ 0 };
	shard_parse(run->spec.shard, &saving->division.shard, IGNORE_ERROR);
	offload(build, on_built, saving);
}
