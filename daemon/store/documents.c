#include "daemon/store/documents.h"

struct run_spec store_spec(struct store *store, struct scope run)
{
	SCOPED(json) cJSON *row = store_run(store, run);
	SCOPED(json) cJSON *origins = store_document(store, run, "option_origins");
	struct run_spec spec = run_spec_of(json_get(row, "options"));

	run_spec_decode_origins(&spec, origins);
	return spec;
}

void store_put_option_origins(struct store *store, struct scope run, const struct run_spec *spec)
{
	SCOPED(json) cJSON *origins = run_spec_encode_origins(spec);

	store_put_document(store, run, "option_origins", origins);
}

static bool read_document(struct store *store, struct scope run, const char *name, const struct field *table,
			  void *value)
{
	SCOPED(json) cJSON *document = store_document(store, run, name);

	codec_decode(table, value, document);
	return document;
}

struct build store_build(struct store *store, struct scope run, const struct run_spec *spec)
{
	struct build build = { 0 };

	read_document(store, run, "project", BUILD_FIELDS, &build);
	/* An imported run, and any that a release up to 1.2 stored, has these only among its options. */
	if (!build.dir) {
		build.dir = xstrdup(spec->dir);
		build.python = xstrdup(spec->python);
	}
	return build;
}

struct run_plan store_plan(struct store *store, struct scope run)
{
	struct run_plan plan = { 0 };

	read_document(store, run, "project", RUN_PLAN_FIELDS, &plan);
	return plan;
}

void store_put_work(struct store *store, struct scope run, const struct build *build, const struct run_plan *plan,
		    const struct choice *choice)
{
	SCOPED(json) cJSON *project = codec_encode(BUILD_FIELDS, build, cJSON_CreateObject());
	SCOPED(json) cJSON *chosen = codec_encode(CHOICE_FIELDS, choice, cJSON_CreateObject());

	store_put_document(store, run, "project", codec_encode(RUN_PLAN_FIELDS, plan, project));
	store_put_document(store, run, "choice", chosen);
}

bool store_choice(struct store *store, struct scope run, struct choice *choice)
{
	return read_document(store, run, "choice", CHOICE_FIELDS, choice);
}

struct origins *store_origins(struct store *store, struct scope run)
{
	SCOPED(json) cJSON *stored = store_document(store, run, "origins");

	return stored ? origins_decode(stored) : NULL;
}

void store_put_origins(struct store *store, struct scope run, const struct origins *origins)
{
	SCOPED(json) cJSON *stored = origins_encode(origins);

	store_put_document(store, run, "origins", stored);
}
