/* Finding campaigns, runs and tests by what users call them, and checking what may be done with them now. */
#include "common/clock.h"
#include "daemon/service/run_status.h"
#include "daemon/service/service.h"
#include "daemon/store/events.h"
#include "daemon/store/journal.h"
#include "daemon/store/view.h"

enum { LONGEST_NAME = 200 };

/* Of several live campaigns, one that holds a device comes first, and then the newest. */
static int find_default(bool changes_it, struct scope *scope, struct err *e)
{
	SCOPED(buf) struct buf live = { 0 };
	struct run_view best = { 0 };
	long chosen = 0;
	int campaigns = 0;

	RUN_EACH(run) {
		struct run_view now = run_view(run);

		if (run == run_find((struct scope){ run_scope(run).campaign, LATEST_VIEW })) {
			buf_printf(&live, "%s%ld", live.len ? ", " : "", run_scope(run).campaign);
			campaigns++;
		}
		if (!chosen ||
		    (now.holds_devices == best.holds_devices ? now.created > best.created : now.holds_devices)) {
			chosen = run_scope(run).campaign;
			best = now;
		}
	}
	if (changes_it && campaigns > 1)
		return err_input(e, "several campaigns are unfinished (%.500s): say which", live.data);
	*scope = (struct scope){ chosen ? chosen : store_newest_campaign(loop.store), LATEST_VIEW };
	return scope->campaign ? 0 : err_input(e, "there is no campaign yet: start one with 'campaign submit'");
}

int find_scope(const char *given, bool changes_it, struct scope *scope, struct err *e)
{
	if (!given)
		return find_default(changes_it, scope, e);
	SCOPED(str) char *name = xstrndup(given, strcspn(given, ":"));
	const char *colon = strchr(given, ':');
	long number = LATEST_VIEW;

	*scope = (struct scope){ store_find_campaign(loop.store, name), LATEST_VIEW };
	SCOPED(json) cJSON *campaign = store_campaign(loop.store, scope->campaign);
	long runs = json_int(campaign, "runs", 0);

	if (!runs)
		return err_input(e, "there is no campaign '%s': 'campaign list' shows them all", name);
	if (colon && (!str_to_long(colon + 1, &number) || number < 1 || number > runs))
		return err_input(e, "campaign %s has no run '%s': it has %ld run%s", name, colon + 1, runs,
				 plural(runs));
	scope->run = (int)number;
	return 0;
}

long find_node(struct store *store, long campaign, const char *nodeid, struct err *e)
{
	long node = store_find_node(store, campaign, nodeid + (str_starts(nodeid, "./") ? 2 : 0));

	if (!node)
		err_format(e, ERR_INPUT,
			   "campaign %ld has no test '%.500s': 'campaign results %ld --regex RE' finds ids", campaign,
			   nodeid, campaign);
	return node;
}

struct run *find_live_run(struct scope scope, struct err *e)
{
	long campaign = scope.campaign;
	struct run *run =
		run_find((struct scope){ campaign, scope.run ? scope.run : store_main_run(loop.store, campaign) });

	if (run)
		return run;
	SCOPED(json) cJSON *status = status_of(scope);

	if (campaign_is_planned(campaign))
		err_format(e, ERR_INPUT,
			   "campaign %ld has not begun yet: cancel it, or submit it again with other options",
			   campaign);
	else
		err_format(e, ERR_INPUT,
			   "campaign %ld is %s, so there is nothing to change; 'campaign rerun %ld' adds a run",
			   campaign, str_or(json_str(status, "state"), "gone"), campaign);
	return NULL;
}

int check_campaign_name(const char *name, struct err *e)
{
	SCOPED(buf) struct buf printable = { 0 };

	if (!name)
		return 0;
	text_add_printable(&printable, name, false);
	if (!*name || *name == '-' || !name[strspn(name, "0123456789")] || strchr(name, ':') ||
	    !str_equal(name, buf_str(&printable)) || strlen(name) > LONGEST_NAME)
		return err_input(
			e,
			"--name: '%.300s' is not valid: a name is up to %d printable characters, is not a number, has no ':' "
			"and does not start with '-'",
			buf_str(&printable), LONGEST_NAME);
	long number = store_find_campaign(loop.store, name);

	if (number)
		return err_input(e, "--name: '%s' is the name of campaign %ld: choose another, or use 'campaign rerun'",
				 name, number);
	return 0;
}

int check_no_live_run(long campaign, enum run_kind kind, struct err *e)
{
	SCOPED(json) cJSON *row = store_campaign(loop.store, campaign);

	if (!json_int(row, "runs", 0))
		return err_input(e, "campaign %ld has been removed", campaign);
	if (store_staged_run(loop.store, campaign) || store_view_is_stale(loop.store, campaign))
		return err_input(e, "the results of campaign %ld are being changed: try again in a moment", campaign);
	if (campaign_is_planned(campaign))
		return err_input(e, "campaign %ld has not begun yet: 'campaign cancel %ld' calls it off", campaign,
				 campaign);
	RUN_EACH(run)
		if (run_is_named(run, (struct scope){ campaign, LATEST_VIEW }) &&
		    (kind == KIND_PRIMARY || (run_kind_counts(kind) && run_kind_counts(run_view(run).kind))))
			return err_input(
				e,
				"run %d of campaign %ld is still live (%s): let it finish, or use 'campaign cancel %ld:%d'",
				run_scope(run).run, campaign, run_state_name(run_view(run).state), campaign,
				run_scope(run).run);
	return 0;
}

bool campaign_is_planned(long campaign)
{
	SCOPED(json) cJSON *row = store_campaign(loop.store, campaign);

	return json_get(row, "planned_at");
}

bool has_come_to_rest(struct scope scope)
{
	RUN_EACH(run)
		if (run_is_named(run, scope) &&
		    (run_view(run).state != RUN_HALTED || run_view(run).record->control.intent != INTENT_HALT))
			return false;
	SCOPED(json) cJSON *status = loop.outage || loop.is_locked_out ? status_of(scope) : NULL;

	if (campaign_is_planned(scope.campaign))
		return false;
	return !status || run_state_ends_waiting(run_state_parse(json_str(status, "state")));
}

void log_event(struct scope run, const char *type, const char *message)
{
	SCOPED(json) cJSON *data = cJSON_CreateObject();

	json_set_str(data, "message", message);
	store_add_event(loop.store, run, wall_now(), type, 0, data);
}
