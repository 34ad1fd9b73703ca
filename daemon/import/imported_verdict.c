/* Decides each test's verdict from its imported attempts. */
#include "daemon/framework/pytest/label.h"
#include "daemon/import/import.h"
#include "proto/limits.h"

static int compare_origins(const struct imported_attempt *left, const struct imported_attempt *right)
{
	int order = 0;

	for (enum origin origin = 0; !order && origin < ORIGIN_COUNT; origin++)
		order = strcmp(str_or(left->origin[origin], ""), str_or(right->origin[origin], ""));
	return order;
}

static int by_test(const void *a, const void *b)
{
	const struct imported_attempt *left = a, *right = b;
	int order = strcmp(left->nodeid, right->nodeid);

	return order ? order : COMPARE(left->order, right->order);
}

static int by_origin(const void *a, const void *b)
{
	int order = compare_origins(a, b);

	return order ? order : by_test(a, b);
}

static int by_first_attempt(const void *a, const void *b)
{
	return COMPARE(((const struct imported_node *)a)->order, ((const struct imported_node *)b)->order);
}

/* An attempt that does not say where it ran is taken to have run where all the others did. */
static void sort_by_origin(struct imported_attempt *attempts, size_t count)
{
	for (enum origin origin = 0; origin < ORIGIN_FOLDER; origin++) {
		const char *named = NULL;
		bool is_only_one = true;

		for (size_t i = 0; i < count; i++) {
			is_only_one &= !named || str_equal(named, str_or(attempts[i].origin[origin], named));
			named = str_or(named, attempts[i].origin[origin]);
		}
		for (size_t i = 0; is_only_one && i < count; i++)
			attempts[i].origin[origin] = named;
	}
	qsort(attempts, count, sizeof *attempts, by_origin);
}

/*
 * A retry runs what failed, and what had not run yet. A process that also repeats most of what an earlier one passed
 * is another run of the suite, and nothing says that its configuration was the same.
 */
struct process {
	size_t passes;
	size_t repeated; /* how many of its tests had passed in an earlier process */
	size_t earlier;  /* that process */
};

static void count_repeats(struct process *processes, const struct imported_attempt *attempts, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const struct imported_attempt *attempt = &attempts[i], *before = i ? attempt - 1 : NULL;

		processes[attempt->process].passes += attempt->outcome == OUTCOME_PASSED;
		if (before && before->outcome == OUTCOME_PASSED && before->process != attempt->process &&
		    !compare_origins(before, attempt)) {
			processes[attempt->process].repeated++;
			processes[attempt->process].earlier = before->process;
		}
	}
}

static bool begins_another_run(const struct process *processes, const struct imported_attempt *before,
			       const struct imported_attempt *attempt)
{
	const struct process *process = &processes[attempt->process];

	return compare_origins(before, attempt) || (attempt->process != before->process && !attempt->is_retry &&
						    2 * process->repeated > processes[process->earlier].passes);
}

/* Ranks verdicts from the best to the worst. */
static int weight(const struct decision *decision)
{
	if (!decision->is_verdict)
		return -1;
	if (decision->outcome == OUTCOME_NOT_RUN)
		return 0;
	if (outcome_is_unresolved(decision->outcome))
		return outcome_is_failure(decision->outcome) ? 6 : 5;
	if (decision->outcome == OUTCOME_PASSED)
		return decision->flaky ? 4 : 3;
	return decision->outcome == OUTCOME_XFAILED ? 2 : 1;
}

/*
 * As in a campaign, the last attempt stands, except that a skip or a miss clears no failure. Several results in one
 * process are those of subtests, rounds or tests that share a name, and the worst of them stands.
 */
static struct decision decide_in_one_run(const struct imported_attempt *attempts, size_t first, size_t end)
{
	struct decision decision = { 0 };
	bool failed_before = false;

	for (size_t i = first; i < end; i++) {
		const struct imported_attempt *attempt = &attempts[i];
		bool is_not_run = attempt->outcome == OUTCOME_NOT_RUN;
		struct decision own = { .is_verdict =
						!attempt->inner && (outcome_is_verdict(attempt->outcome) || is_not_run),
					.flaky = failed_before && attempt->outcome == OUTCOME_PASSED,
					.outcome = attempt->outcome,
					.attempt = (long)i };
		bool proves_nothing =
			attempt->outcome == OUTCOME_SKIPPED || attempt->outcome == OUTCOME_MISSED || is_not_run;
		bool is_retry =
			attempt->is_retry ||
			attempts[decision.is_verdict ? (size_t)decision.attempt : i].process != attempt->process;

		if (own.is_verdict && ((is_retry && !proves_nothing) || weight(&own) > weight(&decision)))
			decision = own;
		failed_before |= outcome_is_failure(attempt->outcome);
	}
	return decision;
}

char *import_origin_name(const struct imported_attempt *attempt)
{
	const char *host = attempt->origin[ORIGIN_HOST], *platform = attempt->origin[ORIGIN_PLATFORM];
	const char *backend = attempt->origin[ORIGIN_BACKEND];
	struct buf name = { 0 };

	if (host && platform)
		buf_printf(&name, "%s (%s)", host, platform);
	else if (host || platform)
		buf_puts(&name, str_or(host, platform));
	if (backend)
		buf_printf(&name, "%s%s", name.len ? ", " : "", backend);
	return name.data;
}

static void note_disagreement(struct imported *imported, const struct imported_attempt *worst,
			      const struct imported_attempt *pass)
{
	for (enum origin origin = 0; origin < ORIGIN_COUNT; origin++) {
		if (str_equal(worst->origin[origin], pass->origin[origin]))
			continue;
		const char *where = origin == ORIGIN_PROJECT || origin == ORIGIN_FOLDER ? "in" : "on";

		import_warn(imported, "%.300s: %s %s %s, which its pass %s %s does not clear", worst->nodeid,
			    outcome_name(worst->outcome), where, str_or(worst->origin[origin], "an unnamed one"), where,
			    str_or(pass->origin[origin], "an unnamed one"));
		return;
	}
	import_warn(imported,
		    "%.300s: %s, which its pass in another run of the suite does not clear; "
		    "if that run was a retry, import it with --into",
		    worst->nodeid, outcome_name(worst->outcome));
}

static bool is_only_disabled(const struct imported_attempt *attempts, size_t count)
{
	while (count && attempts[count - 1].outcome == OUTCOME_EXCLUDED)
		count--;
	return !count;
}

/* Each host, configuration and run of the suite has its own verdict, and the worst stands. */
static struct decision decide(struct imported *imported, const struct process *processes,
			      const struct imported_node *node)
{
	const struct imported_attempt *attempts = imported->attempts, *pass = NULL;
	struct decision worst = { 0 };

	if (is_only_disabled(attempts + node->first, node->count))
		return (struct decision){ .is_verdict = true,
					  .outcome = OUTCOME_EXCLUDED,
					  .attempt = (long)node->first };
	for (size_t first = node->first, end; first < node->first + node->count; first = end) {
		end = first + 1;
		while (end < node->first + node->count &&
		       !begins_another_run(processes, &attempts[end - 1], &attempts[end]))
			end++;
		struct decision decision = decide_in_one_run(attempts, first, end);

		if (decision.is_verdict && decision.outcome == OUTCOME_PASSED)
			pass = &attempts[decision.attempt];
		if (weight(&decision) > weight(&worst))
			worst = decision;
		if (!decision.is_verdict && attempts[end - 1].inner)
			import_fail_job(imported, "%.300s failed, and its retry has no result", node->nodeid);
		else if (!decision.is_verdict && attempts[end - 1].outcome == OUTCOME_INTERRUPTED)
			import_warn(imported, "%.300s is named, but has no result", node->nodeid);
	}
	if (pass && outcome_is_unresolved(worst.outcome))
		note_disagreement(imported, &attempts[worst.attempt], pass);
	return worst;
}

static void refuse_long_id(struct imported *imported, struct imported_node *node)
{
	SCOPED(str) char *message =
		xasprintf("%.300s... is longer than the limit of %d bytes", node->nodeid, MAX_NODEID_BYTES);

	if (node->verdict.is_verdict && outcome_is_unresolved(node->verdict.outcome))
		import_fail_job(imported, "%s", message);
	else
		import_warn(imported, "%s", message);
	node->verdict.is_verdict = false;
}

void import_conclude(struct imported *imported)
{
	if (!imported->attempt_count)
		return;
	SCOPED(mem) struct process *processes = xcalloc(imported->process_count + 1, sizeof *processes);

	/* If other files have results, a log without any is from a job that died before its tests began. */
	STRV_EACH(path, &imported->empty_logs)
		import_fail_job(imported, "%s does not show that any test ran", path);
	/* A test is one for each backend, as in a campaign. The two passes of a backend are two runs of that test. */
	ARRAY_EACH(attempt, imported->attempts, imported->attempt_count)
		if (attempt->origin[ORIGIN_BACKEND])
			str_assign_owned(&attempt->nodeid,
					 label_add_backend(attempt->nodeid, attempt->origin[ORIGIN_BACKEND]));
	qsort(imported->attempts, imported->attempt_count, sizeof *imported->attempts, by_test);
	for (size_t first = 0, end = 0; first < imported->attempt_count; first = end) {
		struct imported_node node = { .nodeid = imported->attempts[first].nodeid,
					      .first = first,
					      .order = imported->attempts[first].order };

		while (end < imported->attempt_count && str_equal(imported->attempts[end].nodeid, node.nodeid))
			end++;
		node.count = end - first;
		sort_by_origin(imported->attempts + first, node.count);
		count_repeats(processes, imported->attempts + first, node.count);
		*ARRAY_PUSH(imported->nodes, imported->node_count) = node;
	}
	qsort(imported->nodes, imported->node_count, sizeof *imported->nodes, by_first_attempt);
	ARRAY_EACH(node, imported->nodes, imported->node_count) {
		node->verdict = decide(imported, processes, node);
		if (strlen(node->nodeid) > MAX_NODEID_BYTES)
			refuse_long_id(imported, node);
	}
}
