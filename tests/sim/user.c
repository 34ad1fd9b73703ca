#include "tests/sim/user.h"

#include "common/text.h"
#include "tests/sim/agenda.h"
#include "tests/sim/bisection.h"
#include "tests/sim/borrower.h"
#include "tests/sim/chance.h"
#include "tests/sim/life.h"
#include "tests/sim/options.h"
#include "tests/sim/pauses.h"
#include "tests/sim/trace.h"
#include "tests/sim/verdicts.h"
#include "tests/sim/widths.h"

enum { MOST_CAMPAIGNS = 3, MOST_IDLE_TURNS = 200 };

static const char *seed_folder;
static int commands_left, submits, idle_turns;
static int final_commands; /* This many of the last commands wait for every campaign to end. */

static void on_run_made(struct call *call, const cJSON *result)
{
	if (result)
		record_run(json_int(result, "id", 0), (int)json_int(result, "run", 0));
}

static struct project *new_project(void)
{
	struct project *project = project_generate(seed_folder);

	widths_plant(project);
	return project;
}

static bool submit(struct run *other)
{
	if (other && submits >= MOST_CAMPAIGNS)
		return false;
	const struct project *project = other && chance(0.3) ? other->project : new_project();
	cJSON *params = options_minimal(seed_folder, project);

	submits++;
	options_add_for_submit(params, project);
	client_call("submit", params, NULL, on_run_made);
	return true;
}

static void pause_all(void *unused)
{
	cJSON *params = cJSON_CreateObject();

	json_set_bool(params, "all", true);
	json_set_bool(params, "now", chance(0.5));
	pauses_send_pause(NULL, params);
}

static bool collect(struct run *run)
{
	cJSON *params = options_minimal(seed_folder, run->project);

	json_set_bool(params, "collect_only", true);
	client_call("submit", params, NULL, NULL);
	if (chance(0.3))
		agenda_add(chance_seconds(0.1, 1), pause_all, NULL);
	return true;
}

static bool set(struct run *run)
{
	cJSON *params = params_for(run, chance(0.5));

	options_add_for_set(params, run);
	LIST_EACH(other, runs)
		other->was_set |= other->campaign == run->campaign;
	client_call("set", params, run, NULL);
	return true;
}

static bool pause_some(struct run *run)
{
	if (chance(0.25)) {
		pause_all(NULL);
		return true;
	}
	cJSON *params = params_for(run, chance(0.5));

	json_set_bool(params, "now", chance(0.6));
	if (chance(0.2))
		json_set_str(params, "until", "3s");
	pauses_send_pause(run, params);
	return true;
}

static bool resume(struct run *run)
{
	bool all = chance(0.3);
	cJSON *params = all ? cJSON_CreateObject() : params_for(run, chance(0.5));

	json_set_bool(params, "all", all);
	json_set_bool(params, "ignore_window", chance(0.3));
	pauses_send_resume(all ? NULL : run, params);
	return true;
}

static bool cancel(struct run *run)
{
	client_call("cancel", params_for(run, chance(0.5)), run, NULL);
	return true;
}

static bool rerun(struct run *run)
{
	cJSON *params = params_for(run, false);

	options_add_for_rerun(params, run);
	json_set_bool(params, "diagnostic", chance(run_state_is_live(run->state) ? 0.9 : 0.25));
	client_call("rerun", params, run, on_run_made);
	return true;
}

/* Users invalidate a run in order to repeat it, so a rerun usually follows. */
static void on_invalidated(struct call *call, const cJSON *result)
{
	if (result && chance(0.7))
		rerun(call->run);
}

static bool invalidate(struct run *run)
{
	cJSON *params = params_for(run, true);

	json_set_str(params, "reason", "a bad build");
	client_call("invalidate", params, run, on_invalidated);
	return true;
}

static void on_status(struct call *call, const cJSON *status)
{
	const struct project *project = call->run->project;
	long verdicts = 0, shown = json_int(json_get(status, "progress"), "done", 0);

	for (const struct suite *suite = project->suites; suite < project->suites + project->suite_count; suite++)
		for (size_t i = 0; i < suite->count; i++)
			verdicts += test_record_of(call->run, suite->tests[i])->verdict != OUTCOME_PENDING;
	if (status && shown != verdicts)
		violation("status shows %ld verdicts of run %ld:%d, and %ld are committed", shown, call->run->campaign,
			  call->run->number, verdicts);
}

static bool status(struct run *run)
{
	client_call("status", params_for(run, true), run, on_status);
	return true;
}

static void on_results(struct call *call, const cJSON *results)
{
	JSON_EACH(result, results)
		verdicts_check_shown(call->run, json_str(result, "nodeid"), outcome_parse(json_str(result, "outcome")),
				     false);
}

static bool results(struct run *run)
{
	client_call("results", params_for(run, true), run, on_results);
	return true;
}

static bool watch(struct run *run)
{
	cJSON *params = params_for(run, false);

	if (chance(0.5))
		json_set_int(params, "from", 0);
	client_call("watch", params, run, NULL);
	return true;
}

static bool stop_daemon(struct run *unused)
{
	cJSON *params = cJSON_CreateObject();

	json_set_str(params, "action", "stop");
	if (client_call("daemon", params, NULL, NULL))
		life_expect_stop();
	return true;
}

static bool wait_a_little(struct run *unused)
{
	return false;
}

/* Each function returns whether it gave a command. */
static const struct {
	bool (*give)(struct run *run);
	int weights[3]; /* For a live run, a live bisection, and a run that has ended. */
} COMMANDS[] = {
	{ submit, { 8, 2, 6 } },         { collect, { 3, 1, 1 } },         { set, { 12, 30, 0 } },
	{ pause_some, { 8, 8, 0 } },     { resume, { 3, 3, 1 } },          { cancel, { 1, 1, 0 } },
	{ rerun, { 2, 2, 10 } },         { bisection_ask, { 4, 0, 40 } },  { invalidate, { 1, 1, 6 } },
	{ status, { 4, 2, 1 } },         { results, { 3, 1, 2 } },         { watch, { 3, 1, 1 } },
	{ stop_daemon, { 2, 2, 0 } },    { wait_a_little, { 70, 20, 0 } }, { borrower_ask, { 6, 3, 1 } },
	{ diagnosis_ask, { 1, 0, 10 } },
};

static bool give_command(struct run *run)
{
	int column = !run_state_is_live(run->state) ? 2 : run->is_bisection ? 1 : 0, total = 0;
	size_t chosen = 0;

	for (size_t i = 0; i < ARRAY_LEN(COMMANDS); i++)
		total += COMMANDS[i].weights[column];
	for (int left = chance_int(0, total - 1); left >= COMMANDS[chosen].weights[column]; chosen++)
		left -= COMMANDS[chosen].weights[column];
	return COMMANDS[chosen].give(run);
}

static struct run *pick_run(void)
{
	struct run *run = runs;

	while (run->next && chance(0.35))
		run = run->next;
	return run;
}

static bool is_waiting(void)
{
	LIST_EACH(run, runs)
		if (commands_left <= final_commands && run_state_is_live(run->state) && !run->is_bisection)
			return true;
	return false;
}

static bool try_to_give_command(void)
{
	if (!runs)
		return !calls && submit(NULL);
	return !is_waiting() && give_command(pick_run());
}

static void take_turn(void *unused)
{
	if (life_is_on()) {
		record_reload_runs();
		if (try_to_give_command())
			commands_left--;
		else
			idle_turns++;
	}
	if (!user_is_done())
		agenda_add(chance_seconds(0.2, 8), take_turn, NULL);
}

void user_begin(const char *folder, int commands)
{
	seed_folder = folder;
	final_commands = chance_int(0, 3);
	commands_left = commands + final_commands;
	agenda_add(0.1, take_turn, NULL);
}

bool user_is_done(void)
{
	return !commands_left || idle_turns > MOST_IDLE_TURNS;
}
