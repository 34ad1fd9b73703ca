#include "daemon/report/metrics.h"

#include "common/timefmt.h"
#include "proto/judgement.h"

static const char *const FAMILIES[][2] = {
	{ "campaign_state", "1, for the state that the campaign is in" },
	{ "campaign_nodes", "Tests by their latest outcome" },
	{ "campaign_skipped_for_gpus", "Tests that skipped for want of more GPUs than the campaign may use" },
	{ "campaign_passed_with_crashed_rank", "Tests that passed although one of their ranks crashed" },
	{ "campaign_provisional_failures", "Tests that have failed and have no verdict yet" },
	{ "campaign_session_failures", "Failures outside the tests" },
	{ "campaign_unfinished", "1 while its results are not all there" },
	{ "campaign_progress_ratio", "The share of its newest run that is done" },
	{ "campaign_active_seconds", "How long its newest run has been active" },
	{ "campaign_eta_seconds", "The testing time that is left" },
	{ "campaign_series_nodes", "Tests that are new, changed or lost since the night before" },
	{ "campaign_series_failed", "Whether the night has failed" },
	{ "campaign_series_regressions", "Tests that passed in an earlier night and not since, and are not accepted" },
	{ "campaign_series_red_since_seconds", "When the night began in which the oldest of those first did not pass" },
	{ "campaign_gpu_healthy", "0 while the GPU is fenced" },
	{ "campaign_gpu_temperature_celsius", "The GPU's temperature" },
};

/* Adds a sample unless `value` is NAN. If there is a `key`, the sample gets key="label" besides its `labels`. */
static void add(cJSON *samples, const char *name, const cJSON *labels, const char *key, const char *label, double value)
{
	if (isnan(value))
		return;
	cJSON *sample = json_push_object(samples), *own = json_set(sample, "labels", json_copy(labels));

	json_set_str(sample, "name", name);
	json_set_num(sample, "value", value);
	if (key)
		json_set_str(own, key, label);
}

static void add_campaign(cJSON *samples, const cJSON *status)
{
	const cJSON *progress = json_get(status, "progress"), *series = json_get(status, "series");
	SCOPED(json) cJSON *labels = cJSON_CreateObject();
	SCOPED(str) char *id = xasprintf("%ld", json_int(status, "id", 0));
	double since;
	bool is_zoned;

	json_set_str(labels, "campaign", id);
	json_set_str(labels, "name", str_or(json_str(status, "name"), ""));
	json_set_str(labels, "series", str_or(json_str(series, "name"), ""));
	add(samples, "campaign_state", labels, "state", json_str(status, "state"), 1);
	JSON_EACH(count, json_get(status, "counts"))
		add(samples, "campaign_nodes", labels, "outcome", count->string, count->valuedouble);
	add(samples, "campaign_nodes", labels, "outcome", "pending", json_num(status, "pending", 0));
	add(samples, "campaign_skipped_for_gpus", labels, NULL, NULL, json_num(status, "skipped_for_gpus", 0));
	add(samples, "campaign_passed_with_crashed_rank", labels, NULL, NULL,
	    json_num(status, "passed_with_crashed_rank", 0));
	add(samples, "campaign_provisional_failures", labels, NULL, NULL,
	    json_num(json_get(status, "provisional_failures"), "count", 0));
	add(samples, "campaign_session_failures", labels, NULL, NULL, (double)json_count(status, "session_failures"));
	add(samples, "campaign_unfinished", labels, NULL, NULL, json_str(status, "unfinished") != NULL);
	add(samples, "campaign_progress_ratio", labels, NULL, NULL,
	    json_num(progress, "done", 0) / fmax(json_num(progress, "total", 0), 1));
	add(samples, "campaign_active_seconds", labels, NULL, NULL, json_num(status, "active_seconds", 0));
	JSON_EACH(left, json_get(json_get(status, "eta"), "active_seconds"))
		add(samples, "campaign_eta_seconds", labels, "estimate", left->string, left->valuedouble);
	ARRAY_EACH(kind, CHANGE_NAMES, CHANGE_NONE)
		add(samples, "campaign_series_nodes", labels, "kind", *kind, json_num(series, *kind, NAN));
	if (json_get(series, "failed"))
		add(samples, "campaign_series_failed", labels, NULL, NULL, json_bool(series, "failed"));
	add(samples, "campaign_series_regressions", labels, NULL, NULL, json_num(series, "regressions", NAN));
	if (json_str(series, "red_since_time") && parse_datetime(json_str(series, "red_since_time"), &since, &is_zoned))
		add(samples, "campaign_series_red_since_seconds", labels, NULL, NULL, floor(since));
}

static void add_gpu(cJSON *samples, const cJSON *gpu)
{
	SCOPED(json) cJSON *labels = cJSON_CreateObject();

	json_set_str(labels, "bus", str_or(json_str(gpu, "bus"), ""));
	json_set_str(labels, "arch", str_or(json_str(gpu, "arch"), ""));
	add(samples, "campaign_gpu_healthy", labels, NULL, NULL, !json_str(gpu, "problem"));
	add(samples, "campaign_gpu_temperature_celsius", labels, NULL, NULL, json_num(gpu, "temperature", NAN));
}

static void print_sample(struct buf *text, const cJSON *sample)
{
	buf_printf(text, "%s{", json_str(sample, "name"));
	JSON_EACH(label, json_get(sample, "labels")) {
		SCOPED(buf) struct buf printable = { 0 };

		text_add_printable(&printable, label->valuestring, false);
		buf_printf(text, "%s=\"", label->string);
		for (const char *at = buf_str(&printable); *at; at++)
			buf_printf(text, "%s%c", strchr("\\\"", *at) ? "\\" : "", *at);
		buf_puts(text, label->next ? "\"," : "\"");
	}
	buf_printf(text, "} %.10g\n", json_num(sample, "value", 0));
}

cJSON *metrics_of(const cJSON *statuses, const cJSON *gpus)
{
	cJSON *reply = cJSON_CreateObject(), *samples = json_array_at(reply, "samples");
	SCOPED(buf) struct buf text = { 0 };

	JSON_EACH(status, statuses)
		add_campaign(samples, status);
	JSON_EACH(gpu, gpus)
		add_gpu(samples, gpu);
	for (size_t i = 0; i < ARRAY_LEN(FAMILIES); i++) {
		buf_printf(&text, "# HELP %s %s.\n# TYPE %s gauge\n", FAMILIES[i][0], FAMILIES[i][1], FAMILIES[i][0]);
		JSON_EACH(sample, samples)
			if (str_equal(json_str(sample, "name"), FAMILIES[i][0]))
				print_sample(&text, sample);
	}
	json_set_str(reply, "text", text.data);
	return reply;
}
