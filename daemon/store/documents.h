/* documents.h - reading and writing the structs of daemon/model, which are stored as JSON documents of a run. */
#pragma once

#include "daemon/model/build.h"
#include "daemon/model/origins.h"
#include "daemon/model/run_spec.h"
#include "daemon/store/runs.h"

/* The run's options with their origins. They are empty if there is no such run. */
struct run_spec store_spec(struct store *store, struct scope run);

/* The options themselves are a column of the run, which store_add_run and store_set_options write. */
void store_put_option_origins(struct store *store, struct scope run, const struct run_spec *spec);

/* The build comes without its environment, which is in a file of its own. */
struct build store_build(struct store *store, struct scope run, const struct run_spec *spec);
struct run_plan store_plan(struct store *store, struct scope run);
void store_put_work(struct store *store, struct scope run, const struct build *build, const struct run_plan *plan,
		    const struct choice *choice);

/* Fills *choice, which must be zeroed. Returns false if it cannot be read. */
bool store_choice(struct store *store, struct scope run, struct choice *choice);

/* NULL until the run's discovery is over. */
struct origins *store_origins(struct store *store, struct scope run);
void store_put_origins(struct store *store, struct scope run, const struct origins *origins);
