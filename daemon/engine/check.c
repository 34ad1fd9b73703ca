#include "daemon/engine/check.h"

#include "common/clock.h"
#include "daemon/device/gpus.h"
#include "daemon/device/hive.h"
#include "daemon/engine/env_check.h"
#include "daemon/engine/run_private.h"
#include "daemon/gpu/smoke.h"
#include "daemon/worker/task.h"

/* A reset, and a first `import torch` from a cold disk, both take far longer than a smoke check. */
static const double SLOW_STEP_TIMEOUT = 300;

struct check_step {
	enum step_kind { STEP_RECOVER, STEP_SMOKE, STEP_TENSORS, STEP_FINGERPRINT } kind;
	device_set device; /* one GPU; empty on a cluster */
	int ordinal;       /* on a cluster, which of the job's GPUs the built-in check is to use */
};
static const char *const STEP_NAMES[] = { "recover", "smoke", "torch", "fingerprint" };

bool check_can_add_tensors(const struct run *run)
{
	SCOPED(strv) struct strv argv = { 0 };

	return !run->settings.smoke_command && run->settings.framework->exercise_gpu(&run->build, &argv);
}

static char *smoke_spec(const struct run *run, const struct check_step *step)
{
	SCOPED(json) cJSON *spec = cJSON_CreateObject();

	json_set_str(spec, "vendor", run->record.placement.vendor);
	json_set_str(spec, "library", run->build.probe.hip_library);
	json_set_num(spec, "timeout", run->spec.smoke_timeout);
	json_set_str(spec, "cache", step->device ? run->temporary : NULL);
	json_set_int(spec, "device", step->ordinal);
	GPU_EACH(entry, step->device)
		json_set_str(spec, "arch", gpus[entry].info.arch);
	return json_text(spec);
}

static void describe_command(const struct run *run, const struct check_step *step, struct command_order *command)
{
	const struct settings *settings = &run->settings;
	SCOPED(str) char *spec = smoke_spec(run, step);
	SCOPED(json) cJSON *request = cJSON_CreateObject();

	json_set_str(request, "dir", run->build.dir);
	if (step->kind == STEP_RECOVER)
		argv_for_shell(&command->argv, settings->recover_command);
	else if (step->kind == STEP_SMOKE && settings->smoke_command)
		argv_for_shell(&command->argv, settings->smoke_command);
	else if (step->kind == STEP_SMOKE)
		argv_for_role(&command->argv, "smoke", spec);
	else if (step->kind == STEP_TENSORS)
		command->input = settings->framework->exercise_gpu(&run->build, &command->argv);
	else
		command->input = settings->framework->probe(run_project(run), request, &command->argv);
	command->neutral = step->kind == STEP_TENSORS;
	command->timeout = fmax(run->spec.smoke_timeout, step->kind == STEP_SMOKE ? 0 : SLOW_STEP_TIMEOUT);
}

static void send_step(const struct check *check)
{
	const struct check_step *step = &check->steps[check->step];
	struct slot_context *runner = check->runner;
	struct order order = { .type = ORDER_COMMAND, .process = ++runner->last_process };
	struct strv *env = &order.command.env;

	describe_command(runner->run, step, &order.command);
	strv_push_owned(env, xasprintf("CAMPAIGN_ID=%ld", runner->run->scope.campaign));
	GPU_EACH(entry, step->device) {
		gpus_visibility(step->device, env);
		strv_push_owned(env, xasprintf("CAMPAIGN_GPU_BUS=%s", gpu_bus(entry)));
		strv_push_owned(env, xasprintf("CAMPAIGN_GPU_INDEX=%d", gpus[entry].index));
	}
	remote_send(runner->remote, &order);
	strv_drop(&order.command.argv);
	strv_drop(env);
}

static void add_step(struct check *check, enum step_kind kind, device_set device)
{
	*ARRAY_PUSH(check->steps, check->step_count) = (struct check_step){ .kind = kind, .device = device };
}

/* A reset cannot mend a runtime that is too old or a compiler that is broken, and it may take other GPUs down. */
static bool last_check_blamed_installation(device_set device)
{
	GPU_EACH(entry, device)
		return str_starts(json_str(json_get(gpus[entry].record, "last_check"), "detail"),
				  SMOKE_BAD_INSTALLATION);
	return false;
}

static void add_steps_for(struct check *check, device_set device)
{
	if (check->runner->grant->is_probe && fence_needs_recovery(&check->runner->run->pool, device) &&
	    !last_check_blamed_installation(device))
		add_step(check, STEP_RECOVER, device);
	add_step(check, STEP_SMOKE, device);
	if (check->adds_tensors && check_can_add_tensors(check->runner->run))
		add_step(check, STEP_TENSORS, device);
}

/* Slurm chooses the GPUs, so each command sees them all. The built-in check uses only one, and is run for each. */
static void add_cluster_steps(struct check *check)
{
	const struct slot_context *runner = check->runner;

	add_steps_for(check, 0);
	for (int ordinal = 1; ordinal < runner->grant->width && !runner->run->settings.smoke_command; ordinal++)
		*ARRAY_PUSH(check->steps, check->step_count) =
			(struct check_step){ .kind = STEP_SMOKE, .ordinal = ordinal };
	if (!env_check_knows_host(runner->run, runner->host))
		add_step(check, STEP_FINGERPRINT, 0);
}

void check_clear(struct check *check)
{
	free(check->steps);
	*check = (struct check){ .adds_tensors = check->adds_tensors };
}

void check_begin(struct check *check, struct slot_context *runner)
{
	check->runner = runner;
	check->result = (struct check_result){ .progress = CHECK_PASSED, .began = mono_now() };
	GPU_EACH(entry, runner->grant->devices)
		add_steps_for(check, device_bit(entry));
	if (runner->grant->kind == DEVICE_CLUSTER)
		add_cluster_steps(check);
	send_step(check);
}

void check_cancel(struct check *check)
{
	if (check->runner && !check->is_cancelled)
		remote_send(check->runner->remote, &(struct order){ .type = ORDER_CANCEL_COMMANDS });
	check->is_cancelled = check->runner;
}

static void record_step(const struct slot_context *runner, struct check_step step, bool ok, const char *detail,
			double seconds)
{
	SCOPED(str) char *device = xstrdup(runner->grant->name);

	GPU_EACH(entry, step.device) {
		str_assign_owned(&device, gpus[entry].index < 0 ? xstrdup(gpu_bus(entry))
								: xasprintf("gpu%d", gpus[entry].index));
		if (step.kind != STEP_RECOVER)
			gpu_record_check(entry, ok, detail);
	}
	RUN_EVENT(runner->run, "health", 0, EVENT_TEXT("device", device), EVENT_TEXT("host", runner->host),
		  EVENT_TEXT("check", STEP_NAMES[step.kind]), EVENT_BOOL("ok", ok), EVENT_TEXT("detail", detail),
		  EVENT_NUMBER("seconds", round(seconds * 1e4) / 1e4));
}

static const char *problem_of(struct check_step step, const struct message *done)
{
	if (!done->command.ok)
		return str_or(done->command.problem, "it failed");
	if (step.kind == STEP_RECOVER)
		return NULL;
	/* These fail a check even if its command has succeeded. */
	GPU_EACH(entry, step.device) {
		if (gpu_has_stuck_process(entry))
			return "a test process cannot be killed";
		if (!gpus[entry].facts.present)
			return "it has vanished";
	}
	return NULL;
}

/*
 * The job's other GPUs are still checked. A test may have broken several, and one that was left out would fail its next
 * job's first check, and so seem to fail by itself. A cluster's host is given up as a whole.
 */
static void note_failure(struct check *check, struct check_step step, const char *detail)
{
	struct check_result *result = &check->result;

	if (result->progress != CHECK_FAILED)
		snprintf(result->problem, sizeof result->problem, "the %s check failed: %s", STEP_NAMES[step.kind],
			 detail);
	result->progress = CHECK_FAILED;
	result->failed_gpu |= step.device;
	while (check->step < check->step_count && check->steps[check->step].device == step.device)
		check->step++;
}

static void take_step(struct check *check, const struct message *done)
{
	struct check_step step = check->steps[check->step++];
	SCOPED(str) char *last_line = text_last_line(done->command.out);
	char detail[400];

	gpus_note_stuck(step.device, (struct process){ .pid = (pid_t)done->stuck, .start_ticks = done->stuck_start });
	const char *problem = problem_of(step, done);

	if (step.kind == STEP_RECOVER)
		hive_note_fault(step.device, true);
	str_copy(detail, sizeof detail, str_or(problem, last_line));
	if (step.kind == STEP_FINGERPRINT)
		env_check_record_host(check->runner->run, check->runner->host, done->command.out);
	else
		record_step(check->runner, step, !problem, str_or(detail, NULL), done->seconds);
	if (problem && (step.kind == STEP_SMOKE || step.kind == STEP_TENSORS))
		note_failure(check, step, detail);
}

static bool has_step(const struct check *check, enum step_kind kind)
{
	ARRAY_EACH(step, check->steps, check->step_count)
		if (step->kind == kind)
			return true;
	return false;
}

struct check_result check_handle_result(struct check *check, const struct message *done)
{
	bool is_cancelled = done->command.cancelled || check->is_cancelled;

	if (!is_cancelled)
		take_step(check, done);
	if (!is_cancelled && check->step < check->step_count) {
		send_step(check);
		return (struct check_result){ .progress = CHECK_GOES_ON };
	}
	struct check_result result = check->result;

	if (is_cancelled && result.progress == CHECK_PASSED)
		result.progress = CHECK_CANCELLED;
	if (result.progress == CHECK_PASSED && has_step(check, STEP_TENSORS))
		check->adds_tensors = false;
	check_clear(check);
	return result;
}
