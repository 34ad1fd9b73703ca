#include "daemon/control/known_secrets.h"

#include <string.h>
#include <unistd.h>

#include "common/fs.h"
#include "common/index.h"
#include "common/secrets.h"
#include "common/text.h"
#include "daemon/intake/environment.h"
#include "daemon/loop/masking.h"
#include "daemon/store/journal.h"
#include "proto/commands.h"

enum { LARGEST_NOTE = 64 << 20 };
#define NOTE_NAME "secrets"

struct search {
	cJSON *lists; /* one for each environment whose secrets are new */
	struct string_index seen;
};

static void read_environment(struct search *search, const char *path)
{
	SCOPED(strv) struct strv env = { 0 };
	SCOPED(strv) struct strv secrets = { 0 };
	struct err ignored;

	environment_load(path, &env, &ignored);
	secrets_of(&env, &secrets);
	SCOPED(str) char *joined = strv_join(&secrets, "\n");

	if (secrets.count && !(*string_index_at(&search->seen, joined))++)
		cJSON_AddItemToArray(search->lists, json_from_strv(&secrets));
}

static void search_folder(struct search *search, const char *folder)
{
	SCOPED(strv) struct strv names = { 0 };

	fs_list(folder, &names);
	STRV_EACH(name, &names) {
		bool is_run = str_starts(name, "run-");
		SCOPED(str) char *path = xasprintf("%s/%s%s", folder, name, is_run ? "/environment" : "");
		long campaign;

		if (is_run || str_starts(name, "series-"))
			read_environment(search, path);
		else if (str_equal(name, "campaigns") || str_to_long(name, &campaign))
			search_folder(search, path);
	}
}

static cJSON *stored_secrets(const char *home)
{
	struct search search = { cJSON_CreateArray() };

	search_folder(&search, home);
	string_index_drop(&search.seen);
	return search.lists;
}

void known_secrets_recall(const char *home)
{
	SCOPED(str) char *path = xasprintf("%s/" NOTE_NAME, home);
	SCOPED(buf) struct buf note = { 0 };
	struct err ignored;

	fs_read(path, LARGEST_NOTE, &note, &ignored);
	unlink(path);
	SCOPED(json) cJSON *lists = json_parse(note.data);

	lists = lists ? lists : stored_secrets(home);
	JSON_EACH(list, lists) {
		SCOPED(strv) struct strv secrets = { 0 };

		json_to_strv(list, &secrets);
		masking_learn(&secrets);
	}
}

void known_secrets_note(const char *home)
{
	SCOPED(str) char *path = xasprintf("%s/" NOTE_NAME, home);
	SCOPED(json) cJSON *lists = stored_secrets(home);
	SCOPED(str) char *note = json_text(lists);

	fs_write_hint(path, note);
}

void mask_remarks(cJSON *object)
{
	JSON_EACH(member, object) {
		if (!member->valuestring ||
		    !is_choice("text|owner|link|reason|message|traceback|output", member->string))
			continue;
		SCOPED(str) char *masked = masked_copy(member->valuestring);

		cJSON_SetValuestring(member, masked);
	}
}

static void unmask(long campaign, cJSON *given)
{
	const char *text = cJSON_GetStringValue(given), *mask = text ? strstr(text, SECRET_MASK) : NULL;
	SCOPED(strv) struct strv nodeids = { 0 };

	if (!mask || store_find_node(loop.store, campaign, text))
		return;
	SCOPED(str) char *prefix = xstrndup(text, (size_t)(mask - text));

	store_nodeids_from(loop.store, campaign, prefix, &nodeids);
	STRV_EACH(nodeid, &nodeids) {
		SCOPED(str) char *masked = masked_copy(nodeid);

		if (str_equal(masked, text)) {
			cJSON_SetValuestring(given, nodeid);
			return;
		}
	}
}

void unmask_node_ids(struct request *request)
{
	JSON_EACH(param, request->params) {
		if (!is_choice("node|nodes|after|target|exclude", param->string))
			continue;
		unmask(request->scope.campaign, param);
		JSON_EACH(item, param)
			unmask(request->scope.campaign, item);
	}
}
