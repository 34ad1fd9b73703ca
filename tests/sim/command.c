#include "tests/sim/command.h"

#include <string.h>

#include "common/text.h"
#include "tests/sim/chance.h"
#include "tests/sim/environment.h"
#include "tests/sim/rules.h"
#include "tests/sim/tally.h"
#include "tests/sim/tasks.h"
#include "tests/sim/trace.h"

static const char NO_LIBRARY[] = "no such library";
static const double CHECK_FIXED_AT = 40;

struct command {
	struct command *next;
	struct worker *worker;
	long id;
	enum { COMMAND_CHECK, COMMAND_BROKEN, COMMAND_RECOVER, COMMAND_PROBE } kind;
	gpu_set gpus;
	double began;
	struct alarm end;
};

static void report(struct command *command, const char *problem, const char *printed, bool cancelled)
{
	SCOPED(json) cJSON *out = cJSON_CreateString(printed);
	SCOPED(str) char *quoted = json_text(out);

	LIST_UNLINK(command->worker->commands, command);
	alarm_cancel(&command->end);
	worker_send(command->worker, "command_done",
		    ",\"process\":%ld,\"ok\":%s,\"cancelled\":%s,\"problem\":\"%s\",\"out\":%s,\"seconds\":%.3f",
		    command->id, problem ? "false" : "true", cancelled ? "true" : "false", str_or(problem, "exit 0"),
		    quoted, mono_now() - command->began);
}

static void finish(void *owner)
{
	struct command *command = owner;

	if (environment_spoils_command(command->worker)) {
		report(command, "exit 127", "", true);
		return;
	}
	SCOPED(str) char *problem = command->kind == COMMAND_CHECK ? gpus_check(command->gpus, command->began) : NULL;
	SCOPED(str) char *printed =
		command->kind == COMMAND_PROBE ? tasks_probe_output(command->worker->project) : NULL;

	if (command->kind == COMMAND_RECOVER) {
		tally("checked", "recovery");
		gpus_recover(command->gpus);
		rules_check_hive_is_idle(command->worker);
	}
	report(command, command->kind == COMMAND_BROKEN ? NO_LIBRARY : problem, str_or(printed, ""), false);
}

void command_start(struct worker *worker, const cJSON *order)
{
	struct command *command = seed_alloc(sizeof *command);
	SCOPED(strv) struct strv argv = { 0 };
	SCOPED(strv) struct strv env = { 0 };

	json_to_strv(json_get(order, "argv"), &argv);
	json_to_strv(json_get(order, "env"), &env);
	const char *bus = env_get(&env, "CAMPAIGN_GPU_BUS");

	*command = (struct command){ .next = worker->commands,
				     .worker = worker,
				     .id = json_int(order, "process", 0),
				     .gpus = bus ? gpus_at_bus(bus) : worker->gpus,
				     .began = mono_now() };
	if (strv_contains(&argv, RECOVER_COMMAND))
		command->kind = COMMAND_RECOVER;
	else if (strv_contains(&argv, BROKEN_CHECK) && mono_now() < CHECK_FIXED_AT)
		command->kind = COMMAND_BROKEN;
	else if (strstr(str_or(json_str(order, "input"), ""), "fingerprint"))
		command->kind = COMMAND_PROBE;
	worker->commands = command;
	rules_check_use(worker);
	alarm_set(&command->end, chance_seconds(0.02, 0.6), finish, command);
}

void commands_check_blame(const char *line)
{
	if (strstr(line, "is fenced") && strstr(line, NO_LIBRARY))
		violation("a check that has never passed is believed: %s", line);
}

void commands_cancel(struct worker *worker)
{
	while (worker->commands)
		report(worker->commands, "SIGKILL", "", true);
}
