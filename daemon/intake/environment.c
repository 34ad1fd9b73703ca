#include "daemon/intake/environment.h"

#include <string.h>

#include "common/fs.h"
#include "common/secrets.h"
#include "common/text.h"
#include "proto/commands.h"

static bool has_prefix(const char *name, const char *prefixes)
{
	SCOPED(strv) struct strv list = { 0 };

	strv_split(&list, prefixes, "|");
	STRV_EACH(prefix, &list)
		if (str_starts(name, prefix))
			return true;
	return false;
}

static bool belongs_to_login(const char *name)
{
	if (is_choice("SLURM_CONF|SLURM_CONF_SERVER|SLURM_ACCOUNT|SLURM_PARTITION|SLURM_QOS|SLURM_RESERVATION", name))
		return false;
	/* Tests may need these, as for rootless containers. The keeper removes each once what it names is gone. */
	if (is_choice("SSH_AUTH_SOCK|XDG_RUNTIME_DIR|DBUS_SESSION_BUS_ADDRESS", name))
		return false;
	return has_prefix(
		       name,
		       "SSH_|XDG_SESSION_|SLURM_|SLURMD_|SRUN_|PMIX_|PMI_|LISTEN_|WATCHDOG_|MEMORY_PRESSURE_|PYTEST_XDIST_") ||
	       is_choice(
		       "XDG_SEAT|XDG_VTNR|TMUX|TMUX_PANE|STY|WINDOWID|GPG_TTY|_|OLDPWD|PWD|"
		       "NOTIFY_SOCKET|INVOCATION_ID|JOURNAL_STREAM|MANAGERPID|SYSTEMD_EXEC_PID|CAMPAIGN_TAG|PYTEST_CURRENT_TEST",
		       name);
}

void environment_leave_login(struct strv *env)
{
	struct strv kept = { 0 };

	STRV_EACH(assignment, env) {
		SCOPED(str) char *name = env_name(assignment);

		if (strchr(assignment, '=') && !belongs_to_login(name))
			strv_push(&kept, assignment);
	}
	strv_drop(env);
	*env = kept;
}

static cJSON *find_choice(const cJSON *list, const char *name)
{
	JSON_EACH(entry, list) {
		SCOPED(str) char *other = env_name(entry->valuestring);

		if (str_equal(other, name))
			return entry;
	}
	return NULL;
}

bool environment_is_chosen(const cJSON *options, const char *name)
{
	return find_choice(json_get(options, "env"), name) || find_choice(json_get(options, "unset"), name);
}

static void choose(struct strv *env, cJSON *options, const char *list, const char *choice)
{
	SCOPED(str) char *name = env_name(choice);
	SCOPED(strv) struct strv secrets = { 0 };
	cJSON *lists[] = { json_get(options, "env"), json_get(options, "unset") };

	for (size_t i = 0; i < ARRAY_LEN(lists); i++)
		cJSON_Delete(cJSON_DetachItemViaPointer(lists[i], find_choice(lists[i], name)));
	env_put(env, choice);
	secrets_of(env, &secrets);
	SCOPED(str) char *value = strchr(choice, '=') ? secrets_masked(&secrets, strchr(choice, '=') + 1) : NULL;
	SCOPED(str) char *shown =
		value ? xasprintf("%s=%s", name, secret_name(name) ? SECRET_MASK : value) : xstrdup(name);

	json_push_str(json_array_at(options, list), shown);
}

int environment_apply_choices(struct strv *env, const cJSON *params, cJSON *options, struct err *e)
{
	JSON_EACH(entry, json_get(params, "env")) {
		const char *assignment = entry->valuestring;
		SCOPED(str) char *name = env_name(assignment);

		if (!*name || !strchr(assignment, '='))
			return err_input(e, "--env: '%s' is not NAME=VALUE; to remove a variable, use --unset",
					 assignment);
		if (find_choice(json_get(params, "unset"), name))
			return err_input(e, "%s is given to both --env and --unset: choose one", name);
		choose(env, options, "env", assignment);
	}
	JSON_EACH(entry, json_get(params, "unset")) {
		if (!*entry->valuestring || strchr(entry->valuestring, '='))
			return err_input(e, "--unset: '%s' is not the name of a variable", entry->valuestring);
		choose(env, options, "unset", entry->valuestring);
	}
	return 0;
}

/* Compares the first two numbers of a version. */
static bool is_before(const char *version, long major, long minor)
{
	char *rest;
	long first = strtol(str_or(version, "0"), &rest, 10);

	return first != major ? first < major : (*rest == '.' ? strtol(rest + 1, NULL, 10) : 0) < minor;
}

static void add_rocm_variables(cJSON *injections, const cJSON *probe)
{
	const cJSON *torch = json_get(json_get(probe, "fingerprint"), "torch");

	json_set_str(injections, "PYTORCH_TEST_WITH_ROCM", "1");
	json_set_str(injections, "HSA_FORCE_FINE_GRAIN_PCIE", "1");
	json_set_str(injections, "PYTORCH_TESTING_DEVICE_ONLY_FOR", "cuda");
	if (json_str(probe, "rocm_sdk") && !is_before(json_str(torch, "hip"), 7, 3))
		json_set_str(injections, "ROCM_HOME", json_str(probe, "rocm_sdk"));
	if (torch && is_before(json_str(torch, "version"), 2, 13))
		json_set_str(injections, "TORCHINDUCTOR_USE_STATIC_CUDA_LAUNCHER", "0");
}

/* HSA_TOOLS_LIB is a list, with spaces between. */
static void add_debug_agent(cJSON *injections, const struct strv *env)
{
	const char *tools = str_or(env_get(env, "HSA_TOOLS_LIB"), "");
	SCOPED(str) char *with_agent = xasprintf("%s librocm-debug-agent.so.2", tools);

	if (!strstr(tools, "rocm-debug-agent"))
		json_set_str(injections, "HSA_TOOLS_LIB", str_trim(with_agent));
	json_set_str(injections, "HSA_ENABLE_DEBUG", "1");
}

cJSON *environment_injections(const struct strv *env, const cJSON *options, const cJSON *probe, const char *vendor)
{
	SCOPED(json) cJSON *wanted = cJSON_CreateObject();
	cJSON *injections = cJSON_CreateObject();
	const char *preset = json_str(options, "preset");

	if (json_get(options, "python") && !str_or(env_get(env, "PYTHONHASHSEED"), NULL))
		json_set_str(wanted, "PYTHONHASHSEED", "0");
	if (json_get(options, "python") && !env_get(env, "PYTHONDONTWRITEBYTECODE") &&
	    !env_get(env, "PYTHONPYCACHEPREFIX"))
		json_set_str(wanted, "PYTHONDONTWRITEBYTECODE", "1");
	if (str_equal(vendor, "amd") && !env_get(env, "HSA_COREDUMP_PATTERN") &&
	    !env_get(env, "HSA_DISABLE_COREDUMP_ON_EXCEPTION"))
		json_set_str(wanted, "HSA_DISABLE_COREDUMP_ON_EXCEPTION", "1");
	if (str_equal(vendor, "amd") && (preset || json_get(probe, "pytorch")))
		add_rocm_variables(wanted, probe);
	if (json_bool(options, "gpu_waves"))
		add_debug_agent(wanted, env);
	/* Wrapped and native Inductor tests never share a mode. */
	if (str_equal(preset, "inductor-wrapped") || (preset && env_get(env, "PYTORCH_TEST_WITH_INDUCTOR")))
		json_set_str(wanted, "PYTORCH_TEST_WITH_INDUCTOR", str_equal(preset, "inductor-wrapped") ? "1" : NULL);
	JSON_EACH(variable, wanted)
		if (!environment_is_chosen(options, variable->string))
			json_set(injections, variable->string, json_copy(variable));
	return injections;
}

void environment_inject(struct strv *env, const cJSON *injections)
{
	JSON_EACH(variable, injections)
		env_set(env, variable->string, cJSON_GetStringValue(variable));
}

bool environment_matters(const char *name)
{
	return has_prefix(
		       name,
		       "HSA_|HIP_|HIPBLAS|ROCM_|ROCR_|ROCBLAS_|AMD_|GPU_|MIOPEN_|NCCL_|RCCL_|TORCH|PYTORCH_|TRITON_|CUDA_|"
		       "OMP_|MKL_|OPENBLAS_") ||
	       is_choice(
		       "PATH|LD_LIBRARY_PATH|LD_PRELOAD|LIBRARY_PATH|CPATH|C_INCLUDE_PATH|CPLUS_INCLUDE_PATH|PYTHONPATH|PYTHONHOME|"
		       "PYTHONHASHSEED|PYTHONOPTIMIZE|PYTHONWARNINGS|PYTEST_ADDOPTS|PYTEST_PLUGINS|PYTEST_DISABLE_PLUGIN_AUTOLOAD|"
		       "CONDA_PREFIX|VIRTUAL_ENV|CC|CXX",
		       name);
}

int environment_save(const char *path, const struct strv *env, struct err *e)
{
	SCOPED(buf) struct buf bytes = { 0 };

	STRV_EACH(assignment, env)
		buf_add(&bytes, assignment, strlen(assignment) + 1);
	return fs_write(path, bytes.data, bytes.len, 0600, e);
}

int environment_load(const char *path, struct strv *env, struct err *e)
{
	SCOPED(buf) struct buf bytes = { 0 };

	if (fs_read(path, 64 << 20, &bytes, e) < 0)
		return -1;
	for (size_t at = 0; at < bytes.len; at += strlen(bytes.data + at) + 1)
		strv_push(env, bytes.data + at);
	return 0;
}
