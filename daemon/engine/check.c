/* The checks of a slot's GPUs: a list of commands that its worker runs one by one. */
#include "common/text.h"
#include "daemon/engine/gpus.h"
#include "daemon/engine/slot.h"
#include "daemon/engine/verdict.h"
#include "daemon/gpu/smoke.h"
#include "daemon/intake/fingerprint.h"
#include "daemon/intake/placement.h"
#include "daemon/worker/task.h"

/* A reset, and a first `import torch` from a cold disk, both take far longer than a smoke check. */
static const double SLOW_STEP_TIMEOUT = 300;

struct check_step {
	enum { STEP_RECOVER, STEP_SMOKE, STEP_TENSORS, STEP_FINGERPRINT } kind;
	device_set device; /* none on a cluster */
};
static const char *const STEP_NAMES[] = { "recover", "smoke", "torch", "fingerprint" };

bool check_adds_tensors(const struct run *run)
{
	return !run->settings.smoke_command &&
	       torch_is_gpu_build(json_get(json_get(run->project, "fingerprint"), "torch"));
}

static char *smoke_spec(const struct slot *slot, device_set device)
{
	const struct run *run = slot->run;
	SCOPED(json) cJSON *spec = cJSON_CreateObject();

	json_set_str(spec, "vendor", json_str(run_placement(run), "vendor"));
	json_set_str(spec, "library", json_str(run->project, "hip_library"));
	json_set_str(spec, "cache", device ? run->temporary : NULL);
	GPU_EACH(entry, device)
		json_set_str(spec, "arch", json_str(gpus[entry].seen, "arch"));
	return json_text(spec);
}

static void describe_command(const struct slot *slot, const struct check_step *step, cJSON *order)
{
	const struct settings *settings = &slot->run->settings;
	SCOPED(strv) struct strv argv = { 0 };
	SCOPED(json) cJSON *request = cJSON_CreateObject();

	json_set_str(request, "dir", settings->dir);
	SCOPED(str) char *argument = step->kind == STEP_SMOKE ? smoke_spec(slot, step->device) : json_text(request);

	if (step->kind == STEP_RECOVER || (step->kind == STEP_SMOKE && settings->smoke_command)) {
		argv_for_shell(&argv, step->kind == STEP_RECOVER ? settings->recover_command : settings->smoke_command);
	} else if (step->kind == STEP_SMOKE) {
		argv_for_role(&argv, "smoke", argument);
	} else {
		argv_for_python(&argv, settings->python, argument);
		json_set_str(order, "input", step->kind == STEP_TENSORS ? smoke_tensor_script() : probe_script());
		json_set_bool(order, "neutral", step->kind == STEP_TENSORS);
	}
	json_set(order, "argv", json_from_strv(&argv));
	json_set_num(order, "timeout",
		     step->kind == STEP_SMOKE || settings->smoke_timeout > SLOW_STEP_TIMEOUT ? settings->smoke_timeout
											     : SLOW_STEP_TIMEOUT);
}

static void send_step(struct slot *slot)
{
	const struct check_step *step = &slot->steps[slot->step];
	SCOPED(strv) struct strv env = { 0 };
	cJSON *order = cJSON_CreateObject();

	describe_command(slot, step, order);
	strv_push_owned(&env, xasprintf("CAMPAIGN_ID=%ld", slot->run->scope.campaign));
	GPU_EACH(entry, step->device) {
		gpus_visibility(step->device, &env);
		strv_push_owned(&env, xasprintf("CAMPAIGN_GPU_BUS=%s", gpu_bus(entry)));
		strv_push_owned(&env, xasprintf("CAMPAIGN_GPU_INDEX=%d", gpus[entry].index));
	}
	json_set(order, "env", json_from_strv(&env));
	json_set_int(order, "process", ++slot->last_process);
	slot_order(slot, "command", NULL, order);
}

static void plan_device(struct slot *slot, device_set device)
{
	if (slot->holding->is_probe && slot->run->settings.recover_command)
		*ARRAY_PUSH(slot->steps, slot->step_count) = (struct check_step){ STEP_RECOVER, device };
	*ARRAY_PUSH(slot->steps, slot->step_count) = (struct check_step){ STEP_SMOKE, device };
	if (slot->wants_tensor_check && check_adds_tensors(slot->run))
		*ARRAY_PUSH(slot->steps, slot->step_count) = (struct check_step){ STEP_TENSORS, device };
}

void check_forget(struct slot *slot)
{
	free(slot->steps);
	slot->steps = NULL;
	slot->step = slot->step_count = 0;
}

void check_begin(struct slot *slot)
{
	check_forget(slot);
	GPU_EACH(entry, slot->holding->devices)
		plan_device(slot, device_bit(entry));
	if (slot->holding->kind == ON_CLUSTER) {
		plan_device(slot, 0);
		if (!json_get(json_get(slot->run->memory, "known_hosts"), str_or(slot->host, "")))
			*ARRAY_PUSH(slot->steps, slot->step_count) = (struct check_step){ STEP_FINGERPRINT, 0 };
	}
	send_step(slot);
}

static void record(struct slot *slot, const struct check_step *step, bool ok, const char *detail, double seconds)
{
	cJSON *data = cJSON_CreateObject();

	json_set_str(data, "device", slot->holding->name);
	json_set_str(data, "host", slot->host);
	json_set_str(data, "check", STEP_NAMES[step->kind]);
	json_set_bool(data, "ok", ok);
	json_set_str(data, "detail", str_or(detail, NULL));
	json_set_seconds(data, "seconds", seconds);
	GPU_EACH(entry, step->device) {
		SCOPED(str) char *name =
			gpus[entry].index < 0 ? xstrdup(gpu_bus(entry)) : xasprintf("gpu%d", gpus[entry].index);

		json_set_str(data, "device", name);
		if (step->kind != STEP_RECOVER)
			gpu_record_check(entry, ok, str_or(detail, NULL));
	}
	run_event(slot->run, "health", 0, data);
}

static void pass(struct slot *slot)
{
	struct holding *holding = slot->holding;

	slot->check_due = slot->used_since_check = slot->wants_tensor_check = false;
	holding->proven = true;
	if (!json_bool(slot->run->memory, "ever_passed"))
		run_remember(slot->run, "ever_passed", cJSON_CreateTrue());
	if (holding->is_probe) {
		GPU_EACH(entry, holding->devices) {
			gpu_unfence(entry);
			run_say(slot->run, "%s is healthy again", gpu_label(entry).text);
		}
		holding->leave = LEAVE_NOW;
	}
	verdict_settle(slot, GPU_HEALTHY);
	discover_settle(slot);
	if (slot->current && slot->current->awaits_check) {
		slot->current->awaits_check = false;
		if (!slot->current->stopping)
			slot_order(slot, "proceed", slot->current, NULL);
	}
}

/* What no command's success can outweigh. */
static const char *standing_problem(device_set device)
{
	GPU_EACH(entry, device) {
		if (gpu_is_held(entry))
			return "a process of ours cannot be killed";
		if (!gpus[entry].facts.present)
			return "it has vanished";
	}
	return NULL;
}

void check_hear(struct slot *slot, const cJSON *message)
{
	if (!slot_is_checking(slot))
		return;
	struct check_step step = slot->steps[slot->step++];
	SCOPED(str) char *said = text_last_line(json_str(message, "out"));
	char detail[400];

	if (json_bool(message, "cancelled") || slot->check_cancelled) {
		check_forget(slot);
		return;
	}
	GPU_EACH(entry, json_int(message, "stuck", 0) ? step.device : 0)
		gpus[entry].stuck = (struct process){ .pid = (pid_t)json_int(message, "stuck", 0),
						      .start_ticks = json_int(message, "stuck_start", 0) };
	const char *problem = json_bool(message, "ok")
				      ? step.kind == STEP_RECOVER ? NULL : standing_problem(step.device)
				      : str_or(json_str(message, "problem"), "it failed");

	str_copy(detail, sizeof detail, str_or(problem, said));
	if (step.kind == STEP_FINGERPRINT)
		provenance_record_host(slot->run, slot->host, json_str(message, "out"));
	else
		record(slot, &step, !problem, detail, json_num(message, "seconds", 0));
	if (problem && (step.kind == STEP_SMOKE || step.kind == STEP_TENSORS)) {
		SCOPED(str) char *why = xasprintf("the %s check failed: %s", STEP_NAMES[step.kind], detail);

		check_forget(slot);
		holding_fail(slot, step.device, why);
	} else if (slot_is_checking(slot)) {
		send_step(slot);
	} else {
		pass(slot);
	}
}
