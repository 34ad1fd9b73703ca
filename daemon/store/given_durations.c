#include "daemon/store/given_durations.h"

#include "daemon/store/runs.h"

void store_put_given_durations(struct store *store, struct scope run, const cJSON *encoded)
{
	store_put_document(store, run, "durations", encoded);
}

struct durations store_given_durations(struct store *store, struct scope run)
{
	SCOPED(json) cJSON *stored = store_document(store, run, "durations");

	return durations_decode(stored);
}
