#include "daemon/triage/polluters.h"

#include "common/text.h"
#include "daemon/triage/diagnosis_state.h"

cJSON *polluters_diagnosis_state(const char *victim)
{
	cJSON *book = cJSON_CreateArray(), *cluster_state = json_push_object(book);

	json_set_str(cluster_state, "signature", victim);
	json_push_str(json_array_at(cluster_state, "nodeids"), victim);
	json_set_bool(cluster_state, "only_order", true);
	return book;
}

/* Writes the summary, and returns the result. */
static const char *word_conclusion(struct buf *summary, const struct conclusion *found, const char *obstacle)
{
	if (found->finding == FINDING_ORDER) {
		buf_puts(summary, found->to - found->from == 1
					  ? "one earlier node makes it fail"
					  : "it takes several earlier nodes; this is the shortest failing prefix");
		return "found";
	}
	if (found->finding == FINDING_FLAKY) {
		buf_printf(summary, "it is flaky: it failed %d times of %d alone, so no earlier node is named",
			   found->failures, found->runs);
		return "fails_alone";
	}
	if (found->failures) {
		buf_puts(summary, "it fails alone, so no earlier node is to blame");
		return "fails_alone";
	}
	if (found->lacks_result) {
		buf_puts(summary, str_or(obstacle, "a trial gave no result"));
		return "inconclusive";
	}
	if (found->runs < CONTROLS) {
		buf_puts(summary, "alone it is skipped or xfails, so there is no pass to compare with");
		return "inconclusive";
	}
	buf_puts(summary, "the failure does not reproduce reliably after the same nodes, so it may simply be flaky");
	return "not_reproduced";
}

cJSON *polluters_answer(const cJSON *cluster_state)
{
	struct conclusion found = case_conclude(cluster_state, NULL);
	SCOPED(buf) struct buf summary = { 0 };
	cJSON *answer = cJSON_CreateObject();

	json_set(answer, "nodeid", json_copy(json_first(json_get(cluster_state, "nodeids"))));
	json_set(answer, "polluters", json_copy(json_get(cluster_state, "polluters")));
	json_set_str(answer, "result", word_conclusion(&summary, &found, json_str(cluster_state, "obstacle")));
	json_set_str(answer, "summary", summary.data);
	return answer;
}
