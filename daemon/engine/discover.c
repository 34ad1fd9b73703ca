#include "daemon/engine/discover.h"

#include "daemon/engine/save_manifest.h"
#include "daemon/intake/launch.h"

struct discover {
	const struct slot_context *context;
	struct discovery discovery;
};

static struct discovery *discovery_in(const struct slot_context *context)
{
	struct discover *discover = context->run->discover;

	return discover && discover->context == context ? &discover->discovery : NULL;
}

bool discover_is_in(const struct slot_context *context)
{
	return discovery_in(context);
}

bool discover_may_use(const struct slot_context *context)
{
	return context->run->phase == RUN_UNDISCOVERED || discovery_in(context);
}

static void end(struct run *run, enum phase_event event)
{
	discovery_drop(&run->discover->discovery);
	free(run->discover);
	run->discover = NULL;
	run_step_phase(run, event);
}

cJSON *discover_next(struct slot_context *context)
{
	struct run *run = context->run;

	if (!run->discover) {
		struct collect_request request = launch_discovery_request(&run->plan, &run->settings);

		run->discover = xcalloc(1, sizeof *run->discover);
		run->discover->context = context;
		discovery_init(&run->discover->discovery, &request);
		run_step_phase(run, PHASE_BEGIN);
	}
	struct discovery *discovery = &run->discover->discovery;

	if (!discovery_is_over(discovery)) {
		SCOPED(collect_request) struct collect_request pass = discovery_next_pass(discovery);

		return collect_request_discovery_job(&pass);
	}
	if (discovery->problem && variation_changes_process(&run->plan.variation))
		run->cannot_start = true;
	else if (discovery->problem)
		run_halt(run, REASON_PREFLIGHT_FAILED, "%s; mend that and resume, or cancel", discovery->problem);
	else
		save_manifest_begin(run, discovery);
	end(run, discovery->problem ? PHASE_GIVE_UP : PHASE_FINISH);
	return NULL;
}

void discover_hear(struct slot_context *context, const struct message *message)
{
	if (discovery_in(context))
		discovery_on_message(discovery_in(context), message);
}

void discover_abandon(struct slot_context *context)
{
	if (discovery_in(context))
		end(context->run, PHASE_GIVE_UP);
}

const char *discover_file(const struct slot_context *context)
{
	const struct discovery *discovery = discovery_in(context);

	return discovery && discovery->current >= 0 ? discovery->files[discovery->current].path : NULL;
}
