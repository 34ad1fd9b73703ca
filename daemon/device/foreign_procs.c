#include "daemon/device/foreign_procs.h"

#include "common/text.h"
#include "daemon/device/clients.h"
#include "daemon/device/gpus.h"
#include "proto/gpu_clients.h"

static struct told {
	double scanned_at;
	double released_at; /* tells one holding of the GPU from the next */
	char strangers[1024];
} last_told[MAX_GPUS];

static void tell_of_change(const struct pool *pool, size_t entry, struct told *told)
{
	SCOPED(json) cJSON *strangers = clients_foreign(gpus[entry].seen, &pool->settings->ignored_clients);
	SCOPED(str) char *text = gpu_clients_text(strangers);
	char names[sizeof told->strangers];

	str_copy(names, sizeof names, text);
	if (str_equal(names, told->strangers))
		return;
	if (*names)
		POOL_TELL(pool, say, "%s is shared with a stranger: %s", gpu_label(entry).text, names);
	else
		POOL_TELL(pool, say, "%s has no stranger on it any more", gpu_label(entry).text);
	str_copy(told->strangers, sizeof told->strangers, names);
}

void foreign_procs_log(const struct pool *pool)
{
	GPU_EACH(entry, pool->eligible) {
		const struct device_facts *facts = &gpus[entry].facts;
		struct told *told = &last_told[entry];

		if (gpus[entry].owner != pool || !facts->present || told->scanned_at == facts->scanned_at)
			continue;
		if (told->released_at != facts->released_at)
			*told = (struct told){ .released_at = facts->released_at };
		told->scanned_at = facts->scanned_at;
		tell_of_change(pool, entry, told);
	}
}
