#include "daemon/core/masks.h"

#include "common/text.h"

/*
 * A mask is a list with commas, and an entry that names no GPU ends it. ROCr, HIP and CUDA differ in the rest, so each
 * has a function that gives the position of the GPU that an entry names, or one of these.
 */
enum { ENDS_LIST = -1, HIDES_ALL = -2, IS_SKIPPED = -3 };

struct mask_rules {
	long (*position_of)(char *entry, const struct visible_gpus *gpus);
	long on_repeat;
};

static long only_uuid_with_prefix(const char *prefix, const struct visible_gpus *gpus)
{
	long found = ENDS_LIST;

	for (size_t i = 0; i < gpus->count && strlen(prefix) > strlen("GPU-"); i++) {
		if (strncasecmp(str_or(gpus->items[i].uuid, ""), prefix, strlen(prefix)) != 0)
			continue;
		if (found != ENDS_LIST)
			return ENDS_LIST;
		found = (long)i;
	}
	return found;
}

/* ROCr ignores case and spaces, and takes octal and hexadecimal numbers. An empty entry makes it fail to start. */
static long rocr_position(char *untrimmed, const struct visible_gpus *gpus)
{
	const char *entry = str_trim(untrimmed);
	char *end;
	long position = strtol(entry, &end, 0);

	if (!*entry)
		return HIDES_ALL;
	if (toupper((unsigned char)*entry) == 'G')
		return only_uuid_with_prefix(entry, gpus);
	return *end || position < 0 ? ENDS_LIST : position;
}

/* HIP takes the first GPU whose UUID begins so, and a number only with no sign, space or leading zero. */
static long hip_position(char *entry, const struct visible_gpus *gpus)
{
	for (size_t i = 0; i < gpus->count; i++) {
		SCOPED(str) char *number = xasprintf("%zu", i);

		if (str_starts(entry, "GPU-") ? str_starts(str_or(gpus->items[i].uuid, "GPU-XX"), entry)
					      : str_equal(entry, number))
			return (long)i;
	}
	return ENDS_LIST;
}

/* This follows torch's imitation of NVIDIA's driver, whose source is closed. It ignores what follows a number. */
static long cuda_position(char *entry, const struct visible_gpus *gpus)
{
	char *end;
	long position = strtol(entry, &end, 10);

	if (end == entry)
		return only_uuid_with_prefix(str_trim(entry), gpus);
	return position < 0 ? ENDS_LIST : position;
}

static const struct mask_rules ROCR = { .position_of = rocr_position, .on_repeat = ENDS_LIST };
static const struct mask_rules HIP = { .position_of = hip_position, .on_repeat = IS_SKIPPED };
static const struct mask_rules CUDA = { .position_of = cuda_position, .on_repeat = HIDES_ALL };

static void apply(const char *mask, const struct mask_rules *rules, struct visible_gpus *gpus)
{
	if (!mask)
		return;
	SCOPED(str) char *entries = xstrdup(mask);
	struct visible_gpus kept = { 0 };
	bool is_kept[MAX_GPUS] = { 0 };

	for (char *rest = entries; rest && *rest;) {
		long position = rules->position_of(strsep(&rest, ","), gpus);

		if (position >= (long)gpus->count)
			position = ENDS_LIST;
		if (position >= 0 && is_kept[position])
			position = rules->on_repeat;
		if (position == IS_SKIPPED)
			continue;
		/* ROCr reads no more entries than there are GPUs. */
		if (position == HIDES_ALL && !(rules == &ROCR && kept.count == gpus->count))
			kept.count = 0;
		if (position < 0)
			break;
		is_kept[position] = true;
		kept.items[kept.count++] = gpus->items[position];
	}
	*gpus = kept;
}

void masks_apply(struct masks masks, bool is_amd, struct visible_gpus *gpus)
{
	if (!is_amd) {
		apply(masks.cuda, &CUDA, gpus);
		return;
	}
	/* HIP numbers what ROCr has left, and reads CUDA's variable only if its own is unset. */
	apply(masks.rocr, &ROCR, gpus);
	apply(masks.hip ? masks.hip : masks.cuda, &HIP, gpus);
}
