#include "daemon/report/flaky.h"

#include "common/index.h"
#include "common/regex.h"
#include "common/text.h"
#include "daemon/framework/pytest/nodeid.h"
#include "daemon/report/flakiness.h"
#include "daemon/report/history.h"
#include "daemon/report/markdown.h"
#include "daemon/report/report.h"
#include "daemon/store/digest.h"

/* In PyTorch's words. The list is of alternatives, so it names the narrowest that covers each setting. */
static cJSON *platforms_of(const struct strv *settings, uint64_t chosen)
{
	SCOPED(strv) struct strv platforms = { 0 };

	for (size_t i = 0; i < settings->count; i++) {
		const char *platform = str_ends(settings->items[i], "wrapped") ? "inductor"
				       : str_starts(settings->items[i], "gfx") ? "rocm"
									       : "linux";

		if (chosen >> i & 1 && !strv_contains(&platforms, platform))
			strv_push(&platforms, platform);
	}
	return json_from_strv(&platforms);
}

static cJSON *describe(struct store *store, struct signer *signer, struct repro_source *repros,
		       const struct flaky_node *flaky)
{
	SCOPED(json) cJSON *failure = store_last_failure(store, flaky->run, flaky->node);
	struct result_row sample = { .nodeid = flaky->nodeid,
				     .cause = json_str(failure, "cause"),
				     .message = json_str(failure, "message"),
				     .traceback = json_str(failure, "traceback"),
				     .outcome = outcome_parse(json_str(failure, "outcome")) };
	SCOPED(str) char *signature = signature_of(signer, &sample);
	SCOPED(str) char *repro = repro_from(
		repros, store, (struct scope){ json_int(failure, "campaign", 0), flaky->run }, flaky->nodeid);
	cJSON *node = cJSON_CreateObject();

	json_set_str(node, "nodeid", flaky->nodeid);
	json_set_int(node, "passes", flaky->passes);
	json_set_int(node, "failures", flaky->failures);
	json_set_int(node, "campaigns", flaky->campaigns);
	json_set_str(node, "last_seen", json_str(failure, "time"));
	json_set_str(node, "message", sample.message);
	json_set_str(node, "traceback", sample.traceback);
	json_set_num(node, "rate", share_of((double)flaky->failures, (double)(flaky->failures + flaky->passes)));
	json_set_str(node, "signature", signature);
	json_set_str(node, "repro", repro);
	return node;
}

/* A function outside any class is "(__main__.)": the empty class is a prefix of every class. */
static char *pytorch_name(const char *nodeid)
{
	SCOPED(str) char *class = nodeid_class(nodeid);

	return xasprintf("%s (__main__.%s)", nodeid_name(nodeid), class);
}

static void add_disabled_test(const char *name, const cJSON *node, struct buf *out)
{
	SCOPED(json) cJSON *key = cJSON_CreateString(name);

	json_print(out, key);
	buf_puts(out, ":[\"\","); /* there is no issue to link to yet */
	json_print(out, json_get(node, "platforms"));
	buf_putc(out, ']');
}

static void add_issue(const char *name, const cJSON *node, struct buf *out)
{
	SCOPED(str) char *title = xasprintf("DISABLED %s", name);
	SCOPED(strv) struct strv platforms = { 0 };
	SCOPED(buf) struct buf body = { 0 };
	SCOPED(json) cJSON *issue = cJSON_CreateObject();

	json_to_strv(json_get(node, "platforms"), &platforms);
	SCOPED(str) char *listed = strv_join(&platforms, ", ");

	buf_printf(
		&body,
		"Platforms: %s\n\nThis test is flaky: on the same code and environment it had %ld failures and %ld successes, "
		"in %ld campaign(s). It last failed at %s.\n\nTest: ",
		listed, json_int(node, "failures", 0), json_int(node, "passes", 0), json_int(node, "campaigns", 0),
		str_or(json_str(node, "last_seen"), "an unknown time"));
	markdown_add_code(&body, json_str(node, "nodeid"), false);
	buf_puts(&body, "\n\nSample error message:\n\n");
	markdown_add_block(&body, str_or(json_str(node, "traceback"), str_or(json_str(node, "message"), "")));
	buf_puts(&body, "\nTo reproduce:\n\n");
	markdown_add_block(&body, json_str(node, "repro"));
	json_set_str(issue, "nodeid", json_str(node, "nodeid"));
	json_set_str(issue, "title", title);
	json_set_str(issue, "body", body.data);
	json_print(out, issue);
}

void flaky_write(struct store *store, struct signer *signer, const char *pattern, const char *format,
		 struct output_stream *out)
{
	SCOPED(flaky_list) struct flaky_list list = { 0 };
	SCOPED(regex) struct regex *regex = regex_of(pattern);
	SCOPED(repro_source) struct repro_source repros = { 0 };
	SCOPED(string_index) struct string_index names = { 0 };
	bool is_map = str_equal(format, "disabled-tests");
	long written = 0;

	flaky_list_find(store, &list);
	buf_putc(&out->text, is_map ? '{' : '[');
	for (size_t i = 0; i < list.count; i++) {
		SCOPED(str) char *name = pytorch_name(list.nodes[i].nodeid);

		if ((regex && !regex_search(regex, list.nodes[i].nodeid)) ||
		    (is_map && (*string_index_at(&names, name))++))
			continue;
		SCOPED(json) cJSON *node = describe(store, signer, &repros, &list.nodes[i]);

		json_set(node, "platforms", platforms_of(&list.settings, list.nodes[i].settings));
		buf_puts(&out->text, written++ ? "," : NULL);
		if (is_map || str_equal(format, "issue"))
			(is_map ? add_disabled_test : add_issue)(name, node, &out->text);
		else
			json_print(&out->text, node);
		output_stream_pause(out);
	}
	buf_putc(&out->text, is_map ? '}' : ']');
}
