#include "daemon/report/spec_origins.h"

#include "daemon/report/report.h"

/* Returns the FILE:LINE of each of the option's entries in spec_lines. */
static struct strv places_of(const struct run_spec *spec, enum option_id id)
{
	SCOPED(str) char *prefix = xasprintf("%s=", KEY_OF(id));
	struct strv places = { 0 };

	STRV_EACH(line, &spec->spec_lines)
		if (str_starts(line, prefix))
			strv_push(&places, line + strlen(prefix));
	return places;
}

static char *describe_origin(const struct run_spec *spec, enum option_id id)
{
	enum option_origin origin = spec->origin[id];
	SCOPED(strv) struct strv places = places_of(spec, id);

	if (origin == ORIGIN_DEFAULT || origin == ORIGIN_DAEMON)
		return xstrdup("default");
	if (origin == ORIGIN_INHERITED)
		return xstrdup("an earlier run");
	/* `campaign set` has replaced the file's value, unless this is a list that it adds to. */
	if (origin == ORIGIN_COMMAND_LINE && (RUN_OPTIONS[id].flags & (SETTABLE | APPENDS_IN_SET)) == SETTABLE)
		strv_drop(&places);
	if (origin == ORIGIN_COMMAND_LINE && (!places.count || RUN_OPTIONS[id].flags & SETTABLE) &&
	    !strv_contains(&places, "command line"))
		strv_push(&places, "command line");
	return places.count ? strv_join(&places, ", ") : xstrdup("a spec");
}

static bool used_project_file(const struct run_spec *spec)
{
	STRV_EACH(line, &spec->spec_lines)
		if (strstr(line, "campaign.yaml:") || strstr(line, "campaign.yml:"))
			return true;
	return false;
}

cJSON *spec_with_origins(const struct run_spec *spec, const cJSON *wanted)
{
	cJSON *options = spec_of_options(spec->json);

	if (wanted ? cJSON_IsFalse(wanted) : !used_project_file(spec))
		return options;
	cJSON *origins = cJSON_CreateObject();

	JSON_EACH(option, options) {
		enum option_id id = option_of_key(option->string)->id;
		SCOPED(str) char *origin =
			describe_origin(spec, id == OPT_paths && run_spec_has(spec, OPT_nodes) ? OPT_nodes : id);

		json_set_str(origins, option->string, origin);
	}
	json_set(options, "origins", origins);
	return options;
}
