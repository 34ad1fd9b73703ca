#include "client/daemon.h"

#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

#include "client/interrupt.h"
#include "client/screen.h"
#include "client/start.h"
#include "common/clock.h"
#include "common/fs.h"
#include "common/proctree.h"
#include "proto/home.h"
#include "proto/limits.h"
#include "proto/lines.h"
#include "proto/options.h"
#include "proto/rpc.h"
#include "proto/version.h"

enum { MOST_TRIES = 5, MOST_SUDDEN_LOSSES = 20, RECONNECT_MICROSECONDS = 200000, READ_AT_ONCE = 32 << 10 };
enum { TICK_MS = 1000 };
static const double SUDDEN_SECONDS = 0.1;
static const char SEQ_KEY[] = "\"seq\":";

/* How one try of a request ended. From STOPPING on, the daemon has gone. */
enum ending {
	ANSWERED,
	REFUSED,
	STOPPING,
	UNREAD, /* The connection ended before the daemon had read any of the request. */
	LOST,   /* The daemon went away with the request, which may have been the cause. */
};

struct exchange {
	const char *method;
	const cJSON *params;
	text_listener *on_event, *on_text;
	void (*on_tick)(void *context);
	void *context;
	bool (*is_final)(const cJSON *notification);
	int *connection;
	const struct relay *relay;
	double give_up_at; /* It applies only to a relay. */

	cJSON *result;
	long last_seq;
	double seconds; /* How long the last connection lasted. */
	bool version_differs, has_passed_text;
};

/* Whether the last daemon was stopped on purpose, rather than killed. */
static bool daemon_was_stopped(const char *home)
{
	SCOPED(str) char *path = xasprintf("%s/" HOME_STOPPED, home);

	return fs_exists(path);
}

cJSON *campaign_params(const char *campaign)
{
	cJSON *params = cJSON_CreateObject();

	json_set_str(params, "campaign", campaign);
	return params;
}

bool daemon_is_running(void)
{
	SCOPED(str) char *home = home_path(&(struct err){ 0 });

	return home && home_daemon_pid(home);
}

/* The lock is looked at first, since a daemon that stops leaves its mark before it lets go of that. */
bool daemon_has_died(const char *home)
{
	return !home_daemon_pid(home) && !daemon_was_stopped(home) && fs_exists(FORMATTED("%s/" HOME_STORE, home));
}

static enum ending take_reply(struct exchange *exchange, cJSON *reply, struct err *e)
{
	const cJSON *error = json_get(reply, "error");
	const char *message = str_or(json_str(error, "message"), "the daemon's reply is not valid");
	long code = json_int(error, "code", RPC_SYSTEM);

	exchange->result = cJSON_DetachItemFromObjectCaseSensitive(reply, "result");
	if (exchange->result)
		return ANSWERED;
	/* The options passed our own table, so a daemon that does not know one has another table. */
	exchange->version_differs = code == RPC_NO_METHOD || strstr(message, " has no option --");
	err_format(e, code == RPC_BAD_INPUT ? ERR_INPUT : ERR_SYSTEM, "%s", message);
	return code == RPC_STOPPING ? STOPPING : REFUSED;
}

/* Returns whether the line is an event. Those are not parsed here, since --json only prints them. */
static bool pass_event(struct exchange *exchange, char *line)
{
	const char *event = rpc_notification_params(line, "event");
	const char *seq = event ? strstr(event, SEQ_KEY) : NULL;

	if (seq && exchange->on_event) {
		exchange->last_seq = strtol(seq + strlen(SEQ_KEY), NULL, 10);
		exchange->on_event(exchange->context, event);
	}
	return event;
}

/* Passes on the part of a document's text that has arrived, and removes it from the unfinished reply to save memory. */
static void pass_text(struct exchange *exchange, struct lines *lines)
{
	static const char start[] = "{\"jsonrpc\":\"2.0\",\"id\":1,\"result\":{\"format\":\"", key[] = "\",\"text\":\"";
	struct buf *reply = &lines->data;
	char *text = str_starts(reply->data, start) ? strchr(reply->data + strlen(start), '"') : NULL;

	if (!text || !str_starts(text, key))
		return;
	text += strlen(key);
	size_t length = (size_t)(json_string_end(text) - text);
	SCOPED(str) char *quoted = xasprintf("\"%.*s\"", (int)length, text);
	SCOPED(json) cJSON *piece = json_parse(quoted);

	exchange->on_text(exchange->context, str_or(cJSON_GetStringValue(piece), ""));
	exchange->has_passed_text = true;
	lines->scanned = (size_t)(text - reply->data);
	memmove(text, text + length, reply->len - lines->scanned - length);
	buf_truncate(reply, reply->len - length);
}

static bool is_out_of_time(const struct exchange *exchange)
{
	return interrupt_is_due() || (exchange->relay && mono_now() >= exchange->give_up_at);
}

/* Waits until the socket is ready for `events`. Returns false if the time is over, or a relay's requester has left. */
static bool await_socket(int fd, short events, const struct exchange *exchange)
{
	struct pollfd sockets[] = { { .fd = fd, .events = events },
				    { .fd = exchange->relay ? exchange->relay->requester : -1, .events = POLLRDHUP } };

	while (!is_out_of_time(exchange)) {
		if (exchange->on_tick) {
			exchange->on_tick(exchange->context);
			fflush(stdout);
		}
		if (poll(sockets, ARRAY_LEN(sockets), exchange->on_tick || exchange->relay ? TICK_MS : -1) > 0)
			return !sockets[1].revents;
	}
	return false;
}

/* Returns how many bytes were sent. */
static size_t send_request(int fd, const struct buf *request, const struct exchange *exchange)
{
	size_t sent = 0;

	while (sent < request->len && await_socket(fd, POLLOUT, exchange)) {
		ssize_t length = send(fd, request->data + sent, request->len - sent, MSG_NOSIGNAL);

		if (length < 0 && errno != EINTR)
			break;
		sent += length > 0 ? (size_t)length : 0;
	}
	return sent;
}

static enum ending send_and_receive(int fd, struct exchange *exchange, struct err *e)
{
	SCOPED(buf) struct buf request = { 0 };
	SCOPED(lines) struct lines lines = { 0 };
	char bytes[65536];
	ssize_t length = 0;

	rpc_write_request(&request, exchange->method, exchange->params);
	if (request.len > MAX_REQUEST_BYTES) {
		err_format(e, ERR_INPUT, "the request is longer than the limit of %d MiB", MAX_REQUEST_BYTES >> 20);
		return REFUSED;
	}
	/* If sending fails we still read, since the daemon may have replied with the reason. */
	size_t sent = send_request(fd, &request, exchange);

	while (await_socket(fd, POLLIN, exchange) && (length = read(fd, bytes, sizeof bytes)) > 0) {
		lines_feed(&lines, bytes, (size_t)length);
		if (exchange->on_text)
			pass_text(exchange, &lines);
		for (char *line; !interrupt_is_due() && (line = lines_next(&lines, NULL));) {
			if (pass_event(exchange, line))
				continue;
			SCOPED(json) cJSON *message = json_parse(line);

			if (!json_get(message, "method"))
				return take_reply(exchange, message, e);
			if (exchange->is_final && exchange->is_final(json_get(message, "params"))) {
				exchange->result = json_copy(json_get(message, "params"));
				return ANSWERED;
			}
		}
		fflush(stdout);
	}
	/* A socket is reset if its peer closes it with bytes unread. The daemon reads a short request in one piece. */
	if (!sent || (length < 0 && errno == ECONNRESET && request.len <= READ_AT_ONCE)) {
		err_format(
			e, ERR_SYSTEM,
			"the daemon went away before it read the request, or has no descriptor left for a client (ulimit -n)");
		return UNREAD;
	}
	err_format(
		e, ERR_SYSTEM,
		"the daemon went away before it answered '%s'. That request may have been the cause, so it is not sent "
		"again: see " HOME_LOG " in the state folder. The next command starts the daemon and its campaigns go "
		"on; 'campaign list' shows whether a change was made",
		exchange->method);
	return LOST;
}

static enum ending try_once(const char *home, struct exchange *exchange, struct err *e)
{
	SCOPED(fd) int fd = daemon_connect(home, e);
	double began = mono_now();
	enum ending ending = fd < 0 ? REFUSED : send_and_receive(fd, exchange, e);

	exchange->seconds = mono_now() - began;
	if (ending != ANSWERED && interrupt_is_due()) {
		err_format(e, ERR_SYSTEM, "the daemon did not answer in the time that was left");
		return REFUSED;
	}
	if (ending == ANSWERED && exchange->connection) {
		*exchange->connection = fd;
		fd = -1;
	}
	if (exchange->version_differs)
		err_format(e, ERR_SYSTEM,
			   "the running daemon is not version " CAMPAIGN_VERSION
			   " (%s): run 'campaign daemon stop' and try "
			   "again; its campaigns then go on",
			   e->msg);
	return ending;
}

cJSON *daemon_call(const char *method, const cJSON *params, struct err *e)
{
	return daemon_fetch(method, params, NULL, NULL, e);
}

cJSON *daemon_fetch(const char *method, const cJSON *params, text_listener *on_text, void *context, struct err *e)
{
	SCOPED(str) char *home = home_path(e);
	struct exchange exchange = { .method = method, .params = params, .context = context, .on_text = on_text };
	bool repeatable = !is_choice(
		"submit|audit|rerun|bisect|bundle|diagnose|culprit|import|note|correct|invalidate|remove|cancel",
		method);

	for (int tries = 0; home && tries < MOST_TRIES; tries++) {
		enum ending ending = try_once(home, &exchange, e);

		if (ending == ANSWERED || ending == REFUSED)
			break;
		/* A daemon that was stopped on purpose was not ended by this request. */
		if (ending == LOST && (!repeatable || exchange.has_passed_text || !daemon_was_stopped(home)))
			break;
		usleep(RECONNECT_MICROSECONDS);
	}
	return exchange.result;
}

cJSON *daemon_await(const char *method, const cJSON *params, bool (*is_final)(const cJSON *notification),
		    int *connection, struct err *e)
{
	SCOPED(str) char *home = home_path(e);
	struct exchange exchange = {
		.method = method, .params = params, .is_final = is_final, .connection = connection
	};

	for (int tries = 0; home && tries < MOST_TRIES && try_once(home, &exchange, e) >= UNREAD; tries++)
		usleep(RECONNECT_MICROSECONDS);
	return exchange.result;
}

cJSON *daemon_poll(const char *method, const cJSON *params, bool *unreachable, struct err *e)
{
	SCOPED(str) char *home = home_path(e);
	struct exchange exchange = { .method = method, .params = params };

	*unreachable = home && daemon_was_stopped(home);
	if (home && !*unreachable)
		*unreachable = try_once(home, &exchange, e) >= STOPPING;
	return exchange.result;
}

cJSON *daemon_relay(const char *method, const cJSON *params, struct relay *relay, struct err *e)
{
	struct exchange exchange = {
		.method = method, .params = params, .relay = relay, .give_up_at = mono_now() + relay->seconds
	};
	SCOPED(fd) int fd = home_connect(relay->home);

	if (fd >= 0 && send_and_receive(fd, &exchange, e) < STOPPING)
		relay->failure = RELAY_REFUSED;
	else if (is_out_of_time(&exchange))
		relay->failure = RELAY_GAVE_UP;
	else
		relay->failure = daemon_was_stopped(relay->home) ? RELAY_DAEMON_STOPPED : RELAY_DAEMON_GONE;
	return exchange.result;
}

static cJSON *follow(struct exchange exchange, cJSON *params, struct err *e)
{
	SCOPED(str) char *home = home_path(e);
	int sudden_losses = 0;

	for (enum ending ending; home && (ending = try_once(home, &exchange, e)) >= STOPPING;) {
		/*
		 * A daemon that crashes on a request replies with an error first. One that the kernel kills for using
		 * too much memory cannot, so we recognise that case by the connection being lost at once, every time.
		 */
		bool is_sudden = ending == LOST && exchange.seconds < SUDDEN_SECONDS &&
				 exchange.last_seq <= json_int(params, "from", 0) && !daemon_was_stopped(home);

		sudden_losses = is_sudden ? sudden_losses + 1 : 0;
		if (sudden_losses == MOST_SUDDEN_LOSSES)
			break;
		if (exchange.last_seq)
			json_set_int(params, "from", exchange.last_seq);
		usleep(RECONNECT_MICROSECONDS);
		if (daemon_was_stopped(home))
			tell("the daemon has been stopped; waiting for 'campaign daemon start'");
		while (daemon_was_stopped(home) && !interrupt_is_due())
			usleep(RECONNECT_MICROSECONDS);
	}
	return exchange.result;
}

cJSON *daemon_follow(const char *method, cJSON *params, text_listener *on_event, void *context, struct err *e)
{
	return follow((struct exchange){ .method = method, .params = params, .on_event = on_event, .context = context },
		      params, e);
}

cJSON *daemon_watch(cJSON *params, text_listener *on_event, void (*on_tick)(void *context), void *context,
		    struct err *e)
{
	struct exchange exchange = {
		.method = "watch", .params = params, .on_event = on_event, .on_tick = on_tick, .context = context
	};

	return follow(exchange, params, e);
}

int daemon_stop(struct err *e)
{
	SCOPED(str) char *home = home_path(e);
	SCOPED(json) cJSON *params = json_parse("{\"action\": \"stop\"}");
	int pid = home ? home_daemon_pid(home) : 0;
	struct process process;

	if (!pid)
		return home ? 0 : -1;
	if (pid < 0) /* It is in another container, where we cannot signal it. */
		cJSON_Delete(daemon_call("daemon", params, e));
	else if (kill(pid, SIGTERM) < 0 && errno != ESRCH)
		return err_system(e, "cannot stop the daemon, pid %d: %s", pid, strerror(errno));
	for (double give_up_at = mono_now() + DAEMON_WAIT_SECONDS; mono_now() < give_up_at;
	     usleep(DAEMON_POLL_MICROSECONDS))
		if (home_daemon_pid(home) != pid && (pid < 0 || !process_read(pid, &process)))
			return 0;
	return err_system(e, "the daemon, pid %d, has not stopped: see %s/" HOME_LOG, pid, home);
}
