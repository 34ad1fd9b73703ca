#include "daemon/framework/pytest/runner_plan.h"

#include "common/embed.h"

EMBED_FILE(ASK_SCRIPT, "daemon/framework/pytest/ask_runner.py");

/* clang-format off */
#define ENTRY(member) FIELD(struct runner_entry, member)
static const struct field ENTRY_FIELDS[] = {
	ENTRY(name), ENTRY(file), ENTRY(handler), ENTRY(serial), ENTRY(has_file), { 0 }
};

#define PLAN(member) FIELD(struct runner_plan, member)
static const struct field PLAN_FIELDS[] = {
	PLAN(problem), LIST_FIELD(struct runner_plan, entries, ENTRY_FIELDS), PLAN(distributed_folder), PLAN(backends),
	PLAN(own_file), PLAN(rocm_blocklist), PLAN(selected), { 0 }
};
/* clang-format on */

static void add_words(cJSON *array, const char *words)
{
	PIECE_EACH(word, words, " ")
		json_push_str(array, word);
}

const char *runner_plan_ask(struct project project, const struct runner_question *question, struct strv *argv)
{
	SCOPED(json) cJSON *request = cJSON_CreateObject();
	cJSON *selections = json_array_at(request, "selections");

	json_set_str(request, "dir", project.build->dir);
	json_set_str(request, "runner", project.build->probe.pytorch->runner);
	ARRAY_EACH(selection, question->selections.items, question->selections.count) {
		cJSON *item = json_push_object(selections);

		add_words(json_array_at(item, "arguments"), selection->arguments);
		add_words(json_array_at(item, "include"), selection->include);
	}
	if (question->gpus_in_view < question->gpus) {
		cJSON *absent = json_object_at(request, "absent");

		json_set_int(absent, "count", question->gpus);
		json_set_int(absent, "in_view", question->gpus_in_view);
		json_set_str(absent, "arch", question->arch);
	}
	PYTEST.probe(project, request, argv); /* That command runs whichever script is its input. */
	return ASK_SCRIPT;
}

void runner_plan_parse(struct runner_plan *plan, const char *printed, const char *failure)
{
	const char *start = strstr(str_or(printed, ""), "\n{\"runner_plan\"");
	SCOPED(str) char *line = start ? text_first_line(start) : NULL;
	SCOPED(json) cJSON *parsed = json_parse(line);

	codec_decode(PLAN_FIELDS, plan, json_get(parsed, "runner_plan"));
	if (!parsed)
		plan->problem = xstrdup(str_or(failure, "it gave no answer"));
}

void runner_plan_keep(const struct runner_plan *plan, struct pytorch_checkout *checkout)
{
	strv_extend(&checkout->rocm_blocklist, plan->rocm_blocklist.items);
	ARRAY_EACH(entry, plan->entries.items, plan->entries.count)
		if (!entry->has_file)
			strv_push(&checkout->made_by_handlers, entry->file);
}

void runner_plan_drop(struct runner_plan *plan)
{
	codec_drop(PLAN_FIELDS, plan);
}
