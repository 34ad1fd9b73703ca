#include "daemon/intake/environment.h"

#include "common/fs.h"
#include "common/secrets.h"
#include "daemon/intake/presets.h"
#include "daemon/worker/scratch.h"

static bool belongs_to_login(const char *name)
{
	if (is_choice("SLURM_CONF|SLURM_CONF_SERVER|SLURM_ACCOUNT|SLURM_PARTITION|SLURM_QOS|SLURM_RESERVATION", name))
		return false;
	/* Tests may need these, as for rootless containers. The keeper removes each once what it names is gone. */
	if (is_choice("SSH_AUTH_SOCK|XDG_RUNTIME_DIR|DBUS_SESSION_BUS_ADDRESS", name))
		return false;
	return str_starts_any(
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

/* The index of the entry of --env or --unset that is about the variable, or -1. */
static long find_variable(const struct strv *entries, const char *name)
{
	for (size_t i = 0; i < entries->count; i++) {
		SCOPED(str) char *other = env_name(entries->items[i]);

		if (str_equal(other, name))
			return (long)i;
	}
	return -1;
}

bool environment_is_chosen(const struct run_spec *spec, const char *name)
{
	return find_variable(&spec->env, name) >= 0 || find_variable(&spec->unset, name) >= 0;
}

char *environment_shown_value(const struct strv *env, const char *name)
{
	SCOPED(strv) struct strv secrets = { 0 };

	if (env_get(env, name) && secret_name(name))
		return xstrdup(SECRET_MASK);
	secrets_of(env, &secrets);
	return secrets_masked(&secrets, env_get(env, name));
}

/* Applies one entry of --env or --unset, which takes the place of any earlier one about the same variable. */
static void apply_choice(struct strv *env, struct run_spec *spec, const char *entry, enum option_origin origin)
{
	SCOPED(str) char *name = env_name(entry);

	OPTION_EACH(option, SETS_VARIABLES) {
		long earlier = find_variable(run_spec_entries(spec, option->id), name);

		if (earlier >= 0)
			run_spec_remove_entry(spec, option->id, (size_t)earlier);
	}
	env_put(env, entry);
	SCOPED(str) char *value = environment_shown_value(env, name);
	SCOPED(str) char *shown = value ? xasprintf("%s=%s", name, value) : xstrdup(name);

	run_spec_add_entry(spec, value ? OPT_env : OPT_unset, shown, origin);
}

int environment_apply_choices(struct strv *env, const struct run_spec *given, struct run_spec *spec, struct err *e)
{
	STRV_EACH(assignment, &given->env) {
		SCOPED(str) char *name = env_name(assignment);

		if (!*name || !strchr(assignment, '='))
			return err_input(e, "--env: '%s' is not NAME=VALUE; to remove a variable, use --unset",
					 assignment);
		if (find_variable(&given->unset, name) >= 0)
			return err_input(e, "%s is given to both --env and --unset: choose one", name);
		apply_choice(env, spec, assignment, given->origin[OPT_env]);
	}
	STRV_EACH(name, &given->unset) {
		if (!*name || strchr(name, '='))
			return err_input(e, "--unset: '%s' is not the name of a variable", name);
		apply_choice(env, spec, name, given->origin[OPT_unset]);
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

/* These are the variables that PyTorch's own CI sets on ROCm, and that a ROCm from pip or an older torch needs. */
static void add_rocm_variables(struct strv *wanted, const struct build *build)
{
	const cJSON *torch = build_torch(build);

	strv_push(wanted, "PYTORCH_TEST_WITH_ROCM=1");
	strv_push(wanted, "HSA_FORCE_FINE_GRAIN_PCIE=1");
	strv_push(wanted, "PYTORCH_TESTING_DEVICE_ONLY_FOR=cuda");
	if (build->probe.rocm_sdk && !is_before(json_str(torch, "hip"), 7, 3))
		env_set(wanted, "ROCM_HOME", build->probe.rocm_sdk);
	if (torch && is_before(json_str(torch, "version"), 2, 13))
		strv_push(wanted, "TORCHINDUCTOR_USE_STATIC_CUDA_LAUNCHER=0");
}

/* HSA_TOOLS_LIB is a list, with spaces between. */
static void add_debug_agent(struct strv *wanted, const struct strv *env)
{
	const char *tools = str_or(env_get(env, "HSA_TOOLS_LIB"), "");
	SCOPED(str) char *with_agent = xasprintf("%s librocm-debug-agent.so.2", tools);

	if (!strstr(tools, "rocm-debug-agent"))
		env_set(wanted, "HSA_TOOLS_LIB", str_trim(with_agent));
	strv_push(wanted, "HSA_ENABLE_DEBUG=1");
}

void environment_choose_injections(struct build *build, const struct run_spec *spec, const char *vendor)
{
	SCOPED(strv) struct strv wanted = { 0 };
	const struct strv *env = &build->env;
	bool is_amd = str_equal(vendor, "amd");

	if (build->python && !str_or(env_get(env, "PYTHONHASHSEED"), NULL))
		strv_push(&wanted, "PYTHONHASHSEED=0");
	if (build->python && !env_get(env, "PYTHONDONTWRITEBYTECODE") && !env_get(env, "PYTHONPYCACHEPREFIX"))
		strv_push(&wanted, "PYTHONDONTWRITEBYTECODE=1");
	if (is_amd && !env_get(env, "HSA_COREDUMP_PATTERN") && !env_get(env, "HSA_DISABLE_COREDUMP_ON_EXCEPTION"))
		strv_push(&wanted, "HSA_DISABLE_COREDUMP_ON_EXCEPTION=1");
	if (is_amd && (spec->preset || build->probe.pytorch))
		add_rocm_variables(&wanted, build);
	if (spec->gpu_waves)
		add_debug_agent(&wanted, env);
	presets_variables(spec, env, &wanted);
	STRV_EACH(injection, &wanted) {
		SCOPED(str) char *name = env_name(injection);

		if (!environment_is_chosen(spec, name))
			strv_push(&build->injections, injection);
	}
}

void environment_inject(struct build *build)
{
	STRV_EACH(injection, &build->injections)
		env_put(&build->env, injection);
}

bool environment_is_replaced_cache(const struct run_spec *spec, const char *name)
{
	for (const char *const *cache = CACHE_VARIABLES; *cache; cache++)
		if (str_equal(*cache, name))
			return !spec->warm_caches;
	return false;
}

bool environment_matters(const char *name)
{
	return str_starts_any(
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
