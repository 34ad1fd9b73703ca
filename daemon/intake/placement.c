#include "daemon/intake/placement.h"

#include "daemon/framework/pytest/pytorch.h"
#include "daemon/intake/gpu_candidates.h"
#include "daemon/intake/presets.h"
#include "daemon/intake/settings.h"
#include "proto/conditions.h"
#include "proto/limits.h"

void placement_override(struct run_spec *spec, const struct run_spec *given)
{
	JSON_EACH(param, given->json) {
		enum option_id later = option_of_key(param->string)->id;

		if (!run_spec_has(given, later) || cJSON_IsFalse(param))
			continue;
		OPTION_EACH(option, 0)
			if (conditions_replaces_devices(later, option->id))
				run_spec_remove(spec, option->id);
	}
}

static int check_count(const struct run_spec *spec, long wanted, struct err *e)
{
	long per_job = spec->gpus_per_job;

	if (wanted % per_job || !wanted)
		return err_input(e, "%ld GPU%s cannot be divided into jobs of --gpus-per-job %ld", wanted,
				 plural(wanted), per_job);
	if (wanted / per_job * most_jobs_of(spec) > MAX_SLOTS)
		return err_input(e, "that makes more than the limit of %d slots: lower --jobs or --num-gpus",
				 MAX_SLOTS);
	return 0;
}

static int place_on_gpus(struct placement *placement, const struct run_spec *spec, const struct strv *env,
			 const cJSON *gpus, const cJSON *torch, struct err *e)
{
	SCOPED(json) cJSON *candidates = cJSON_CreateArray();
	const char *ids = spec->gpu_ids;
	int of_other_kinds = candidates_choose(candidates, gpus, env, torch, ids, e);
	const cJSON *first = json_first(candidates);
	long per_job = spec->gpus_per_job, count = cJSON_GetArraySize(candidates);
	long all = count < per_job ? per_job : count / per_job * per_job;
	long wanted = ids ? count : per_job;

	if (of_other_kinds < 0)
		return -1;
	if (run_spec_has(spec, OPT_num_gpus))
		wanted = spec->num_gpus.is_word ? all : spec->num_gpus.number;
	if (wanted > count && wanted <= count + of_other_kinds)
		return err_input(
			e,
			"%ld GPUs are wanted, but the commonest architecture here, %s, has %ld: to mix architectures, name the GPUs with --gpu-ids",
			wanted, json_str(first, "arch"), count);
	if (!count || wanted > count)
		return err_input(
			e,
			"%ld GPU%s wanted, but %ld can be used here: see 'campaign gpus' and your *_VISIBLE_DEVICES, or pass --cpu",
			wanted, wanted == 1 ? " is" : "s are", count);
	if (check_count(spec, wanted, e) < 0)
		return -1;
	placement->kind = DEVICE_GPU;
	placement->wanted = (int)wanted;
	placement->vendor = xstrdup(json_str(first, "vendor"));
	placement->arch = xstrdup(json_str(first, "arch"));
	/* A run of one job may move between these GPUs, so even among --gpu-ids it keeps to one architecture. */
	JSON_EACH(gpu, candidates)
		if (wanted > per_job || (ids && count == wanted) || str_equal(json_str(gpu, "arch"), placement->arch))
			strv_push(&placement->buses, json_str(gpu, "bus"));
	return 0;
}

static int place_on_cluster(struct placement *placement, const struct run_spec *spec, const cJSON *torch, struct err *e)
{
	long wanted = run_spec_has(spec, OPT_num_gpus) ? spec->num_gpus.number : spec->gpus_per_job;

	if (spec->gpu_ids || spec->num_gpus.is_word)
		return err_input(e, "with --slurm, Slurm chooses the GPUs: give their number with --num-gpus N");
	if (most_jobs_of(spec) > 1)
		return err_input(e, "with --slurm each GPU runs one job: leave out --jobs, and raise --num-gpus");
	placement->kind = DEVICE_CLUSTER;
	placement->wanted = (int)wanted;
	placement->vendor = xstrdup(candidates_vendor_of(torch));
	placement->arch = xstrdup("cluster");
	return check_count(spec, wanted, e);
}

int placement_resolve(struct placement *placement, const struct run_spec *spec, const struct strv *env,
		      const cJSON *gpus, const cJSON *torch, struct err *e)
{
	bool asks_for_gpus = run_spec_has(spec, OPT_num_gpus) || spec->gpu_ids || spec->gpus_per_job > 1;

	if (spec->cpu && (asks_for_gpus || spec->slurm))
		return err_input(
			e,
			"--cpu uses no GPU, so it does not go with --num-gpus, --gpu-ids, --gpus-per-job or --slurm");
	if (!spec->cpu && spec->preset && torch && !torch_is_gpu_build(torch))
		return err_input(
			e,
			"the preset is for a GPU, but the interpreter has a CPU build of torch, so GPU tests would skip "
			"and the run look green: choose another with --python PATH, or pass --cpu if that is what you want");
	if (spec->slurm)
		return place_on_cluster(placement, spec, torch, e);
	if (!spec->cpu && (asks_for_gpus || json_first(gpus)))
		return place_on_gpus(placement, spec, env, gpus, torch, e);
	if (!spec->cpu && (spec->preset || torch_is_gpu_build(torch)))
		return err_input(e,
				 "%s, but this machine shows no GPU, so GPU tests would skip and the run look green: "
				 "see 'campaign doctor', or pass --cpu if that is what you want",
				 spec->preset ? "the preset is for a GPU" : "the interpreter has a GPU build of torch");
	placement->kind = DEVICE_CPU;
	placement->arch = xstrdup("cpu");
	placement->wanted = 1;
	placement->hide_gpus = json_first(gpus);
	return 0;
}

static bool is_count_chosen(const struct run_spec *spec)
{
	return run_spec_has(spec, OPT_num_gpus) || spec->gpu_ids;
}

int placement_most_gpus(const struct placement *placement, const struct run_spec *spec)
{
	if (placement->kind == DEVICE_CPU || (is_count_chosen(spec) && !spec->num_gpus.is_word))
		return placement->wanted;
	return placement->kind == DEVICE_CLUSTER ? MAX_GPUS : (int)placement->buses.count;
}

/* The N of a --gpus-for REGEX=N that settings_parse has accepted. */
static int gpus_of_rule(const char *rule)
{
	return (int)strtol(strrchr(rule, '=') + 1, NULL, 10);
}

void placement_widen(struct placement *placement, const struct run_spec *spec, const struct file_groups *groups)
{
	/* `all` was rounded down to whole jobs of --gpus-per-job, but a test of another width may need the rest. */
	int widest = spec->num_gpus.is_word ? placement_most_gpus(placement, spec) : placement->wanted;

	STRV_EACH(rule, &spec->gpus_for)
		widest = (int)fmax(widest, gpus_of_rule(rule));
	ARRAY_EACH(group, groups->items, groups->count)
		widest = (int)fmax(widest, group->gpus);
	placement->wanted = (int)fmin(widest, placement_most_gpus(placement, spec));
}

int placement_check_rules(const struct placement *placement, const struct run_spec *spec, const struct run_spec *given,
			  struct err *e)
{
	int most = placement_most_gpus(placement, spec);

	STRV_EACH(rule, is_count_chosen(given) ? &given->gpus_for : &spec->gpus_for) {
		if (spec->cpu || gpus_of_rule(rule) <= most)
			continue;
		if (is_count_chosen(spec))
			return err_input(
				e, "--gpus-for '%s' needs more than the campaign's %d GPU%s: give it more with %s",
				rule, most, plural(most),
				run_spec_has(spec, OPT_num_gpus) ? "--num-gpus" : "--gpu-ids");
		return err_input(
			e,
			"--gpus-for '%s' needs more GPUs than the %d that can be used here: see 'campaign gpus' "
			"and your *_VISIBLE_DEVICES, or pass --cpu",
			rule, placement->kind == DEVICE_CPU ? 0 : most);
	}
	return 0;
}

char *placement_setting(const struct placement *placement, const struct run_spec *spec, const struct strv *env)
{
	/* What tests do once their skips are lifted must not become part of the history of ordinary runs. */
	const char *audit = run_spec_is_audit(spec) ? " audit" : "";

	if (presets_wrapping(spec) == WRAPS_FOUR)
		return xasprintf("%s%s mixed", placement->arch, audit);
	return xasprintf("%s%s%s", placement->arch, audit,
			 str_equal(env_get(env, WRAPPING_VARIABLE), "1") ? " wrapped" : "");
}
