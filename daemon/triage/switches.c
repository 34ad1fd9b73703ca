#include "daemon/triage/switches.h"

#include <string.h>
#include <strings.h>

#include "common/embed.h"
#include "common/fs.h"
#include "common/regex.h"
#include "common/secrets.h"
#include "common/text.h"
#include "common/textfile.h"
#include "common/timefmt.h"
#include "daemon/core/diagnosis_search.h"
#include "proto/limits.h"

EMBED_FILE(KNOWN_SWITCHES, "daemon/triage/switches.rules");

static const char NAME_LETTERS[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_";

cJSON *switches_add(cJSON *changes, const char *key, const cJSON *value)
{
	JSON_EACH(change, changes)
		if (str_equal(json_str(change, "key"), key) &&
		    (value ? cJSON_Compare(json_get(change, "value"), value, true) : !json_get(change, "value")))
			return change;
	cJSON *change = json_push_object(changes);

	json_set_str(change, "key", key);
	json_set(change, "value", json_copy(value));
	return change;
}

static cJSON *add_value(const char *name, const char *text, const char *where, cJSON *changes, struct err *e)
{
	bool is_timeout = !strcasecmp(name, "timeout"), is_python = !strcasecmp(name, "python");
	bool is_unset = !strcasecmp(text, "unset");
	SCOPED(str) char *key =
		is_timeout || is_python ? xstrdup(is_timeout ? "timeout" : "python") : xasprintf("env.%s", name);
	double seconds = 0;

	if (is_timeout && !(parse_duration(text, &seconds) && seconds > 0))
		err_format(e, ERR_INPUT, "%s: '%.100s' is not a duration, such as 15m", where, text);
	else if (secret_name(name) && !is_unset)
		err_format(e, ERR_INPUT, "%s: %s seems to be a secret, and a finding would show its value", where,
			   name);
	else if (cJSON_GetArraySize(changes) >= MOST_CHANGES)
		err_format(e, ERR_INPUT, "%s: a diagnosis takes at most %d changes", where, MOST_CHANGES);
	else {
		SCOPED(json) cJSON *value = is_timeout               ? cJSON_CreateNumber(seconds)
					    : is_unset && !is_python ? NULL
								     : cJSON_CreateString(text);
		cJSON *change = switches_add(changes, key, value);

		json_set_bool(change, "apart", is_python || json_bool(change, "apart"));
		return change;
	}
	return NULL;
}

/* NULL unless it is "NAME=...". */
static char *name_in(const char *assignment)
{
	size_t length = strspn(assignment, NAME_LETTERS);

	return length && assignment[length] == '=' ? xstrndup(assignment, length) : NULL;
}

int switches_add_varied(const char *choice, cJSON *changes, struct err *e)
{
	SCOPED(str) char *name = name_in(choice);
	SCOPED(strv) struct strv values = { 0 };

	if (name)
		strv_split(&values, choice + strlen(name) + 1, ",");
	if (!values.count)
		return err_input(e, "--vary: '%.200s' is not NAME=VALUE[,VALUE...]; a value may be 'unset'", choice);
	STRV_EACH(value, &values) {
		cJSON *change = add_value(name, value, "--vary", changes, e);

		if (!change)
			return -1;
		json_set_str(change, "suits", "^");
	}
	return 0;
}

static char *next_field(char **line)
{
	return *line ? str_trim(strsep(line, ";\t")) : NULL;
}

static int parse_line(char *line, const char *where, cJSON *changes, struct err *e)
{
	SCOPED(strv) struct strv words = { 0 };
	const char *assignments = next_field(&line), *points_to = next_field(&line),
		   *suits = line ? str_or(str_trim(line), NULL) : NULL;
	SCOPED(regex) struct regex *pattern = suits ? regex_compile(suits, where, e) : NULL;
	bool is_apart = !strncasecmp(assignments, "apart ", strlen("apart "));

	if (suits && !pattern)
		return -1;
	if (!strv_split_words(&words, assignments + (is_apart ? strlen("apart ") : 0)) || !words.count)
		return err_input(e, "%s: '%.200s' is not NAME=VALUE", where, assignments);
	STRV_EACH(word, &words) {
		SCOPED(str) char *name = name_in(word);

		if (!name)
			return err_input(
				e, "%s: '%.200s' is not NAME=VALUE; a line is 'NAME=VALUE... ; POINTS TO ; REGEX'",
				where, word);
		cJSON *change = add_value(name, word + strlen(name) + 1, where, changes, e);

		if (!change)
			return -1;
		json_set_bool(change, "apart", is_apart || json_bool(change, "apart"));
		if (!json_get(change, "points_to"))
			json_set_str(change, "points_to", str_or(points_to, NULL));
		if (!json_get(change, "suits"))
			json_set_str(change, "suits", suits);
	}
	return 0;
}

int switches_parse(char *text, const char *name, cJSON *changes, struct err *e)
{
	long number = 0;

	for (char *line; (line = text_next_line(&text));) {
		SCOPED(str) char *where = xasprintf("%s, line %ld", name, ++number);

		line = str_trim(line);
		if (line[strspn(line, ";\t ")] && *line != '#' && parse_line(line, where, changes, e) < 0)
			return -1;
	}
	return 0;
}

int switches_read(const struct run_spec *spec, const char *home, cJSON *changes, struct err *e)
{
	SCOPED(str) char *usual = xasprintf("%s/switches.rules", home);
	SCOPED(str) char *known = xstrdup(KNOWN_SWITCHES);
	SCOPED(buf) struct buf text = { 0 };
	const char *path = str_or(spec->switches, fs_exists(usual) ? usual : NULL);

	STRV_EACH(choice, &spec->vary)
		if (switches_add_varied(choice, changes, e) < 0)
			return -1;
	if (path &&
	    (textfile_read(path, MAX_RULES_BYTES, &text, e) < 0 || switches_parse(text.data, path, changes, e) < 0))
		return -1;
	json_set_str(switches_add(changes, "timeout", NULL), "points_to", "a test that is slow, not hung");
	return switches_parse(known, "the known switches", changes, e);
}

char *change_in_words(const cJSON *change)
{
	const char *key = str_or(json_str(change, "key"), "?"),
		   *name = key + (str_starts(key, "env.") ? strlen("env.") : 0);
	const cJSON *value = json_get(change, "value");

	if (cJSON_IsNumber(value))
		return xasprintf("a limit of %s", format_duration(value->valuedouble).text);
	return value ? xasprintf("%s=%s", name, str_or(value->valuestring, "")) : xasprintf("%s unset", name);
}
