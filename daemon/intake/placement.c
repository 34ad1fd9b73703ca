#include "daemon/intake/placement.h"

#include "common/text.h"
#include "daemon/framework/pytest/pytorch.h"
#include "daemon/intake/candidates.h"
#include "daemon/intake/settings.h"
#include "proto/limits.h"

void placement_override(cJSON *options, const cJSON *params)
{
	bool wants_gpus = json_get(params, "num_gpus") || json_get(params, "gpu_ids") || json_get(params, "slurm");

	if (json_bool(params, "cpu") || json_get(params, "gpu_ids"))
		json_remove(options, "num_gpus");
	if (json_bool(params, "cpu") || wants_gpus)
		json_remove(options, "gpu_ids");
	if (json_bool(params, "cpu") || json_get(params, "gpu_ids"))
		json_remove(options, "slurm");
	if (json_bool(params, "cpu"))
		json_remove(options, "gpus_per_job");
	if (wants_gpus)
		json_remove(options, "cpu");
}

static int check_count(const cJSON *options, long wanted, struct err *e)
{
	long per_job = json_int(options, "gpus_per_job", 1);

	if (wanted % per_job || !wanted)
		return err_input(e, "%ld GPU%s cannot be shared out at --gpus-per-job %ld", wanted, plural(wanted),
				 per_job);
	if (wanted / per_job * most_jobs_of(options) > MAX_SLOTS)
		return err_input(e, "that makes more than the limit of %d slots: lower --jobs or --num-gpus",
				 MAX_SLOTS);
	return 0;
}

static int place_on_gpus(struct placement *placement, const cJSON *options, const struct strv *env, const cJSON *gpus,
			 const cJSON *torch, struct err *e)
{
	SCOPED(json) cJSON *candidates = cJSON_CreateArray();
	const char *ids = json_str(options, "gpu_ids");
	int of_other_kinds = candidates_choose(candidates, gpus, env, torch, ids, e);
	const cJSON *first = json_first(candidates);
	long per_job = json_int(options, "gpus_per_job", 1), count = cJSON_GetArraySize(candidates);
	long all = count < per_job ? per_job : count / per_job * per_job;
	long wanted = json_int(options, "num_gpus", json_str(options, "num_gpus") ? all : ids ? count : per_job);

	if (of_other_kinds < 0)
		return -1;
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
	if (check_count(options, wanted, e) < 0)
		return -1;
	placement->kind = DEVICE_GPU;
	placement->wanted = (int)wanted;
	placement->vendor = xstrdup(json_str(first, "vendor"));
	placement->arch = xstrdup(json_str(first, "arch"));
	/* A single job that moves must not mix architectures by accident, even among --gpu-ids. */
	JSON_EACH(gpu, candidates)
		if (wanted > per_job || (ids && count == wanted) || str_equal(json_str(gpu, "arch"), placement->arch))
			strv_push(&placement->buses, json_str(gpu, "bus"));
	return 0;
}

static int place_on_cluster(struct placement *placement, const cJSON *options, const cJSON *torch, struct err *e)
{
	long wanted = json_int(options, "num_gpus", json_int(options, "gpus_per_job", 1));

	if (json_get(options, "gpu_ids") || json_str(options, "num_gpus"))
		return err_input(e, "with --slurm, Slurm chooses the GPUs: give their number with --num-gpus N");
	if (most_jobs_of(options) > 1)
		return err_input(e, "with --slurm each GPU runs one job: leave out --jobs, and raise --num-gpus");
	placement->kind = DEVICE_CLUSTER;
	placement->wanted = (int)wanted;
	placement->vendor = xstrdup(candidates_vendor_of(torch));
	placement->arch = xstrdup("cluster");
	return check_count(options, wanted, e);
}

int placement_resolve(struct placement *placement, const cJSON *options, const struct strv *env, const cJSON *gpus,
		      const cJSON *torch, struct err *e)
{
	bool asks_for_gpus = json_get(options, "num_gpus") || json_get(options, "gpu_ids") ||
			     json_int(options, "gpus_per_job", 1) > 1;

	if (json_bool(options, "cpu") && (asks_for_gpus || json_get(options, "slurm")))
		return err_input(
			e,
			"--cpu uses no GPU, so it does not go with --num-gpus, --gpu-ids, --gpus-per-job or --slurm");
	if (!json_bool(options, "cpu") && json_get(options, "preset") && torch && !torch_is_gpu_build(torch))
		return err_input(
			e,
			"the preset is for a GPU, but the interpreter has a CPU build of torch, so the tests would skip "
			"their way to green: choose another with --python PATH, or pass --cpu if that is what you want");
	if (json_get(options, "slurm"))
		return place_on_cluster(placement, options, torch, e);
	if (!json_bool(options, "cpu") && (asks_for_gpus || json_first(gpus)))
		return place_on_gpus(placement, options, env, gpus, torch, e);
	if (!json_bool(options, "cpu") && (json_get(options, "preset") || torch_is_gpu_build(torch)))
		return err_input(e,
				 "%s, but this machine shows no GPU, so the tests would skip their way to green: "
				 "see 'campaign doctor', or pass --cpu if that is what you want",
				 json_get(options, "preset") ? "the preset is for a GPU"
							     : "the interpreter has a GPU build of torch");
	placement->kind = DEVICE_CPU;
	placement->arch = xstrdup("cpu");
	placement->wanted = 1;
	placement->hide_gpus = json_first(gpus);
	return 0;
}

char *placement_setting(const struct placement *placement, const struct strv *env)
{
	return xasprintf("%s%s", placement->arch,
			 str_equal(env_get(env, "PYTORCH_TEST_WITH_INDUCTOR"), "1") ? " wrapped" : "");
}
