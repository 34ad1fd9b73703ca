#include "daemon/report/forecast_json.h"

static char *describe_basis(const struct forecast *forecast)
{
	static const char *const sources[ETA_SCALED_SOURCES] = {
		[ETA_HISTORY] = "their own history",
		[ETA_GIVEN_TEST] = "--durations",
		[ETA_GIVEN_FILE] = "their file's time in --durations",
	};
	SCOPED(strv) struct strv parts = { 0 };

	for (int source = 0; source < ETA_SCALED_SOURCES; source++)
		if (forecast->by_prior[source])
			strv_push_owned(&parts, xasprintf("%d from %s (x%.2f)", forecast->by_prior[source],
							  sources[source], forecast->scales[source]));
	if (forecast->by_list)
		strv_push_owned(&parts, xasprintf("%d from slow_tests.json", forecast->by_list));
	if (forecast->by_suite)
		strv_push_owned(&parts, xasprintf("%d from their class and suite", forecast->by_suite));
	if (forecast->by_others)
		strv_push_owned(&parts, xasprintf("%d from the other suites", forecast->by_others));
	if (forecast->left_out)
		strv_push_owned(&parts, xasprintf("%d left out until one of them has run", forecast->left_out));
	return strv_join(&parts, ", ");
}

cJSON *forecast_to_json(const struct dated_forecast *dated)
{
	static const char *const confidences[] = { "low", "medium", "high" };
	static const char *const names[] = { "fast", "point", "conservative" };

	if (!dated)
		return NULL;
	const double seconds[] = { dated->forecast.fast, dated->forecast.point, dated->forecast.conservative };
	SCOPED(str) char *basis = describe_basis(&dated->forecast);
	cJSON *eta = cJSON_CreateObject();

	json_set_str(eta, "confidence", confidences[dated->forecast.confidence]);
	json_set_str(eta, "basis", basis);
	for (size_t i = 0; i < ARRAY_LEN(names); i++) {
		json_set_seconds(json_object_at(eta, "active_seconds"), names[i], seconds[i]);
		json_set_time(json_object_at(eta, "finish"), names[i], dated->finish[i]);
	}
	return eta;
}
