#include "daemon/engine/discover.h"

#include "daemon/engine/run_private.h"
#include "daemon/engine/save_manifest.h"
#include "daemon/intake/launch.h"

struct discover {
	const struct slot_context *context;
	struct discovery discovery;
};

bool discover_is_in(const struct slot_context *context)
{
	return context->run->discover && context->run->discover->context == context;
}

static void end(struct run *run, enum phase_event event)
{
	discovery_drop(&run->discover->discovery);
	free(run->discover);
	run->discover = NULL;
	run_step_phase(run, event);
}

bool discover_next(struct slot_context *context, struct collect_request *pass)
{
	struct run *run = context->run;

	if (!run->discover) {
		struct collect_request request = launch_discovery_request(&run->plan, &run->settings);
		/* A trial has the files of the diagnosis that started it. */
		struct grouping_rules rules =
			launch_grouping_rules(&run_root(run)->plan, &run->settings, &run->record.placement);

		run->discover = xcalloc(1, sizeof *run->discover);
		run->discover->context = context;
		discovery_init(&run->discover->discovery, &request, &rules);
		run_step_phase(run, PHASE_BEGIN);
	}
	struct discovery *discovery = &run->discover->discovery;

	if (!discovery_is_over(discovery)) {
		*pass = discovery_next_pass(discovery);
		return true;
	}
	if (discovery->problem && (variation_changes_process(&run->plan.variation) || run->plan.variation.build_folder))
		run->cannot_start = true;
	else if (discovery->problem)
		run_halt(
			run, REASON_PREFLIGHT_FAILED,
			"%s. If the cause is in the project, fix it and run 'campaign resume %ld'; if it is in the arguments, cancel and submit again",
			discovery->problem, run->scope.campaign);
	else
		save_manifest_begin(run, discovery);
	end(run, discovery->problem ? PHASE_GIVE_UP : PHASE_FINISH);
	return false;
}

void discover_handle_message(struct slot_context *context, const struct message *message)
{
	if (discover_is_in(context))
		discovery_on_message(&context->run->discover->discovery, message);
}

void discover_handle_fault(struct slot_context *context)
{
	if (discover_is_in(context) && judge_restarts_discovery(&context->run->disturbed_discoveries))
		end(context->run, PHASE_GIVE_UP);
}

void discover_abandon(struct slot_context *context)
{
	if (discover_is_in(context))
		end(context->run, PHASE_GIVE_UP);
}

const struct discovery *discover_state(const struct slot_context *context)
{
	return discover_is_in(context) ? &context->run->discover->discovery : NULL;
}

const char *discover_file(const struct slot_context *context)
{
	const struct discovery *discovery = discover_state(context);

	return discovery && discovery->current >= 0 ? discovery->files[discovery->current].path : NULL;
}
