/* The secrets of stored runs, which are masked in all that leaves the daemon for as long as those runs are kept. */
#include <unistd.h>

#include "common/fs.h"
#include "common/index.h"
#include "common/secrets.h"
#include "daemon/intake/environment.h"
#include "daemon/intake/launch.h"
#include "daemon/loop/masking.h"
#include "daemon/service/service.h"
#include "proto/option_secrets.h"

enum { LARGEST_CACHE = 64 << 20 };
#define CACHE_NAME "secrets"
/* The cache of version 1.1 is a bare array, and lacks the secrets of options, so it is not used. */
#define CACHE_KEY "runs"

struct search {
	cJSON *lists; /* It has a list for each run whose secrets were not seen before. */
	struct string_index seen;
};

static void read_environment(struct search *search, const char *path, const cJSON *options)
{
	SCOPED(strv) struct strv env = { 0 };
	SCOPED(strv) struct strv secrets = { 0 };

	if (path)
		environment_load(path, &env, IGNORE_ERROR);
	secrets_of(&env, &secrets);
	secrets_of_options(options, &secrets);
	SCOPED(str) char *joined = strv_join(&secrets, "\n");

	if (secrets.count && !(*string_index_at(&search->seen, joined))++)
		cJSON_AddItemToArray(search->lists, json_from_strv(&secrets));
}

static cJSON *stored_secrets(const char *home)
{
	cJSON *cache = cJSON_CreateObject();
	struct search search = { .lists = json_array_at(cache, CACHE_KEY) };
	/* The store has just been opened, and its failures are reported where it is written. */
	SCOPED(store) struct store *reader = store_open_reader(home, IGNORE_ERROR);
	SCOPED(json) cJSON *runs = reader ? store_all_options(reader) : NULL;
	SCOPED(strv) struct strv names = { 0 };

	JSON_EACH(run, runs) {
		long campaign = json_int(run, "campaign", 0);
		SCOPED(str) char *path =
			campaign ? artifact_path(home, campaign, (int)json_int(run, "number", 0), "environment") : NULL;

		read_environment(&search, path, json_get(run, "options"));
	}
	fs_list(home, &names);
	STRV_EACH(name, &names)
		if (str_starts(name, "series-"))
			read_environment(&search, FORMATTED("%s/%s", home, name), NULL);
	string_index_drop(&search.seen);
	return cache;
}

void known_secrets_load(const char *home)
{
	SCOPED(str) char *path = xasprintf("%s/" CACHE_NAME, home);
	SCOPED(buf) struct buf cache = { 0 };

	fs_read(path, LARGEST_CACHE, &cache, IGNORE_ERROR);
	unlink(path);
	SCOPED(json) cJSON *cached = json_parse(cache.data);
	SCOPED(json) cJSON *found = json_get(cached, CACHE_KEY) ? NULL : stored_secrets(home);

	JSON_EACH(list, json_get(found ? found : cached, CACHE_KEY)) {
		SCOPED(strv) struct strv secrets = { 0 };

		json_to_strv(list, &secrets);
		masking_learn(&secrets);
	}
}

void known_secrets_save(const char *home)
{
	SCOPED(json) cJSON *lists = stored_secrets(home);
	SCOPED(str) char *cache = json_text(lists);

	fs_write_cache(FORMATTED("%s/" CACHE_NAME, home), cache);
}

void mask_remarks(cJSON *object)
{
	JSON_EACH(member, object) {
		if (!member->valuestring ||
		    !is_choice("text|owner|link|reason|message|traceback|output", member->string))
			continue;
		/* With the plain mask, two failures that differ only in a token have one signature. */
		SCOPED(buf) struct buf text = { 0 };

		buf_puts(&text, member->valuestring);
		mask_text_to_store(&text);
		cJSON_SetValuestring(member, buf_str(&text));
	}
}
