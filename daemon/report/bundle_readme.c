/* The README of a bundle, which is written to be pasted as an issue. Its readers know nothing of campaigns. */
#include "common/index.h"
#include "daemon/report/bundle.h"
#include "daemon/report/outline.h"
#include "daemon/triage/culprit_findings.h"
#include "daemon/triage/switches.h"

/* With these it stays within the 65,536 characters of an issue on GitHub. The files beside it have everything. */
enum { MOST_TESTS = 30, MOST_CALLS = 10, LOG_HEAD = 2000, LOG_TAIL = 4000, LONGEST_TITLE = 120 };

static const char BEARS_ON_GPUS[] = "rocm|hip|miopen|rccl|nvidia|cudnn|nccl|aiter|^numpy$";

static void add_log(cJSON *blocks, const struct bundle *bundle, const char *log)
{
	SCOPED(str) char *text = local_paths_hidden(&bundle->paths, log);
	size_t length = strlen(text);

	if (length > LOG_HEAD + LOG_TAIL) {
		const char *head_end = memrchr(text, '\n', LOG_HEAD), *tail = strchr(text + length - LOG_TAIL, '\n');

		str_assign_owned(&text, xasprintf("%.*s\n[...]%s", head_end ? (int)(head_end - text) : LOG_HEAD, text,
						  tail ? tail : ""));
	}
	block_code(blocks, text, false);
}

static void add_summary(cJSON *blocks, const struct bundle *bundle, const cJSON *fingerprint)
{
	const struct bundle_cluster *first = bundle->clusters;
	const struct bundle_lead *lead = &first->lead;
	const char *arch = json_str(json_get(fingerprint, "gpu"), "arch");
	SCOPED(str) char *excerpt = local_paths_hidden(&bundle->paths, str_or(lead->excerpt, first->signature));
	char title[LONGEST_TITLE];

	str_copy(title, sizeof title, excerpt);
	block_heading(blocks, 1, "%d test%p fail%s%s%s: `%s`", (long)first->nodeids.count,
		      first->nodeids.count == 1 ? "s" : "", arch ? " on " : "", arch, title);
	block_item(blocks, "The error, with its numbers left out: `%s`", first->signature);
	block_item(blocks, "%s is `%s`, with the outcome %s%s.",
		   first->nodeids.count > 1 ? "The example below" : "The test", lead->nodeid,
		   outcome_name(lead->outcome), lead->is_flaky ? ", although it has also passed" : "");
	bundle_add_history(blocks, bundle);
	if (!json_bool(bundle->model, "complete"))
		block_item(blocks, "Not all of our tests have run, so more may fail in this way.");
	add_log(blocks, bundle, str_or(lead->traceback, lead->message));
	if (first->nodeids.count == 1)
		return;
	cJSON *tests = block_fold(blocks, "The %d tests", (long)first->nodeids.count);

	for (size_t i = 0; i < first->nodeids.count && i < MOST_TESTS; i++)
		block_item(tests, "`%s`", first->nodeids.items[i]);
	if (first->nodeids.count > MOST_TESTS)
		block_text(tests, "`tests.txt` lists them all.");
}

static void add_reproduction(cJSON *blocks, const struct bundle *bundle)
{
	static const char *const words[] = {
		[REPRODUCTION_PENDING] = "We have not run this script",
		[REPRODUCTION_SAME_FAILURE] =
			"We ran this script once in a clean environment, and it reproduced the failure",
		[REPRODUCTION_OTHER_FAILURE] =
			"We ran this script once in a clean environment, and it did not reproduce the failure, but failed in another way",
		[REPRODUCTION_NO_FAILURE] =
			"We ran this script once in a clean environment, and it did not reproduce the failure",
		[REPRODUCTION_NO_RESULT] = "We could not run this script",
	};
	const struct bundle_cluster *first = bundle->clusters;
	const struct bundle_trial *trial = &bundle->trials.repro;
	const char *reason = bundle->trials.script ? trial->detail : bundle_obstacle(bundle);

	block_heading(blocks, 2, "To reproduce");
	if (first->lead.is_hazard)
		json_set_bool(block_text(blocks, "This test has left a GPU or its host unusable."), "strong", true);
	block_text(blocks, "Run `sh repro.sh` from the root of your checkout:");
	block_code(blocks, first->script.text, false);
	block_text(blocks, "%s%s%s%s.", words[trial->result], reason ? " (" : "", reason, reason ? ")" : "");
	if (first->script.left_out.count && trial->result != REPRODUCTION_PENDING)
		block_text(blocks, "It had our own values for the variables that it only names.");
	if (first->tests.count > 1)
		block_text(blocks,
			   "The test passes alone, so the script first runs the %d test%p after which it fails.",
			   (long)first->tests.count - 1);
	else if (first->ran_after && trial->result == REPRODUCTION_NO_FAILURE)
		block_text(blocks,
			   "When it failed, its process had run %d other test%p before it, which may be the cause.",
			   (long)first->ran_after);
}

static void add_calls(cJSON *blocks, const struct library_log *library)
{
	SCOPED(buf) struct buf lines = { 0 };
	long calls = library->omitted;

	ARRAY_EACH(call, library->calls.items, library->calls.count) {
		calls += call->count;
		if (call->is_last || call - library->calls.items < MOST_CALLS - 1)
			bundle_add_call(&lines, call);
	}
	block_text(blocks, "%s logged %d call%p. `%s.txt` has %d different line%p%s:", library->library, calls,
		   library->tool, (long)library->calls.count, library->calls.count > MOST_CALLS ? ", such as" : "");
	block_code(blocks, lines.data, false);
}

static void add_libraries(cJSON *blocks, const struct bundle *bundle)
{
	static const char *const words[] = {
		[REPRODUCTION_SAME_FAILURE] = "it failed in the same way",
		[REPRODUCTION_OTHER_FAILURE] = "it failed in another way",
		[REPRODUCTION_NO_FAILURE] = "it did not fail",
		[REPRODUCTION_NO_RESULT] = "it gave no result",
	};
	const struct library_logs *logs = &bundle->logs;

	if (bundle->trials.logging.result == REPRODUCTION_PENDING)
		return;
	block_heading(blocks, 2, "Library calls");
	block_text(blocks, "We ran the test once more with the logging of hipBLASLt, rocBLAS and MIOpen on, and %s. %s",
		   words[bundle->trials.logging.result], logs->libraries.count ? "" : "None of them logged a call.");
	ARRAY_EACH(library, logs->libraries.items, logs->libraries.count)
		add_calls(blocks, library);
	if (logs->libraries.count)
		block_text(blocks, "These lines hold shapes and no data, and we have not replayed them. "
				   "One that ends in `--iters 0` needs a larger number.");
	ARRAY_EACH(reproducer, logs->reproducers.items, logs->reproducers.count)
		block_item(blocks,
			   reproducer->text ? "The compiler's own reproducer: `%s`" : "`%s` was too large to keep.",
			   reproducer->name);
}

static void add_version(cJSON *table, const char *what, const char *version, const char *commit)
{
	if (str_or(version, commit))
		table_row(table, "%s|`%s`%s`%s`", what, version, version && commit ? ", commit " : "", commit);
}

static void add_environment(cJSON *blocks, const cJSON *fingerprint)
{
	static const char *const rows[][4] = {
		{ "GPU", "gpu", "arch" },
		{ "GPU vendor", "gpu", "vendor" },
		{ "Driver", "system", "driver" },
		{ "HIP", "torch", "hip" },
		{ "CUDA", "torch", "cuda" },
		{ "PyTorch", "torch", "version", "commit" },
		{ "Triton", "triton", "version", "commit" },
		{ "Checkout", "checkout", "commit" },
		{ "Python", "python", "version" },
		{ "pytest", "pytest", "version" },
		{ "OS", "system", "os" },
		{ "Kernel", "system", "kernel" },
		{ "CPU", "system", "machine" },
		{ "Container", "system", "container" },
	};
	SCOPED(regex) struct regex *of_gpus = regex_of(BEARS_ON_GPUS);

	block_heading(blocks, 2, "Environment");
	if (!fingerprint) {
		block_text(blocks,
			   "The results came from a report or a log, which does not name the GPU or any version.");
		return;
	}
	cJSON *table = block_table(blocks, "What|Version");

	if (!json_str(json_get(fingerprint, "gpu"), "arch"))
		table_row(table, "GPU|none recorded");
	for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
		const cJSON *section = json_get(fingerprint, rows[i][1]);

		add_version(table, rows[i][0], json_str(section, rows[i][2]),
			    rows[i][3] ? json_str(section, rows[i][3]) : NULL);
	}
	PIECE_EACH(section, "packages|libraries", "|")
		JSON_EACH(entry, json_get(fingerprint, section))
			if (regex_search(of_gpus, basename(entry->string)) ||
			    str_starts(basename(entry->string), "libroc"))
				add_version(table, basename(entry->string), cJSON_GetStringValue(entry), NULL);
	if (json_bool(json_get(fingerprint, "checkout"), "dirty"))
		block_text(blocks, "The checkout had changes that were not committed.");
}

static bool has_any(const struct string_index *chosen, const cJSON *nodeids)
{
	JSON_EACH(nodeid, nodeids)
		if (string_index_get(chosen, str_or(nodeid->valuestring, "")))
			return true;
	return false;
}

static void add_culprit(cJSON *blocks, const cJSON *culprit)
{
	SCOPED(str) char *words = culprit_in_words(culprit);

	block_item(blocks, "The culprit is %s.", words);
	JSON_EACH(commit, json_get(culprit, "commits"))
		block_item(blocks, "`{revision?}` {subject?}", commit);
}

static void add_findings(cJSON *blocks, const struct bundle *bundle, const struct bundle_cluster *cluster,
			 const struct string_index *chosen)
{
	const cJSON *whole = json_find(json_get(bundle->model, "clusters"), "signature", cluster->signature);

	JSON_EACH(finding, json_get(bundle->model, "findings")) {
		if (!str_equal(json_str(finding, "signature"), cluster->signature) ||
		    !has_any(chosen, json_get(finding, "nodeids")))
			continue;
		SCOPED(str) char *in_vain = changes_in_words(json_get(finding, "in_vain"), "none", ", ");

		block_item(blocks, "{summary?}", finding);
		if (*in_vain)
			block_item(blocks, "These had no effect: `%s`", in_vain);
	}
	JSON_EACH(run, json_get(bundle->model, "runs")) {
		const cJSON *bisection = json_get(run, "bisection");

		if (json_count(bisection, "polluters") &&
		    string_index_get(chosen, str_or(json_str(bisection, "nodeid"), "")))
			block_item(blocks, "`{nodeid}` passes alone, and fails after `{polluters:list}`.", bisection);
	}
	JSON_EACH(culprit, json_get(whole, "culprits"))
		if (has_any(chosen, json_get(culprit, "nodeids")))
			add_culprit(blocks, culprit);
}

/* A note on the whole campaign or on a run may be about any failure, so it stays at home. */
static void add_notes(cJSON *blocks, const struct bundle *bundle, const struct bundle_cluster *cluster,
		      const struct string_index *chosen)
{
	const cJSON *whole = json_find(json_get(bundle->model, "clusters"), "signature", cluster->signature);
	SCOPED(json) cJSON *notes = whole ? json_copy(json_get(whole, "notes")) : cJSON_CreateArray();

	JSON_EACH(note, json_get(bundle->model, "notes"))
		if (string_index_get(chosen, str_or(json_str(note, "nodeid"), "")))
			cJSON_AddItemToArray(notes, json_copy(note));
	outline_add_notes(blocks, notes);
}

typedef void section_writer(cJSON *blocks, const struct bundle *bundle, const struct bundle_cluster *cluster,
			    const struct string_index *chosen);

/* The heading is left out if there is nothing under it. */
static void add_section(cJSON *blocks, const char *title, section_writer *write, const struct bundle *bundle,
			const struct bundle_cluster *cluster)
{
	SCOPED(string_index) struct string_index chosen = { 0 };
	int heading = cJSON_GetArraySize(blocks);

	STRV_EACH(nodeid, &cluster->nodeids)
		*string_index_at(&chosen, nodeid) = 1;
	block_heading(blocks, cluster == bundle->clusters ? 2 : 4, "%s", title);
	write(blocks, bundle, cluster, &chosen);
	if (cJSON_GetArraySize(blocks) == heading + 1)
		cJSON_DeleteItemFromArray(blocks, heading);
}

static void add_other_clusters(cJSON *blocks, const struct bundle *bundle)
{
	block_heading(blocks, 2, "Related failures");
	block_text(blocks, "These tests fail with other errors. We have not run their scripts.");
	for (size_t i = 1; i < bundle->count && i < MOST_SCRIPTS; i++) {
		const struct bundle_cluster *cluster = &bundle->clusters[i];

		block_heading(blocks, 3, "%d test%p: `%s`", (long)cluster->nodeids.count, cluster->signature);
		block_text(blocks, "`%s` runs `%s`, and `%s` has its error.%s",
			   bundle_file_name(bundle, cluster, "repro.sh").text, cluster->lead.nodeid,
			   bundle_file_name(bundle, cluster, "stacks.txt").text,
			   cluster->lead.is_hazard ? " That test has left a GPU or its host unusable." : "");
		add_section(blocks, "Findings", add_findings, bundle, cluster);
		add_section(blocks, "Notes", add_notes, bundle, cluster);
	}
	if (bundle->count > MOST_SCRIPTS)
		block_text(blocks, "`tests.txt` lists the tests of %d more error%p.",
			   (long)bundle->count - MOST_SCRIPTS);
}

cJSON *bundle_readme(const struct bundle *bundle)
{
	SCOPED(json) cJSON *fingerprint = store_document(bundle->source.store, bundle_base(bundle), "fingerprint");
	cJSON *blocks = cJSON_CreateArray();

	add_summary(blocks, bundle, fingerprint);
	add_reproduction(blocks, bundle);
	add_section(blocks, "Findings", add_findings, bundle, bundle->clusters);
	add_section(blocks, "Notes", add_notes, bundle, bundle->clusters);
	add_libraries(blocks, bundle);
	add_environment(blocks, fingerprint);
	if (bundle->count > 1)
		add_other_clusters(blocks, bundle);
	return blocks;
}
