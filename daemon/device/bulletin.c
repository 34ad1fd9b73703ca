#include "daemon/device/bulletin.h"

#include "common/text.h"
#include "proto/limits.h"

static const double LONGEST_TENURE = 10 * 365 * 24 * 3600.;
enum { LONGEST_TEXT = 400 };

static const char *const RECALL_NAMES[] = { "none", "when_free", "at_boundary", "now" };

static const struct field TENURE[] = {
	FIELD(struct tenure, campaign), FIELD(struct tenure, name),  FIELD(struct tenure, lends),
	FIELD(struct tenure, is_loan),  FIELD(struct tenure, until), { 0 },
};
static const struct field HEALTH[] = {
	FIELD(struct health_news, passed_at),
	FIELD(struct health_news, fenced_at),
	FIELD(struct health_news, distrusted_until),
	{ 0 },
};
static const struct field GPU[] = {
	FIELD(struct gpu_bulletin, bus),
	STRUCT_FIELD(struct gpu_bulletin, tenure, TENURE),
	ENUM_FIELD("recall", struct gpu_bulletin, recall, RECALL_NAMES, RECALL_NONE),
	STRUCT_FIELD(struct gpu_bulletin, health, HEALTH),
	FIELD(struct gpu_bulletin, problem),
	{ 0 },
};
static const struct field BULLETIN[] = { LIST_FIELD(struct bulletin, gpus, GPU), { 0 } };

char *bulletin_print(const struct bulletin *bulletin)
{
	SCOPED(json) cJSON *object = codec_encode(BULLETIN, bulletin, cJSON_CreateObject());

	return json_text(object);
}

static void make_harmless(char **text)
{
	SCOPED(buf) struct buf printable = { 0 };
	char cut[LONGEST_TEXT];

	if (!*text)
		return;
	text_add_printable(&printable, *text, false);
	str_copy(cut, sizeof cut, buf_str(&printable));
	str_assign(text, cut);
}

struct bulletin bulletin_parse(const char *text, double now)
{
	SCOPED(json) cJSON *object = json_parse(text);
	struct bulletin bulletin = { 0 };

	if (json_count(object, "gpus") <= MAX_GPUS)
		codec_decode(BULLETIN, &bulletin, object);
	for (size_t i = 0; i < bulletin.gpus.count; i++) {
		struct gpu_bulletin *gpu = &bulletin.gpus.items[i];

		make_harmless(&gpu->tenure.name);
		make_harmless(&gpu->problem);
		gpu->health = news_believed(gpu->health, now);
		if (!(gpu->tenure.until > 0 && gpu->tenure.until < now + LONGEST_TENURE))
			gpu->tenure.until = 0;
	}
	return bulletin;
}

const struct gpu_bulletin *bulletin_about(const struct bulletin *bulletin, const char *bus)
{
	for (size_t i = 0; i < bulletin->gpus.count; i++)
		if (str_equal(bulletin->gpus.items[i].bus, bus))
			return &bulletin->gpus.items[i];
	return NULL;
}

void bulletin_drop(struct bulletin *bulletin)
{
	codec_drop(BULLETIN, bulletin);
	*bulletin = (struct bulletin){ 0 };
}
