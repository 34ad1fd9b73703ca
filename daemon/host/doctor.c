#include "daemon/host/doctor.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "common/fs.h"
#include "common/text.h"
#include "common/zone.h"
#include "daemon/device/gpus.h"
#include "daemon/framework/pytest/pytest.h"
#include "daemon/framework/pytest/pytorch.h"
#include "daemon/gpu/peer_dir.h"
#include "daemon/gpu/sysroot.h"
#include "daemon/host/self_test.h"
#include "daemon/host/survival.h"
#include "daemon/intake/candidates.h"
#include "daemon/stacks/sampler.h"
#include "daemon/store/store.h"
#include "daemon/worker/task.h"
#include "proto/home.h"
#include "proto/version.h"

static const double CHECK_TIMEOUT = 60, ROOMY = 5e9, CRAMPED = 50e6;

struct outcome_of_task {
	bool ok;
	char *out, *problem;
};

static void outcome_of_task_drop(struct outcome_of_task *outcome)
{
	free(outcome->out);
	free(outcome->problem);
}

static void keep_outcome(void *owner, const struct task_result *result)
{
	*(struct outcome_of_task *)owner = (struct outcome_of_task){ .ok = result->ok,
								     .out = xstrdup(result->out),
								     .problem = xstrdup(result->problem) };
}

static struct outcome_of_task run_now(const struct strv *argv, const struct strv *env, const char *input)
{
	struct outcome_of_task outcome = { 0 };

	task_start(uv_default_loop(),
		   &(struct task_spec){ .argv = argv,
					.env = env,
					.cwd = "/",
					.input = input,
					.timeout = CHECK_TIMEOUT,
					.secrets = NULL },
		   keep_outcome, &outcome);
	uv_run(uv_default_loop(), UV_RUN_DEFAULT);
	return outcome;
}

/* `problem` is "what is wrong: how to fix it", or NULL. */
static void find_worded(struct examination *exam, const char *check, const char *status, const char *problem,
			const char *fine)
{
	const char *colon = problem ? strstr(problem, ": ") : NULL;

	if (colon)
		find(exam, check, status, colon + 2, "%.*s", (int)(colon - problem), problem);
	else
		find(exam, check, problem ? status : "ok", NULL, "%s", problem ? problem : fine);
}

static void check_room(struct examination *exam, const char *check, const char *path, const char *fix)
{
	double room = fs_free_space(path);

	find(exam, check,
	     room < CRAMPED ? "fail"
	     : room < ROOMY ? "warn"
			    : "ok",
	     fix, "%s free in %s", format_size(room).text, path);
}

static void check_state(struct examination *exam)
{
	struct err e;
	SCOPED(str) char *home = home_path(&e);
	bool usable = home && home_prepare(home, &e) == 0 && store_check_disk(home, &e) == 0;
	SCOPED(str) char *logout =
		survival_of_logout(usable && home_daemon_pid(home) > 0 ? home_daemon_pid(home) : getpid());

	find_worded(exam, "logout", "fail", logout, "the daemon outlives a logout (linger and KillUserProcesses)");
	find_worded(exam, "state", "fail", usable ? NULL : e.msg, str_or(home, ""));
	if (!usable)
		return;
	SCOPED(str) char *container = survival_of_container(home);

	find_worded(exam, "container", "warn", container, "the state does not depend on a container");
	check_room(exam, "disk", home, "free some space ('campaign prune'), or set CAMPAIGN_HOME to a larger disk");
	check_room(exam, "scratch", str_or(getenv("TMPDIR"), "/tmp"),
		   "free some space, or set TMPDIR to a larger disk");
}

static void check_interpreter(struct examination *exam, const char *wanted)
{
	SCOPED(str) char *cwd = getcwd(NULL, 0);
	SCOPED(str) char *python = path_find_program(wanted, getenv("PATH"), str_or(cwd, "/"));
	SCOPED(strv) struct strv argv = { 0 };
	const char *fix = "install pytest 7 or later there, or choose another interpreter with --python PATH";

	if (!python) {
		find(exam, "python", "fail", "choose an interpreter with --python PATH", "there is no %s", wanted);
		return;
	}
	SCOPED(json) cJSON *request = cJSON_CreateObject();

	json_set_str(request, "python", python);
	json_set_str(request, "dir", "/nonexistent");
	SCOPED(outcome_of_task) struct outcome_of_task probe =
		run_now(&argv, &exam->env, PYTEST.probe(request, request, &argv));
	const cJSON *fingerprint = json_get(exam->probe = PYTEST.read_probe(probe.out), "fingerprint");
	const char *pytest = json_str(json_get(fingerprint, "pytest"), "version");

	if (!fingerprint)
		find(exam, "python", "fail", "choose Python 3.9 or later with --python PATH", "%s: %s", python,
		     probe.problem);
	else
		find(exam, "python", pytest && strverscmp(pytest, "7") >= 0 ? "ok" : "fail", fix,
		     "%s is Python %s, with %s%s", python, json_str(json_get(fingerprint, "python"), "version"),
		     pytest ? "pytest " : "no pytest", str_or(pytest, ""));
}

static void check_access(struct examination *exam, const char *device)
{
	SCOPED(str) char *path = system_path("%s", device);
	bool allowed = access(path, R_OK | W_OK) == 0;

	find(exam, "access", allowed ? "ok" : "fail",
	     errno == ENOENT ? "load amdgpu, or start the container with --device /dev/kfd --device /dev/dri"
			     : "join the group that owns it (usually render and video), and log in again",
	     "%s%s%s", device, allowed ? "" : ": ", allowed ? "" : strerror(errno));
}

static void check_masks(struct examination *exam)
{
	const char *rocr = getenv("ROCR_VISIBLE_DEVICES"), *hip = getenv("HIP_VISIBLE_DEVICES"),
		   *cuda = getenv("CUDA_VISIBLE_DEVICES");
	int total = cJSON_GetArraySize(exam->gpus);
	size_t visible = candidates_count_visible(exam->gpus, &exam->env);
	bool conflict = (rocr && (hip || cuda)) || (hip && cuda && !str_equal(hip, cuda));

	find(exam, "visibility",
	     total && !visible ? "fail"
	     : conflict        ? "warn"
			       : "ok",
	     "set only one of them: each numbers what the one before it has left",
	     "%zu of %d GPUs visible; ROCR_VISIBLE_DEVICES=%s HIP_VISIBLE_DEVICES=%s CUDA_VISIBLE_DEVICES=%s", visible,
	     total, rocr ? rocr : "(unset)", hip ? hip : "(unset)", cuda ? cuda : "(unset)");
}

static void smoke_gpu(struct examination *exam, const cJSON *gpu, int index, const char *label)
{
	SCOPED(json) cJSON *spec = json_copy(gpu);
	SCOPED(strv) struct strv argv = { 0 };
	SCOPED(strv) struct strv env = { 0 };
	SCOPED(str) char *number = xasprintf("%d", index);
	bool is_amd = str_equal(json_str(gpu, "vendor"), "amd");

	json_set_str(spec, "library", json_str(exam->probe, "hip_library"));
	SCOPED(str) char *argument = json_text(spec);

	argv_for_role(&argv, "smoke", argument);
	strv_extend(&env, exam->env.items);
	/* These are the variables that gpus_visibility gives a test. */
	for (char *const *name = VISIBILITY_VARIABLES; *name; name++)
		env_set(&env, *name, NULL);
	env_set(&env, is_amd ? "ROCR_VISIBLE_DEVICES" : "CUDA_VISIBLE_DEVICES", str_or(json_str(gpu, "mask"), number));
	if (!is_amd)
		env_set(&env, "CUDA_DEVICE_ORDER", "PCI_BUS_ID");
	SCOPED(outcome_of_task) struct outcome_of_task smoke = run_now(&argv, &env, NULL);
	SCOPED(str) char *summary = text_last_line(smoke.out);

	find_gpu_check(exam, label, smoke.ok, smoke.ok ? summary : smoke.problem);
}

/* `index` is its vendor's own. */
static void check_gpu(struct examination *exam, const cJSON *gpu, int index)
{
	const char *vendor = json_str(gpu, "vendor");
	SCOPED(str) char *label = xasprintf("GPU %d (%s)", index, json_str(gpu, "arch"));

	JSON_EACH(topic, json_get(gpu, "silent"))
		find(exam, "sensors", "warn", "look at dmesg; campaigns go on without it",
		     "%s gives no answer about: %s", label, topic->valuestring);
	if (!str_equal(vendor, str_or(candidates_vendor_of(torch_of(exam)), vendor))) {
		find(exam, "smoke", "ok", NULL, "%s is not used: torch is built for another vendor", label);
		return;
	}
	if (str_equal(vendor, "amd"))
		check_access(exam, json_str(gpu, "render_node"));
	if (exam->is_self_test)
		find(exam, "gpus", "ok", NULL, "%s: %s at %s, %s", label, str_or(json_str(gpu, "name"), vendor),
		     json_str(gpu, "bus"), format_size(json_num(gpu, "memory", 0)).text);
	else if (json_bool(gpu, "mig"))
		find(exam, "smoke", "warn", "turn MIG off with 'nvidia-smi -mig 0'",
		     "%s is in MIG mode, and cannot be used", label);
	else if (json_count(gpu, "clients"))
		find(exam, "smoke", "warn",
		     "run this again when it is idle; a campaign can pass a monitoring agent by with --ignore-client",
		     "%s is in use, and was not checked", label);
	else
		smoke_gpu(exam, gpu, index, label);
}

static int count_usable(const struct examination *exam)
{
	const char *vendor = candidates_vendor_of(torch_of(exam));
	int usable = 0;

	JSON_EACH(gpu, exam->gpus)
		usable += !json_bool(gpu, "mig") && (!vendor || str_equal(json_str(gpu, "vendor"), vendor));
	return usable;
}

static void check_gpus(struct examination *exam)
{
	SCOPED(strv) struct strv argv = { 0 };
	SCOPED(str) char *driver = system_path("/sys/class/kfd");
	bool needs_gpu = torch_is_gpu_build(torch_of(exam));
	int amd = 0, nvidia = 0;

	argv_for_role(&argv, "scan", NULL);
	SCOPED(outcome_of_task) struct outcome_of_task scan = run_now(&argv, &exam->env, NULL);

	exam->gpus = json_parse(scan.out);
	if (!exam->gpus)
		find(exam, "gpus", "fail", "look at dmesg; reset the GPU or reload its driver",
		     "the driver does not answer: %s", scan.problem);
	else if (json_first(exam->gpus) && !count_usable(exam))
		find(exam, "gpus", "fail",
		     "choose an interpreter whose torch is built for them with --python PATH, or turn MIG off",
		     "%d found, but none can be used", cJSON_GetArraySize(exam->gpus));
	else
		find(exam, "gpus", json_first(exam->gpus) || !needs_gpu ? "ok" : "fail",
		     "load the driver, give the container its devices, or submit with --cpu", "%d found%s",
		     cJSON_GetArraySize(exam->gpus),
		     json_first(exam->gpus) ? ""
		     : needs_gpu            ? ", and torch is a GPU build"
					    : "; campaigns run on the cpu");
	if (fs_exists(driver))
		check_access(exam, "/dev/kfd");
	check_masks(exam);
	JSON_EACH(gpu, exam->gpus)
		check_gpu(exam, gpu, str_equal(json_str(gpu, "vendor"), "amd") ? amd++ : nvidia++);
}

static void check_stacks(struct examination *exam)
{
	SCOPED(str) char *problem = sampler_self_test();
	char scope[8];
	bool is_yama = fs_read_small("/proc/sys/kernel/yama/ptrace_scope", scope, sizeof scope) && *scope >= '2';

	find(exam, "stacks", problem ? "warn" : "ok",
	     is_yama ? "set the sysctl kernel.yama.ptrace_scope to 1 (from 3, that takes a reboot)"
		     : "allow ptrace and process_vm_readv in the seccomp profile or SystemCallFilter, or start the container "
		       "with --cap-add SYS_PTRACE",
	     "native stacks of hung and crashed tests %s%.*s", problem ? "cannot be taken: " : "can be taken",
	     problem ? (int)strcspn(problem, ":") : 0, str_or(problem, ""));
}

/* What a bug report needs. The variables are those that steer the runtime. */
static void describe_versions(struct examination *exam)
{
	const cJSON *system = json_get(json_get(exam->probe, "fingerprint"), "system"), *torch = torch_of(exam);
	SCOPED(buf) struct buf variables = { 0 };

	find(exam, "versions", "ok", NULL, "campaignd " CAMPAIGN_VERSION "; %s; Linux %s; GPU driver %s",
	     str_or(json_str(system, "os"), "unknown system"), str_or(json_str(system, "kernel"), "unknown"),
	     str_or(json_str(system, "driver"), "of unknown version"));
	if (torch)
		find(exam, "versions", "ok", NULL, "torch %s; its HIP %s; its CUDA %s",
		     str_or(json_str(torch, "version"), "unknown"), str_or(json_str(torch, "hip"), "none"),
		     str_or(json_str(torch, "cuda"), "none"));
	STRV_EACH(entry, &exam->env)
		if (str_starts(entry, "HSA_") || str_starts(entry, "HIP_") || str_starts(entry, "ROCM_"))
			buf_printf(&variables, "%s%s", variables.len ? " " : "", entry);
	if (variables.len)
		find(exam, "variables", "ok", NULL, "%s", variables.data);
}

/* `self_test_options` is NULL for the plain doctor. */
static int examine(const char *python, const cJSON *self_test_options)
{
	struct examination exam = { .findings = cJSON_CreateArray(), .is_self_test = self_test_options };
	SCOPED(str) char *zone = zone_of_user(getenv("TZ"));
	struct err e;

	strv_extend(&exam.env, environ);
	check_state(&exam);
	check_interpreter(&exam, str_or(python, "python3"));
	if (exam.is_self_test)
		describe_versions(&exam);
	check_stacks(&exam);
	check_gpus(&exam);
	if (json_first(exam.gpus))
		find_worded(&exam, "sharing", "warn", peer_dir_check(&e) < 0 ? e.msg : NULL,
			    "GPUs are locked against other users' daemons");
	find_worded(&exam, "zones", "warn",
		    zone_check("America/Chicago", &e) < 0 ? "there is no zone data: install tzdata"
		    : zone_check(zone, &e) < 0            ? e.msg
							  : NULL,
		    zone);
	if (exam.is_self_test)
		self_test(&exam, self_test_options);
	SCOPED(str) char *text = json_text(exam.findings);

	cJSON_Delete(exam.findings);
	cJSON_Delete(exam.probe);
	cJSON_Delete(exam.gpus);
	strv_drop(&exam.env);
	return puts(text) < 0;
}

int doctor_main(const char *python)
{
	return examine(python, NULL);
}

int doctor_self_test_main(const char *options)
{
	SCOPED(json) cJSON *parsed = json_parse(options);

	return parsed ? examine(json_str(parsed, "python"), parsed) : ERR_INPUT;
}
