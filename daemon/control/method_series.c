/* The methods that sum up several campaigns: series and metrics. */
#include "daemon/control/methods.h"
#include "daemon/device/gpus.h"
#include "daemon/device/holders.h"
#include "daemon/report/metrics.h"
#include "daemon/report/series_judgement.h"
#include "daemon/service/run_status.h"
#include "daemon/store/results.h"
#include "daemon/store/series.h"
#include "daemon/store/series_results.h"

static cJSON *describe_night(const cJSON *night)
{
	struct scope view = { json_int(night, "id", 0), LATEST_VIEW };
	SCOPED(json) cJSON *campaign = store_campaign(loop.store, view.campaign);
	struct tally tally = store_tally(loop.store, view);
	cJSON *shown = night_stored_summary(loop.store, campaign);

	json_remove(shown, "examples");
	json_set_int(shown, "id", view.campaign);
	json_set_str(shown, "state", json_str(night, "state"));
	json_set_time(shown, "created", json_num(campaign, "planned_at", json_num(night, "created", 0)));
	json_set_int(shown, "total", tally.total);
	json_set_int(shown, "unresolved", tally_unresolved(&tally));
	json_set(shown, "counts", tally_to_json(&tally));
	return shown;
}

static cJSON *describe_series(const char *only)
{
	SCOPED(json) cJSON *all = store_all_series(loop.store);
	cJSON *list = cJSON_CreateArray();

	JSON_EACH(series, all) {
		SCOPED(json) cJSON *newest = store_campaign(loop.store, json_int(series, "newest", 0));

		if (only && !str_equal(only, json_str(series, "name")))
			continue;
		SCOPED(json) cJSON *summary = store_series_standing(loop.store, json_str(series, "name"));
		cJSON *shown = json_push_object(list);

		json_set_str(shown, "name", json_str(series, "name"));
		json_set_int(shown, "nights", json_int(series, "nights", 0));
		json_set_num(shown, "newest", json_num(series, "newest", NAN));
		json_set_str(shown, "every", option_text(json_get(series, "options"), OPT_every));
		json_set_time(shown, "next", json_num(newest, "planned_at", json_num(series, "due_at", 0)));
		json_merge(shown, summary);
	}
	return list;
}

static int refuse_unknown(const char *name, struct err *e)
{
	return err_input(e, "there is no series '%.300s': 'campaign series' lists them", name);
}

static int accept_tests(struct request *request, const char *name, bool exists, struct err *e)
{
	long night = store_newest_night_at_rest(loop.store, name);

	if (!night && !exists)
		return refuse_unknown(name, e);
	if (!night)
		return err_input(e, "no night of '%.300s' has a result yet, so there is nothing to accept", name);
	judge_night(night, false, request->params, request_caller(request, NULL));
	return 0;
}

static int handle_series(struct request *request, struct err *e)
{
	const char *first = json_str(request->params, "name"), *second = json_str(request->params, "stopped");
	const char *name = str_or(second, first);
	SCOPED(json) cJSON *found = describe_series(name);

	if (second && str_equal(first, "accept"))
		return accept_tests(request, name, json_first(found) != NULL, e);
	if (str_equal(first, "stop") != (second != NULL) || json_count(request->params, "nodes") ||
	    (str_equal(first, "accept") && !json_first(found)))
		return err_input(e, "series takes a NAME, 'accept NAME [TEST...]' or 'stop NAME'");
	if (json_get(request->params, "reason"))
		return err_input(e, "--reason goes with 'series accept NAME'");
	if (!name)
		return request_reply(request, json_steal(&found));
	if (!json_first(found))
		return refuse_unknown(name, e);
	if (second && loop.outage)
		return err_input(e, "%s", loop.outage);
	if (second) {
		scheduled_stop_series(name);
		return request_reply(request, describe_series(name));
	}
	SCOPED(json) cJSON *nights = store_nights(loop.store, name);
	cJSON *list = cJSON_CreateArray();

	JSON_EACH(night, nights)
		cJSON_AddItemToArray(list, describe_night(night));
	return request_reply(request, list);
}

static void add_status(cJSON *statuses, long campaign)
{
	JSON_EACH(status, statuses)
		if (json_int(status, "id", 0) == campaign)
			return;
	cJSON_AddItemToArray(statuses, status_of((struct scope){ campaign, LATEST_VIEW }));
}

static int handle_metrics(struct request *request, struct err *e)
{
	SCOPED(json) cJSON *statuses = cJSON_CreateArray();
	SCOPED(json) cJSON *devices = cJSON_CreateArray();
	SCOPED(json) cJSON *all = store_all_series(loop.store);

	RUN_EACH(run)
		add_status(statuses, run_scope(run).campaign);
	JSON_EACH(series, all) {
		add_status(statuses, json_int(series, "newest", 0));
		add_status(statuses, store_previous_night(loop.store, json_int(series, "newest", 0)));
	}
	add_status(statuses, store_newest_campaign(loop.store));
	GPU_EACH(entry, ~(device_set)0)
		cJSON_AddItemToArray(devices, holders_gpu_to_json(entry));
	return request_reply(request, metrics_of(statuses, devices));
}

const struct method SERIES_METHODS[] = {
	{ .name = "series", .handle = handle_series, .flags = FREES_SPACE | NEEDS_JUDGEMENT },
	{ .name = "metrics", .handle = handle_metrics, .flags = NEEDS_SCAN | NEEDS_JUDGEMENT },
	{ 0 },
};
