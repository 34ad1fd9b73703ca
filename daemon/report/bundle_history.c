/* What a bundle says about the earlier campaigns that had its test. */
#include "daemon/report/blocks.h"
#include "daemon/report/bundle.h"
#include "daemon/store/journal.h"

enum { MOST_CAMPAIGNS = 400 };

struct signing {
	struct signer *signer;
	char *signature;
};

static bool sign(void *context, const struct result_row *row)
{
	struct signing *signing = context;

	signing->signature = signature_of(signing->signer, row);
	return false;
}

static bool failed_alike(const struct bundle *bundle, long campaign)
{
	struct store *store = bundle->source.store;
	struct signing signing = { .signer = bundle->source.signer };

	store_visit_result(store, (struct scope){ .campaign = campaign, .run = LATEST_VIEW },
			   store_find_node(store, campaign, bundle->clusters->lead.nodeid), sign, &signing);
	SCOPED(str) char *signature = signing.signature;

	return str_equal(signature, bundle->clusters->signature);
}

static bool agree(const cJSON *a, const cJSON *b, const char *section, const char *key)
{
	return str_equal(json_str(json_get(a, section), key), json_str(json_get(b, section), key));
}

/* Another project may have a test of the same id, and on another GPU the test has another history. */
static bool is_comparable(struct store *store, long own, long other, const cJSON *ours, const cJSON *theirs)
{
	SCOPED(json) cJSON *a = store_campaign(store, own);
	SCOPED(json) cJSON *b = store_campaign(store, other);

	if (json_str(a, "series") && str_equal(json_str(a, "series"), json_str(b, "series")))
		return true;
	return agree(ours, theirs, "gpu", "arch") && agree(ours, theirs, "checkout", "path");
}

static void add_last_pass(cJSON *blocks, const cJSON *pass, const cJSON *then, const cJSON *now)
{
	static const char *const compared[][3] = { { "checkout", "commit", "the checkout" },
						   { "torch", "version", "PyTorch" },
						   { "torch", "hip", "HIP" },
						   { "triton", "version", "Triton" },
						   { "system", "driver", "the driver" } };

	block_item(blocks, "It last passed on %s.",
		   FORMATTED("%.10s", str_or(json_str(pass, "time"), "an unknown day")));
	for (size_t i = 0; i < ARRAY_LEN(compared); i++) {
		const char *value = json_str(json_get(then, compared[i][0]), compared[i][1]);

		if (value && !agree(then, now, compared[i][0], compared[i][1]))
			block_item(blocks, "At that time %s was `%s`.", compared[i][2], value);
	}
}

void bundle_add_history(cJSON *blocks, const struct bundle *bundle)
{
	struct store *store = bundle->source.store;
	long own = bundle->source.scope.campaign, failures = 1, seen = 0;
	SCOPED(json) cJSON *history = store_node_history(store, bundle->clusters->lead.nodeid, INT_MAX);
	SCOPED(json) cJSON *now = store_document(store, bundle_base(bundle), "fingerprint");
	SCOPED(json) cJSON *then = NULL;
	const char *since = NULL;
	const cJSON *pass = NULL;

	JSON_EACH(entry, history) {
		long campaign = json_int(entry, "campaign", 0);
		enum outcome outcome = outcome_parse(json_str(entry, "outcome"));

		if (campaign == own)
			since = json_str(entry, "time");
		if (campaign >= own || (outcome != OUTCOME_PASSED && !outcome_is_unresolved(outcome)))
			continue;
		cJSON_Delete(then);
		then = store_document(store, (struct scope){ .campaign = campaign, .run = 1 }, "fingerprint");
		if (++seen > MOST_CAMPAIGNS)
			break;
		if (!is_comparable(store, own, campaign, now, then))
			continue;
		if (outcome == OUTCOME_PASSED)
			pass = entry;
		if (pass || !failed_alike(bundle, campaign))
			break;
		since = str_or(json_str(entry, "time"), since);
		failures++;
	}
	if (since)
		block_item(blocks, "It has failed in this way since %s, in %d test run%p.", FORMATTED("%.10s", since),
			   failures);
	if (pass)
		add_last_pass(blocks, pass, then, now);
}
