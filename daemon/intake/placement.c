#include "daemon/intake/placement.h"

#include <string.h>
#include <strings.h>

#include "common/text.h"
#include "daemon/framework/pytest/pytorch.h"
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

static long position_of(const int *indexes, size_t count, long index)
{
	for (size_t i = 0; i < count; i++)
		if (indexes[i] == index)
			return (long)i;
	return -1;
}

static int named_by(const char *entry, const cJSON *gpus, const int *indexes, size_t count)
{
	long position;

	if (str_to_long(entry, &position))
		return position >= 0 && position < (long)count ? indexes[position] : -1;
	for (size_t i = 0; i < count && strlen(entry) > strlen("GPU-"); i++)
		if (!strncasecmp(str_or(json_str(cJSON_GetArrayItem(gpus, indexes[i]), "uuid"), ""), entry,
				 strlen(entry)))
			return indexes[i];
	return -1;
}

/* As the runtimes read a mask: it renumbers what is left, and a bad or repeated entry ends it. */
static size_t apply_mask(const char *mask, const cJSON *gpus, int *indexes, size_t count)
{
	SCOPED(strv) struct strv entries = { 0 };
	int kept[MAX_GPUS];
	size_t kept_count = 0;

	if (!mask)
		return count;
	strv_split(&entries, mask, ",");
	STRV_EACH(entry, &entries) {
		int index = named_by(entry, gpus, indexes, count);

		if (index < 0 || position_of(kept, kept_count, index) >= 0)
			break;
		kept[kept_count++] = index;
	}
	memcpy(indexes, kept, kept_count * sizeof *kept);
	return kept_count;
}

size_t placement_visible(const struct strv *env, const cJSON *gpus, int *indexes)
{
	const char *hip = env_get(env, "HIP_VISIBLE_DEVICES"), *cuda = env_get(env, "CUDA_VISIBLE_DEVICES");
	size_t count = 0;

	for (; count < MAX_GPUS && count < (size_t)cJSON_GetArraySize(gpus); count++)
		indexes[count] = (int)count;
	if (!str_equal(json_str(json_first(gpus), "vendor"), "amd"))
		return apply_mask(cuda, gpus, indexes, count);
	count = apply_mask(env_get(env, "ROCR_VISIBLE_DEVICES"), gpus, indexes, count);
	/* Slurm gives all the masks the same indexes, and means them once. */
	if (str_equal(hip ? hip : cuda, env_get(env, "ROCR_VISIBLE_DEVICES")))
		return count;
	return apply_mask(hip ? hip : cuda, gpus, indexes, count);
}

static int parse_ids(const char *text, const cJSON *gpus, int *indexes, size_t *count, struct err *e)
{
	SCOPED(strv) struct strv ranges = { 0 };
	int chosen[MAX_GPUS];
	size_t chosen_count = 0;

	strv_split(&ranges, text, ", ");
	for (size_t i = 0; i < ranges.count; i++) {
		char *dash = strchr(ranges.items[i], '-');
		long first, last;

		if (dash)
			*dash = '\0';
		if (!str_to_long(ranges.items[i], &first) || !str_to_long(dash ? dash + 1 : ranges.items[i], &last) ||
		    last < first)
			return err_input(e, "--gpu-ids: '%s' is not a list of indexes, such as 0,2-3", text);
		for (long index = first; index <= last; index++) {
			if (index >= cJSON_GetArraySize(gpus))
				return err_input(
					e,
					"--gpu-ids: there is no GPU %ld; 'campaign gpus' lists the %d of this machine",
					index, cJSON_GetArraySize(gpus));
			if (position_of(indexes, *count, index) < 0)
				return err_input(
					e,
					"--gpu-ids: GPU %ld is hidden by your ROCR_, HIP_ or CUDA_VISIBLE_DEVICES: choose another, or --unset that variable",
					index);
			if (position_of(chosen, chosen_count, index) < 0)
				chosen[chosen_count++] = (int)index;
		}
	}
	if (!chosen_count)
		return err_input(e, "--gpu-ids: '%s' names no GPU", text);
	memcpy(indexes, chosen, chosen_count * sizeof *chosen);
	*count = chosen_count;
	return 0;
}

static int check_count(const cJSON *options, long wanted, struct err *e)
{
	long per_job = json_int(options, "gpus_per_job", 1);

	if (wanted % per_job || !wanted)
		return err_input(e, "%ld GPU%s cannot be shared out at --gpus-per-job %ld", wanted, plural(wanted),
				 per_job);
	if (wanted / per_job * json_int(options, "jobs", 1) > MAX_SLOTS)
		return err_input(e, "that makes more than the limit of %d slots: lower --jobs or --num-gpus",
				 MAX_SLOTS);
	return 0;
}

static int place_on_gpus(struct placement *placement, const cJSON *options, const cJSON *gpus, int *indexes,
			 size_t count, struct err *e)
{
	const char *ids = json_str(options, "gpu_ids");
	long per_job = json_int(options, "gpus_per_job", 1);

	if (ids && parse_ids(ids, gpus, indexes, &count, e) < 0)
		return -1;
	long all = (long)count < per_job ? per_job : (long)count / per_job * per_job;
	long wanted = json_int(options, "num_gpus", json_str(options, "num_gpus") ? all : ids ? (long)count : per_job);

	if (!count || wanted > (long)count)
		return err_input(
			e,
			"%ld GPU%s wanted, but %zu can be used here: see 'campaign gpus' and your *_VISIBLE_DEVICES, or pass --cpu",
			wanted, wanted == 1 ? " is" : "s are", count);
	if (check_count(options, wanted, e) < 0)
		return -1;
	const cJSON *first = cJSON_GetArrayItem(gpus, indexes[0]);

	placement->kind = DEVICE_GPU;
	placement->wanted = (int)wanted;
	placement->vendor = xstrdup(json_str(first, "vendor"));
	placement->arch = xstrdup(json_str(first, "arch"));
	for (size_t i = 0; i < count; i++) {
		const cJSON *gpu = cJSON_GetArrayItem(gpus, indexes[i]);

		/* One report must not mix architectures by accident. */
		if (wanted > per_job || str_equal(json_str(gpu, "arch"), json_str(first, "arch")))
			strv_push(&placement->buses, json_str(gpu, "bus"));
	}
	return 0;
}

static int place_on_cluster(struct placement *placement, const cJSON *options, const cJSON *torch, struct err *e)
{
	long wanted = json_int(options, "num_gpus", json_int(options, "gpus_per_job", 1));

	if (json_get(options, "gpu_ids") || json_str(options, "num_gpus"))
		return err_input(e, "with --slurm, Slurm chooses the GPUs: give their number with --num-gpus N");
	if (json_int(options, "jobs", 1) > 1)
		return err_input(e, "with --slurm each GPU runs one job: leave out --jobs, and raise --num-gpus");
	placement->kind = DEVICE_CLUSTER;
	placement->wanted = (int)wanted;
	placement->vendor = xstrdup(json_str(torch, "hip") ? "amd" : json_str(torch, "cuda") ? "nvidia" : NULL);
	placement->arch = xstrdup("cluster");
	return check_count(options, wanted, e);
}

int placement_resolve(struct placement *placement, const cJSON *options, const struct strv *env, const cJSON *gpus,
		      const cJSON *torch, struct err *e)
{
	bool asks_for_gpus = json_get(options, "num_gpus") || json_get(options, "gpu_ids") ||
			     json_int(options, "gpus_per_job", 1) > 1;
	int indexes[MAX_GPUS];
	size_t count = placement_visible(env, gpus, indexes);

	if (json_bool(options, "cpu") && (asks_for_gpus || json_get(options, "slurm")))
		return err_input(
			e,
			"--cpu uses no GPU, so it does not go with --num-gpus, --gpu-ids, --gpus-per-job or --slurm");
	if (json_get(options, "slurm"))
		return place_on_cluster(placement, options, torch, e);
	if (!json_bool(options, "cpu") && (asks_for_gpus || json_first(gpus)))
		return place_on_gpus(placement, options, gpus, indexes, count, e);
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
