/* Publishing a report: read the issue, put the report between the campaign's markers, write it, and read it back. */
#include "daemon/loop/github.h"
#include "daemon/loop/masking.h"
#include "daemon/report/markdown.h"
#include "daemon/report/skips.h"
#include "daemon/service/query.h"

struct publishing {
	struct caller caller;
	struct query_input input;
	struct strv env;
	char *path, *opening, *closing;
	char *report;       /* This is masked. */
	size_t report_size; /* This was its size before. */
	struct buf section;
	bool trimmed;
};

static void finish(struct publishing *publishing, cJSON *answer, const struct err *failure)
{
	publishing->caller.done(publishing->caller.owner, answer, failure);
	strv_drop(&publishing->env);
	cJSON_Delete(publishing->input.status);
	free(publishing->report);
	buf_drop(&publishing->section);
	free(publishing->path);
	free(publishing->opening);
	free(publishing->closing);
	free(publishing);
}

static void give_up(struct publishing *publishing, const char *doing, const char *problem)
{
	struct err e;

	err_format(&e, ERR_INPUT, "cannot %s %s: %s", doing, json_str(publishing->input.params, "issue"), problem);
	finish(publishing, NULL, &e);
}

static void on_read_back(void *owner, const cJSON *issue, const char *problem)
{
	struct publishing *publishing = owner;
	const char *body = str_or(json_str(issue, "body"), ""), *start = strstr(body, publishing->opening);

	if (problem || !str_starts(start, publishing->section.data)) {
		give_up(publishing, "confirm the report in",
			str_or(problem, "its body is not what was written; someone may have edited it just now"));
		return;
	}
	cJSON *reply = cJSON_CreateObject();

	json_set_str(reply, "issue", json_str(publishing->input.params, "issue"));
	json_set_str(reply, "url", json_str(issue, "html_url"));
	json_set_int(reply, "size", (long)publishing->section.len);
	json_set_bool(reply, "trimmed", publishing->trimmed);
	finish(publishing, reply, NULL);
}

static void on_written(void *owner, const cJSON *issue, const char *problem)
{
	struct publishing *publishing = owner;

	if (problem)
		give_up(publishing, "write", problem);
	else
		github_call(&publishing->env, "GET", publishing->path, NULL, on_read_back, publishing);
}

/* A marker counts only at the start of a line, where no text of a report can stand. */
static const char *find_marker(const char *text, const char *marker)
{
	const char *found = strstr(text, marker);

	while (found && found != text && found[-1] != '\n')
		found = strstr(found + 1, marker);
	return found;
}

static void build_within(struct publishing *publishing, size_t max_bytes);

static size_t size_of_markers(const struct publishing *publishing)
{
	return strlen(publishing->opening) + strlen(publishing->closing) + 8;
}

static void give_up_for_size(struct publishing *publishing)
{
	give_up(publishing, "fit a report into", "its body is already at GitHub's size limit");
}

static void on_read(void *owner, const cJSON *issue, const char *problem)
{
	struct publishing *publishing = owner;
	const char *body = str_or(json_str(issue, "body"), ""), *start = find_marker(body, publishing->opening);
	const char *end = start ? find_marker(start, publishing->closing) : NULL;

	if (problem || (start && !end)) {
		give_up(publishing, problem ? "read" : "update",
			str_or(problem,
			       "this campaign's closing marker is missing from its body; put it back, or remove the opening one"));
		return;
	}
	int before = (int)(start ? (size_t)(start - body) : strlen(body));
	const char *after = end ? end + strlen(publishing->closing) : "";
	size_t taken = (size_t)before + strlen(after) + size_of_markers(publishing);

	if (taken >= GITHUB_BODY_LIMIT) {
		give_up_for_size(publishing);
		return;
	}
	/* The issue is read again after that, since someone may edit it while a shorter report is made. */
	if (publishing->report_size > GITHUB_BODY_LIMIT - taken) {
		build_within(publishing, GITHUB_BODY_LIMIT - taken);
		return;
	}
	buf_printf(&publishing->section, "%s\n%s\n%s", publishing->opening, publishing->report, publishing->closing);
	SCOPED(str) char *whole =
		xasprintf("%.*s%s%s%s", before, body, before && !start ? "\n\n" : "", publishing->section.data, after);

	github_call(&publishing->env, "PATCH", publishing->path, whole, on_written, publishing);
}

static int build(struct query *query, struct err *e)
{
	SCOPED(signer) struct signer *signer = query_signer(query, e);
	SCOPED(signer) struct signer *skip_rules =
		signer ? skip_rules_new(json_str(query->in.params, "skip_rules"), loop.home, e) : NULL;
	bool trimmed = false;

	if (!skip_rules)
		return -1;
	SCOPED(json) cJSON *outline = report_outline(
		(struct report_source){ .store = query->store, .signer = signer, .skip_rules = skip_rules },
		query->in.status);
	SCOPED(str) char *report =
		markdown_within(outline, (size_t)json_int(query->in.params, "max_bytes", 0), &trimmed);
	cJSON *answer = cJSON_CreateObject();

	json_set_str(answer, "report", report);
	json_set_bool(answer, "trimmed", trimmed);
	return query_answer(query, answer);
}

static void on_built(void *owner, cJSON *built, const struct err *failure)
{
	struct publishing *publishing = owner;
	SCOPED(json) cJSON *answer = built;
	const char *report = json_str(answer, "report");

	if (failure) {
		finish(publishing, NULL, failure);
	} else if (!report) {
		give_up_for_size(publishing);
	} else {
		free(publishing->report);
		publishing->report = masked_copy(report);
		publishing->report_size = strlen(report);
		publishing->trimmed = json_bool(answer, "trimmed");
		github_call(&publishing->env, "GET", publishing->path, NULL, on_read, publishing);
	}
}

static void build_within(struct publishing *publishing, size_t max_bytes)
{
	struct caller caller = { .done = on_built, .owner = publishing, .client = publishing->caller.client };

	json_set_int(publishing->input.params, "max_bytes", (long)max_bytes);
	query_start(build, publishing->input, caller, NULL);
}

int publish_report(cJSON *params, const cJSON *statuses, const struct strv *env, struct caller caller, struct err *e)
{
	struct issue issue;

	if (issue_parse(json_str(params, "issue"), &issue, e) < 0)
		return -1;
	long id = json_int(json_first(statuses), "id", 0);
	SCOPED(json) cJSON *campaign = store_campaign(loop.store, id);
	const char *token = json_str(campaign, "token");
	struct publishing *publishing =
		NEW(struct publishing, .caller = caller, .input = { .params = params, .status = json_copy(statuses) },
		    .path = xasprintf("repos/%s/issues/%ld", issue.repository, issue.number),
		    .opening = xasprintf("<!-- campaign %ld-%s begin -->", id, token),
		    .closing = xasprintf("<!-- campaign %ld-%s end -->", id, token));

	strv_extend(&publishing->env, env->items);
	build_within(publishing, GITHUB_BODY_LIMIT - size_of_markers(publishing));
	return 0;
}
