#include "client/borrow.h"

#include <math.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "client/daemon.h"
#include "client/guard.h"
#include "client/screen.h"
#include "common/clock.h"
#include "common/fs.h"
#include "common/hostlock.h"
#include "common/text.h"
#include "common/timefmt.h"

static const double LONGEST_NAP = 3600;

static bool hear_news(const cJSON *news)
{
	if (json_str(news, "detail"))
		tell("waiting: %s", json_str(news, "detail"));
	return !str_equal(json_str(news, "state"), "waiting");
}

/* With the locks held here too, the loan outlasts a daemon that is stopped or killed. */
static void join_locks(const void *loan)
{
	const cJSON *lock = json_get(loan, "lock");
	struct err e;

	if (hostlock_open(str_or(json_str(lock, "folder"), ""), &e) < 0)
		tell("warning: %s; the GPUs are yours only while the daemon runs", e.msg);
	JSON_EACH(bus, json_get(loan, "buses"))
		hostlock_join(bus->valuestring, (uint32_t)json_int(lock, "tag", 0));
}

static double seconds_left(const cJSON *loan)
{
	const char *text = json_str(loan, "until");
	double until;
	bool zoned;

	return text && parse_datetime(text, &until, &zoned) ? until - wall_now() : INFINITY;
}

static void announce(const struct invocation *call, const cJSON *loan, bool has_command)
{
	SCOPED(buf) struct buf indexes = { 0 };

	JSON_EACH(index, json_get(loan, "gpus"))
		buf_printf(&indexes, "%s%d", indexes.len ? "," : "", index->valueint);
	SCOPED(str) char *line =
		xasprintf("GPU%s %s borrowed until %s", plural(json_count(loan, "gpus")), buf_str(&indexes),
			  json_get(loan, "until") ? local_time(loan, "until", NULL).text
			  : has_command           ? "the command ends"
						  : "Ctrl-C");

	if (call->json) {
		print_json(loan);
	} else if (has_command) {
		tell("%s", line);
	} else {
		puts(line);
		JSON_EACH(variable, json_get(loan, "environment"))
			if (strchr(variable->valuestring, '='))
				printf("export %s\n", variable->valuestring);
	}
	fflush(stdout);
}

static int hold(const struct invocation *call, const cJSON *loan)
{
	double deadline = mono_now() + seconds_left(loan);
	sigset_t interrupt;

	sigemptyset(&interrupt);
	sigaddset(&interrupt, SIGINT);
	sigprocmask(SIG_BLOCK, &interrupt, NULL);
	join_locks(loan);
	announce(call, loan, false);
	for (double left; (left = fmin(deadline - mono_now(), LONGEST_NAP)) > 0;)
		if (sigtimedwait(&interrupt, NULL, &(struct timespec){ (time_t)left, (long)(fmod(left, 1) * 1e9) }) > 0)
			break;
	return 0;
}

static int run_command(const struct invocation *call, const cJSON *loan, const struct strv *command)
{
	JSON_EACH(variable, json_get(loan, "environment")) {
		SCOPED(str) char *name = env_name(variable->valuestring);
		const char *equals = strchr(variable->valuestring, '=');

		if (equals)
			setenv(name, equals + 1, 1);
		else
			unsetenv(name);
	}
	announce(call, loan, true);
	return guard_run(command->items, seconds_left(loan), join_locks, loan);
}

int action_borrow(struct invocation *call, struct err *e)
{
	SCOPED(strv) struct strv command = { 0 };
	SCOPED(fd) int connection = -1; /* the loan ends with it */
	SCOPED(json) cJSON *loan = daemon_await("borrow", call->params, hear_news, &connection, e);

	if (!loan)
		return -1;
	json_to_strv(json_get(call->local, "command"), &command);
	return command.count ? run_command(call, loan, &command) : hold(call, loan);
}
