#include "daemon/model/lifted_skips.h"

#define OWN(member) FIELD(struct lifted_skip, member)
static const struct field SKIP_FIELDS[] = { OWN(file), OWN(line), OWN(reason), OWN(tests), { 0 } };

cJSON *lifted_skips_encode(const struct lifted_skips *skips)
{
	cJSON *stored = cJSON_CreateArray();

	ARRAY_EACH(skip, skips->items, skips->count)
		codec_encode(SKIP_FIELDS, skip, json_push_object(stored));
	return stored;
}

void lifted_skips_add(struct lifted_skips *skips, const cJSON *stored)
{
	JSON_EACH(skip, stored)
		codec_decode(SKIP_FIELDS, ARRAY_PUSH(skips->items, skips->count), skip);
}

struct lifted_skips lifted_skips_decode(const cJSON *stored)
{
	struct lifted_skips skips = { 0 };

	lifted_skips_add(&skips, stored);
	return skips;
}

void lifted_skips_drop(struct lifted_skips *skips)
{
	ARRAY_EACH(skip, skips->items, skips->count)
		codec_drop(SKIP_FIELDS, skip);
	free(skips->items);
	*skips = (struct lifted_skips){ 0 };
}
