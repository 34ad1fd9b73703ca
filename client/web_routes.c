#include "client/web_routes.h"

#include <pthread.h>
#include <stdatomic.h>

#include "client/daemon.h"
#include "client/screen.h"
#include "common/clock.h"
#include "proto/home.h"
#include "proto/options.h"

/* A daemon that dies again and again is not started more often than this. */
static const double REVIVAL_SECONDS = 5;

/* After this long without the daemon's text of the page, the last one is served. */
static const double DOCUMENT_SECONDS = 1;

/* All that a browser can ask. None of these methods changes anything, and none of these params names a file. */
static const struct route {
	const char *path, *method;
	const char *params; /* They are separated by '|'. */
	const char *flag;   /* This param is always set. */
} ROUTES[] = {
	{ .path = "/api/page",
	  .method = "page",
	  .params = "ask|campaign|words|offset|limit|only|outcome|file|cluster|signature|test" },
	{ .path = "/api/status", .method = "status", .params = "campaign" },
	{ .path = "/api/list", .method = "list", .params = "no_sizes", .flag = "no_sizes" },
	{ .path = "/api/gpus", .method = "gpus", .params = "" },
	{ .path = "/api/tail", .method = "tail", .params = "campaign|target|cursor" },
};

static char *home;
static atomic_bool is_daemon_missed;

/* The last text of the page is kept, so that a reload without a daemon gives a page that says so, and recovers. */
static cJSON *document;
static pthread_mutex_t document_lock = PTHREAD_MUTEX_INITIALIZER;

void web_reply_drop(struct web_reply *reply)
{
	free(reply->body);
	free(reply->page_policy);
}

struct web_reply web_error(unsigned status, const char *kind, const char *message)
{
	SCOPED(json) cJSON *body = cJSON_CreateObject();
	SCOPED(buf) struct buf text = { 0 };

	text_add_utf8(&text, message, strlen(message));
	json_set_str(json_object_at(body, "error"), "kind", kind);
	json_set_str(json_object_at(body, "error"), "message", buf_str(&text));
	return (struct web_reply){ .status = status, .body = json_text(body) };
}

static cJSON *document_params(void)
{
	return json_parse("{\"ask\": \"document\"}");
}

static bool is_document(const cJSON *answer)
{
	return json_str(answer, "html") && json_str(answer, "policy");
}

int routes_open(struct err *e)
{
	SCOPED(json) cJSON *params = document_params();

	if (!(home = home_path(e)) || !(document = daemon_call("page", params, e)))
		return -1;
	return is_document(document) ? 0 : err_system(e, "the daemon's reply has no page");
}

void routes_close(void)
{
	str_assign(&home, NULL);
	cJSON_Delete(json_steal(&document));
}

/* The text is asked for each time, since the daemon may now be of another version, with other answers. */
static struct web_reply reply_with_page(int browser)
{
	struct relay relay = { .home = home, .requester = browser, .seconds = DOCUMENT_SECONDS };
	SCOPED(json) cJSON *params = document_params();
	SCOPED(json) cJSON *answer = daemon_relay("page", params, &relay, IGNORE_ERROR);

	pthread_mutex_lock(&document_lock);
	if (is_document(answer)) {
		cJSON_Delete(document);
		document = json_steal(&answer);
	}
	struct web_reply reply = { .status = 200,
				   .body = xstrdup(json_str(document, "html")),
				   .page_policy = xstrdup(json_str(document, "policy")) };

	pthread_mutex_unlock(&document_lock);
	return reply;
}

static struct web_reply reply_with_failure(enum relay_failure failure, const struct err *e)
{
	switch (failure) {
	case RELAY_REFUSED:
		break;
	case RELAY_GAVE_UP:
		return web_error(504, "slow", "The daemon did not answer within a minute.");
	case RELAY_DAEMON_STOPPED:
		return web_error(503, "stopped", "The daemon has been stopped. 'campaign daemon start' starts it.");
	case RELAY_DAEMON_GONE:
		is_daemon_missed = true;
		return web_error(503, "gone",
				 "The daemon does not answer. If it stays so, run 'campaign daemon start'.");
	}
	return e->kind == ERR_INPUT ? web_error(400, "input", e->msg) : web_error(500, "failed", e->msg);
}

static struct web_reply reply_with_answer(const struct route *route, const char *params_text, int browser)
{
	struct relay relay = { .home = home, .requester = browser, .seconds = WEB_QUERY_SECONDS };
	SCOPED(json) cJSON *params = json_parse(str_or(params_text, "{}"));
	struct err e = { .kind = ERR_SYSTEM };

	if (!cJSON_IsObject(params))
		return web_error(400, "input", "The params must be a JSON object.");
	JSON_EACH(param, params) {
		if (!is_choice(route->params, param->string)) {
			err_format(&e, ERR_INPUT, "%s has no param '%.100s'.", route->path, param->string);
			return web_error(400, "input", e.msg);
		}
	}
	if (route->flag)
		json_set_bool(params, route->flag, true);
	SCOPED(json) cJSON *answer = daemon_relay(route->method, params, &relay, &e);

	if (!answer)
		return reply_with_failure(relay.failure, &e);
	return (struct web_reply){ .status = 200, .body = json_text(answer) };
}

struct web_reply routes_reply(const char *path, const char *params, int browser)
{
	if (str_equal(path, "/"))
		return reply_with_page(browser);
	for (size_t i = 0; i < ARRAY_LEN(ROUTES); i++)
		if (str_equal(path, ROUTES[i].path))
			return reply_with_answer(&ROUTES[i], params, browser);
	return web_error(404, "path", "There is nothing at this path.");
}

void routes_revive_daemon(void)
{
	static double not_before;
	struct err e;

	if (mono_now() < not_before || !atomic_exchange(&is_daemon_missed, false) || !daemon_has_died(home))
		return;
	SCOPED(json) cJSON *params = json_parse("{\"action\": \"start\"}");
	SCOPED(json) cJSON *daemon = daemon_call("daemon", params, &e);

	if (daemon)
		tell("the daemon had died, and has been started again");
	else
		tell("the daemon has died, and does not start: %s", e.msg);
	not_before = mono_now() + REVIVAL_SECONDS;
}
