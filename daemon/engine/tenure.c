#include "daemon/engine/tenure.h"

#include "common/timefmt.h"
#include "daemon/engine/forecast.h"

struct tenure tenure_of_run(const struct pool *pool)
{
	SCOPED(json) cJSON *campaign = store_campaign(loop.store, pool->campaign);
	SCOPED(json) cJSON *eta = forecast_to_json(run_root(pool->owner));
	const char *finish = json_str(json_get(eta, "finish"), "point");
	struct tenure tenure = { pool->campaign, xstrdup(json_str(campaign, "name")) };
	bool zoned;

	if (finish)
		parse_datetime(finish, &tenure.until, &zoned);
	return tenure;
}
