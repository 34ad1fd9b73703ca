#include "daemon/core/claim.h"

#include <math.h>

#include "common/mem.h"

enum { STARTS_OF_NOTICE = 4 };

static double node_seconds(const struct queue *queue, const struct queue_node *node, double start_cost)
{
	return queue->repeat * (node->history < 0 ? queue_suite_pace(queue, node->suite, start_cost)
						  : node->history * queue_history_scale(queue));
}

static double piece_seconds(const struct queue *queue, const struct piece *piece, double start_cost)
{
	return queue->repeat * (piece->history * queue_history_scale(queue) +
				piece->without_history * queue_suite_pace(queue, piece->suite, start_cost));
}

static int strikes(const struct queue *queue, const struct piece *alone)
{
	return queue->nodes[alone->from].ledger.gpu_faults;
}

static bool goes_before(const struct queue *queue, const struct piece *a, const struct piece *b,
			const struct claim *claim)
{
	if (a->rank != b->rank)
		return a->rank < b->rank;
	/* Each suspect has its turn before any has another. */
	if (a->rank == RANK_ALONE && a->open && b->open && strikes(queue, a) != strikes(queue, b))
		return strikes(queue, a) < strikes(queue, b);
	/* A spare is waiting for a reserved piece: our own comes first, another slot's last. */
	int a_claim = !a->reserved_by ? 1 : a->reserved_by == claim->owner ? 0 : 2;
	int b_claim = !b->reserved_by ? 1 : b->reserved_by == claim->owner ? 0 : 2;

	if (claim->slots <= 1)
		return a->from < b->from;
	if (a_claim != b_claim)
		return a_claim < b_claim;
	return piece_seconds(queue, a, claim->start_cost) > piece_seconds(queue, b, claim->start_cost);
}

static int best_unclaimed(struct queue *queue, const struct claim *claim, bool unreserved_only)
{
	int best = NO_PIECE;

	for (int i = 0; i < (int)queue->piece_count; i++) {
		const struct piece *piece = &queue->pieces[i];

		if (!queue_offers(queue, piece) || (piece->avoid && piece->avoid == claim->domain) ||
		    (unreserved_only && piece->reserved_by))
			continue;
		if ((best == NO_PIECE || goes_before(queue, piece, &queue->pieces[best], claim)) &&
		    queue_peek(queue, i, claim->time_left) >= 0)
			best = i;
	}
	return best;
}

/* Where to cut so that both halves end together, or -1 if that gains less than a process costs. */
static int split_point(const struct queue *queue, int index, double start_cost, double *gain)
{
	const struct piece *piece = &queue->pieces[index];
	double total = piece_seconds(queue, piece, start_cost), tail = 0;
	int cut = -1, kept = piece->open;

	*gain = 0;
	if (queue_keeps_whole(queue, piece))
		return -1;
	for (int at = piece->to - 1; at >= piece->cursor && kept > 1 && !queue->keeps_suites_whole; at--) {
		const struct queue_node *node = &queue->nodes[at];

		if (node->piece != index)
			continue;
		tail += node_seconds(queue, node, start_cost);
		double gained = total - fmax(total - tail, tail + start_cost);

		if (node->leased || node->pending || gained < *gain)
			break;
		kept--;
		cut = at;
		*gain = gained;
	}
	return *gain > start_cost ? cut : -1;
}

/* With a spare, most of a start is paid already. */
static double cost_of_joining(const struct piece *piece, const struct claim *claim)
{
	return claim->start_cost / (piece->suite == claim->warm_suite ? 4 : 1);
}

static int best_split(const struct queue *queue, const struct claim *claim, int *victim)
{
	double best_gain = 0, gain;
	int best_cut = -1;

	for (int i = 0; i < (int)queue->piece_count; i++) {
		const struct piece *piece = &queue->pieces[i];

		if (!piece->owner || piece_seconds(queue, piece, claim->start_cost) < 2 * best_gain)
			continue;
		int cut = split_point(queue, i, cost_of_joining(piece, claim), &gain);

		if (cut >= 0 && gain > best_gain) {
			best_gain = gain;
			best_cut = cut;
			*victim = i;
		}
	}
	return best_cut;
}

/* The claimed piece that is known to outlast all the rest of the work, and so to leave slots idle at the end. */
static int straggler(const struct queue *queue, const struct claim *claim)
{
	double total = 0, longest = 0;
	int found = NO_PIECE;

	for (int i = 0; i < (int)queue->piece_count; i++) {
		const struct piece *piece = &queue->pieces[i];
		double seconds = piece_seconds(queue, piece, claim->start_cost);
		bool is_known = queue->suites[piece->suite].finished || !piece->without_history;

		total += seconds;
		if (piece->owner && piece->rank == RANK_USUAL && is_known && seconds > longest) {
			longest = seconds;
			found = i;
		}
	}
	return longest > total / claim->slots + claim->start_cost ? found : NO_PIECE;
}

static bool has_unclaimed(struct queue *queue, const struct claim *claim)
{
	struct claim patient = *claim;

	patient.time_left = INFINITY;
	return best_unclaimed(queue, &patient, false) != NO_PIECE;
}

bool claim_lacks_time(struct queue *queue, const struct claim *claim)
{
	return !isinf(claim->time_left) && has_unclaimed(queue, claim);
}

bool claim_shuns(const struct queue *queue, short domain)
{
	for (size_t i = 0; i < queue->piece_count && domain; i++)
		if (queue->pieces[i].avoid == domain && queue_offers(queue, &queue->pieces[i]))
			return true;
	return false;
}

/* Takes the tail of another slot's piece: any that pays if there is no other work, and otherwise a straggler's. */
static int steal(struct queue *queue, const struct claim *claim)
{
	bool has_other_work = has_unclaimed(queue, claim);
	int victim = has_other_work ? straggler(queue, claim) : NO_PIECE, cut = -1;
	double gain;

	if (victim != NO_PIECE)
		cut = split_point(queue, victim, claim->start_cost, &gain);
	else if (!has_other_work)
		cut = best_split(queue, claim, &victim);
	return cut < 0 ? NO_PIECE : queue_split(queue, victim, cut);
}

int claim_piece(struct queue *queue, const struct claim *claim)
{
	int index = best_unclaimed(queue, claim, false);
	bool is_urgent = index != NO_PIECE && queue->pieces[index].rank <= RANK_INTERRUPTED;
	int stolen = claim->slots > 1 && !is_urgent ? steal(queue, claim) : NO_PIECE;

	if (stolen != NO_PIECE && queue_peek(queue, stolen, claim->time_left) >= 0)
		index = stolen;
	if (index == NO_PIECE)
		return NO_PIECE;
	struct piece *piece = &queue->pieces[index];

	piece->owner = claim->owner;
	piece->reserved_by = 0;
	if (piece->rank == RANK_INTERRUPTED)
		piece->rank = RANK_USUAL;
	return index;
}

bool claim_more(struct queue *queue, int own)
{
	double best_gain = 0, gain;
	int victim = NO_PIECE, best_cut = -1;

	if (queue->pieces[own].rank != RANK_USUAL || queue->pieces[own].exclusive)
		return false;
	for (int i = 0; i < (int)queue->piece_count; i++) {
		const struct piece *piece = &queue->pieces[i];

		if (i == own || !piece->open || piece->suite != queue->pieces[own].suite || piece->rank != RANK_USUAL ||
		    piece->exclusive)
			continue;
		int cut = split_point(queue, i, 0, &gain);

		if (cut >= 0 && gain > best_gain) {
			best_gain = gain;
			best_cut = cut;
			victim = i;
		}
	}
	if (victim != NO_PIECE)
		queue_merge(queue, queue_split(queue, victim, best_cut), own);
	return victim != NO_PIECE;
}

bool claim_would_succeed(const struct queue *queue, double start_cost)
{
	int victim;

	return queue_has_unclaimed(queue) ||
	       best_split(queue, &(struct claim){ .start_cost = start_cost, .warm_suite = -1 }, &victim) >= 0;
}

int claim_next_node(const struct queue *queue, int running)
{
	int own = running < 0 ? NO_PIECE : queue->nodes[running].piece,
	    next = queue_first_open(queue, own, running + 1), best = NO_PIECE;

	for (int i = 0; next < 0 && i < (int)queue->piece_count; i++)
		if (i != own && queue->pieces[i].open &&
		    (best == NO_PIECE ||
		     goes_before(queue, &queue->pieces[i], &queue->pieces[best], &(struct claim){ 0 })))
			best = i;
	return best == NO_PIECE ? next : queue_first_open(queue, best, queue->pieces[best].from);
}

int claim_hoarder(const struct queue *queue, double start_cost)
{
	for (size_t i = 0; i < queue->piece_count; i++) {
		const struct piece *piece = &queue->pieces[i];

		if (piece->owner && piece->leased > 4 && queue->repeat == 1 && !queue_keeps_whole(queue, piece) &&
		    !queue->keeps_suites_whole &&
		    piece->leased * queue->suites[piece->suite].recent > 4 * fmax(start_cost, 1))
			return piece->owner;
	}
	return 0;
}

size_t claim_reserve(struct queue *queue, const struct claim *of_slot, int *pieces, size_t wanted)
{
	int owner = of_slot->owner, slots = of_slot->slots;
	struct claim claim = { .owner = owner,
			       .slots = slots,
			       .start_cost = 1,
			       .time_left = INFINITY,
			       .warm_suite = -1,
			       .domain = of_slot->domain };
	size_t count = 0;

	for (int i = 0; i < (int)queue->piece_count; i++) {
		struct piece *piece = &queue->pieces[i];

		if (piece->reserved_by != owner)
			continue;
		/* With one slot the order is fixed, and is simply looked up again. */
		if (slots > 1 && piece->open && count < wanted)
			pieces[count++] = i;
		else
			piece->reserved_by = 0;
	}
	for (int next; count < wanted && (next = best_unclaimed(queue, &claim, true)) != NO_PIECE;) {
		queue->pieces[next].reserved_by = owner;
		pieces[count++] = next;
	}
	return count;
}

bool claim_is_due(const struct queue *queue, int index, double start_cost)
{
	const struct piece *piece = &queue->pieces[index];
	int running = queue_first_open(queue, index, piece->from);

	/* The node that is running may end at any moment. */
	return running < 0 ||
	       piece_seconds(queue, piece, start_cost) - node_seconds(queue, &queue->nodes[running], start_cost) <
		       STARTS_OF_NOTICE * fmax(start_cost, 1);
}

int claim_likely_share(const struct queue *queue, int own, const struct claim *claim)
{
	double own_seconds = piece_seconds(queue, &queue->pieces[own], claim->start_cost), longest = 0;
	int suite = -1;

	ARRAY_EACH(piece, queue->pieces, queue->piece_count) {
		double left_then = piece_seconds(queue, piece, claim->start_cost) - own_seconds;

		if (!piece->owner || piece->exclusive || queue->keeps_suites_whole || piece->open <= piece->leased ||
		    left_then < 3 * cost_of_joining(piece, claim))
			continue;
		if (piece->suite == claim->warm_suite)
			return piece->suite;
		if (left_then > longest) {
			longest = left_then;
			suite = piece->suite;
		}
	}
	return suite;
}

void claim_prefer(struct queue *queue, int owner, int suite, int slots)
{
	ARRAY_EACH(piece, queue->pieces, queue->piece_count) {
		int ahead = 0;

		if (piece->suite != suite || piece->rank != RANK_USUAL || piece->reserved_by)
			continue;
		for (size_t i = 0; i < queue->piece_count; i++)
			ahead += piece_seconds(queue, &queue->pieces[i], 1) > piece_seconds(queue, piece, 1);
		if (ahead < slots)
			piece->reserved_by = owner;
	}
}
