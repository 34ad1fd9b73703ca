#include "daemon/core/queue.h"

#include "common/mem.h"

static const double LEASE_SECONDS = 0.1, SLOW_NODE_SECONDS = 0.5;
enum { LARGEST_LEASE = 1000, LARGEST_MODEST_LEASE = 200, LEASES_IN_A_SHARE = 8, MOST_LONE_RETRIES = 10 };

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

static bool is_put_off(const struct piece *piece)
{
	return piece->rank == RANK_DEFERRED || piece->rank == RANK_ALONE || piece->is_extra;
}

/* Adds the test to the totals of its piece and of the queue, or with a `change` of -1 takes it out. */
static void tally(struct queue *queue, const struct queue_node *node, int change)
{
	if (node->piece == NO_PIECE)
		return;
	struct piece *piece = &queue->pieces[node->piece];
	struct width_tally *of_width = &queue->widths[piece->width];

	of_width->open += change;
	of_width->leased += change * node->leased;
	of_width->early += is_put_off(piece) || node->pending ? 0 : change;
	queue->open += change;
	queue->open_alone += piece->rank == RANK_ALONE ? change : 0;
	of_width->ready_to_share += piece->exclusive || node->pending ? 0 : change;
	queue->leased += change * node->leased;
	piece->open += change;
	piece->pending += node->pending ? change : 0;
	piece->leased += change * node->leased;
	if (node->history < 0)
		piece->without_history += change;
	else
		piece->history += change * (double)node->history;
}

static void move_node(struct queue *queue, int index, int piece)
{
	struct queue_node *node = &queue->nodes[index];

	tally(queue, node, -1);
	node->piece = piece;
	node->leased = 0;
	tally(queue, node, +1);
}

static int width_of(const struct queue *queue, int index)
{
	const struct width_limits *limits = &queue->limits;
	int given = queue->nodes[index].gpus ? queue->nodes[index].gpus : limits->usual;
	int asked = queue_needs(queue, index).gpus;

	if (asked > given && asked <= limits->most_after_skip)
		given = asked;
	given = given < limits->most ? given : limits->most;
	return given ? given : 1;
}

/* The piece gets the suite and the width of the test at `from`. */
static int add_piece(struct queue *queue, int from, int to, enum rank rank, bool exclusive)
{
	int suite = queue->nodes[from].suite;

	*ARRAY_PUSH(queue->pieces, queue->piece_count) = (struct piece){ .suite = suite,
									 .is_extra = queue->suites[suite].is_extra,
									 .from = from,
									 .to = to,
									 .cursor = from,
									 .rank = rank,
									 .width = width_of(queue, from),
									 .exclusive = exclusive };
	return (int)queue->piece_count - 1;
}

struct attempt_needs queue_needs(const struct queue *queue, int node)
{
	return circumstances_next_needs(&queue->nodes[node].ledger,
					(struct retry_policy){ .retries = queue->retries, .repeat = queue->repeat });
}

/* Each process collects the whole suite, so when there are many retries they share one, as under `pytest --lf`. */
bool queue_needs_fresh_process(const struct queue *queue, int node)
{
	struct attempt_needs needs = queue_needs(queue, node);
	const struct piece *piece = &queue->pieces[queue->nodes[node].piece];

	return needs.in_fresh_process ||
	       (needs.is_retry && (piece->rank != RANK_RETRY || piece->open <= MOST_LONE_RETRIES));
}

int queue_processes_needed(const struct queue *queue, int piece)
{
	int processes = 0;

	for (int node = queue_first_open(queue, piece, queue->pieces[piece].from); node >= 0;
	     node = queue_first_open(queue, piece, node + 1))
		if (!processes || queue_needs_fresh_process(queue, node))
			processes++;
	return processes;
}

static void widen_piece(struct piece *piece, int from, int to)
{
	piece->from = from < piece->from ? from : piece->from;
	piece->cursor = from < piece->cursor ? from : piece->cursor;
	piece->to = to > piece->to ? to : piece->to;
}

/* The suite's unclaimed piece of this kind, widened to include the test; or else a new piece. */
static int piece_to_join(struct queue *queue, int index, enum rank rank, bool exclusive)
{
	int width = width_of(queue, index);

	ARRAY_EACH(piece, queue->pieces, queue->piece_count) {
		if (piece->suite != queue->nodes[index].suite || piece->rank != rank || piece->exclusive != exclusive ||
		    piece->width != width || piece->owner)
			continue;
		widen_piece(piece, index, index + 1);
		piece->cursor = piece->from;
		return (int)(piece - queue->pieces);
	}
	return add_piece(queue, index, index + 1, rank, exclusive);
}

/* A piece that stands apart has one test. Any other test joins those like it. */
static void move_to_width(struct queue *queue, int index)
{
	struct piece now = queue->pieces[queue->nodes[index].piece];

	if (now.width == width_of(queue, index))
		return;
	bool is_apart = now.rank == RANK_ALONE || now.rank == RANK_ELSEWHERE;
	int piece = is_apart ? add_piece(queue, index, index + 1, now.rank, now.exclusive)
			     : piece_to_join(queue, index, now.rank, now.exclusive);

	queue->pieces[piece].avoid = now.avoid;
	move_node(queue, index, piece);
}

void queue_requeue(struct queue *queue, int index)
{
	const struct queue_node *node = &queue->nodes[index];
	struct attempt_needs needs = queue_needs(queue, index);

	if (node->piece == NO_PIECE)
		return;
	move_to_width(queue, index);
	struct piece now = queue->pieces[node->piece];
	bool is_apart = now.rank == RANK_ALONE || now.rank == RANK_ELSEWHERE;
	bool comes_last = needs.is_retry && queue->retries_last;

	if ((node->hazard || needs.alone) && now.rank != RANK_ALONE)
		move_node(queue, index, add_piece(queue, index, index + 1, RANK_ALONE, true));
	else if (needs.avoid && queue->has_several_domains && !is_apart)
		move_node(queue, index,
			  add_piece(queue, index, index + 1, RANK_ELSEWHERE,
				    (now.exclusive && node->serial) || needs.needs_own_gpu));
	else if (needs.needs_own_gpu && !now.exclusive)
		move_node(queue, index,
			  is_apart ? add_piece(queue, index, index + 1, now.rank, true)
				   : piece_to_join(queue, index, comes_last ? RANK_RETRY : RANK_SERIAL, true));
	else if (comes_last && now.rank != RANK_RETRY && !is_apart)
		move_node(queue, index, piece_to_join(queue, index, RANK_RETRY, now.exclusive));
	else if (node->ledger.was_interrupted && now.rank == RANK_USUAL)
		queue->pieces[node->piece].rank = RANK_INTERRUPTED;
	if (queue->pieces[node->piece].rank == RANK_ALONE || queue->pieces[node->piece].rank == RANK_ELSEWHERE)
		queue->pieces[node->piece].avoid = needs.avoid;
}

/* Gives each width that occurs in the suite one piece, and a second if its serial tests are set apart. */
static void arrange_suite(struct queue *queue, int from, int to)
{
	int pieces[MAX_GPUS + 1][2];
	width_set has_serial = 0;
	bool may_part =
		queue->kept_whole != WHOLE_SUITES &&
		(queue->shares_devices || (queue->kept_whole == WHOLE_SERIAL_PIECES && queue->has_several_domains));

	for (int width = 0; width <= MAX_GPUS; width++)
		pieces[width][false] = pieces[width][true] = NO_PIECE;
	for (int index = from; index < to; index++)
		if (queue->nodes[index].serial)
			has_serial |= width_bit(width_of(queue, index));
	for (int index = from; index < to; index++) {
		int width = width_of(queue, index);
		bool apart = queue->nodes[index].serial && may_part;
		int *piece = &pieces[width][apart];

		if (*piece == NO_PIECE)
			*piece = add_piece(queue, index, to, apart ? RANK_SERIAL : RANK_USUAL,
					   apart || (!may_part && (has_serial & width_bit(width))));
		if (queue->nodes[index].gpus > queue->widest_given)
			queue->widest_given = queue->nodes[index].gpus;
		move_node(queue, index, *piece);
		queue_requeue(queue, index);
	}
}

void queue_arrange(struct queue *queue, struct retry_policy policy, bool shared_devices)
{
	queue->retries = policy.retries;
	queue->repeat = policy.repeat;
	queue->shares_devices = shared_devices;
	for (size_t from = 0, to = 0; from < queue->node_count; from = to) {
		while (to < queue->node_count && queue->nodes[to].suite == queue->nodes[from].suite)
			to++;
		arrange_suite(queue, (int)from, (int)to);
	}
}

void queue_close(struct queue *queue, int node)
{
	move_node(queue, node, NO_PIECE);
}

void queue_defer_suite(struct queue *queue, int suite)
{
	for (size_t i = 0; i < queue->piece_count; i++)
		if (queue->pieces[i].suite == suite && queue->pieces[i].rank < RANK_DEFERRED &&
		    queue->pieces[i].rank != RANK_ELSEWHERE) {
			if (!is_put_off(&queue->pieces[i]))
				queue->widths[queue->pieces[i].width].early -=
					queue->pieces[i].open - queue->pieces[i].pending;
			queue->pieces[i].rank = RANK_DEFERRED;
		}
}

void queue_defer_nodes(struct queue *queue, int from, int to)
{
	for (int at = from; at < to; at++) {
		const struct queue_node *node = &queue->nodes[at];

		if (node->piece != NO_PIECE && !node->leased && queue->pieces[node->piece].rank == RANK_USUAL)
			move_node(queue, at,
				  piece_to_join(queue, at, RANK_DEFERRED, queue->pieces[node->piece].exclusive));
	}
}

/* One second is added to both sides, so that the first few quick tests do not swing the ratio. */
double queue_history_scale(const struct queue *queue)
{
	return (queue->paired_seconds + 1) / (queue->paired_history + 1);
}

double queue_suite_pace(const struct queue *queue, int index, double start_cost)
{
	const struct queue_suite *suite = &queue->suites[index];
	double guess = queue->finished ? queue->seconds / queue->finished : fmax(1, start_cost);

	return suite->finished ? suite->seconds / suite->finished : fmax(guess, suite->running_for);
}

static bool is_leasable(const struct queue *queue, int index, int piece)
{
	const struct queue_node *node = &queue->nodes[index];
	int wanted = queue->repeat > 1 ? queue->repeat - node->ledger.counted : 1;

	return node->piece == piece && !node->pending && node->leased < wanted;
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
	return needed * queue_history_scale(queue) <= time_left ? piece->cursor : -1;
}

int queue_split(struct queue *queue, int piece, int cut)
{
	struct piece whole = queue->pieces[piece];
	int tail = add_piece(queue, cut, whole.to, whole.rank, whole.exclusive);

	queue->pieces[tail].width = whole.width;
	queue->pieces[tail].has_old_width = whole.has_old_width;
	for (int at = cut; at < whole.to; at++)
		if (queue->nodes[at].piece == piece)
			move_node(queue, at, tail);
	queue->pieces[piece].to = cut;
	return tail;
}

void queue_merge(struct queue *queue, int from, int into)
{
	const struct piece source = queue->pieces[from];

	widen_piece(&queue->pieces[into], source.from, source.to);
	for (int at = source.from; at < source.to; at++)
		if (queue->nodes[at].piece == from)
			move_node(queue, at, into);
}

width_set queue_open_widths(const struct queue *queue)
{
	width_set widths = 0;

	for (int width = 1; width <= MAX_GPUS; width++)
		widths |= queue->widths[width].open ? width_bit(width) : 0;
	return widths;
}

bool queue_avoids_any_domain(const struct queue *queue)
{
	ARRAY_EACH(piece, queue->pieces, queue->piece_count)
		if (piece->avoid && piece->open)
			return true;
	return false;
}

bool queue_has_tests_to_share(const struct queue *queue)
{
	for (int width = 1; width <= MAX_GPUS; width++)
		if (queue->widths[width].ready_to_share)
			return true;
	return false;
}

static bool is_turn_of_another(const struct queue *queue, int turn, const struct piece *piece)
{
	return turn && &queue->pieces[turn - 1] != piece && queue->pieces[turn - 1].owner;
}

bool queue_awaits_turn(const struct queue *queue, const struct piece *piece)
{
	const struct queue_suite *suite = &queue->suites[piece->suite];

	return (suite->takes_turns && is_turn_of_another(queue, queue->turn, piece)) ||
	       (suite->first_of_file &&
		is_turn_of_another(queue, queue->suites[suite->first_of_file - 1].file_turn, piece));
}

void queue_take_turn(struct queue *queue, int piece)
{
	const struct queue_suite *suite = &queue->suites[queue->pieces[piece].suite];

	if (suite->takes_turns)
		queue->turn = piece + 1;
	if (suite->first_of_file)
		queue->suites[suite->first_of_file - 1].file_turn = piece + 1;
}

bool queue_offers(const struct queue *queue, const struct piece *piece)
{
	if (queue_awaits_turn(queue, piece))
		return false;
	/*
	 * With one GPU, hold back serial tests until the parallel ones finish, so that we empty the GPU only once.
	 * Those of another width do not count: they need a job of their own anyway, and may be waiting for this one.
	 * In an ordered queue they keep their place, or a time limit would leave them out of every run.
	 */
	if (piece->rank == RANK_SERIAL && queue->widths[piece->width].ready_to_share && !queue->has_several_domains &&
	    !queue->is_ordered)
		return false;
	/* Wide jobs go first, so a wide test that is put off would otherwise come before all narrower ones. */
	for (int width = 1; is_put_off(piece) && width < piece->width; width++)
		if (queue->widths[width].early)
			return false;
	return piece->open && !piece->owner &&
	       !(piece->rank == RANK_ALONE && queue->holds_back_suspects && queue->open > queue->open_alone);
}

bool queue_has_unclaimed(const struct queue *queue, int width)
{
	for (size_t i = 0; i < queue->piece_count; i++)
		if (queue->pieces[i].width == width && queue_offers(queue, &queue->pieces[i]))
			return true;
	return false;
}

int queue_first_open(const struct queue *queue, int piece, int from)
{
	for (int at = from; piece != NO_PIECE && at < queue->pieces[piece].to; at++)
		if (queue->nodes[at].piece == piece)
			return at;
	return -1;
}

bool queue_keeps_whole(const struct queue *queue, const struct piece *piece)
{
	return queue->kept_whole == WHOLE_SUITES ||
	       (queue->kept_whole == WHOLE_SERIAL_PIECES && piece->rank == RANK_SERIAL);
}

int queue_lease_size(const struct queue *queue, int index, enum lease_mode mode, int slots)
{
	const struct piece *piece = &queue->pieces[index];
	const struct queue_suite *suite = &queue->suites[piece->suite];
	double slots_of_width = floor(slots * fmax(queue->limits.usual, 1) / piece->width);
	double share = queue->widths[piece->width].open / fmax(slots_of_width, 1);
	double pace = suite->finished ? suite->recent : SLOW_NODE_SECONDS;

	if (mode == LEASE_ONCE && piece->rank == RANK_SERIAL)
		return INT_MAX;
	if (mode == LEASE_ONCE)
		return (int)fmin(fmax(1, ceil(share)) * queue->repeat, INT_MAX);
	/* The plugin looks one test ahead, so it needs two. Quick tests need more, to hide the round trip. */
	int low_water = pace >= SLOW_NODE_SECONDS ? 2 : (int)fmax(3, fmin(LEASE_SECONDS / pace, LARGEST_LEASE));
	double high_water = low_water > 3 ? 2 * low_water : low_water;

	if (mode == LEASE_MODEST)
		high_water = fmin(high_water, fmax(2, fmin(share / LEASES_IN_A_SHARE, LARGEST_MODEST_LEASE)));
	return piece->leased >= low_water ? 0 : (int)fmax(0, high_water - piece->leased);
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
	if (node->history >= 0 && !node->is_listed) {
		queue->paired_seconds += seconds;
		queue->paired_history += node->history;
	}
}

void queue_set_pending(struct queue *queue, int index, bool pending)
{
	struct queue_node *node = &queue->nodes[index];

	tally(queue, node, -1);
	node->pending += pending ? 1 : -1;
	tally(queue, node, +1);
	queue->pending += pending ? 1 : -1;
	if (node->piece != NO_PIECE && !queue->pieces[node->piece].owner)
		queue_rewind(queue, node->piece);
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

/* The piece must have no owner. */
static void sort_by_width(struct queue *queue, int piece)
{
	int last = NO_PIECE;

	for (int at = queue->pieces[piece].from; at < queue->pieces[piece].to; at++) {
		if (queue->nodes[at].piece != piece)
			continue;
		/* Most tests go where the one before them went, which saves a search through all pieces. */
		if (last != NO_PIECE && last != piece && queue->pieces[last].width == width_of(queue, at)) {
			widen_piece(&queue->pieces[last], at, at + 1);
			move_node(queue, at, last);
		} else {
			move_to_width(queue, at);
		}
		last = queue->nodes[at].piece;
	}
	queue->pieces[piece].has_old_width = false;
}

void queue_limit_widths(struct queue *queue, struct width_limits limits)
{
	if (limits.usual == queue->limits.usual && limits.most == queue->limits.most &&
	    limits.most_after_skip == queue->limits.most_after_skip)
		return;
	queue->limits = limits;
	for (int at = 0; at < (int)queue->node_count; at++) {
		int piece = queue->nodes[at].piece;

		if (piece != NO_PIECE && queue->pieces[piece].width != width_of(queue, at))
			queue->pieces[piece].has_old_width = true;
	}
	for (int piece = 0; piece < (int)queue->piece_count; piece++)
		if (queue->pieces[piece].has_old_width && !queue->pieces[piece].owner)
			sort_by_width(queue, piece);
}

void queue_release(struct queue *queue, int piece)
{
	queue_rewind(queue, piece);
	queue->pieces[piece].owner = 0;
	if (queue->pieces[piece].has_old_width)
		sort_by_width(queue, piece);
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
