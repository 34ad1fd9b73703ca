#include "daemon/device/peer_status.h"

#include "proto/limits.h"

static const double FARTHEST_ETA = 10 * 365 * 24 * 3600.;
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
	STRUCT_FIELD_AS("tenure", struct peer_gpu, owner, OWNER_INFO),
	ENUM_FIELD("recall", struct peer_gpu, recall, RECALL_NAMES, RECALL_NONE),
	STRUCT_FIELD(struct peer_gpu, health, HEALTH),
	FIELD(struct peer_gpu, problem),
	{ 0 },
};
static const struct field PEER_STATUS[] = { LIST_FIELD(struct peer_status, gpus, GPU), { 0 } };

char *peer_status_print(const struct peer_status *status)
{
	SCOPED(json) cJSON *object = codec_encode(PEER_STATUS, status, cJSON_CreateObject());

	return json_text(object);
}

static void make_printable(char **text)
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
	struct peer_status status = { 0 };

	if (json_count(object, "gpus") <= MAX_GPUS)
		codec_decode(PEER_STATUS, &status, object);
	ARRAY_EACH(gpu, status.gpus.items, status.gpus.count) {
		make_printable(&gpu->owner.name);
		make_printable(&gpu->problem);
		gpu->health = peer_health_believed(gpu->health, now);
		if (!(gpu->owner.until > 0 && gpu->owner.until < now + FARTHEST_ETA))
			gpu->owner.until = 0;
	}
	return status;
}

void peer_status_drop(struct peer_status *status)
{
	codec_drop(PEER_STATUS, status);
	*status = (struct peer_status){ 0 };
}
