#include "daemon/device/peer_status.h"

#include "common/text.h"
#include "proto/limits.h"

static const double LONGEST_TENURE = 10 * 365 * 24 * 3600.;
enum { LONGEST_TEXT = 400 };

static const char *const RECALL_NAMES[] = { "none", "when_free", "at_boundary", "now" };

static const struct field OWNER_INFO[] = {
	FIELD(struct gpu_owner_info, campaign), FIELD(struct gpu_owner_info, name),
	FIELD(struct gpu_owner_info, lends),    FIELD(struct gpu_owner_info, is_loan),
	FIELD(struct gpu_owner_info, until),    { 0 },
};
static const struct field HEALTH[] = {
	FIELD(struct peer_health, passed_at),
	FIELD(struct peer_health, fenced_at),
	FIELD(struct peer_health, distrusted_until),
	{ 0 },
};
static const struct field GPU[] = {
	FIELD(struct peer_gpu, bus),
	STRUCT_FIELD_AS("tenure", struct peer_gpu, gpu_owner_info, OWNER_INFO),
	ENUM_FIELD("recall", struct peer_gpu, recall, RECALL_NAMES, RECALL_NONE),
	STRUCT_FIELD(struct peer_gpu, health, HEALTH),
	FIELD(struct peer_gpu, problem),
	{ 0 },
};
static const struct field PEER_STATUS[] = { LIST_FIELD(struct peer_status, gpus, GPU), { 0 } };

char *peer_status_print(const struct peer_status *peer_status)
{
	SCOPED(json) cJSON *object = codec_encode(PEER_STATUS, peer_status, cJSON_CreateObject());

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

struct peer_status peer_status_parse(const char *text, double now)
{
	SCOPED(json) cJSON *object = json_parse(text);
	struct peer_status peer_status = { 0 };

	if (json_count(object, "gpus") <= MAX_GPUS)
		codec_decode(PEER_STATUS, &peer_status, object);
	for (size_t i = 0; i < peer_status.gpus.count; i++) {
		struct peer_gpu *gpu = &peer_status.gpus.items[i];

		make_harmless(&gpu->gpu_owner_info.name);
		make_harmless(&gpu->problem);
		gpu->health = peer_health_believed(gpu->health, now);
		if (!(gpu->gpu_owner_info.until > 0 && gpu->gpu_owner_info.until < now + LONGEST_TENURE))
			gpu->gpu_owner_info.until = 0;
	}
	return peer_status;
}

const struct peer_gpu *peer_status_about(const struct peer_status *peer_status, const char *bus)
{
	for (size_t i = 0; i < peer_status->gpus.count; i++)
		if (str_equal(peer_status->gpus.items[i].bus, bus))
			return &peer_status->gpus.items[i];
	return NULL;
}

void peer_status_drop(struct peer_status *peer_status)
{
	codec_drop(PEER_STATUS, peer_status);
	*peer_status = (struct peer_status){ 0 };
}
