#include "daemon/engine/gpu_owner_info.h"

#include "common/timefmt.h"
#include "daemon/engine/forecast.h"

struct gpu_owner_info owner_info_of_run(const struct pool *pool)
{
	SCOPED(json) cJSON *campaign = store_campaign(loop.store, pool->campaign);
	SCOPED(json) cJSON *eta = forecast_to_json(run_root(pool->owner));
	const char *finish = json_str(json_get(eta, "finish"), "point");
	struct gpu_owner_info info = { .campaign = pool->campaign, .name = xstrdup(json_str(campaign, "name")) };
	bool zoned;

	if (finish)
		parse_datetime(finish, &info.until, &zoned);
	return info;
}
