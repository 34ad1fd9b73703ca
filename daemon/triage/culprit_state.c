#include "daemon/triage/culprit_state.h"

#include "daemon/store/runs.h"

static const char DOCUMENT[] = "culprit_search";

/* clang-format off */
#define TEST(member) FIELD(struct sought_test, member)
static const struct field TEST_FIELDS[] = { TEST(nodeid), TEST(good), TEST(own_signature), TEST(is_timeout), { 0 } };

#define STATE(member) FIELD(struct culprit_state, member)
static const struct field STATE_FIELDS[] = {
	STATE(repository), STATE(good), STATE(bad), STATE(labels), LIST_FIELD(struct culprit_state, tests, TEST_FIELDS), { 0 }
};
/* clang-format on */

struct culprit_state culprit_state_load(struct store *store, struct scope run)
{
	SCOPED(json) cJSON *document = store_document(store, run, DOCUMENT);
	struct culprit_state state = { 0 };

	codec_decode(STATE_FIELDS, &state, document);
	return state;
}

void culprit_state_save(struct store *store, struct scope run, const struct culprit_state *state)
{
	SCOPED(json) cJSON *document = codec_encode(STATE_FIELDS, state, cJSON_CreateObject());

	store_put_document(store, run, DOCUMENT, document);
}

void culprit_state_drop(struct culprit_state *state)
{
	codec_drop(STATE_FIELDS, state);
}
