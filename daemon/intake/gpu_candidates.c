#include "daemon/intake/gpu_candidates.h"

#include "daemon/core/masks.h"
#include "proto/limits.h"

#define MIG_ADVICE ", which campaignd does not support: use a whole GPU, or turn MIG off with 'nvidia-smi -mig 0'"

static const char *const VENDORS[] = { "amd", "nvidia" };

static const char *vendor_title(const char *vendor)
{
	return str_equal(vendor, "nvidia") ? "NVIDIA" : "AMD";
}

const char *candidates_vendor_of(const cJSON *torch)
{
	if (json_str(torch, "hip"))
		return "amd";
	return json_str(torch, "cuda") ? "nvidia" : NULL;
}

/* One vendor's GPUs. Their positions in the list are the indexes that masks and --gpu-ids use. The caller frees it. */
static cJSON *gpus_of(const cJSON *gpus, const char *vendor)
{
	cJSON *own = cJSON_CreateArray();

	JSON_EACH(gpu, gpus)
		if (str_equal(json_str(gpu, "vendor"), vendor))
			cJSON_AddItemToArray(own, json_copy(gpu));
	return own;
}

static bool has_index(const struct visible_gpus *gpus, long index)
{
	ARRAY_EACH(gpu, gpus->items, gpus->count)
		if (gpu->index == index)
			return true;
	return false;
}

/* Those of one vendor's GPUs that the *_VISIBLE_DEVICES of `env` leave. */
static struct visible_gpus find_visible(const struct strv *env, const cJSON *gpus)
{
	struct masks masks = { .rocr = env_get(env, "ROCR_VISIBLE_DEVICES"),
			       .hip = env_get(env, "HIP_VISIBLE_DEVICES"),
			       .cuda = env_get(env, "CUDA_VISIBLE_DEVICES") };
	bool is_amd = str_equal(json_str(json_first(gpus), "vendor"), "amd");
	struct visible_gpus visible = { 0 };

	for (int i = 0; i < MAX_GPUS && i < cJSON_GetArraySize(gpus); i++)
		visible.items[visible.count++] =
			(struct visible_gpu){ .index = i, .uuid = json_str(cJSON_GetArrayItem(gpus, i), "uuid") };
	/*
	 * Slurm gives every mask the same indexes and means them once, whereas HIP would apply them twice. It is known
	 * by OpenCL's mask, which it sets too, because a campaign's environment keeps none of the job's own variables.
	 */
	if (is_amd && masks.rocr && str_equal(masks.rocr, env_get(env, "GPU_DEVICE_ORDINAL")) &&
	    str_equal(masks.rocr, masks.hip ? masks.hip : masks.cuda))
		masks.hip = masks.cuda = NULL;
	masks_apply(masks, is_amd, &visible);
	return visible;
}

/* Narrows the visible GPUs to those that --gpu-ids names, in its order. */
static int parse_ids(const char *text, const cJSON *gpus, struct visible_gpus *visible, struct err *e)
{
	struct visible_gpus chosen = { 0 };

	PIECE_EACH(range, text, ", ") {
		const char *from = strsep(&range, "-"), *to = range ? range : from;
		long first, last;

		if (!str_to_long(from, &first) || !str_to_long(to, &last) || last < first)
			return err_input(e, "--gpu-ids: '%s' is not a list of indexes, such as 0,2-3", text);
		for (long index = first; index <= last; index++) {
			if (index >= cJSON_GetArraySize(gpus))
				return err_input(
					e,
					"--gpu-ids: there is no GPU %ld; 'campaign gpus' lists the %d that this run could use",
					index, cJSON_GetArraySize(gpus));
			if (json_bool(cJSON_GetArrayItem(gpus, (int)index), "mig"))
				return err_input(e, "--gpu-ids: GPU %ld is in MIG mode" MIG_ADVICE, index);
			if (!has_index(visible, index))
				return err_input(
					e,
					"--gpu-ids: GPU %ld is hidden by your ROCR_, HIP_ or CUDA_VISIBLE_DEVICES: choose another, or --unset that variable",
					index);
			if (!has_index(&chosen, index))
				chosen.items[chosen.count++].index = (int)index;
		}
	}
	if (!chosen.count)
		return err_input(e, "--gpu-ids: '%s' names no GPU", text);
	*visible = chosen;
	return 0;
}

static int add_visible(cJSON *out, const cJSON *gpus, const char *vendor, const struct strv *env, const char *ids,
		       struct err *e)
{
	SCOPED(json) cJSON *own = gpus_of(gpus, vendor);
	struct visible_gpus visible = find_visible(env, own);

	if (ids && parse_ids(ids, own, &visible, e) < 0)
		return -1;
	ARRAY_EACH(gpu, visible.items, visible.count)
		cJSON_AddItemToArray(out, json_copy(cJSON_GetArrayItem(own, gpu->index)));
	return 0;
}

/* Lists those of all vendors if `vendor` is NULL. The caller frees the list. */
static cJSON *list_visible(const cJSON *gpus, const char *vendor, const struct strv *env)
{
	cJSON *visible = cJSON_CreateArray();

	for (size_t i = 0; i < ARRAY_LEN(VENDORS); i++)
		if (!vendor || str_equal(vendor, VENDORS[i]))
			add_visible(visible, gpus, VENDORS[i], env, NULL, NULL);
	return visible;
}

size_t candidates_count_visible(const cJSON *gpus, const struct strv *env)
{
	SCOPED(json) cJSON *visible = list_visible(gpus, NULL, env);

	return (size_t)cJSON_GetArraySize(visible);
}

/* SIMDs count before memory, because an integrated GPU may call the host's memory its own. */
static bool is_larger(const cJSON *a, const cJSON *b)
{
	double ours = json_num(a, "simds", 0), theirs = json_num(b, "simds", 0);

	return ours > 0 && theirs > 0 && ours != theirs ? ours > theirs
							: json_num(a, "memory", 0) > json_num(b, "memory", 0);
}

/* A run keeps to the commonest architecture, so that no report mixes two. Returns NULL if all are in MIG mode. */
static const cJSON *find_typical(const cJSON *visible)
{
	const cJSON *best = NULL;
	int most = 0;

	JSON_EACH(gpu, visible) {
		int alike = 0;

		JSON_EACH(other, visible)
			if (!json_bool(other, "mig") && str_equal(json_str(other, "arch"), json_str(gpu, "arch")))
				alike++;
		if (!json_bool(gpu, "mig") && (alike > most || (alike == most && is_larger(gpu, best)))) {
			best = gpu;
			most = alike;
		}
	}
	return best;
}

static int check_usable(const cJSON *gpus, const char *vendor, const struct strv *env, struct err *e)
{
	SCOPED(json) cJSON *own = gpus_of(gpus, vendor);
	const char *mask = env_get(env, "CUDA_VISIBLE_DEVICES");

	if (vendor && json_first(gpus) && !json_first(own))
		return err_input(e,
				 "the interpreter's torch is built for %s GPUs, and this machine shows only %s's: "
				 "choose another with --python PATH, or pass --cpu",
				 vendor_title(vendor), vendor_title(json_str(json_first(gpus), "vendor")));
	if (!str_equal(vendor, "amd") && mask && strstr(mask, "MIG-"))
		return err_input(e, "your CUDA_VISIBLE_DEVICES names a MIG instance" MIG_ADVICE);
	return 0;
}

int candidates_choose(cJSON *chosen, const cJSON *gpus, const struct strv *env, const cJSON *torch, const char *ids,
		      struct err *e)
{
	const char *vendor = candidates_vendor_of(torch);
	SCOPED(json) cJSON *visible = list_visible(gpus, vendor, env);
	const cJSON *typical = find_typical(visible);
	int others = 0;

	if (check_usable(gpus, vendor, env, e) < 0)
		return -1;
	if (json_first(visible) && !typical)
		return err_input(e, "every GPU that could be used here is in MIG mode" MIG_ADVICE);
	vendor = str_or(vendor, json_str(typical ? typical : json_first(gpus), "vendor"));
	if (ids)
		return add_visible(chosen, gpus, vendor, env, ids, e);
	JSON_EACH(gpu, visible) {
		if (json_bool(gpu, "mig") || !str_equal(json_str(gpu, "vendor"), vendor))
			continue;
		if (str_equal(json_str(gpu, "arch"), json_str(typical, "arch")))
			cJSON_AddItemToArray(chosen, json_copy(gpu));
		else
			others++;
	}
	return others;
}
