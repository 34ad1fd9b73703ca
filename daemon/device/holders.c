#include "daemon/device/holders.h"

#include <math.h>
#include <unistd.h>

#include "common/text.h"
#include "daemon/device/gpus.h"
#include "daemon/device/loans.h"
#include "daemon/device/shared_health.h"
#include "daemon/device/users.h"

/* A loan of this daemon's is shown as a colleague's would be. */
static struct peers_view view_of(size_t entry)
{
	struct peers_view view = peers_view(entry);
	const struct loan *loan = loans_held(entry);

	if (loan) {
		view.holder = (struct lock_holder){ .exists = true, .pid = view.holder.pid, .uid = geteuid() };
		view.gpu_owner_info = (struct gpu_owner_info){ .is_loan = true, .until = loan->until };
	}
	if (loans_recall(entry)) {
		view.recall = loans_recall(entry);
		view.borrower = geteuid();
	}
	return view;
}

/* Its time is absolute, since a run's detail is stored whenever it changes. */
static char *word_holder(const struct peers_view *view)
{
	const struct gpu_owner_info *gpu_owner_info = &view->gpu_owner_info;
	struct buf text = { 0 };

	buf_printf(&text, "%s by %s", gpu_owner_info->is_loan ? "borrowed" : "held",
		   view->holder.uid < 0 ? "another user" : user_name(view->holder.uid).text);
	if (gpu_owner_info->campaign)
		buf_printf(&text, " for campaign %ld", gpu_owner_info->campaign);
	else if (!gpu_owner_info->is_loan && view->holder.pid)
		buf_printf(&text, " as pid %ld", view->holder.pid);
	if (gpu_owner_info->name)
		buf_printf(&text, " (%s)", gpu_owner_info->name);
	if (gpu_owner_info->until > 0)
		buf_printf(&text, ", %s %.16sZ", gpu_owner_info->is_loan ? "until" : "ETA",
			   format_rfc3339(60 * ceil(gpu_owner_info->until / 60)).text);
	if (gpu_owner_info->campaign)
		buf_printf(&text, ", %s --lend", gpu_owner_info->lends ? "with" : "without");
	return buf_take(&text);
}

static char *word_fence(size_t entry, const struct peers_view *view)
{
	if (gpus[entry].facts.health.fenced || !shared_health_is_fenced(entry, view))
		return NULL;
	return xasprintf("%s (found by %s)", view->fence.problem, user_name(view->fence.uid).text);
}

char *holders_explain(size_t entry)
{
	struct peers_view view = view_of(entry);
	SCOPED(str) char *holder = view.holder.exists ? word_holder(&view) : NULL;
	SCOPED(str) char *fence = word_fence(entry, &view);

	if (gpus[entry].owner && pool_only_collects(gpus[entry].owner))
		return xasprintf("%s is held by your --collect-only", gpu_label(entry).text);
	if (holder)
		return xasprintf("%s is %s", gpu_label(entry).text, holder);
	return fence ? xasprintf("%s is fenced: %s", gpu_label(entry).text, fence) : NULL;
}

char *holders_explain_promise(size_t entry)
{
	struct peers_view view = view_of(entry);

	return view.recall ? xasprintf("%s is about to be borrowed by %s", gpu_label(entry).text,
				       user_name(view.borrower).text)
			   : NULL;
}

static cJSON *holder_to_json(const struct peers_view *view)
{
	SCOPED(str) char *summary = word_holder(view);
	const struct lock_holder *holder = &view->holder;
	cJSON *out = cJSON_CreateObject();

	json_set_str(out, "user", holder->uid < 0 ? NULL : user_name(holder->uid).text);
	json_set_num(out, "uid", holder->uid < 0 ? NAN : (double)holder->uid);
	json_set_num(out, "pid", holder->pid ? (double)holder->pid : NAN);
	json_set_num(out, "campaign", view->gpu_owner_info.campaign ? (double)view->gpu_owner_info.campaign : NAN);
	json_set_str(out, "name", view->gpu_owner_info.name);
	json_set_time(out, "eta", view->gpu_owner_info.until);
	json_set_bool(out, "lends", view->gpu_owner_info.lends);
	json_set_bool(out, "borrowed", view->gpu_owner_info.is_loan);
	json_set_str(out, "summary", summary);
	return out;
}

cJSON *holders_gpu_to_json(size_t entry)
{
	struct peers_view view = view_of(entry);
	SCOPED(str) char *fence = gpus[entry].facts.present ? word_fence(entry, &view) : NULL;
	cJSON *out = gpu_to_json(entry);

	json_set(out, "holder", view.holder.exists ? holder_to_json(&view) : NULL);
	if (view.holder.exists && str_equal(json_str(out, "state"), "idle"))
		json_set_str(out, "state", "busy");
	if (fence) {
		json_set_str(out, "state", "unhealthy");
		json_set_str(out, "problem", fence);
	}
	return out;
}
