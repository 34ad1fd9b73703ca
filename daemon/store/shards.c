#include "daemon/store/shards.h"

#include "common/fs.h"
#include "daemon/store/runs.h"

#define SLICE_NAME(first) FORMATTED("division from %zu", first)

void store_put_divided_tests(struct store *store, struct scope run, size_t first, const struct divided_test *tests,
			     size_t count)
{
	SCOPED(json) cJSON *slice = cJSON_CreateArray();

	ARRAY_EACH(test, tests, count)
		cJSON_AddItemToArray(slice, divided_test_encode(test));
	store_put_document(store, run, SLICE_NAME(first), slice);
}

void store_put_shard(struct store *store, struct scope run, const struct shard *shard)
{
	SCOPED(json) cJSON *encoded = codec_encode(SHARD_FIELDS, shard, cJSON_CreateObject());

	store_put_document(store, run, "shard", encoded);
}

struct shard store_shard(struct store *store, struct scope run)
{
	SCOPED(json) cJSON *encoded = store_document(store, run, "shard");

	return shard_decode(encoded);
}

void store_each_divided_test(struct store *store, struct scope run,
			     void (*visit)(void *context, const struct divided_test *test), void *context)
{
	SCOPED(shard) struct shard shard = store_shard(store, run);

	for (size_t first = 0; first < (size_t)shard.total;) {
		SCOPED(json) cJSON *slice = store_document(store, run, SLICE_NAME(first));

		if (!json_first(slice))
			return;
		JSON_EACH(encoded, slice) {
			struct divided_test test = divided_test_decode(encoded);

			visit(context, &test);
			first++;
		}
	}
}
