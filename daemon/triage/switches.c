#include "daemon/triage/switches.h"

#include "common/embed.h"
#include "common/fs.h"
#include "common/regex.h"
#include "common/secrets.h"
#include "common/textfile.h"
#include "common/timefmt.h"
#include "daemon/core/diagnosis_search.h"
#include "proto/limits.h"

EMBED_FILE(KNOWN_SWITCHES, "daemon/triage/switches.rules");

static const char NAME_LETTERS[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_";

/* clang-format off */
#define OWN(member) FIELD(struct trial_change, member)
const struct field TRIAL_CHANGE_FIELDS[] = {
	OWN(key), FIELD_AS("value", struct trial_change, text), SPARSE_FIELD_AS("value", struct trial_change, seconds),
	OWN(points_to), OWN(suits), OWN(apart), OWN(likely), OWN(earlier), OWN(has_passed), OWN(likelihood), { 0 }
};
/* clang-format on */

void change_set_text(const char **field, const char *text)
{
	mem_drop(field);
	*field = xstrdup(text);
}

void trial_changes_drop(struct trial_changes *changes)
{
	ARRAY_EACH(change, changes->items, changes->count)
		codec_drop(TRIAL_CHANGE_FIELDS, change);
	free(changes->items);
}

struct trial_change *switches_add(struct trial_changes *changes, const struct trial_change *wanted)
{
	ARRAY_EACH(change, changes->items, changes->count)
		if (str_equal(change->key, wanted->key) && str_equal(change->text, wanted->text) &&
		    change->seconds == wanted->seconds)
			return change;
	struct trial_change *change = ARRAY_PUSH(changes->items, changes->count);

	codec_copy(TRIAL_CHANGE_FIELDS, change, wanted);
	return change;
}

const char *change_variable(const struct trial_change *change)
{
	return str_starts(change->key, "env.") ? change->key + strlen("env.") : NULL;
}

/* Adds the change NAME=TEXT. `hints` has the `points_to`, `suits` and `apart` of its line. */
static int add_value(const char *name, const char *text, struct trial_change hints, const char *where,
		     struct trial_changes *changes, struct err *e)
{
	SCOPED(str) char *variable = xasprintf("env.%s", name);
	struct trial_change wanted = { .key = variable, .text = strcasecmp(text, "unset") ? text : NULL };

	if (!strcasecmp(name, "python"))
		wanted = (struct trial_change){ .key = "python", .text = text, .apart = true };
	if (!strcasecmp(name, "timeout")) {
		wanted = (struct trial_change){ .key = "timeout" };
		if (!parse_duration(text, &wanted.seconds) || !(wanted.seconds > 0))
			return err_input(e, "%s: '%.100s' is not a duration, such as 15m", where, text);
	}
	if (secret_name(name) && wanted.text)
		return err_input(e, "%s: %s seems to be a secret, and a finding would show its value", where, name);
	if (changes->count >= MOST_CHANGES)
		return err_input(e, "%s: a diagnosis takes at most %d changes", where, MOST_CHANGES);
	struct trial_change *change = switches_add(changes, &wanted);

	change->apart |= hints.apart;
	if (!change->points_to)
		change->points_to = xstrdup(hints.points_to);
	if (!change->suits)
		change->suits = xstrdup(hints.suits);
	return 0;
}

/* Returns the NAME of "NAME=...", or NULL if the text has another form. */
static char *name_in(const char *assignment)
{
	size_t length = strspn(assignment, NAME_LETTERS);

	return length && assignment[length] == '=' ? xstrndup(assignment, length) : NULL;
}

int switches_add_varied(const char *choice, struct trial_changes *changes, struct err *e)
{
	SCOPED(str) char *name = name_in(choice);
	SCOPED(strv) struct strv values = { 0 };

	if (name)
		strv_split(&values, choice + strlen(name) + 1, ",");
	if (!values.count)
		return err_input(e, "--vary: '%.200s' is not NAME=VALUE[,VALUE...]; a value may be 'unset'", choice);
	STRV_EACH(value, &values)
		if (add_value(name, value, (struct trial_change){ .suits = "^" }, "--vary", changes, e) < 0)
			return -1;
	return 0;
}

static char *next_field(char **line)
{
	return *line ? str_trim(strsep(line, ";\t")) : NULL;
}

static int parse_line(char *line, const char *where, struct trial_changes *changes, struct err *e)
{
	SCOPED(strv) struct strv words = { 0 };
	const char *assignments = next_field(&line), *points_to = str_or(next_field(&line), NULL);
	const char *suits = line ? str_or(str_trim(line), NULL) : NULL;
	SCOPED(regex) struct regex *pattern = suits ? regex_compile(suits, where, e) : NULL;
	bool is_apart = !strncasecmp(assignments, "apart ", strlen("apart "));
	struct trial_change hints = { .points_to = points_to, .suits = suits, .apart = is_apart };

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
		if (add_value(name, word + strlen(name) + 1, hints, where, changes, e) < 0)
			return -1;
	}
	return 0;
}

int switches_parse(char *text, const char *name, struct trial_changes *changes, struct err *e)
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

int switches_read(const struct run_spec *spec, const char *home, struct trial_changes *changes, struct err *e)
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
	switches_add(changes, &(struct trial_change){ .key = "timeout", .points_to = "a test that is slow, not hung" });
	return switches_parse(known, "the known switches", changes, e);
}

char *changes_in_words(const cJSON *changes, const char *effect, const char *separator)
{
	SCOPED(strv) struct strv words = { 0 };

	JSON_EACH(change, changes) {
		const char *key = str_or(json_str(change, "key"), "?");
		const char *name = str_starts(key, "env.") ? key + strlen("env.") : key;
		const cJSON *value = json_get(change, "value");

		if (!str_equal(json_str(change, "effect"), effect))
			continue;
		if (cJSON_IsNumber(value))
			strv_push_owned(&words, xasprintf("a limit of %s", format_duration(value->valuedouble).text));
		else if (value)
			strv_push_owned(&words, xasprintf("%s=%s", name, str_or(value->valuestring, "")));
		else
			strv_push_owned(&words, xasprintf("%s unset", name));
	}
	return strv_join(&words, separator);
}
