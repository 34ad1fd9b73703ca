#include "daemon/intake/undo.h"

#include "common/fs.h"
#include "proto/commands.h"

enum option_id undone_option(const cJSON *param)
{
	const struct option *option = command_find_option(command_find("set"), param->string);

	return option ? option->undoes : OPT_NONE;
}

static char *absolute_test(const char *dir, const char *given)
{
	SCOPED(str) char *copy = xstrdup(given);

	return path_absolute(dir, text_trim_pasted(copy));
}

/* An excluded test may be spelled in any way that means the same, and a --timeout-for rule by its pattern alone. */
static bool names_entry(const struct run_spec *spec, enum option_id id, const char *named, const char *entry)
{
	if (id == OPT_exclude) {
		SCOPED(str) char *left = absolute_test(spec->dir, named);
		SCOPED(str) char *right = absolute_test(spec->dir, entry);

		return str_equal(left, right);
	}
	return str_equal(named, entry) ||
	       (id == OPT_timeout_for && str_starts(entry, named) && strrchr(entry, '=') == entry + strlen(named));
}

/* The index of the first entry of the option that `named` stands for, or -1. */
static long find_entry(const struct run_spec *spec, enum option_id id, const char *named)
{
	const struct strv *entries = run_spec_entries(spec, id);

	for (size_t i = 0; i < entries->count; i++)
		if (names_entry(spec, id, named, entries->items[i]))
			return (long)i;
	return -1;
}

int undo_check(const struct run_spec *spec, const cJSON *params, struct err *e)
{
	JSON_EACH(param, params) {
		const struct option *option = &RUN_OPTIONS[undone_option(param)];

		if (!option->id)
			continue;
		/* For a repeatable option the two together replace entries. */
		if (!option->many && cJSON_IsTrue(param) && option_value(params, option->id))
			return err_input(e, "give --%s or --no-%s, not both", option->name, option->name);
		JSON_EACH(named, param)
			if (find_entry(spec, option->id, named->valuestring) < 0)
				return err_input(
					e,
					"--no-%s: the run has no --%s '%.300s'; name one as 'campaign spec' shows it, "
					"or none to take them all back",
					option->name, option->name, named->valuestring);
	}
	return 0;
}

void undo_options(struct run_spec *spec, const cJSON *params)
{
	JSON_EACH(param, params) {
		enum option_id id = undone_option(param);

		if (!id)
			continue;
		JSON_EACH(named, param)
			for (long index; (index = find_entry(spec, id, named->valuestring)) >= 0;)
				run_spec_remove_entry(spec, id, (size_t)index);
		if (cJSON_IsTrue(param) || (cJSON_IsArray(param) && !run_spec_entries(spec, id)->count))
			run_spec_remove(spec, id);
	}
}
