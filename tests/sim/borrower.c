#include "tests/sim/borrower.h"

#include <math.h>

#include "common/text.h"
#include "common/timefmt.h"
#include "tests/sim/agenda.h"
#include "tests/sim/chance.h"
#include "tests/sim/peer.h"
#include "tests/sim/pipe.h"
#include "tests/sim/tally.h"
#include "tests/sim/trace.h"

static struct borrower {
	struct borrower *next;
	struct pipe *pipe;
	gpu_set held;
	double until;
	struct alarm killed;
	bool must_be_served;
} * borrowers;

static bool was_urgent;

static gpu_set borrowed(void)
{
	gpu_set set = 0;

	LIST_EACH(borrower, borrowers)
		set |= wall_now() < borrower->until ? borrower->held : 0;
	return set;
}

static void leave(void *owner)
{
	struct borrower *borrower = owner;

	if (borrower->must_be_served && !borrower->held)
		violation("a borrower does not get the GPU of its own campaign");
	alarm_cancel(&borrower->killed);
	LIST_UNLINK(borrowers, borrower);
	pipe_close(borrower->pipe);
}

static void check_grant(gpu_set granted)
{
	if (granted & borrowed())
		violation("a GPU is lent twice");
	if (!peer_is_locked_out(granted))
		violation("a GPU is lent without its lock");
	LIST_EACH(worker, workers)
		if (worker->run && worker->gpus & granted && (worker->processes || worker->commands))
			violation("a GPU is lent while worker %d has processes on it", worker->pid);
	tally("command", "borrow");
}

static void on_written(void *owner, const cJSON *message)
{
	struct borrower *borrower = owner;
	const cJSON *loan = json_get(message, "params");
	gpu_set granted = 0;
	bool zoned;

	if (!loan)
		leave(borrower);
	if (!json_get(loan, "buses") || borrower->held)
		return;
	JSON_EACH(bus, json_get(loan, "buses"))
		granted |= gpus_at_bus(bus->valuestring);
	check_grant(granted);
	borrower->held = granted;
	if (json_str(loan, "until") && parse_datetime(json_str(loan, "until"), &borrower->until, &zoned))
		borrower->until -= 0.001; /* The daemon has rounded the time to a millisecond. */
}

/* Returns NULL if no daemon is listening. The borrower is killed after `seconds`. */
static struct borrower *start_borrower(const cJSON *params, double seconds)
{
	static const struct pipe_handlers handlers = { .written = on_written, .received = NULL, .ended = leave };
	struct borrower *borrower = seed_alloc(sizeof *borrower);
	SCOPED(str) char *text = json_text(params);
	SCOPED(str) char *line = xasprintf("{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"borrow\",\"params\":%s}", text);

	*borrower = (struct borrower){ .next = borrowers,
				       .pipe = pipe_connect("borrower", &handlers, borrower),
				       .until = INFINITY };
	if (!borrower->pipe)
		return NULL;
	was_urgent |= json_bool(params, "now");
	pipe_send(borrower->pipe, line);
	alarm_set(&borrower->killed, seconds, leave, borrower);
	borrowers = borrower;
	return borrower;
}

bool borrower_ask(struct run *unused)
{
	SCOPED(json) cJSON *params = cJSON_CreateObject();

	if (!gpus_local_count())
		return false;
	if (chance(0.5))
		json_set_int(params, "num_gpus", chance_int(1, gpus_local_count()));
	else
		json_set_int(params, "gpu_ids", chance_int(0, gpus_local_count() - 1));
	json_set_bool(params, "now", chance(0.4));
	if (chance(0.5))
		json_set_int(params, "for", chance_int(1, 10));
	return start_borrower(params, chance_seconds(0.5, 40)) != NULL;
}

void borrower_expect_loan(double seconds)
{
	SCOPED(json) cJSON *params = cJSON_CreateObject();

	start_borrower(params, seconds)->must_be_served = true;
}

bool borrower_was_urgent(void)
{
	return was_urgent;
}

void borrower_check_use(const struct worker *worker)
{
	gpu_set local = worker->gpus & ((1U << FIRST_CLUSTER_GPU) - 1);

	if (local & borrowed())
		violation("worker %d starts a process on a borrowed GPU", worker->pid);
	if (isinf(worker->dropped) && !peer_is_locked_out(local))
		violation("worker %d starts a process on a GPU whose lock is not the daemon's alone", worker->pid);
}
