#include "daemon/engine/discover.h"

#include "daemon/engine/freeze.h"
#include "daemon/intake/launch.h"

struct discover {
	const struct place *place;
	struct discovery discovery;
};

static struct discovery *discovery_in(const struct place *place)
{
	struct discover *discover = place->run->discover;

	return discover && discover->place == place ? &discover->discovery : NULL;
}

bool discover_is_in(const struct place *place)
{
	return discovery_in(place);
}

bool discover_may_use(const struct place *place)
{
	return place->run->phase == RUN_UNDISCOVERED || discovery_in(place);
}

static void end(struct run *run, enum phase_event event)
{
	discovery_drop(&run->discover->discovery);
	free(run->discover);
	run->discover = NULL;
	run_step_phase(run, event);
}

cJSON *discover_next(struct place *place)
{
	struct run *run = place->run;

	if (!run->discover) {
		SCOPED(json) cJSON *request = launch_discovery_request(run->project, &run->settings);

		run->discover = xcalloc(1, sizeof *run->discover);
		run->discover->place = place;
		discovery_init(&run->discover->discovery, request);
		run_step_phase(run, PHASE_BEGIN);
	}
	struct discovery *discovery = &run->discover->discovery;

	if (!discovery_is_over(discovery))
		return discovery_next_job(discovery);
	if (discovery->problem && launch_is_varied(json_get(run->project, "variation")))
		run->cannot_start = true;
	else if (discovery->problem)
		run_halt(run, REASON_PREFLIGHT_FAILED, "%s; mend that and resume, or cancel", discovery->problem);
	else
		freeze_begin(run, discovery);
	end(run, discovery->problem ? PHASE_GIVE_UP : PHASE_FINISH);
	return NULL;
}

void discover_hear(struct place *place, const struct message *message)
{
	if (discovery_in(place))
		discovery_hear(discovery_in(place), message);
}

void discover_abandon(struct place *place)
{
	if (discovery_in(place))
		end(place->run, PHASE_GIVE_UP);
}

const char *discover_file(const struct place *place)
{
	const struct discovery *discovery = discovery_in(place);

	return discovery && discovery->current >= 0 ? discovery->files[discovery->current].path : NULL;
}
