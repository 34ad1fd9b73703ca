/* The method that lends GPUs. The request lasts as long as its loan, so they come back if the client leaves. */
#include "daemon/control/methods.h"
#include "daemon/device/gpus.h"
#include "daemon/device/holders.h"
#include "daemon/device/loans.h"
#include "daemon/device/peers.h"
#include "daemon/gpu/peer_dir.h"
#include "daemon/intake/placement.h"
#include "proto/gpu_clients.h"

struct borrowing {
	struct loan *loan;
	char *last_sent; /* A notification is sent only if it differs from this one. */
};

static void end_borrowing(void *context)
{
	SCOPED(mem) struct borrowing *borrowing = context;

	loan_end(borrowing->loan);
	free(borrowing->last_sent);
}

/* Says why the loan cannot have this GPU yet, or returns NULL if that will not last long. */
static char *explain_wait(const struct loan *loan, size_t entry)
{
	const struct gpu *gpu = &gpus[entry];
	char *others = holders_explain(entry);

	if (others)
		return others;
	if (!gpu->facts.present || (gpu->facts.health.fenced && !loan->terms.takes_fenced))
		return xasprintf("%s is fenced: %s", gpu_label(entry).text,
				 str_or(json_str(gpu->record, "problem"), "it has vanished"));
	if (gpu->owner)
		return xasprintf("%s is held by your campaign %ld", gpu_label(entry).text, gpu->owner->campaign);
	if (loan->plan.awaited & device_bit(entry))
		return holders_explain_recall(entry);
	SCOPED(json) cJSON *clients = gpu_info_clients(&gpu->info, client_is_in_the_way, &loan->terms.ignored_clients);
	SCOPED(str) char *names = gpu_clients_text(clients);

	if (!*names || loan->plan.recalled)
		return NULL;
	return xasprintf("%s is in use by %s (if that only monitors it, use --ignore-client)", gpu_label(entry).text,
			 names);
}

static void add_wait(cJSON *shown, const struct loan *loan)
{
	SCOPED(strv) struct strv reasons = { 0 };

	GPU_EACH(entry, loan->plan.recalled ? loan->plan.recalled : loan->terms.eligible) {
		char *reason = explain_wait(loan, entry);

		if (reason)
			strv_push_owned(&reasons, reason);
	}
	SCOPED(str) char *detail = strv_join(&reasons, "; ");

	json_set_str(shown, "detail", str_or(detail, NULL));
}

static void add_grant(cJSON *shown, const struct loan *loan)
{
	SCOPED(strv) struct strv masks = { 0 };
	SCOPED(str) char *folder = peer_dir_lock_folder();

	GPU_EACH(entry, loan->plan.take) {
		json_push_num(json_array_at(shown, "gpus"), gpus[entry].index);
		json_push_str(json_array_at(shown, "buses"), gpu_bus(entry));
	}
	gpus_visibility(loan->plan.take, &masks);
	json_set(shown, "environment", json_from_strv(&masks));
	json_set_time(shown, "since", loan->since);
	json_set_time(shown, "until", loan->until);
	json_set_str(json_object_at(shown, "lock"), "folder", folder);
	json_set_int(json_object_at(shown, "lock"), "tag", peers_own_tag());
}

static cJSON *describe_loan(const struct loan *loan)
{
	static const char *const states[] = { "waiting", "waiting", "held", "returned" };
	cJSON *shown = cJSON_CreateObject();

	json_set_str(shown, "state", states[loan->state]);
	if (loan->state < LOAN_HELD)
		add_wait(shown, loan);
	else
		add_grant(shown, loan);
	return shown;
}

static int follow_loan(struct request *request, struct err *e)
{
	struct borrowing *borrowing = request->context;

	/* Nothing would tell us when such a client has gone. */
	if (request->connection->input_ended && !json_get(request->params, "for"))
		return err_input(e, "to borrow without 'for', keep both directions of the connection open");
	if (borrowing->loan->state == LOAN_EXPIRED)
		return request_reply(request, describe_loan(borrowing->loan));
	SCOPED(json) cJSON *shown = describe_loan(borrowing->loan);
	SCOPED(str) char *text = json_text(shown);

	if (!link_unsent(request->connection->link) && !str_equal(text, borrowing->last_sent)) {
		str_assign(&borrowing->last_sent, text);
		request_notify(request, "loan", text);
	}
	return 0;
}

static int handle_borrow(struct request *request, struct err *e)
{
	SCOPED(placement) struct placement placement = { 0 };
	SCOPED(strv) struct strv env = { 0 };
	const cJSON *params = request->params, *present = request->gpus;
	SCOPED(run_spec) struct run_spec spec = run_spec_of(params);

	if (spec.gpu_ids && run_spec_has(&spec, OPT_num_gpus))
		return err_input(e, "give --gpu-ids or --num-gpus, not both");
	if (!present)
		return err_system(e, "the GPU driver does not answer: see 'campaign doctor'");
	if (!json_first(present))
		return err_input(e, "this machine shows no GPU to borrow: see 'campaign doctor'");
	request_environment(request, &env);
	if (placement_resolve(&placement, &spec, &env, present, NULL, e) < 0)
		return -1;
	struct loan_terms terms = { .eligible = gpus_named(&placement.buses),
				    .wanted = placement.wanted,
				    .seconds = json_num(params, "for", 0),
				    .interrupts = json_bool(params, "now"),
				    .takes_fenced = spec.gpu_ids };

	strv_extend(&terms.ignored_clients, spec.ignore_client.items);
	request->context = NEW(struct borrowing, .loan = loan_ask(terms));
	request->drop_context = end_borrowing;
	return request_wait(request, follow_loan);
}

const struct method BORROW_METHODS[] = {
	{ .name = "borrow", .handle = handle_borrow, .flags = NEEDS_SCAN },
	{ 0 },
};
