/* What the page says about one cluster, and about one test. */
#include "daemon/gpu/faults.h"
#include "daemon/loop/masking.h"
#include "daemon/report/history.h"
#include "daemon/report/markdown.h"
#include "daemon/report/page_answers.h"
#include "daemon/store/browsing.h"
#include "daemon/triage/culprit_findings.h"

enum { MOST_IN_HISTORY = 30 };

char *page_key(struct scope scope)
{
	return xasprintf("%ld%s%.0d", scope.campaign, scope.run ? ":" : "", scope.run);
}

void page_add_note(cJSON *notes, const cJSON *note)
{
	SCOPED(str) char *html = note_to_html(str_or(json_str(note, "text"), ""));
	cJSON *shown = json_push_object(notes);

	json_copy_members(shown, note, "time|campaign|seen_before|run|nodeid|signature|owner|confidence|link");
	json_set_bool(shown, "earlier", json_bool(note, "earlier"));
	json_set_str(shown, "html", html);
}

void page_add_step(cJSON *steps, struct scope scope, struct page_step step)
{
	SCOPED(buf) struct buf command = { 0 };
	SCOPED(str) char *key = page_key(scope);
	cJSON *shown = json_push_object(steps);

	buf_printf(&command, "campaign %s %s%s%s", step.verb, key, step.options ? " " : "", str_or(step.options, ""));
	if (step.word) {
		buf_putc(&command, ' ');
		text_add_shell_word(&command, step.word);
	}
	json_set_str(shown, "text", step.text);
	json_set_str(shown, "command", command.data);
}

/* A culprit says more than a diagnosis, and that more than the kinds of finding. The caller frees it. */
static char *finding_in_words(const struct page_campaign *campaign, const struct page_cluster *cluster)
{
	const cJSON *culprit = json_first(json_get(cluster->json, "culprits"));
	const cJSON *finding = json_find(json_get(campaign->model, "findings"), "signature", cluster->signature);
	SCOPED(str) char *words = culprit ? culprit_in_words(culprit) : NULL;
	SCOPED(strv) struct strv kinds = { 0 };

	if (words)
		return xasprintf("The culprit is %s.", words);
	if (str_or(json_str(finding, "summary"), NULL))
		return xstrdup(json_str(finding, "summary"));
	json_to_strv(json_get(cluster->json, "findings"), &kinds);
	return kinds.count ? strv_join(&kinds, ", ") : NULL;
}

cJSON *page_cluster_row(const struct page_campaign *campaign, const struct page_cluster *cluster)
{
	SCOPED(str) char *finding = finding_in_words(campaign, cluster);
	cJSON *row = cJSON_CreateObject();

	json_copy_members(row, cluster->json, "signature|count|gpu_fault|owner|confidence");
	json_set_int(row, "provisional", cluster->provisional);
	json_set_int(row, "new", cluster->new_tests);
	json_set_str(row, "excerpt", str_or(json_str(cluster->json, "excerpt"), ""));
	json_set_str(row, "example", json_str(json_get(cluster->json, "example"), "nodeid"));
	json_set_str(row, "finding", finding);
	json_set_int(row, "note_count", json_count(cluster->json, "notes"));
	return row;
}

/* A provisional failure cannot be selected yet, so a cluster that has only those has no steps. */
static void add_cluster_steps(cJSON *steps, struct scope scope, const struct page_cluster *cluster)
{
	const struct page_step all[] = {
		{ .text = "Run its tests again", .verb = "rerun", .options = "--signature" },
		{ .text = "Find out why they fail", .verb = "diagnose", .options = "--signature" },
		{ .text = "Say who works on it", .verb = "note", .options = "--owner WHO --signature" },
		{ .text = "Write it up for another team", .verb = "bundle", .options = "-o ticket --signature" },
	};

	ARRAY_EACH(each, all, cluster->provisional < json_int(cluster->json, "count", 0) ? ARRAY_LEN(all) : 0) {
		struct page_step step = *each;

		step.word = cluster->signature;
		page_add_step(steps, scope, step);
	}
}

cJSON *page_cluster(const struct page_campaign *campaign, const struct page_cluster *cluster)
{
	cJSON *answer = page_cluster_row(campaign, cluster);
	cJSON *findings = json_array_at(answer, "findings"), *culprits = json_array_at(answer, "culprits");
	cJSON *notes = json_array_at(answer, "notes");

	JSON_EACH(finding, json_get(campaign->model, "findings"))
		if (str_equal(json_str(finding, "signature"), cluster->signature))
			json_copy_members(json_push_object(findings), finding, "finding|summary|points_to|rerun|run");
	JSON_EACH(culprit, json_get(cluster->json, "culprits")) {
		SCOPED(str) char *words = culprit_in_words(culprit);
		SCOPED(str) char *run = page_key((struct scope){ .campaign = json_int(culprit, "id", 0),
								 .run = (int)json_int(culprit, "run", 0) });
		cJSON *shown = json_push_object(culprits);

		json_set_str(shown, "summary", words);
		json_set_int(shown, "count", json_count(culprit, "nodeids"));
		json_set_str(shown, "run", run);
	}
	JSON_EACH(note, json_get(cluster->json, "notes"))
		page_add_note(notes, note);
	add_cluster_steps(json_array_at(answer, "steps"), campaign->source->scope, cluster);
	return answer;
}

/* A secret that the cut went through could not be recognised afterwards. */
char *page_row_message(const char *message)
{
	SCOPED(str) char *masked = strlen(message) > LONGEST_ROW_MESSAGE ? masked_copy(message) : NULL;
	char kept[LONGEST_ROW_MESSAGE + 1];

	str_copy(kept, sizeof kept, masked ? masked : message);
	return xstrdup(kept);
}

struct row_reading {
	const struct page_campaign *campaign;
	cJSON *row;
	int run; /* The one that the result comes from. */
};

static bool read_row(void *context, const struct result_row *result)
{
	struct row_reading *reading = context;
	const struct page_test *failure = page_find_failure(reading->campaign, result->node);
	struct page_test test = failure ? *failure : page_test_of(result);
	SCOPED(str) char *message = page_row_message(test.message);
	cJSON *row = reading->row = cJSON_CreateObject();

	reading->run = (result_failure(result) ? result_failure(result) : result)->run;
	json_set_str(row, "nodeid", test.nodeid);
	json_set_str(row, "file", page_file_of(reading->campaign, test.suite));
	json_set_str(row, "outcome", outcome_name(test.outcome));
	json_set_bool(row, "provisional", test.is_provisional);
	json_set_bool(row, "flaky", test.is_flaky);
	json_set_num(row, "duration", test.duration);
	json_set_str(row, "message", message);
	json_set_str(row, "signature", test.signature);
	json_set_str(row, "change", test.change);
	return false;
}

cJSON *page_test_row(const struct page_campaign *campaign, long node)
{
	struct row_reading reading = { .campaign = campaign };

	store_visit_result(campaign->source->store, campaign->source->scope, node, read_row, &reading);
	return reading.row;
}

static cJSON *attempts_of(const struct report_source *source, long node)
{
	cJSON *attempts = store_attempts_so_far(source->store, source->scope, node);

	JSON_EACH(attempt, attempts) {
		SCOPED(str) char *fault = gpu_fault_line(json_str(attempt, "output"));

		json_set_str(attempt, "gpu_fault", fault);
	}
	return attempts;
}

static void add_annotations(cJSON *answer, const struct page_campaign *campaign)
{
	const char *nodeid = json_str(answer, "nodeid"), *signature = json_str(answer, "signature");
	const struct page_cluster *cluster = signature ? page_find_cluster(campaign, signature) : NULL;
	cJSON *notes = json_array_at(answer, "notes"), *corrections = json_array_at(answer, "corrections");

	JSON_EACH(note, campaign->notes)
		if (!json_get(note, "signature") && str_equal(json_str(note, "nodeid"), nodeid))
			page_add_note(notes, note);
	JSON_EACH(note, cluster ? json_get(cluster->json, "notes") : NULL)
		page_add_note(notes, note);
	JSON_EACH(correction, campaign->corrections)
		if (str_equal(json_str(correction, "nodeid"), nodeid))
			json_copy_members(json_push_object(corrections), correction, "was|outcome|time|reason");
}

cJSON *page_test(struct page_campaign *campaign, long node)
{
	const struct report_source *source = campaign->source;
	struct row_reading reading = { .campaign = campaign };

	store_visit_result(source->store, source->scope, node, read_row, &reading);
	cJSON *answer = reading.row;

	if (!answer)
		return NULL;
	const char *nodeid = json_str(answer, "nodeid");
	struct scope run = { .campaign = source->scope.campaign, .run = reading.run };
	SCOPED(str) char *repro = repro_from(&campaign->repros, source->store, run, nodeid);

	json_set(answer, "attempts", attempts_of(source, node));
	json_set_str(answer, "repro", repro);
	json_set(answer, "history", store_node_history(source->store, nodeid, MOST_IN_HISTORY));
	add_annotations(answer, campaign);
	json_set_str(answer, "left_out", NULL);
	return answer;
}
