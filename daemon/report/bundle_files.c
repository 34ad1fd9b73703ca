/* The files of a bundle. All text but the scripts, which are made for another machine anyway, loses its paths here. */
#include "daemon/report/blocks.h"
#include "daemon/report/bundle.h"
#include "daemon/report/markdown.h"

static void add_as_it_is(cJSON *files, const char *name, const char *text)
{
	cJSON *file = json_push_object(files);

	json_set_str(file, "name", name);
	json_set_str(file, "text", text);
}

/* Control characters are spelled out, since the reader will print the file on a terminal. */
static void add_text(cJSON *files, const struct bundle *bundle, const char *name, const char *text)
{
	SCOPED(str) char *hidden = local_paths_hidden(&bundle->paths, text);
	SCOPED(buf) struct buf printable = { 0 };

	if (!*hidden)
		return;
	text_add_printable(&printable, hidden, true);
	buf_puts(&printable, str_ends(hidden, "\n") ? "" : "\n");
	add_as_it_is(files, name, printable.data);
}

static void add_cluster(cJSON *files, const struct bundle *bundle, const struct bundle_cluster *cluster)
{
	const struct bundle_lead *lead = &cluster->lead;
	SCOPED(str) char *error =
		xasprintf("%s\n\n%s", str_or(lead->message, outcome_name(lead->outcome)), str_or(lead->traceback, ""));

	add_as_it_is(files, bundle_file_name(bundle, cluster, "repro.sh").text, cluster->script.text);
	add_text(files, bundle, bundle_file_name(bundle, cluster, "stacks.txt").text, error);
	add_text(files, bundle, bundle_file_name(bundle, cluster, "output.txt").text, lead->output);
}

static void add_tests(cJSON *files, const struct bundle *bundle)
{
	SCOPED(buf) struct buf text = { 0 };

	ARRAY_EACH(cluster, bundle->clusters, bundle->count) {
		buf_printf(&text, "# %s\n", cluster->signature);
		STRV_EACH(nodeid, &cluster->nodeids)
			buf_printf(&text, "%s\n", nodeid);
	}
	add_text(files, bundle, "tests.txt", text.data);
}

static void add_logs(cJSON *files, const struct bundle *bundle)
{
	ARRAY_EACH(library, bundle->logs.libraries.items, bundle->logs.libraries.count) {
		SCOPED(buf) struct buf text = { 0 };

		ARRAY_EACH(call, library->calls.items, library->calls.count)
			bundle_add_call(&text, call);
		if (library->omitted)
			buf_printf(&text, "# There was no room for the lines of %ld more call%s.\n", library->omitted,
				   plural(library->omitted));
		add_text(files, bundle, FORMATTED("%s.txt", library->tool), text.data);
	}
	ARRAY_EACH(reproducer, bundle->logs.reproducers.items, bundle->logs.reproducers.count)
		add_text(files, bundle, reproducer->name, reproducer->text);
}

static void add_readme(cJSON *files, const struct bundle *bundle)
{
	SCOPED(json) cJSON *blocks = bundle_readme(bundle);
	SCOPED(buf) struct buf text = { 0 };

	block_text(blocks, "Files:");
	JSON_EACH(file, files)
		block_item(blocks, "`{name}`", file);
	local_paths_hide_in(&bundle->paths, blocks);
	markdown_of_outline(blocks, &text);
	add_as_it_is(files, "README.md", text.data);
}

cJSON *bundle_files(const struct bundle *bundle)
{
	const struct bundle_cluster *first = bundle->clusters;
	enum reproduction result = bundle->trials.repro.result;
	bool has_result = result != REPRODUCTION_PENDING && result != REPRODUCTION_NO_RESULT;
	cJSON *answer = cJSON_CreateObject(), *signatures = json_array_at(answer, "signatures");
	cJSON *files = json_array_at(answer, "files");

	json_set_int(answer, "id", bundle->source.scope.campaign);
	json_set_str(answer, "nodeid", first->lead.nodeid);
	json_set(answer, "reproduced", has_result ? cJSON_CreateBool(result == REPRODUCTION_SAME_FAILURE) : NULL);
	json_set_bool(answer, "may_need_others",
		      result == REPRODUCTION_NO_FAILURE && first->ran_after && first->tests.count == 1);
	json_set_int(answer, "count", 0);
	ARRAY_EACH(cluster, bundle->clusters, bundle->count) {
		json_push_str(signatures, cluster->signature);
		json_set_int(answer, "count", json_int(answer, "count", 0) + (long)cluster->nodeids.count);
		if (cluster->script.text)
			add_cluster(files, bundle, cluster);
	}
	add_tests(files, bundle);
	add_text(files, bundle, "repro-output.txt", bundle->trials.repro.output);
	add_logs(files, bundle);
	add_readme(files, bundle);
	return answer;
}
