#include "daemon/import/shard_join.h"

#include "common/fs.h"
#include "daemon/store/journal.h"
#include "proto/options.h"

static double active_seconds(const cJSON *run)
{
	double seconds = 0;

	JSON_EACH(interval, json_get(run, "stretches"))
		seconds += json_num(interval, "seconds", 0);
	return seconds;
}

static void take_member(cJSON *joined, const cJSON *run, const char *key)
{
	json_set(joined, key, json_copy(json_get(run, key)));
}

/* The shards ran side by side, so the joined run was active for as long as the slowest of them. */
static void add_to(cJSON *joined, const cJSON *run)
{
	cJSON *failures = json_get(joined, "session_failures");

	if (time_from_json(run, "created", INFINITY) < time_from_json(joined, "created", INFINITY))
		take_member(joined, run, "created");
	if (time_from_json(run, "finished", 0) > time_from_json(joined, "finished", 0))
		take_member(joined, run, "finished");
	if (active_seconds(run) > active_seconds(joined))
		take_member(joined, run, "stretches");
	if (!json_str(joined, "detail"))
		take_member(joined, run, "detail");
	if (!cJSON_IsArray(failures))
		failures = json_set(joined, "session_failures", cJSON_CreateArray());
	JSON_EACH(failure, json_get(run, "session_failures"))
		cJSON_AddItemToArray(failures, json_copy(failure));
}

int shard_join_add_run(struct shard_join *join, cJSON *joined, const cJSON *run, struct err *e)
{
	SCOPED(shard) struct shard shard = shard_decode(json_get(run, "shard"));

	if (!shard.count || (join->present && (shard.index <= join->present || !join->is_given[shard.index] ||
					       !str_equal(shard.division_sha256, join->first.division_sha256))))
		return err_input(e, "it is not the shard that was expected; has the file changed?");
	SCOPED(str) char *name = xasprintf("shard %d/%d", shard.index, shard.count);

	if (!join->unfinished && !str_equal(json_str(run, "state"), "completed"))
		join->unfinished = xasprintf("%s was not finished when it was exported", name);
	if (json_str(run, "invalid_reason"))
		json_set_str(joined, "invalid_reason", FORMATTED("%s: %s", name, json_str(run, "invalid_reason")));
	if (join->present) {
		add_to(joined, run);
	} else {
		codec_copy(SHARD_FIELDS, &join->first, &shard);
		json_set_str(joined, "manifest_sha256", shard.manifest_sha256);
		json_remove(json_get(joined, "options"), KEY_OF(OPT_shard));
	}
	join->is_given[shard.index] = true;
	join->present = shard.index;
	return 0;
}

static void record_missed(const struct shard_join *join, struct store *store, struct scope run, long node, int shard,
			  double time)
{
	SCOPED(str) char *message =
		xasprintf("shard %d/%d was not among the imported exports", shard, join->first.count);
	struct attempt attempt = { .node = node,
				   .settled = true,
				   .outcome = OUTCOME_MISSED,
				   .cause = MISSING_SHARD,
				   .message = message,
				   .started = NAN,
				   .duration = NAN };
	struct decision decision = { .is_verdict = true,
				     .outcome = OUTCOME_MISSED,
				     .attempt = store_add_attempt(store, run, &attempt) };

	store_set_verdict(store, run, false,
			  &(struct verdict_row){
				  .node = node, .decision = decision, .attempts = 1, .time = time, .expected = -1 });
}

void shard_join_add_test(struct shard_join *join, struct store *store, struct scope run, long node,
			 const struct divided_test *test, double time)
{
	join->listed++;
	/* A new test has a higher key than all before it, so this one has been listed already. */
	if (join->owner_count && node <= join->owners[join->owner_count - 1].node)
		return;
	*ARRAY_PUSH(join->owners, join->owner_count) = (struct owner){ .node = node, .shard = test->shard };
	if (!join->is_given[test->shard] && !test->excluded)
		record_missed(join, store, run, node, test->shard, time);
}

static int by_node(const void *a, const void *b)
{
	return COMPARE(((const struct owner *)a)->node, ((const struct owner *)b)->node);
}

bool shard_join_owns(const struct shard_join *join, long node)
{
	const struct owner *owner = join->owner_count ? bsearch(&(struct owner){ .node = node }, join->owners,
								join->owner_count, sizeof *join->owners, by_node)
						      : NULL;

	return owner && owner->shard == join->present;
}

void shard_join_drop(struct shard_join *join)
{
	shard_drop(&join->first);
	free(join->owners);
	free(join->unfinished);
}
