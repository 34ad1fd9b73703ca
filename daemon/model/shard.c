#include "daemon/model/shard.h"

#include "common/regex.h"

/* clang-format off */
#define OWN(member) FIELD(struct shard, member)
const struct field SHARD_FIELDS[] = {
	OWN(index), OWN(count), OWN(total), OWN(tests_sha256), OWN(division_sha256), OWN(durations_sha256),
	OWN(sources_sha256), OWN(manifest_sha256), { 0 }
};

#define TEST(member) FIELD(struct divided_test, member)
static const struct field DIVIDED_TEST_FIELDS[] = {
	TEST(nodeid), TEST(suite), TEST(shard), TEST(cause), TEST(excluded), { 0 }
};
/* clang-format on */

int shard_parse(const char *text, struct shard *shard, struct err *e)
{
	SCOPED(matcher) struct matcher matcher = { 0 };

	if (!text)
		return 0;
	if (!matches(&matcher, "^\\s*([0-9]{1,9})\\s*/\\s*([0-9]{1,9})\\s*\\z", text))
		return err_input(e, "--shard: '%.100s' is not K/N, such as 2/4 for the second of four", text);
	long index = match_number(&matcher, 1), count = match_number(&matcher, 2);

	if (count < 1 || count > MAX_SHARDS)
		return err_input(e, "--shard %ld/%ld: there may be from 1 to %d shards", index, count, MAX_SHARDS);
	if (index < 1 || index > count)
		return err_input(e, "--shard %ld/%ld: the shards are counted from 1/%ld to %ld/%ld", index, count,
				 count, count, count);
	shard->index = (int)index;
	shard->count = (int)count;
	return 0;
}

struct shard shard_decode(const cJSON *encoded)
{
	struct shard shard = { 0 };

	codec_decode(SHARD_FIELDS, &shard, encoded);
	if (shard.index < 1 || shard.index > shard.count || shard.count > MAX_SHARDS || !shard.division_sha256)
		shard.index = shard.count = 0;
	return shard;
}

void shard_drop(struct shard *shard)
{
	codec_drop(SHARD_FIELDS, shard);
	*shard = (struct shard){ 0 };
}

cJSON *divided_test_encode(const struct divided_test *test)
{
	return codec_encode(DIVIDED_TEST_FIELDS, test, cJSON_CreateObject());
}

struct divided_test divided_test_decode(const cJSON *encoded)
{
	long shard = json_int(encoded, "shard", 0);

	return (struct divided_test){ .nodeid = json_str(encoded, "nodeid"),
				      .suite = json_str(encoded, "suite"),
				      .shard = shard >= 1 && shard <= MAX_SHARDS ? (int)shard : 0,
				      .cause = json_str(encoded, "cause"),
				      .excluded = json_str(encoded, "excluded") };
}
