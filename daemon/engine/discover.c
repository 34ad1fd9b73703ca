/* Discovery in one of a run's slots. */
#include "common/text.h"
#include "daemon/engine/slot.h"
#include "daemon/intake/launch.h"

void discover_begin(struct slot *slot)
{
	struct run *run = slot->run;

	if (!run->discovery) {
		SCOPED(json) cJSON *request =
			launch_discovery_request(run->project, run->settings.is_session, run->settings.goes_on);

		run->discovery = xcalloc(1, sizeof *run->discovery);
		run->discoverer = slot;
		discovery_init(run->discovery, request);
	}
	if (discovery_is_over(run->discovery))
		discover_settle(slot);
	else
		slot->current = batch_start(slot, ROLE_DISCOVERY, discovery_next_job(run->discovery));
}

void discover_hear(struct slot *slot, const cJSON *message)
{
	struct run *run = slot->run;

	if (run->discoverer != slot)
		return;
	discovery_hear(run->discovery, message);
	if (str_equal(json_str(message, "type"), "ended") && slot->holding->kind == ON_CPU)
		discover_settle(slot);
}

void discover_settle(struct slot *slot)
{
	struct run *run = slot->run;

	if (run->discoverer != slot || !discovery_is_over(run->discovery))
		return;
	if (!run->discovery->problem) {
		freeze_begin(run);
		return;
	}
	run_halt(run, "preflight_failed", "%s; mend that and resume, or cancel", run->discovery->problem);
	discover_abandon(slot);
}

void discover_abandon(struct slot *slot)
{
	struct run *run = slot->run;

	if (run->discoverer != slot)
		return;
	discovery_drop(run->discovery);
	free(run->discovery);
	run->discovery = NULL;
	run->discoverer = NULL;
}
