#include "daemon/framework/native/channel.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "common/fs.h"
#include "common/index.h"
#include "proto/limits.h"
#include "proto/link.h"

static struct {
	int orders, events, sigints;
	char *marker, *upcoming;
	struct lines unread;
	cJSON *job;
	struct lease *leases; /* a used lease has no id; all before `first` are used */
	size_t first, count;
	long upcoming_count;
	struct string_index positions; /* for each id, 1 + the position of its first unused lease */
	size_t *next_positions;        /* for each lease, 1 + the position of the next with its id */
	bool has_last_lease, is_stopping, may_proceed, has_failed, is_closed, is_interrupted;
} channel = { .sigints = -1 };

static void add_leases(const cJSON *order)
{
	if (channel.first == channel.count)
		channel.first = channel.count = 0;
	channel.has_last_lease = json_bool(order, "last");
	if (!channel.upcoming) {
		channel.upcoming = xstrdup(json_str(order, "upcoming"));
		channel.upcoming_count = channel.has_last_lease ? 0 : json_int(order, "upcoming_count", 0);
	}
	JSON_EACH(test, json_get(order, "nodes")) {
		const cJSON *key = test->child, *id = key->next, *timeout = id->next, *sync_start = timeout->next;
		double seconds = cJSON_IsNumber(timeout) ? timeout->valuedouble : INFINITY;

		*ARRAY_PUSH(channel.leases, channel.count) = (struct lease){
			.key = key->valueint,
			.id = xstrdup(id->valuestring),
			.timeout = seconds,
			.is_default_timeout = seconds == json_num(channel.job, "default_timeout", 0),
			.sync_start = cJSON_IsTrue(sync_start),
		};
	}
}

static void read_orders(bool waits)
{
	char bytes[65536];
	struct pollfd watched[] = { { .fd = channel.orders, .events = POLLIN },
				    { .fd = waits ? channel.sigints : -1, .events = POLLIN } };

	for (; poll(watched, ARRAY_LEN(watched), waits ? -1 : 0) > 0 && watched[0].revents; waits = false) {
		ssize_t length = read(channel.orders, bytes, sizeof bytes);

		if (length <= 0)
			_exit(1);
		lines_feed(&channel.unread, bytes, (size_t)length);
	}
	for (const char *line; (line = lines_next(&channel.unread, NULL));) {
		SCOPED(json) cJSON *order = json_parse(line);
		const char *type = json_str(order, "type");

		channel.is_stopping |= str_equal(type, "stop");
		channel.may_proceed |= str_equal(type, "proceed");
		if (str_equal(type, "lease") && !channel.has_last_lease)
			add_leases(order);
		if (!channel.job)
			channel.job = json_steal(&order);
	}
}

/* A SIGINT ends the wait too, so that the driver notices the worker's Ctrl-C wherever it is waiting. */
static void await_orders(void)
{
	read_orders(true);
	channel_is_interrupted();
}

const cJSON *channel_open(void)
{
	SCOPED(json) cJSON *description = json_parse(getenv("CAMPAIGN_CHANNEL"));
	const cJSON *paths = json_get(description, "paths");

	unsetenv("CAMPAIGN_CHANNEL");
	channel.marker = xstrdup(json_str(description, "marker"));
	channel.orders = open(str_or(json_str(paths, "orders"), ""), O_RDONLY | O_CLOEXEC);
	channel.events = open(str_or(json_str(paths, "events"), ""), O_WRONLY | O_CLOEXEC);
	while (channel.orders >= 0 && !channel.job)
		await_orders();
	return channel.job;
}

const cJSON *channel_job(void)
{
	return channel.job;
}

void channel_send(const char *type, cJSON *fields)
{
	cJSON *event = fields ? fields : cJSON_CreateObject();

	json_set_str(event, "type", type);
	message_write(channel.events, event);
}

void channel_send_with_output(const char *type, cJSON *fields)
{
	fd_write_all(STDOUT_FILENO, channel.marker, strlen(channel.marker));
	channel_send(type, fields);
}

static void set_text(cJSON *fields, const char *key, const char *text)
{
	SCOPED(buf) struct buf clean = { 0 };

	if (text)
		text_add_utf8(&clean, text, strnlen(text, (size_t)4 * MAX_TRACEBACK_BYTES));
	json_set_str(fields, key, str_or(clean.data, NULL));
}

static cJSON *failure_fields(const char *message, const char *traceback)
{
	cJSON *fields = cJSON_CreateObject();

	set_text(fields, "message", message);
	set_text(fields, "traceback", traceback);
	return fields;
}

void channel_uncollectable(const char *file, const char *message, bool fatal)
{
	cJSON *fields = failure_fields(message, NULL);

	json_set_str(fields, "file", file);
	json_set_bool(fields, "fatal", fatal);
	channel_send_with_output("uncollectable", fields);
}

void channel_fail_session(const char *traceback, const char *format, ...)
{
	static char message[4 * MAX_TRACEBACK_BYTES + 1];

	FORMAT_INTO(message, format);
	channel_send_with_output("session_failure", failure_fields(message, traceback));
}

const struct lease *channel_next(const char *prefix)
{
	read_orders(false);
	while (channel.first == channel.count && !channel.has_last_lease && !channel.is_stopping)
		await_orders();
	for (size_t i = channel.first; i < channel.count && !channel.is_stopping && !channel.is_closed; i++)
		if (str_starts(channel.leases[i].id, prefix))
			return &channel.leases[i];
	return NULL;
}

/* Without an index, each test of a program that shuffles would cost a search through all leases. */
static const struct lease *find_in_index(const char *id)
{
	if (!channel.next_positions) {
		channel.next_positions = xcalloc(channel.count, sizeof *channel.next_positions);
		for (size_t i = channel.count; i-- > channel.first;) {
			size_t *position = string_index_at(&channel.positions, str_or(channel.leases[i].id, ""));

			channel.next_positions[i] = *position;
			*position = i + 1;
		}
	}
	size_t *position = string_index_at(&channel.positions, id);

	while (*position && !channel.leases[*position - 1].id)
		*position = channel.next_positions[*position - 1];
	return *position ? &channel.leases[*position - 1] : NULL;
}

const struct lease *channel_find(const char *id)
{
	const struct lease *next = channel_next("");

	if (!next || str_equal(next->id, id))
		return next;
	if (channel.has_last_lease)
		return find_in_index(id);
	for (; next < channel.leases + channel.count; next++)
		if (str_equal(next->id, id))
			return next;
	return NULL;
}

const struct lease *channel_request(const char *id)
{
	const struct lease *lease = channel_find(id);

	if (lease || channel.has_last_lease || channel.is_closed)
		return lease;
	channel_send("wants_all", NULL);
	while (!channel.has_last_lease && !channel.is_stopping)
		await_orders();
	return channel_find(id);
}

char *channel_upcoming(void)
{
	struct buf ids = { 0 };

	if (!channel.has_last_lease)
		return xstrdup(str_or(channel.upcoming, ""));
	for (size_t i = channel.first; i < channel.count; i++)
		if (channel.leases[i].id)
			buf_printf(&ids, "%s\n", channel.leases[i].id);
	return buf_take(&ids);
}

long channel_upcoming_count(void)
{
	return channel.upcoming_count;
}

int channel_orders_fd(void)
{
	return channel.orders;
}

bool channel_is_stopping(void)
{
	read_orders(false);
	return channel.is_stopping;
}

void channel_prepare(bool is_limited)
{
	cJSON *fields = cJSON_CreateObject();

	json_set_bool(fields, "is_limited", is_limited);
	channel_send("preparing", fields);
}

/* Marks the lease as used, and returns the first fields of an event about its test. */
static cJSON *consume_lease(const struct lease *lease)
{
	cJSON *fields = cJSON_CreateObject();

	json_set_int(fields, "key", lease->key);
	str_assign(&channel.leases[lease - channel.leases].id, NULL);
	while (channel.first < channel.count && !channel.leases[channel.first].id)
		channel.first++;
	return fields;
}

void channel_begin(const struct lease *lease, int pid)
{
	bool sync_start = lease->sync_start;
	cJSON *fields = consume_lease(lease);

	json_set_bool(fields, "careful", sync_start);
	json_set_int(fields, "pid", pid);
	channel_send("start", fields);
	while (sync_start && !channel.may_proceed && !channel.is_interrupted)
		await_orders();
	channel.may_proceed = channel.has_failed = false;
}

void channel_phase(const char *when, const char *outcome, const char *message, const char *traceback)
{
	cJSON *fields = failure_fields(message, traceback);

	json_set_str(fields, "when", when);
	json_set_str(fields, "outcome", outcome);
	channel.has_failed |= str_equal(outcome, "failed") || str_equal(outcome, "timedout");
	channel_send("phase", fields);
}

void channel_limit(double seconds, bool by_driver)
{
	cJSON *fields = cJSON_CreateObject();

	json_set_num(fields, "seconds", seconds);
	json_set_bool(fields, "by_driver", by_driver);
	json_set(fields, "instead_of", json_copy(json_get(channel.job, "default_timeout")));
	channel_send("limit", fields);
}

void channel_take_stacks(void)
{
	channel.may_proceed = false;
	channel_send("sample", NULL);
	while (!channel.may_proceed && !channel_is_interrupted())
		await_orders();
	channel.may_proceed = false;
}

void channel_phase_died(int status)
{
	cJSON *fields = cJSON_CreateObject();

	json_set_str(fields, "when", "call");
	json_set_str(fields, "outcome", "failed");
	json_set_int(fields, "status", status);
	channel.has_failed = true;
	channel_send("phase", fields);
}

int channel_catch_sigint(void)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	channel.sigints = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
	return channel.sigints;
}

bool channel_is_interrupted(void)
{
	struct signalfd_siginfo info;

	if (read(channel.sigints, &info, sizeof info) > 0 && channel.job && channel_is_stopping() &&
	    !channel.is_interrupted) {
		channel.is_interrupted = true;
		channel_send("interrupted", NULL);
	}
	return channel.is_interrupted;
}

bool channel_was_interrupted(void)
{
	return channel.is_interrupted;
}

void channel_end(double duration)
{
	const char *after = channel.has_failed ? json_str(channel.job, "after_failure") : "go";
	cJSON *fields = cJSON_CreateObject();

	channel.is_stopping |= str_equal(after, "stop");
	bool waits = str_equal(after, "ask") && !channel.is_stopping;

	json_set_seconds(fields, "duration", duration);
	json_set_bool(fields, "proven", true);
	json_set_bool(fields, "waits", waits);
	channel_send_with_output("end", fields);
	while (waits && !channel.may_proceed && !channel.is_stopping)
		await_orders();
	channel.may_proceed = false;
}

void channel_report_missed(const struct lease *lease, const char *message)
{
	cJSON *fields = consume_lease(lease);

	json_set_str(fields, "message", message);
	channel_send("vanished", fields);
}

void channel_close(void)
{
	if (!channel.is_closed)
		channel_send("closing", NULL);
	channel.is_closed = true;
}
