#include "daemon/host/doctor.h"

#include <unistd.h>

#include "common/secrets.h"
#include "common/zone.h"
#include "daemon/framework/pytest/pytorch.h"
#include "daemon/gpu/gpu_info.h"
#include "daemon/gpu/peer_dir.h"
#include "daemon/gpu/smoke.h"
#include "daemon/gpu/sysroot.h"
#include "daemon/host/survival.h"
#include "daemon/intake/gpu_candidates.h"
#include "daemon/stacks/sampler.h"
#include "daemon/store/store.h"
#include "daemon/worker/netns.h"
#include "daemon/worker/self.h"
#include "daemon/worker/task.h"
#include "proto/home.h"
#include "proto/version.h"

static const double CHECK_TIMEOUT = 60, AMPLE_SPACE = 5e9, LEAST_SPACE = 50e6;

void add_finding(struct examination *exam, const char *check, const char *status, const char *fix, const char *format,
		 ...)
{
	cJSON *finding = json_push_object(exam->findings);
	SCOPED(strv) struct strv secrets = { 0 };
	char detail[4096];

	FORMAT_INTO(detail, format);
	secrets_of(&exam->env, &secrets);
	SCOPED(str) char *masked = secrets_masked(&secrets, detail);

	json_set_str(finding, "check", check);
	json_set_str(finding, "status", status);
	json_set_str(finding, "detail", masked);
	json_set_str(finding, "fix", str_equal(status, "ok") ? NULL : fix);
}

void add_smoke_finding(struct examination *exam, const char *label, bool passed, const char *text)
{
	const char *fix = "look at dmesg; reset the GPU or reload its driver";

	if (str_starts(text, SMOKE_BAD_INSTALLATION))
		fix = "install a whole runtime that knows this GPU, and name it with ROCM_PATH or LD_LIBRARY_PATH";
	if (passed && strstr(text, SMOKE_WITHOUT_KERNEL))
		add_finding(exam, "smoke", "warn", "use a ROCm whose compiler knows this architecture",
			    "%s: %s. So the check would pass a GPU that cannot load or run compiled code", label, text);
	else
		add_finding(exam, "smoke", passed ? "ok" : "fail", fix, "%s: %s", label, text);
}

struct task_output {
	bool ok;
	char *out, *problem;
};

static void task_output_drop(struct task_output *output)
{
	free(output->out);
	free(output->problem);
}

static void keep_output(void *owner, const struct task_result *result)
{
	*(struct task_output *)owner = (struct task_output){ .ok = result->ok,
							     .out = xstrdup(result->out),
							     .problem = xstrdup(result->problem) };
}

static struct task_output run_now(const struct strv *argv, const struct strv *env, const char *input)
{
	struct task_spec spec = { .argv = argv, .env = env, .cwd = "/", .input = input, .timeout = CHECK_TIMEOUT };
	struct task_output output = { 0 };

	task_start(uv_default_loop(), &spec, keep_output, &output);
	uv_run(uv_default_loop(), UV_RUN_DEFAULT);
	return output;
}

/* Splits `problem`, which reads "what is wrong: how to fix it". If it is NULL, the finding is ok. */
static void add_problem(struct examination *exam, const char *check, const char *status, const char *problem,
			const char *if_none)
{
	const char *colon = problem ? strstr(problem, ": ") : NULL;

	if (colon)
		add_finding(exam, check, status, colon + 2, "%.*s", (int)(colon - problem), problem);
	else
		add_finding(exam, check, problem ? status : "ok", NULL, "%s", problem ? problem : if_none);
}

static void check_free_space(struct examination *exam, const char *check, const char *path, const char *fix)
{
	double bytes = fs_free_space(path);

	add_finding(exam, check, finding_status(bytes < LEAST_SPACE, bytes < AMPLE_SPACE), fix, "%s free in %s",
		    format_size(bytes).text, path);
}

static void check_state(struct examination *exam)
{
	struct err e;
	SCOPED(str) char *home = home_path(&e);
	bool usable = home && home_prepare(home, &e) == 0 && store_check_disk(home, &e) == 0;
	SCOPED(str) char *logout =
		survival_of_logout(usable && home_daemon_pid(home) > 0 ? home_daemon_pid(home) : getpid());

	add_problem(exam, "logout", "fail", logout, "the daemon outlives a logout (linger and KillUserProcesses)");
	add_problem(exam, "state", "fail", usable ? NULL : e.msg, str_or(home, ""));
	if (!usable)
		return;
	SCOPED(str) char *container = survival_of_container(home);

	add_problem(exam, "container", "warn", container, "the state does not depend on a container");
	check_free_space(exam, "disk", home,
			 "free some space ('campaign prune'), or set CAMPAIGN_HOME to a larger disk");
	check_free_space(exam, "scratch", str_or(getenv("TMPDIR"), "/tmp"),
			 "free some space, or set TMPDIR to a larger disk");
}

static void check_interpreter(struct examination *exam, const char *wanted)
{
	SCOPED(str) char *cwd = getcwd(NULL, 0);
	SCOPED(str) char *python = path_find_program(wanted, getenv("PATH"), str_or(cwd, "/"));
	SCOPED(strv) struct strv argv = { 0 };
	const char *fix = "install pytest 7 or later there, or choose another interpreter with --python PATH";

	if (!python) {
		add_finding(exam, "python", "fail", "choose an interpreter with --python PATH", "there is no %s",
			    wanted);
		return;
	}
	SCOPED(json) cJSON *request = cJSON_CreateObject();

	json_set_str(request, "dir", "/nonexistent");
	const char *script =
		PYTEST.probe((struct project){ .build = &(struct build){ .python = python } }, request, &argv);
	SCOPED(task_output) struct task_output probe = run_now(&argv, &exam->env, script);

	probe_answer_parse(&exam->probe, probe.out);
	const cJSON *fingerprint = exam->probe.fingerprint;
	const char *pytest = json_str(json_get(fingerprint, "pytest"), "version");

	exam->torch = json_get(fingerprint, "torch");
	if (!fingerprint)
		add_finding(exam, "python", "fail", "choose Python 3.9 or later with --python PATH", "%s: %s", python,
			    probe.problem);
	else
		add_finding(exam, "python", pytest && strverscmp(pytest, "7") >= 0 ? "ok" : "fail", fix,
			    "%s is Python %s, with %s%s", python, json_str(json_get(fingerprint, "python"), "version"),
			    pytest ? "pytest " : "no pytest", str_or(pytest, ""));
}

static void check_access(struct examination *exam, const char *device)
{
	bool allowed = access(SYSTEM_PATH("%s", device), R_OK | W_OK) == 0;

	add_finding(exam, "access", allowed ? "ok" : "fail",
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

	add_finding(exam, "visibility", finding_status(total && !visible, conflict),
		    "set only one of them: together, each counts only the GPUs that the one before leaves visible",
		    "%zu of %d GPUs visible; ROCR_VISIBLE_DEVICES=%s HIP_VISIBLE_DEVICES=%s CUDA_VISIBLE_DEVICES=%s",
		    visible, total, rocr ? rocr : "(unset)", hip ? hip : "(unset)", cuda ? cuda : "(unset)");
}

static void smoke_gpu(struct examination *exam, const struct gpu_info *gpu, int index, const char *label)
{
	SCOPED(json) cJSON *spec = cJSON_CreateObject();
	SCOPED(strv) struct strv argv = { 0 };
	SCOPED(strv) struct strv assignments = { 0 };

	json_set_str(spec, "vendor", gpu->vendor);
	json_set_str(spec, "arch", gpu->arch);
	json_set_str(spec, "library", exam->probe.hip_library);
	SCOPED(str) char *argument = json_text(spec);

	argv_for_role(&argv, "smoke", argument);
	visibility_assignments(gpu->is_nvidia, str_or(gpu->mask, FORMATTED("%d", index)), &assignments);
	SCOPED(strv) struct strv env = env_with(&exam->env, assignments.items);
	SCOPED(task_output) struct task_output smoke = run_now(&argv, &env, NULL);
	SCOPED(str) char *summary = text_last_line(smoke.out);

	add_smoke_finding(exam, label, smoke.ok, smoke.ok ? summary : smoke.problem);
}

/* `index` is the GPU's number in its vendor's runtime. */
static void check_gpu(struct examination *exam, const struct gpu_info *gpu, int index)
{
	SCOPED(str) char *label = xasprintf("GPU %d (%s)", index, gpu->arch);

	STRV_EACH(topic, &gpu->silent)
		add_finding(exam, "sensors", "warn", "look at dmesg; campaigns go on without it",
			    "%s gives no answer about: %s", label, topic);
	if (!str_equal(gpu->vendor, str_or(candidates_vendor_of(exam->torch), gpu->vendor))) {
		add_finding(exam, "smoke", "ok", NULL, "%s is not used: torch is built for another vendor", label);
		return;
	}
	if (!gpu->is_nvidia)
		check_access(exam, gpu->render_node);
	if (exam->is_self_test)
		add_finding(exam, "gpus", "ok", NULL, "%s: %s at %s, %s", label, str_or(gpu->name, gpu->vendor),
			    gpu->bus, format_size(fmax(gpu->memory, 0)).text);
	else if (gpu->mig)
		add_finding(exam, "smoke", "warn", "turn MIG off with 'nvidia-smi -mig 0'",
			    "%s is in MIG mode, and cannot be used", label);
	else if (gpu->clients.count)
		add_finding(
			exam, "smoke", "warn",
			"run this again when it is idle; if a program only monitors it, give campaigns --ignore-client",
			"%s is in use, and was not checked", label);
	else
		smoke_gpu(exam, gpu, index, label);
}

static int count_usable(const struct examination *exam)
{
	const char *vendor = candidates_vendor_of(exam->torch);
	int usable = 0;

	JSON_EACH(gpu, exam->gpus)
		usable += !json_bool(gpu, "mig") && (!vendor || str_equal(json_str(gpu, "vendor"), vendor));
	return usable;
}

static void check_gpus(struct examination *exam)
{
	SCOPED(strv) struct strv argv = { 0 };
	int amd = 0, nvidia = 0;

	argv_for_role(&argv, "scan", NULL);
	SCOPED(task_output) struct task_output scan = run_now(&argv, &exam->env, NULL);

	exam->gpus = json_parse(scan.out);
	int found = cJSON_GetArraySize(exam->gpus);

	if (!exam->gpus)
		add_finding(exam, "gpus", "fail", "look at dmesg; reset the GPU or reload its driver",
			    "the driver does not answer: %s", scan.problem);
	else if (found && !count_usable(exam))
		add_finding(exam, "gpus", "fail",
			    "choose an interpreter whose torch is built for them with --python PATH, or turn MIG off",
			    "%d found, but none can be used", found);
	else if (!found && torch_is_gpu_build(exam->torch))
		add_finding(exam, "gpus", "fail",
			    "load the driver, give the container its devices, or submit with --cpu",
			    "0 found, and torch is a GPU build");
	else
		add_finding(exam, "gpus", "ok", NULL, "%d found%s", found, found ? "" : "; campaigns run on the cpu");
	if (fs_exists(SYSTEM_PATH("/sys/class/kfd")))
		check_access(exam, "/dev/kfd");
	check_masks(exam);
	JSON_EACH(scanned, exam->gpus) {
		SCOPED(gpu_info) struct gpu_info gpu = gpu_info_decode(scanned);

		check_gpu(exam, &gpu, gpu.is_nvidia ? nvidia++ : amd++);
	}
}

static void check_stacks(struct examination *exam)
{
	SCOPED(str) char *problem = sampler_self_test();
	char scope[8];
	bool is_yama = fs_read_small("/proc/sys/kernel/yama/ptrace_scope", scope, sizeof scope) && *scope >= '2';

	add_finding(
		exam, "stacks", problem ? "warn" : "ok",
		is_yama ? "set the sysctl kernel.yama.ptrace_scope to 1 (from 3, that takes a reboot)"
			: "allow ptrace and process_vm_readv in the seccomp profile or SystemCallFilter, or start the container "
			  "with --cap-add SYS_PTRACE",
		"native stacks of hung and crashed tests %s%.*s", problem ? "cannot be taken: " : "can be taken",
		problem ? (int)strcspn(problem, ":") : 0, str_or(problem, ""));
}

/* Only PyTorch's distributed tests need this, and without it they are only slower, so it is never a warning. */
static void check_ports(struct examination *exam)
{
	struct err e;

	if (netns_check(&exam->env, &e) < 0)
		add_finding(exam, "ports", "ok", NULL, "distributed tests take turns on this host, because %s", e.msg);
	else
		add_finding(exam, "ports", "ok", NULL, "distributed tests run side by side, in network namespaces");
}

/* Adds what a bug report needs: the versions, and the variables that affect the GPU runtime. */
static void describe_versions(struct examination *exam)
{
	const cJSON *system = json_get(exam->probe.fingerprint, "system"), *torch = exam->torch;
	SCOPED(buf) struct buf variables = { 0 };

	add_finding(exam, "versions", "ok", NULL, "campaignd " CAMPAIGN_VERSION "; %s; Linux %s; GPU driver %s",
		    str_or(json_str(system, "os"), "unknown system"), str_or(json_str(system, "kernel"), "unknown"),
		    str_or(json_str(system, "driver"), "of unknown version"));
	if (torch)
		add_finding(exam, "versions", "ok", NULL, "torch %s; its HIP %s; its CUDA %s",
			    str_or(json_str(torch, "version"), "unknown"), str_or(json_str(torch, "hip"), "none"),
			    str_or(json_str(torch, "cuda"), "none"));
	STRV_EACH(entry, &exam->env)
		if (str_starts(entry, "HSA_") || str_starts(entry, "HIP_") || str_starts(entry, "ROCM_"))
			buf_printf(&variables, "%s%s", variables.len ? " " : "", entry);
	if (variables.len)
		add_finding(exam, "variables", "ok", NULL, "%s", variables.data);
}

struct examination doctor_examine(const char *python, bool is_self_test)
{
	struct examination exam = { .findings = cJSON_CreateArray(), .is_self_test = is_self_test };
	SCOPED(str) char *zone = zone_of_user(getenv("TZ"));
	struct err e;

	strv_extend(&exam.env, environ);
	check_state(&exam);
	check_interpreter(&exam, str_or(python, "python3"));
	if (exam.is_self_test)
		describe_versions(&exam);
	check_stacks(&exam);
	check_ports(&exam);
	check_gpus(&exam);
	if (json_first(exam.gpus))
		add_problem(&exam, "sharing", "warn", peer_dir_check(&e) < 0 ? e.msg : NULL,
			    "GPUs are locked against other users' daemons");
	if (zone_check("America/Chicago", &e) < 0)
		add_problem(&exam, "zones", "warn", "there is no zone data: install tzdata", NULL);
	else
		add_problem(&exam, "zones", "warn", zone_check(zone, &e) < 0 ? e.msg : NULL, zone);
	return exam;
}

int doctor_print(struct examination *exam)
{
	SCOPED(str) char *text = json_text(exam->findings);

	cJSON_Delete(exam->findings);
	probe_answer_drop(&exam->probe);
	cJSON_Delete(exam->gpus);
	strv_drop(&exam->env);
	return puts(text) < 0;
}

int doctor_main(const char *python)
{
	struct examination exam = doctor_examine(python, false);

	return doctor_print(&exam);
}
