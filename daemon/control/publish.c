/* publish: read the issue, put the report between the campaign's markers, write it, and read it back. */
#include <string.h>

#include "common/text.h"
#include "daemon/control/methods.h"
#include "daemon/engine/run.h"
#include "daemon/engine/status.h"
#include "daemon/loop/background.h"
#include "daemon/loop/github.h"
#include "daemon/loop/masking.h"
#include "daemon/report/analysis.h"
#include "daemon/report/markdown.h"
#include "daemon/report/outline.h"
#include "daemon/report/report.h"
#include "daemon/store/runs.h"

struct publishing {
	struct request *request;
	struct strv env;
	char *path, *opening, *closing;
	cJSON *statuses, *outline;
	struct buf section;
	bool trimmed;
	struct err error;
};

static void release(struct publishing *publishing)
{
	strv_drop(&publishing->env);
	cJSON_Delete(publishing->statuses);
	cJSON_Delete(publishing->outline);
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
	size_t taken = (size_t)before + strlen(after) + strlen(publishing->opening) + strlen(publishing->closing) + 8;
	SCOPED(str) char *report =
		taken < GITHUB_BODY_LIMIT
			? markdown_within(publishing->outline, GITHUB_BODY_LIMIT - taken, &publishing->trimmed)
			: NULL;

	if (!report) {
		give_up(publishing, "fit a report into", "its body is already at GitHub's size limit");
		return;
	}
	SCOPED(str) char *masked = masked_copy(report);

	buf_printf(&publishing->section, "%s\n%s\n%s", publishing->opening, masked, publishing->closing);
	SCOPED(str) char *whole =
		xasprintf("%.*s%s%s%s", before, body, before && !start ? "\n\n" : "", publishing->section.data, after);

	github_call(&publishing->env, "PATCH", publishing->path, whole, on_written, publishing);
}

static void build(void *context)
{
	struct publishing *publishing = context;
	const struct request *request = publishing->request;
	SCOPED(store) struct store *reader = store_open_reader(loop.home, &publishing->error);
	SCOPED(signer) struct signer *signer =
		reader ? signer_new(json_str(request->params, "rules"), loop.home, &publishing->error) : NULL;
	SCOPED(signer) struct signer *skip_rules =
		signer ? skip_rules_new(json_str(request->params, "skip_rules"), loop.home, &publishing->error) : NULL;

	if (skip_rules)
		publishing->outline = report_outline((struct report_source){ reader, .signer = signer, skip_rules },
						     publishing->statuses);
}

static void on_built(void *context)
{
	struct publishing *publishing = context;

	if (publishing->outline) {
		github_call(&publishing->env, "GET", publishing->path, NULL, on_read, publishing);
		return;
	}
	request_fail(publishing->request, &publishing->error);
	release(publishing);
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
	offload_query(build, on_built, publishing);
}
