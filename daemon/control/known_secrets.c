#include "daemon/control/known_secrets.h"

#include <string.h>
#include <unistd.h>

#include "common/fs.h"
#include "common/index.h"
#include "common/secrets.h"
#include "common/text.h"
#include "daemon/control/methods.h"
#include "daemon/intake/environment.h"
#include "daemon/intake/launch.h"
#include "daemon/loop/masking.h"
#include "daemon/store/journal.h"
#include "daemon/store/runs.h"
#include "proto/commands.h"
#include "proto/option_secrets.h"

enum { LARGEST_NOTE = 64 << 20 };
#define NOTE_NAME "secrets"
/* The note of version 1.1 is a bare array, and lacks the secrets of options. */
#define NOTE_KEY "runs"

struct search {
	cJSON *lists; /* one for each run whose secrets are new */
	struct string_index seen;
};

static void read_environment(struct search *search, const char *path, const cJSON *options)
{
	SCOPED(strv) struct strv env = { 0 };
	SCOPED(strv) struct strv secrets = { 0 };
	struct err ignored;

	if (path)
		environment_load(path, &env, &ignored);
	secrets_of(&env, &secrets);
	secrets_of_options(options, &secrets);
	SCOPED(str) char *joined = strv_join(&secrets, "\n");

	if (secrets.count && !(*string_index_at(&search->seen, joined))++)
		cJSON_AddItemToArray(search->lists, json_from_strv(&secrets));
}

static cJSON *stored_secrets(const char *home)
{
	struct search search = { .lists = cJSON_CreateArray() };
	struct err ignored; /* The store has just been opened, and its failures are reported where it is written. */
	SCOPED(store) struct store *reader = store_open_reader(home, &ignored);
	SCOPED(json) cJSON *runs = reader ? store_all_options(reader) : NULL;
	SCOPED(strv) struct strv names = { 0 };

	JSON_EACH(run, runs) {
		long campaign = json_int(run, "campaign", 0);
		SCOPED(str) char *path =
			campaign ? artifact_path(home, campaign, (int)json_int(run, "number", 0), "environment") : NULL;

		read_environment(&search, path, json_get(run, "options"));
	}
	fs_list(home, &names);
	STRV_EACH(name, &names) {
		SCOPED(str) char *path = xasprintf("%s/%s", home, name);

		if (str_starts(name, "series-"))
			read_environment(&search, path, NULL);
	}
	string_index_drop(&search.seen);
	cJSON *note = cJSON_CreateObject();

	json_set(note, NOTE_KEY, search.lists);
	return note;
}

void known_secrets_recall(const char *home)
{
	SCOPED(str) char *path = xasprintf("%s/" NOTE_NAME, home);
	SCOPED(buf) struct buf note = { 0 };
	struct err ignored;

	fs_read(path, LARGEST_NOTE, &note, &ignored);
	unlink(path);
	SCOPED(json) cJSON *noted = json_parse(note.data);
	SCOPED(json) cJSON *found = json_get(noted, NOTE_KEY) ? NULL : stored_secrets(home);

	JSON_EACH(list, json_get(found ? found : noted, NOTE_KEY)) {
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

	fs_write_cache(path, note);
}

static int refuse_mask(const char *where, struct err *e)
{
	return err_input(
		e,
		"%s has " SECRET_MASK
		" in place of a secret, as a spec or a report shows it: give the real value, on the command line or in the spec",
		where);
}

int refuse_masked_secrets(const cJSON *params, struct err *e)
{
	JSON_EACH(option, params)
		if (option_has_masked_secret(option))
			return refuse_mask(option->string, e);
	JSON_EACH(assignment, option_value(params, OPT_env))
		if (text_has_masked_secret(assignment->valuestring))
			return refuse_mask(assignment->valuestring, e);
	return 0;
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
	const struct command *command = command_find(request->method->name);

	JSON_EACH(param, request->params) {
		const struct option *argument = command_find_argument(command, param->string);
		const struct option *option = argument ? argument : command_find_option(command, param->string);

		if (!option || !(option->flags & NAMES_TEST_ID))
			continue;
		unmask(request->scope.campaign, param);
		JSON_EACH(item, param)
			unmask(request->scope.campaign, item);
	}
}
