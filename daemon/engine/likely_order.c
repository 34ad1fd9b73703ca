#include "daemon/engine/likely_order.h"

#include "daemon/core/ordering.h"
#include "daemon/framework/pytest/pytorch.h"
#include "daemon/intake/changes.h"
#include "daemon/store/given_durations.h"
#include "daemon/store/runs.h"
#include "daemon/store/track_records.h"

/* The seconds that a process is taken to need for its start, until one has been measured. */
static const double USUAL_START = 0.5, PYTORCH_START = 5;

struct file {
	char *path;
	enum relation relation;
	size_t process; /* the one of a session in which it last had a part, counted from 1; 0 if it has had none */
};

struct reading {
	const struct likely_order *order;
	struct changes changes;
	struct durations given;
	struct string_index file_numbers; /* They count from 1. */

	/* The arrays of each pair are parallel. */
	struct open_node *nodes;
	struct ordering_test *tests;
	struct file *files;
	struct ordering_file *file_facts;
	size_t node_count, test_count, file_count, file_fact_count;
};

static void reading_drop(struct reading *reading)
{
	ARRAY_EACH(node, reading->nodes, reading->node_count)
		free((char *)node->nodeid);
	ARRAY_EACH(file, reading->files, reading->file_count)
		free(file->path);
	durations_drop(&reading->given);
	changes_drop(&reading->changes);
	string_index_drop(&reading->file_numbers);
	free(reading->nodes);
	free(reading->tests);
	free(reading->files);
	free(reading->file_facts);
}

bool likely_order_is_wanted(const struct run_spec *spec)
{
	if (spec->order != TEST_ORDER_NONE)
		return spec->order == TEST_ORDER_LIKELY;
	return spec->time_limit > 0 || spec->changed;
}

/* The tests that ctest links by fixtures or DEPENDS are serial. They count as a file of their own, which stays whole.
 */
static int file_of(struct reading *reading, const struct open_node *node)
{
	const struct likely_order *order = reading->order;
	bool is_linked = node->serial && order->settings->leases_all_at_once;
	SCOPED(str) char *key = xasprintf("%ld %d", node->suite, is_linked);
	size_t *number = string_index_at(&reading->file_numbers, key);

	if (*number)
		return (int)*number - 1;
	int gpus = origins_gpus(order->origins, node->suite_path);

	*ARRAY_PUSH(reading->files, reading->file_count) =
		(struct file){ .path = xstrdup(node->suite_path),
			       .relation = changes_relation_of_file(&reading->changes,
								    origins_file(order->origins, node->suite_path)) };
	*ARRAY_PUSH(reading->file_facts, reading->file_fact_count) =
		(struct ordering_file){ .batch_size = order->batch_size_of(order->context, node->suite_path),
					.slots = fmin(gpus, order->limits.most) / fmax(order->limits.usual, 1),
					.seconds = durations_of_file(&reading->given, node->suite_path),
					.is_indivisible = is_linked };
	*number = reading->file_count;
	return (int)*number - 1;
}

static double expected_seconds(const struct reading *reading, const struct open_node *node)
{
	double seconds = node->history >= 0 ? node->history : durations_of_test(&reading->given, node->nodeid);

	return seconds >= 0 ? seconds : pytorch_listed_seconds(reading->order->build, node->nodeid);
}

static void read_node(void *context, const struct open_node *node)
{
	struct reading *reading = context;
	const struct likely_order *order = reading->order;
	int index = file_of(reading, node);
	const struct file *file = &reading->files[index];
	double seconds = expected_seconds(reading, node);
	struct open_node *kept = ARRAY_PUSH(reading->nodes, reading->node_count);

	*kept = *node;
	kept->nodeid = xstrdup(node->nodeid);
	kept->suite_path = file->path;
	*ARRAY_PUSH(reading->tests, reading->test_count) = (struct ordering_test){
		.file = index,
		.seconds = seconds < 0 ? -1 : seconds * order->settings->policy.repeat,
		.record = store_track_record(order->reader, order->setting, node->nodeid),
		.relation = file->relation ? file->relation : changes_relation_of_id(&reading->changes, node->nodeid),
		.is_done = !node->is_open
	};
}

static void visit_parts(struct reading *reading, const struct ordering *ordering)
{
	const struct likely_order *order = reading->order;
	size_t process = 1;
	bool was_extra = false;

	ARRAY_EACH(part, ordering->parts, ordering->part_count) {
		struct file *file = &reading->files[part->file];
		bool needs_process = file->process == process || part->is_extra != was_extra;

		was_extra = part->is_extra;
		process += needs_process;
		file->process = process;
		order->begin_part(order->context, needs_process, part->is_extra);
		for (size_t at = part->from; at < part->to; at++)
			order->visit(order->context, &reading->nodes[ordering->tests[at]]);
	}
}

void likely_order_each_node(const struct likely_order *order)
{
	SCOPED(json) cJSON *changed = store_document(order->reader, order->run, CHANGES_DOCUMENT);
	SCOPED(reading) struct reading reading = { .order = order,
						   .changes = changes_of(changed, order->build->dir),
						   .given = store_given_durations(order->reader, order->run) };
	double assumed_start = order->build->probe.pytorch ? PYTORCH_START : USUAL_START;

	store_each_node(order->reader, order->run, order->setting, read_node, &reading);
	SCOPED(ordering) struct ordering ordering = ordering_make(
		&(struct ordering_facts){ .tests = reading.tests,
					  .test_count = reading.test_count,
					  .files = reading.file_facts,
					  .file_count = reading.file_count,
					  .start_cost = order->start_cost > 0 ? order->start_cost : assumed_start,
					  .time_left = order->time_left,
					  .slots = order->slots });

	visit_parts(&reading, &ordering);
}
