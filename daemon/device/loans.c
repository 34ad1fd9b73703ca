#include "daemon/device/loans.h"

#include "common/clock.h"
#include "daemon/device/gpus.h"
#include "daemon/device/peers.h"
#include "daemon/loop/loop.h"

static const double SCAN_WHILE_CLIENTS_LEAVE = 0.1, SCAN_WHILE_WAITING = 2;

static struct loan *loans;

struct loan *loan_ask(struct loan_terms terms)
{
	struct loan *loan = NEW(struct loan, .terms = terms);

	LIST_APPEND(loans, loan);
	loop_poke();
	return loan;
}

static void give_back(struct loan *loan)
{
	/* Releasing the GPUs gives the borrower's processes as long as ours to leave the driver's list of clients. */
	if (loan->state == LOAN_HELD)
		gpus_claim(loan->plan.take, NULL);
	loan->state = LOAN_EXPIRED;
}

void loan_end(struct loan *loan)
{
	give_back(loan);
	LIST_UNLINK(loans, loan);
	strv_drop(&loan->terms.ignored_clients);
	free(loan);
	loop_poke();
}

const struct loan *loans_held(size_t entry)
{
	LIST_EACH(loan, loans)
		if (loan->state == LOAN_HELD && (loan->plan.take & device_bit(entry)))
			return loan;
	return NULL;
}

enum recall loans_recall(size_t entry)
{
	enum recall most = RECALL_NONE;

	LIST_EACH(loan, loans) {
		enum recall asked = loan->terms.interrupts ? RECALL_NOW : RECALL_AT_BOUNDARY;

		if (!(loan->plan.recalled & device_bit(entry)))
			asked = loan->plan.awaited & device_bit(entry) ? RECALL_WHEN_FREE : RECALL_NONE;
		if (loan->state == LOAN_WAITING && asked > most)
			most = asked;
	}
	return most;
}

static enum prospect prospect_of(const struct loan *loan, size_t entry)
{
	struct device_facts facts = gpus[entry].facts;
	struct peers_view view = peers_view(entry);
	bool is_fenced = facts.health.fenced || view.is_fenced;

	if (!facts.present || (is_fenced && !loan->terms.takes_fenced))
		return PROSPECT_UNFIT;
	if (loans_held(entry))
		return PROSPECT_WITHHELD;
	if (facts.owned)
		return PROSPECT_OWN;
	if (view.holder.exists)
		return view.owner.lends ? PROSPECT_LENT : PROSPECT_WITHHELD;
	facts.health = (struct health){ 0 };
	facts.has_clients &= gpu_info_is_in_use(&gpus[entry].info, gpus[entry].stuck.pid, &loan->terms.ignored_clients);
	enum availability state = device_availability(&facts, 0, mono_now());

	if (state == DEVICE_FREE || (state == DEVICE_BUSY && (loan->vacated & device_bit(entry))))
		return PROSPECT_FREE;
	return state == DEVICE_UNKNOWN ? PROSPECT_SOON : PROSPECT_UNFIT;
}

/* `promised` are the GPUs that earlier loans have recalled. */
static void try_to_grant(struct loan *loan, device_set promised, bool may_grant)
{
	const struct loan_terms *terms = &loan->terms;
	enum prospect prospects[MAX_GPUS] = { 0 };

	GPU_EACH(entry, terms->eligible) {
		prospects[entry] = promised & device_bit(entry) ? PROSPECT_WITHHELD : prospect_of(loan, entry);
		gpus_keep_fresh(prospects[entry] == PROSPECT_SOON ? SCAN_WHILE_CLIENTS_LEAVE : SCAN_WHILE_WAITING);
	}
	loan->plan = loan_plan(prospects, terms->eligible, terms->wanted, loan->plan.recalled);
	loan->vacated &= loan->plan.recalled;
	GPU_EACH(entry, loan->plan.recalled)
		if (prospects[entry] >= PROSPECT_OWN)
			loan->vacated |= device_bit(entry);
	loan->state = LOAN_WAITING;
	peers_watch();
	if (!loan->plan.take || !may_grant || !peers_lock(loan->plan.take))
		return;
	loan->state = LOAN_HELD;
	loan->since = wall_now();
	loan->until = terms->seconds > 0 ? loan->since + terms->seconds : 0;
	loan->expires = terms->seconds > 0 ? mono_now() + terms->seconds : INFINITY;
}

void loans_advance(bool may_grant)
{
	device_set promised = 0;

	LIST_EACH(loan, loans) {
		if (loan->state == LOAN_HELD && mono_now() >= loan->expires)
			give_back(loan);
		if (loan->state < LOAN_HELD) {
			try_to_grant(loan, promised, may_grant);
			promised |= loan->plan.recalled;
		}
		if (loan->state == LOAN_HELD)
			loop_wake_in(loan->expires - mono_now());
	}
}
