#include "tests/sim/client.h"

#include "common/text.h"
#include "proto/rpc.h"
#include "tests/sim/agenda.h"
#include "tests/sim/disk.h"
#include "tests/sim/life.h"
#include "tests/sim/pipe.h"
#include "tests/sim/tally.h"
#include "tests/sim/trace.h"

/* The daemon may refuse calls for this long after its store works again, while the workers that it dropped exit. */
static const double LONGEST_OUTAGE_TAIL = 45;

struct call *calls;

static void end(struct call *call, const cJSON *result)
{
	LIST_UNLINK(calls, call);
	pipe_close(call->pipe);
	if (call->ended)
		call->ended(call, result);
}

static void check_event(struct call *call, const cJSON *event)
{
	long seq = json_int(event, "seq", 0);

	if (seq > record_last_seq())
		violation("a client heard of event %ld before its commit", seq);
	if (seq <= call->last_seq)
		violation("a client heard of event %ld after event %ld", seq, call->last_seq);
	call->last_seq = seq;
}

static void check_error(const struct call *call, const cJSON *error)
{
	long code = json_int(error, "code", 0);
	bool may_fail = life_is_stopping() || disk_had_outage(call->sent - LONGEST_OUTAGE_TAIL) ||
			disk_had(BRIEF_LOCK, call->sent) || json_bool(call->params, "collect_only");

	if (code != RPC_BAD_INPUT && !(may_fail && (code == RPC_SYSTEM || code == RPC_STOPPING)))
		violation("%s failed with nothing wrong: %s", call->method, json_str(error, "message"));
}

/* A reply is checked at the moment that the daemon writes it, because what it says must be committed by then. */
static void on_written(void *owner, const cJSON *message)
{
	struct call *call = owner;
	const cJSON *error = json_get(message, "error");

	record_refresh();
	if (json_get(message, "method")) {
		if (str_equal(json_str(message, "method"), "event"))
			check_event(call, json_get(message, "params"));
		return;
	}
	if (error)
		check_error(call, error);
	else
		tally("command", json_bool(call->params, "collect_only") ? "collect" : call->method);
	end(call, json_get(message, "result"));
}

static void on_hung_up(void *owner)
{
	end(owner, NULL);
}

struct call *client_call(const char *method, cJSON *params, struct run *run,
			 void (*ended)(struct call *call, const cJSON *result))
{
	static const struct pipe_handlers handlers = { .written = on_written, .received = NULL, .ended = on_hung_up };
	static int count;
	struct call *call = seed_alloc(sizeof *call);
	SCOPED(str) char *name = xasprintf("client %d", ++count);
	SCOPED(str) char *text = json_text(params);
	SCOPED(str) char *line =
		xasprintf("{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"%s\",\"params\":%s}", method, text);

	*call = (struct call){ .next = calls,
			       .method = method,
			       .params = params,
			       .run = run,
			       .sent = mono_now(),
			       .ended = ended,
			       .pipe = pipe_connect(name, &handlers, call) };
	if (!call->pipe)
		return NULL;
	pipe_send(call->pipe, line);
	calls = call;
	return call;
}

cJSON *params_for(const struct run *run, bool exactly)
{
	cJSON *params = cJSON_CreateObject();
	SCOPED(str) char *name = xasprintf(exactly ? "%ld:%d" : "%ld", run->campaign, run->number);

	json_set_str(params, "campaign", name);
	return params;
}
