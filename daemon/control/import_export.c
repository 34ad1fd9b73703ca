/* import of an export. */
#include "common/clock.h"
#include "daemon/control/feed.h"
#include "daemon/control/maintenance.h"
#include "daemon/control/methods.h"
#include "daemon/import/export_reader.h"
#include "daemon/loop/masking.h"
#include "daemon/store/runs.h"

struct taking {
	struct request *request;
	struct export_reader export_reader;
};

static int take_line(void *taking, const char *line, struct err *e)
{
	return export_reader_add_line(&((struct taking *)taking)->export_reader, line, e);
}

static void on_ended(void *owner, const struct err *failure)
{
	SCOPED(mem) struct taking *taking = owner;
	struct scope view = { taking->export_reader.campaign, LATEST_VIEW };
	struct err e = failure ? *failure : (struct err){ 0 };

	if (failure || export_reader_finish(&taking->export_reader, &e) < 0) {
		if (e.kind == ERR_INPUT)
			err_format(&e, e.kind, "%s: %s",
				   json_first(json_get(taking->request->params, "files"))->valuestring, e.msg);
		import_discard_campaign(view.campaign, &e);
		request_fail(taking->request, &e);
	} else {
		/* An export of version 1.1 has the secrets of its options. */
		SCOPED(json) cJSON *first =
			store_run(loop.store, (struct scope){ .campaign = view.campaign, .run = 1 });

		masking_learn_from_params(json_get(first, "options"));
		maintenance_update_view(view);
		import_reply(taking->request, view, json_parse("{\"run\": 1, \"mismatches\": []}"));
	}
	export_reader_drop(&taking->export_reader);
}

void take_over_export(struct request *request)
{
	static const struct feed_handlers handlers = { take_line, on_ended };
	const char *name = json_str(request->params, "name");
	struct err e;

	if (json_count(request->params, "files") > 1 || json_get(request->params, "into")) {
		request_refuse(request, "an export is a whole campaign: import it alone, and without --into");
		return;
	}
	if (check_campaign_name(name, &e) < 0) {
		request_fail(request, &e);
		return;
	}
	struct taking *taking = xcalloc(1, sizeof *taking);

	*taking = (struct taking){ request,
				   { .store = loop.store,
				     .campaign = store_add_campaign(loop.store, name, wall_now()),
				     .runs = cJSON_CreateArray() } };
	feed_start(json_first(json_get(request->params, "files"))->valuestring, &handlers, taking);
}
