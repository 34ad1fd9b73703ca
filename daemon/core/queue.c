#include "daemon/core/queue.h"

#include <math.h>

#include "common/mem.h"

static const double LEASE_SECONDS = 0.1, SLOW_NODE_SECONDS = 0.5;
enum { LARGEST_LEASE = 1000 };

int queue_add(struct queue *queue, int suite, double history, bool serial)
{
	while (queue->suite_count <= (size_t)suite)
		(void)ARRAY_PUSH(queue->suites, queue->suite_count);
	*ARRAY_PUSH(queue->nodes, queue->node_count) =
		(struct queue_node){ .suite = suite, .piece = NO_PIECE, .history = (float)history, .serial = serial };
	return (int)queue->node_count - 1;
}

void queue_drop(struct queue *queue)
{
	free(queue->nodes);
	free(queue->suites);
	free(queue->pieces);
	*queue = (struct queue){ 0 };
}

static void tally(struct queue *queue, const struct queue_node *node, int sign)
{
	if (node->piece == NO_PIECE)
		return;
	struct piece *piece = &queue->pieces[node->piece];

	queue->open += sign;
	queue->leased += sign * node->leased;
	piece->open += sign;
	piece->leased += sign * node->leased;
	if (node->history < 0)
		piece->without_history += sign;
	else
		piece->history += sign * (double)node->history;
}

static void move_node(struct queue *queue, int index, int piece)
{
	struct queue_node *node = &queue->nodes[index];

	tally(queue, node, -1);
	node->piece = piece;
	node->leased = 0;
	tally(queue, node, +1);
}

static int add_piece(struct queue *queue, int from, int to, enum rank rank, bool exclusive)
{
	*ARRAY_PUSH(queue->pieces, queue->piece_count) = (struct piece){ .suite = queue->nodes[from].suite,
									 .from = from,
									 .to = to,
									 .cursor = from,
									 .rank = rank,
									 .exclusive = exclusive };
	return (int)queue->piece_count - 1;
}

void queue_place(struct queue *queue, int index)
{
	const struct queue_node *node = &queue->nodes[index];

	if (node->piece == NO_PIECE)
		return;
	enum rank rank = queue->pieces[node->piece].rank;

	if ((node->hazard || ledger_runs_alone(&node->ledger)) && rank != RANK_ALONE)
		move_node(queue, index, add_piece(queue, index, index + 1, RANK_ALONE, true));
	else if (node->ledger.was_interrupted && rank == RANK_USUAL)
		queue->pieces[node->piece].rank = RANK_INTERRUPTED;
}

static void arrange_suite(struct queue *queue, int from, int to, bool shared_devices)
{
	int usual = add_piece(queue, from, to, RANK_USUAL, false), serial = NO_PIECE;

	for (int index = from; index < to; index++) {
		bool apart = queue->nodes[index].serial && shared_devices;

		if (apart && serial == NO_PIECE)
			serial = add_piece(queue, from, to, RANK_SERIAL, true);
		queue->pieces[usual].exclusive |= queue->nodes[index].serial && !apart;
		move_node(queue, index, apart ? serial : usual);
		queue_place(queue, index);
	}
}

void queue_arrange(struct queue *queue, int repeat, bool shared_devices)
{
	queue->repeat = repeat;
	for (size_t from = 0, to = 0; from < queue->node_count; from = to) {
		while (to < queue->node_count && queue->nodes[to].suite == queue->nodes[from].suite)
			to++;
		arrange_suite(queue, (int)from, (int)to, shared_devices);
	}
}

void queue_close(struct queue *queue, int node)
{
	move_node(queue, node, NO_PIECE);
}

void queue_defer_suite(struct queue *queue, int suite)
{
	for (size_t i = 0; i < queue->piece_count; i++)
		if (queue->pieces[i].suite == suite && queue->pieces[i].rank < RANK_DEFERRED)
			queue->pieces[i].rank = RANK_DEFERRED;
}

/* How this run compares with the history; a second's worth of agreement is assumed. */
static double history_scale(const struct queue *queue)
{
	return (queue->paired_seconds + 1) / (queue->paired_history + 1);
}

double queue_suite_pace(const struct queue *queue, int index, double start_cost)
{
	const struct queue_suite *suite = &queue->suites[index];
	double guess = queue->finished ? queue->seconds / queue->finished : fmax(1, start_cost);

	return suite->finished ? suite->seconds / suite->finished : fmax(guess, suite->running_for);
}

static double node_seconds(const struct queue *queue, const struct queue_node *node, double start_cost)
{
	return queue->repeat * (node->history < 0 ? queue_suite_pace(queue, node->suite, start_cost)
						  : node->history * history_scale(queue));
}

static double piece_seconds(const struct queue *queue, const struct piece *piece, double start_cost)
{
	return queue->repeat * (piece->history * history_scale(queue) +
				piece->without_history * queue_suite_pace(queue, piece->suite, start_cost));
}

static bool is_leasable(const struct queue *queue, int index, int piece)
{
	const struct queue_node *node = &queue->nodes[index];
	int wanted = queue->repeat > 1 ? queue->repeat - node->ledger.counted : 1;

	return node->piece == piece && !node->unsettled && node->leased < wanted;
}

int queue_peek(struct queue *queue, int index, double time_left)
{
	struct piece *piece = &queue->pieces[index];

	while (piece->cursor < piece->to && !is_leasable(queue, piece->cursor, index))
		piece->cursor++;
	if (piece->cursor == piece->to)
		return -1;
	if (isinf(time_left) || queue->nodes[piece->cursor].history < 0)
		return piece->cursor;
	double needed = queue->nodes[piece->cursor].history;

	for (int before = piece->cursor, unseen = piece->leased; unseen > 0 && before >= piece->from; before--) {
		const struct queue_node *node = &queue->nodes[before];

		if (node->piece == index) {
			unseen -= node->leased;
			needed += fmax(node->history, 0) * node->leased;
		}
	}
	return needed * history_scale(queue) <= time_left ? piece->cursor : -1;
}

static bool goes_before(const struct queue *queue, const struct piece *a, const struct piece *b,
			const struct claim *claim)
{
	if (a->rank != b->rank)
		return a->rank < b->rank;
	/* A spare is waiting for a reserved piece: our own comes first, another slot's last. */
	int a_claim = !a->reserved_by ? 1 : a->reserved_by == claim->owner ? 0 : 2;
	int b_claim = !b->reserved_by ? 1 : b->reserved_by == claim->owner ? 0 : 2;

	if (!claim->parallel)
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

		if (piece->owner || !piece->open || (unreserved_only && piece->reserved_by))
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
	for (int at = piece->to - 1; at >= piece->cursor && kept > 1; at--) {
		const struct queue_node *node = &queue->nodes[at];

		if (node->piece != index)
			continue;
		tail += node_seconds(queue, node, start_cost);
		double gained = total - fmax(total - tail, tail + start_cost);

		if (node->leased || node->unsettled || gained < *gain)
			break;
		kept--;
		cut = at;
		*gain = gained;
	}
	return *gain > start_cost ? cut : -1;
}

static int best_split(const struct queue *queue, double start_cost, int *victim)
{
	double best_gain = 0, gain;
	int best_cut = -1;

	for (int i = 0; i < (int)queue->piece_count; i++) {
		const struct piece *piece = &queue->pieces[i];

		if (!piece->owner || piece_seconds(queue, piece, start_cost) < 2 * best_gain)
			continue;
		int cut = split_point(queue, i, start_cost, &gain);

		if (cut >= 0 && gain > best_gain) {
			best_gain = gain;
			best_cut = cut;
			*victim = i;
		}
	}
	return best_cut;
}

static int split(struct queue *queue, double start_cost)
{
	int victim = NO_PIECE, cut = best_split(queue, start_cost, &victim);

	if (cut < 0)
		return NO_PIECE;
	struct piece whole = queue->pieces[victim];
	int tail = add_piece(queue, cut, whole.to, whole.rank, whole.exclusive);

	for (int at = cut; at < whole.to; at++)
		if (queue->nodes[at].piece == victim)
			move_node(queue, at, tail);
	queue->pieces[victim].to = cut;
	return tail;
}

int queue_claim(struct queue *queue, const struct claim *claim)
{
	int index = best_unclaimed(queue, claim, false);

	if (index == NO_PIECE && claim->parallel && !queue_has_unclaimed(queue))
		index = split(queue, claim->start_cost);
	if (index == NO_PIECE || queue_peek(queue, index, claim->time_left) < 0)
		return NO_PIECE;
	struct piece *piece = &queue->pieces[index];

	piece->owner = claim->owner;
	piece->reserved_by = 0;
	if (piece->rank == RANK_INTERRUPTED)
		piece->rank = RANK_USUAL;
	return index;
}

bool queue_has_unclaimed(const struct queue *queue)
{
	for (size_t i = 0; i < queue->piece_count; i++)
		if (queue->pieces[i].open && !queue->pieces[i].owner)
			return true;
	return false;
}

bool queue_has_work(const struct queue *queue, double start_cost)
{
	int victim;

	return queue_has_unclaimed(queue) || best_split(queue, start_cost, &victim) >= 0;
}

static int first_open(const struct queue *queue, int piece, int from)
{
	for (int at = from; piece != NO_PIECE && at < queue->pieces[piece].to; at++)
		if (queue->nodes[at].piece == piece)
			return at;
	return -1;
}

int queue_next(const struct queue *queue, int running)
{
	int own = running < 0 ? NO_PIECE : queue->nodes[running].piece, next = first_open(queue, own, running + 1),
	    best = NO_PIECE;

	for (int i = 0; next < 0 && i < (int)queue->piece_count; i++)
		if (i != own && queue->pieces[i].open &&
		    (best == NO_PIECE ||
		     goes_before(queue, &queue->pieces[i], &queue->pieces[best], &(struct claim){ 0 })))
			best = i;
	return best == NO_PIECE ? next : first_open(queue, best, queue->pieces[best].from);
}

int queue_hoarder(const struct queue *queue, double start_cost)
{
	for (size_t i = 0; i < queue->piece_count; i++) {
		const struct piece *piece = &queue->pieces[i];

		if (piece->owner && piece->leased > 4 && queue->repeat == 1 &&
		    piece->leased * queue->suites[piece->suite].recent > 4 * fmax(start_cost, 1))
			return piece->owner;
	}
	return 0;
}

size_t queue_reserve(struct queue *queue, int owner, bool parallel, int *pieces, size_t wanted)
{
	struct claim claim = { owner, parallel, 1, INFINITY };
	size_t count = 0;

	for (int i = 0; i < (int)queue->piece_count; i++) {
		struct piece *piece = &queue->pieces[i];

		if (piece->reserved_by != owner)
			continue;
		/* With one slot the order is fixed, and is simply looked up again. */
		if (parallel && piece->open && count < wanted)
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

int queue_lease_size(const struct queue *queue, int index)
{
	const struct piece *piece = &queue->pieces[index];
	const struct queue_suite *suite = &queue->suites[piece->suite];
	double pace = suite->finished ? suite->recent : SLOW_NODE_SECONDS;
	/* The plugin looks one ahead. A third node hides the round trip, which only matters if nodes are quick. */
	int low_water = pace >= SLOW_NODE_SECONDS ? 2 : (int)fmax(3, fmin(LEASE_SECONDS / pace, LARGEST_LEASE));

	if (piece->leased >= low_water)
		return 0;
	return (low_water > 3 ? 2 * low_water : low_water) - piece->leased;
}

static void change_leased(struct queue *queue, int index, int change)
{
	struct queue_node *node = &queue->nodes[index];

	tally(queue, node, -1);
	node->leased += change;
	tally(queue, node, +1);
}

void queue_lease(struct queue *queue, int node)
{
	change_leased(queue, node, +1);
}

void queue_report(struct queue *queue, int index, double seconds)
{
	const struct queue_node *node = &queue->nodes[index];
	struct queue_suite *suite = &queue->suites[node->suite];

	if (node->leased)
		change_leased(queue, index, -1);
	if (seconds < 0)
		return;
	suite->recent = suite->finished++ ? 0.75 * suite->recent + 0.25 * seconds : seconds;
	suite->seconds += seconds;
	queue->finished++;
	queue->seconds += seconds;
	if (node->history >= 0) {
		queue->paired_seconds += seconds;
		queue->paired_history += node->history;
	}
}

void queue_rewind(struct queue *queue, int index)
{
	struct piece *piece = &queue->pieces[index];

	while (piece->from < piece->to && queue->nodes[piece->from].piece != index)
		piece->from++;
	for (int at = piece->from; piece->leased && at < piece->to; at++)
		if (queue->nodes[at].piece == index)
			change_leased(queue, at, -queue->nodes[at].leased);
	piece->cursor = piece->from;
}

void queue_release(struct queue *queue, int piece)
{
	queue_rewind(queue, piece);
	queue->pieces[piece].owner = 0;
}

void queue_forget_owner(struct queue *queue, int owner)
{
	for (int i = 0; i < (int)queue->piece_count; i++) {
		if (queue->pieces[i].owner == owner)
			queue_release(queue, i);
		if (queue->pieces[i].reserved_by == owner)
			queue->pieces[i].reserved_by = 0;
	}
}
