/* publish: read the issue, put the report between the campaign's markers, write it, and read it back. */
#include <string.h>

#include "common/text.h"
#include "daemon/control/methods.h"
#include "daemon/control/query.h"
#include "daemon/engine/run.h"
#include "daemon/engine/run_status.h"
#include "daemon/loop/github.h"
#include "daemon/loop/masking.h"
#include "daemon/report/markdown.h"
#include "daemon/report/outline.h"
#include "daemon/report/report.h"
#include "daemon/report/skips.h"
#include "daemon/store/runs.h"

struct publishing {
	struct request *request;
	struct strv env;
	char *path, *opening, *closing;
	cJSON *statuses;
	char *report;       /* masked */
	size_t report_size; /* before it was masked */
	struct buf section;
	bool trimmed;
};

static void release(struct publishing *publishing)
{
	strv_drop(&publishing->env);
	cJSON_Delete(publishing->statuses);
	free(publishing->report);
	buf_drop(&publishing->section);
	free(publishing->path);
	free(publishing->opening);
	free(publishing->closing);
	free(publishing);
}

static void give_up(struct publishing *publishing, const char *doing, const char *problem)
{
	request_refuse(publishing->request, "cannot %s %s: %s", doing, json_str(publishing->request->params, "issue"),
		       problem);
	release(publishing);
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

	json_set_str(reply, "issue", json_str(publishing->request->params, "issue"));
	json_set_str(reply, "url", json_str(issue, "html_url"));
	json_set_int(reply, "size", (long)publishing->section.len);
	json_set_bool(reply, "trimmed", publishing->trimmed);
	request_reply(publishing->request, reply);
	release(publishing);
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

static void build_within(struct publishing *publishing, size_t room);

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
	SCOPED(signer) struct signer *signer = signer_new(option_text(query->params, OPT_rules), loop.home, e);
	SCOPED(signer) struct signer *skip_rules =
		signer ? skip_rules_new(json_str(query->params, "skip_rules"), loop.home, e) : NULL;
	bool trimmed = false;

	if (!skip_rules)
		return -1;
	SCOPED(json) cJSON *outline = report_outline(
		(struct report_source){ .store = query->store, .signer = signer, .skip_rules = skip_rules },
		query->status);
	SCOPED(str) char *report = markdown_within(outline, (size_t)json_int(query->params, "room", 0), &trimmed);
	cJSON *answer = cJSON_CreateObject();

	json_set_str(answer, "report", report);
	json_set_bool(answer, "trimmed", trimmed);
	return query_answer(query, answer);
}

static void on_built(void *owner, const cJSON *answer, const struct err *failure)
{
	struct publishing *publishing = owner;
	const char *report = json_str(answer, "report");

	if (failure) {
		request_fail(publishing->request, failure);
		release(publishing);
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

static void build_within(struct publishing *publishing, size_t room)
{
	struct request *request = publishing->request;

	json_set_int(request->params, "room", (long)room);
	query_start(&(struct reading){ .function = build, .params = request->params, .status = publishing->statuses },
		    request, on_built, publishing);
}

/* In "A B ISSUE", the second word is a campaign. */
static void put_issue_in_its_place(cJSON *params)
{
	cJSON *more = json_get(params, "more"), *last = json_first(more) ? more->child->prev : NULL;

	if (!last || !strchr(last->valuestring, '#') || strchr(json_str(params, "issue"), '#'))
		return;
	cJSON *second = cJSON_DetachItemFromObjectCaseSensitive(params, "issue");

	json_set(params, "issue", cJSON_DetachItemViaPointer(more, last));
	if (json_first(more))
		cJSON_InsertItemInArray(more, 0, second);
	else
		cJSON_AddItemToArray(more, second);
}

void handle_publish(struct request *request)
{
	struct issue issue;
	struct err e;

	put_issue_in_its_place(request->params);
	cJSON *statuses = issue_parse(json_str(request->params, "issue"), &issue, &e) < 0
				  ? NULL
				  : request_statuses(request, json_get(request->params, "more"), &e);

	if (!statuses) {
		request_fail(request, &e);
		return;
	}
	SCOPED(json) cJSON *campaign = store_campaign(loop.store, request->scope.campaign);
	struct publishing *publishing = xcalloc(1, sizeof *publishing);

	*publishing = (struct publishing){ .request = request,
					   .statuses = statuses,
					   .path = xasprintf("repos/%s/issues/%ld", issue.repository, issue.number),
					   .opening = xasprintf("<!-- campaign %ld-%s begin -->",
								request->scope.campaign, json_str(campaign, "token")),
					   .closing = xasprintf("<!-- campaign %ld-%s end -->", request->scope.campaign,
								json_str(campaign, "token")) };
	request_environment(request, &publishing->env);
	build_within(publishing, GITHUB_BODY_LIMIT - size_of_markers(publishing));
}
