#include "daemon/device/shared_health.h"

#include <math.h>

#include "common/clock.h"
#include "common/timefmt.h"
#include "daemon/device/gpus.h"
#include "daemon/loop/log.h"
#include "daemon/loop/loop.h"

static double time_of(const cJSON *record)
{
	const char *text = json_str(record, "time");
	double time;
	bool zoned;

	return text && parse_datetime(text, &time, &zoned) ? time : 0;
}

struct peer_health shared_health_own(size_t entry)
{
	const cJSON *record = gpus[entry].record, *check = json_get(record, "last_check");
	bool passed = json_bool(check, "ok");
	double failed_at = passed ? 0 : time_of(check);

	if (!gpus[entry].facts.health.fenced)
		return (struct peer_health){ .passed_at = passed ? time_of(check) : 0 };
	JSON_EACH(fault, json_get(record, "faults"))
		failed_at = fmax(failed_at, time_of(fault));
	return (struct peer_health){ .passed_at = 0,
				     .fenced_at = failed_at,
				     .distrusted_until = json_num(record, "distrusted_until", 0) };
}

bool shared_health_is_fenced(size_t entry, const struct peers_view *view)
{
	return view->fence.problem &&
	       peer_health_fence_stands(view->fence.news, fmax(view->passed_at, shared_health_own(entry).passed_at),
					wall_now());
}

void shared_health_advance(void)
{
	GPU_EACH(entry, loop.outage ? 0 : ~(device_set)0) {
		const struct device_facts *facts = &gpus[entry].facts;

		if (!facts->health.fenced || facts->owned || !facts->present || gpu_is_held(entry))
			continue;
		struct peer_health news = shared_health_own(entry);

		if (news.fenced_at > 0 && !peer_health_fence_stands(news, peers_view(entry).passed_at, wall_now())) {
			gpu_unfence(entry);
			log_info("%s is healthy again: it passed a colleague's check", gpu_label(entry).text);
		}
	}
}
