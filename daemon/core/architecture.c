#include "daemon/core/architecture.h"

#include "common/text.h"

static size_t count_alike(const struct gpu_model *gpus, size_t count, const char *arch)
{
	size_t alike = 0;

	for (size_t i = 0; i < count; i++)
		alike += str_equal(gpus[i].arch, arch);
	return alike;
}

static bool is_larger(const struct gpu_model *a, const struct gpu_model *b)
{
	return a->simds > 0 && b->simds > 0 && a->simds != b->simds ? a->simds > b->simds : a->memory > b->memory;
}

size_t architecture_choose(const struct gpu_model *gpus, size_t count)
{
	size_t best = 0, most = 0;

	for (size_t i = 0; i < count; i++) {
		size_t alike = count_alike(gpus, count, gpus[i].arch);

		if (alike > most || (alike == most && is_larger(&gpus[i], &gpus[best]))) {
			best = i;
			most = alike;
		}
	}
	return best;
}
