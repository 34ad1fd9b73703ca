#include "daemon/core/claim.h"

#include "common/mem.h"

enum { STARTS_OF_LEAD_TIME = 4, STARTS_IN_A_PART = 2 };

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

static bool suits(const struct piece *piece, const struct claim *claim)
{
	return !claim->width || piece->width == claim->width;
}

static int strikes(const struct queue *queue, const struct piece *alone)
{
	return queue->nodes[alone->from].ledger.gpu_faults;
}

/* A spare is waiting for a reserved piece, so the slot's own reservation comes first, and another slot's last. */
static int reservation_order(const struct piece *piece, const struct claim *claim)
{
	if (!piece->reserved_by)
		return 1;
	return piece->reserved_by == claim->owner ? 0 : 2;
}

/* The pieces of an ordered queue go by this, and then by their rank. */
static int lateness(const struct piece *piece)
{
	if (piece->rank <= RANK_INTERRUPTED)
		return 0;
	return piece->is_extra || piece->rank == RANK_DEFERRED ? 2 : 1;
}

static enum rank rank_in(const struct queue *queue, const struct piece *piece)
{
	return queue->is_ordered && piece->rank == RANK_SERIAL ? RANK_USUAL : piece->rank;
}

static bool goes_before(const struct queue *queue, const struct piece *a, const struct piece *b,
			const struct claim *claim)
{
	if (queue->is_ordered && lateness(a) != lateness(b))
		return lateness(a) < lateness(b);
	if (rank_in(queue, a) != rank_in(queue, b))
		return a->rank < b->rank;
	/* Each suspect has its turn before any has another. */
	if (a->rank == RANK_ALONE && a->open && b->open && strikes(queue, a) != strikes(queue, b))
		return strikes(queue, a) < strikes(queue, b);
	if (a->width != b->width)
		return a->width > b->width;
	if (claim->slots <= 1)
		return a->from < b->from;
	/* An important piece does not wait for the slot that has reserved it, if this one has no spare of its own. */
	if (queue->is_ordered) {
		bool a_is_ours = reservation_order(a, claim) == 0, b_is_ours = reservation_order(b, claim) == 0;

		return a_is_ours != b_is_ours ? a_is_ours : a->from < b->from;
	}
	if (reservation_order(a, claim) != reservation_order(b, claim))
		return reservation_order(a, claim) < reservation_order(b, claim);
	return piece_seconds(queue, a, claim->start_cost) > piece_seconds(queue, b, claim->start_cost);
}

static int best_unclaimed(struct queue *queue, const struct claim *claim, bool unreserved_only)
{
	int best = NO_PIECE;

	for (int i = 0; i < (int)queue->piece_count; i++) {
		const struct piece *piece = &queue->pieces[i];

		if (!suits(piece, claim) || !queue_offers(queue, piece) ||
		    domains_are_better_elsewhere(&claim->domains, piece->avoid) ||
		    (unreserved_only && piece->reserved_by))
			continue;
		if ((best == NO_PIECE || goes_before(queue, piece, &queue->pieces[best], claim)) &&
		    queue_peek(queue, i, claim->time_left) >= 0)
			best = i;
	}
	return best;
}

/* The tail of a piece that another slot could take. */
struct split {
	int piece, cut;
	double gain; /* in seconds; 0 if there is no such tail */
};

static bool may_be_shared(const struct queue *queue, const struct piece *piece)
{
	return !queue_keeps_whole(queue, piece) && !queue->suites[piece->suite].takes_turns;
}

/* Cuts the piece so that both parts end together, unless that gains less than starting a process costs. */
static struct split split_of(const struct queue *queue, int index, double start_cost)
{
	const struct piece *piece = &queue->pieces[index];
	double total = piece_seconds(queue, piece, start_cost), tail = 0;
	struct split split = { .piece = index };

	if (!may_be_shared(queue, piece))
		return split;
	for (int at = piece->to - 1, kept = piece->open; at >= piece->cursor && kept > 1; at--) {
		const struct queue_node *node = &queue->nodes[at];

		if (node->piece != index)
			continue;
		tail += node_seconds(queue, node, start_cost);
		double gain = total - fmax(total - tail, tail + start_cost);

		if (node->leased || node->pending || gain < split.gain)
			break;
		kept--;
		split.cut = at;
		split.gain = gain;
	}
	return split.gain > start_cost ? split : (struct split){ 0 };
}

/* If the slot has a spare for the piece's suite, most of the start has been paid for already. */
static double cost_of_joining(const struct piece *piece, const struct claim *claim)
{
	return claim->start_cost / (piece->suite == claim->warm_suite ? 4 : 1);
}

static bool is_ordinary(const struct piece *piece)
{
	return piece->rank == RANK_USUAL && !piece->exclusive;
}

/* The split that gains most. It is of a claimed piece; or, to be merged `into` a piece, of another like that one. */
static struct split best_split(const struct queue *queue, const struct claim *claim, const struct piece *into)
{
	struct split best = { 0 };

	ARRAY_EACH(piece, queue->pieces, queue->piece_count) {
		bool qualifies =
			into ? piece != into && piece->suite == into->suite && is_ordinary(piece) : piece->owner != 0;

		/* A split gains at most half of the piece, which saves us the walk through short ones. */
		if (!qualifies || !suits(piece, claim) ||
		    piece_seconds(queue, piece, claim->start_cost) < 2 * best.gain)
			continue;
		struct split split = split_of(queue, (int)(piece - queue->pieces), cost_of_joining(piece, claim));

		if (split.gain > best.gain)
			best = split;
	}
	return best;
}

/* Cuts the piece before the first part that its batch has not come to, unless all from there is quicker than a start.
 */
static struct split split_at_next_part(const struct queue *queue, int index, double start_cost)
{
	const struct piece *piece = &queue->pieces[index];
	struct split split = { .piece = index };
	double tail = 0;

	for (int at = piece->to - 1, later = -1; at >= piece->from; at--) {
		const struct queue_node *node = &queue->nodes[at];

		if (node->piece != index)
			continue;
		if (later >= 0 && node->part != queue->nodes[later].part) {
			split.cut = later;
			split.gain = tail;
		}
		if (node->leased || node->pending || at < piece->cursor)
			break;
		tail += node_seconds(queue, node, start_cost);
		later = at;
	}
	return split.gain > start_cost ? split : (struct split){ 0 };
}

/*
 * Where one process runs all files, one piece has many parts. Its second half would be the least important tests, so a
 * slot takes over all that follows the part that is running. The owner takes it back in the same way when it runs out.
 */
static struct split next_part(const struct queue *queue, const struct claim *claim, const struct piece *into)
{
	struct split best = { 0 };

	for (int i = 0; queue->is_ordered && i < (int)queue->piece_count; i++) {
		const struct piece *piece = &queue->pieces[i];
		bool qualifies = into ? piece != into && piece->suite == into->suite : piece->owner != 0;

		if (!qualifies || !piece->open || !is_ordinary(piece) || !suits(piece, claim) ||
		    !may_be_shared(queue, piece) || queue->nodes[piece->from].part == queue->nodes[piece->to - 1].part)
			continue;
		struct split split = split_at_next_part(queue, i, cost_of_joining(piece, claim));

		if (split.gain > 0 && (best.gain == 0 || split.cut < best.cut))
			best = split;
	}
	return best;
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

		total += claim->width ? seconds * piece->width / claim->width : seconds;
		if (piece->owner && suits(piece, claim) && piece->rank == RANK_USUAL && is_known && seconds > longest) {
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

bool claim_avoids_domain(const struct queue *queue, const struct claim *claim)
{
	for (size_t i = 0; i < queue->piece_count && claim->domains.own; i++)
		if (queue->pieces[i].avoid && domains_are_better_elsewhere(&claim->domains, queue->pieces[i].avoid) &&
		    suits(&queue->pieces[i], claim) && queue_offers(queue, &queue->pieces[i]))
			return true;
	return false;
}

static bool goes_before_tail(const struct queue *queue, const struct piece *piece, struct split split)
{
	struct piece tail = queue->pieces[split.piece];

	tail.from = split.cut;
	return goes_before(queue, piece, &tail, &(struct claim){ 0 });
}

/*
 * Takes the tail of another slot's piece: any that pays if there is no other work, and otherwise a straggler's. In an
 * ordered queue it takes the next part of one, unless the `unclaimed` piece comes before that.
 */
static int steal(struct queue *queue, const struct claim *claim, int unclaimed)
{
	struct split split = next_part(queue, claim, NULL);

	if (split.gain > 0) {
		if (unclaimed != NO_PIECE && goes_before_tail(queue, &queue->pieces[unclaimed], split))
			return NO_PIECE;
	} else if (has_unclaimed(queue, claim)) {
		int piece = straggler(queue, claim);

		if (piece != NO_PIECE)
			split = split_of(queue, piece, claim->start_cost);
	} else {
		split = best_split(queue, claim, NULL);
	}
	return split.gain > 0 ? queue_split(queue, split.piece, split.cut) : NO_PIECE;
}

int claim_piece(struct queue *queue, const struct claim *claim)
{
	int index = best_unclaimed(queue, claim, false);
	bool is_urgent = index != NO_PIECE && queue->pieces[index].rank <= RANK_INTERRUPTED;
	int stolen = claim->slots > 1 && !is_urgent ? steal(queue, claim, index) : NO_PIECE;

	if (stolen != NO_PIECE && queue_peek(queue, stolen, claim->time_left) >= 0)
		index = stolen;
	if (index == NO_PIECE)
		return NO_PIECE;
	struct piece *piece = &queue->pieces[index];

	piece->owner = claim->owner;
	piece->reserved_by = 0;
	queue_take_turn(queue, index);
	if (piece->rank == RANK_INTERRUPTED)
		piece->rank = RANK_USUAL;
	return index;
}

bool claim_more(struct queue *queue, int own)
{
	if (!is_ordinary(&queue->pieces[own]))
		return false;
	struct claim claim = { .width = queue->pieces[own].width, .warm_suite = -1 };
	struct split split = next_part(queue, &claim, &queue->pieces[own]);

	if (split.gain == 0)
		split = best_split(queue, &claim, &queue->pieces[own]);
	if (split.gain > 0)
		queue_merge(queue, queue_split(queue, split.piece, split.cut), own);
	return split.gain > 0;
}

static bool can_be_claimed(struct queue *queue, int index, const struct claim *claim)
{
	const struct piece *piece = &queue->pieces[index];

	return suits(piece, claim) && queue_offers(queue, piece) && queue_peek(queue, index, claim->time_left) >= 0;
}

/* A slot splits another's piece only if no piece waits, even one that there is no time for. */
static bool can_split(struct queue *queue, const struct claim *claim)
{
	return !has_unclaimed(queue, claim) && best_split(queue, claim, NULL).gain > 0;
}

bool claim_would_succeed(struct queue *queue, const struct claim *claim)
{
	for (int i = 0; i < (int)queue->piece_count; i++)
		if (can_be_claimed(queue, i, claim))
			return true;
	return can_split(queue, claim);
}

/* Among how many slots it would pay to share the piece. */
static int count_parts(const struct queue *queue, const struct piece *piece, double start_cost)
{
	double parts = piece_seconds(queue, piece, start_cost) / (STARTS_IN_A_PART * fmax(start_cost, 1));

	return may_be_shared(queue, piece) ? (int)fmax(1, fmin(parts, piece->open - piece->leased)) : 1;
}

int claim_count_openings(struct queue *queue, const struct claim *claim, int jobs)
{
	double unclaimed = 0, shares = 0;
	int turns = 0;

	for (int i = 0; i < (int)queue->piece_count; i++) {
		const struct piece *piece = &queue->pieces[i];
		double slots_for_each = piece->exclusive ? jobs : 1;

		if (can_be_claimed(queue, i, claim) && !(queue->suites[piece->suite].takes_turns && turns++))
			unclaimed += slots_for_each * count_parts(queue, piece, claim->start_cost);
		else if (piece->owner && suits(piece, claim))
			shares += slots_for_each * (count_parts(queue, piece, claim->start_cost) - 1);
	}
	if (unclaimed == 0 && !can_split(queue, claim))
		return 0;
	return (int)fmin(fmax(1, unclaimed + shares), MAX_SLOTS);
}

double claim_seconds_of_width(const struct queue *queue, int width, double start_cost)
{
	double seconds = 0;

	ARRAY_EACH(piece, queue->pieces, queue->piece_count)
		seconds += piece->width == width && piece->open ? piece_seconds(queue, piece, start_cost) : 0;
	return seconds;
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

int claim_overleased_owner(const struct queue *queue, const struct claim *claim)
{
	for (size_t i = 0; i < queue->piece_count; i++) {
		const struct piece *piece = &queue->pieces[i];

		if (piece->owner && suits(piece, claim) && piece->leased > 4 && queue->repeat == 1 &&
		    !queue_keeps_whole(queue, piece) &&
		    piece->leased * queue->suites[piece->suite].recent > 4 * fmax(claim->start_cost, 1))
			return piece->owner;
	}
	return 0;
}

size_t claim_reserve(struct queue *queue, const struct claim *of_slot, int *pieces, size_t wanted)
{
	int owner = of_slot->owner, slots = of_slot->slots;
	struct claim claim = { .owner = owner,
			       .width = of_slot->width,
			       .slots = slots,
			       .start_cost = 1,
			       .time_left = INFINITY,
			       .warm_suite = -1,
			       .domains = of_slot->domains };
	size_t count = 0;

	for (int i = 0; i < (int)queue->piece_count; i++) {
		struct piece *piece = &queue->pieces[i];

		if (piece->reserved_by != owner)
			continue;
		/* With one slot the order is fixed, and is simply looked up again. */
		if (slots > 1 && piece->open && suits(piece, &claim) && count < wanted)
			pieces[count++] = i;
		else
			piece->reserved_by = 0;
	}
	while (count < wanted) {
		int next = best_unclaimed(queue, &claim, true);

		if (next == NO_PIECE)
			break;
		queue->pieces[next].reserved_by = owner;
		pieces[count++] = next;
	}
	return count;
}

bool claim_is_due(const struct queue *queue, int index, double start_cost)
{
	const struct piece *piece = &queue->pieces[index];
	int running = queue_first_open(queue, index, piece->from);

	/* The test that is running is left out, since it may end at any moment. */
	return running < 0 ||
	       piece_seconds(queue, piece, start_cost) - node_seconds(queue, &queue->nodes[running], start_cost) <
		       STARTS_OF_LEAD_TIME * fmax(start_cost, 1);
}

int claim_likely_share(const struct queue *queue, int own, const struct claim *claim)
{
	double own_seconds = piece_seconds(queue, &queue->pieces[own], claim->start_cost), longest = 0;
	int suite = -1;

	ARRAY_EACH(piece, queue->pieces, queue->piece_count) {
		double left_then = piece_seconds(queue, piece, claim->start_cost) - own_seconds;

		if (!piece->owner || !suits(piece, claim) || piece->exclusive || queue_keeps_whole(queue, piece) ||
		    piece->open <= piece->leased || left_then < 3 * cost_of_joining(piece, claim))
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
	if (queue->is_ordered)
		return;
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
