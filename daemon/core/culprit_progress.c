#include "daemon/core/culprit_progress.h"

#include "common/mem.h"
#include "daemon/core/culprit_boundary.h"

/* How often a test runs on one build. */
struct repeats {
	int at_bad_end, at_good_end;
	int for_a_rate, at_most; /* These are for a noisy test. */
};

/* Any revision in between may turn out to be the culprit or its parent, and will not be built again. */
enum { CONTROL_RUNS = 3 };

/* The ends get more runs, since a flaky test that is recognised there costs no further build. */
static const struct repeats USUAL = { .at_bad_end = 8, .at_good_end = 5, .for_a_rate = 20, .at_most = 40 },
			    AMONG_MANY = { .at_bad_end = 4, .at_good_end = 4, .for_a_rate = 20, .at_most = 40 },
			    COSTLY = { .at_bad_end = 4, .at_good_end = 4, .for_a_rate = 8, .at_most = 12 };

enum { MANY_TESTS = 200 };

/* The search for one test. */
struct walk {
	const struct culprit_index *index;
	int test;
	const struct culprit_test *ends;
	const struct repeats *repeats;
	struct sample *samples; /* There is room for one for each build. They are those of the line in hand. */
	bool has_failed_alone;
	struct test_progress out;
};

/* The part of the first-parent line between a test's ends, or the line inside a merge. */
struct line {
	const int *revisions; /* It is NULL for the first. */
	int first;            /* The revision at position 0 of the first. */
	struct sampled_line sampled;
};

/* What one line says about the test. */
struct reading {
	enum culprit_finding finding;
	const char *note;
	struct boundary boundary;
};

static int least(int a, int b)
{
	return a < b ? a : b;
}

static int revision_at(const struct line *line, int position)
{
	return line->revisions ? line->revisions[position] : line->first + position;
}

static struct culprit_counts counts_in(const struct culprit_counts *of_each_test, int test)
{
	return of_each_test ? of_each_test[test] : (struct culprit_counts){ 0 };
}

static struct culprit_counts counts_on(const struct walk *walk, const struct culprit_build *build)
{
	return counts_in(walk->out.verdict.after_predecessors ? build->after_predecessors : build->alone, walk->test);
}

/* Only passes and failures of the kind in question count, so it allows for some other results, but not without end. */
static int missing_runs(struct culprit_counts counts, int wanted)
{
	int verdicts = counts.passed + counts.failed;
	int runs = verdicts + counts.failed_other + counts.skipped + counts.absent + counts.lost;

	if (!verdicts && (counts.skipped || counts.absent || runs >= CONTROL_RUNS))
		return 0;
	int missing = least(wanted - verdicts, 2 * wanted - runs);

	return missing > 0 ? missing : 0;
}

static void want_runs(struct walk *walk, int wanted)
{
	int missing = missing_runs(counts_on(walk, walk->index->latest), wanted);

	if (missing > walk->out.runs) {
		walk->out.runs = missing;
		walk->out.runs_after_predecessors = walk->out.verdict.after_predecessors;
	}
}

/* The latest build gives no sample until the test has run there, so that it does not look like a failed build. */
static void take_samples(struct walk *walk, struct line *line, const struct tried_list *tried)
{
	struct sampled_line *sampled = &line->sampled;

	sampled->samples = walk->samples;
	sampled->latest = -1;
	ARRAY_EACH(one, tried->items, tried->count) {
		struct sample sample = { .position = one->position - line->first };

		if (sample.position < 0 || sample.position >= sampled->length)
			continue;
		sample.counts = counts_on(walk, one->build);
		sample.kind = sample_kind_of(&sample.counts);
		if (one->build == walk->index->latest)
			sampled->latest = sample.position;
		if (one->build != walk->index->latest || !missing_runs(sample.counts, FEWEST_VERDICTS))
			walk->samples[sampled->count++] = sample;
	}
}

static const struct sample *sample_at(const struct line *line, int position)
{
	ARRAY_EACH(sample, line->sampled.samples, line->sampled.count)
		if (sample->position == position)
			return sample;
	return NULL;
}

static int usual_runs(const struct walk *walk, const struct line *line)
{
	const struct sampled_line *sampled = &line->sampled;

	if (sampled->outer)
		return CONTROL_RUNS;
	if (sampled->latest == 0)
		return walk->repeats->at_good_end;
	ARRAY_EACH(sample, sampled->samples, sampled->count)
		if (sample->position != sampled->latest && sample->counts.failed)
			return CONTROL_RUNS;
	return walk->repeats->at_bad_end;
}

/* How often a test that is at one side of the boundary has done what a control expects there. */
static int control_count(const struct sample *sample, const struct boundary *at)
{
	return sample->position == at->low ? sample->counts.passed : sample->counts.failed;
}

/* A noisy test's runs are doubled until they place the build, so that it gets about as many as its rates need. */
static void want_runs_on_line(struct walk *walk, const struct line *line, const struct boundary *at)
{
	int latest = line->sampled.latest;
	const struct sample *sample = sample_at(line, latest);

	if (latest < 0)
		return;
	if (at->low <= latest && latest <= at->high)
		want_runs(walk, usual_runs(walk, line));
	if (!sample || !at->is_noisy)
		return;
	if (!at->is_latest_placed ||
	    ((latest == at->low || latest == at->high) && control_count(sample, at) < CONTROL_RUNS))
		want_runs(walk, least(2 * (sample->counts.passed + sample->counts.failed),
				      at->is_likely_one_rate ? walk->repeats->for_a_rate : walk->repeats->at_most));
}

static void want_build(struct walk *walk, const struct line *line, const struct boundary *at, int position)
{
	struct test_progress *out = &walk->out;
	int last = line->sampled.length - 1;

	out->revision_to_build = revision_at(line, position);
	out->purpose = line->sampled.outer ? FOR_INSIDE
		       : position == last  ? FOR_BAD_END
		       : position == 0     ? FOR_GOOD_END
					   : FOR_BISECTION;
	out->width = least(at->high, last) - (at->low < 0 ? 0 : at->low);
	out->builds_left = (at->low < 0) + (at->high > last) + (out->width > 1 ? (int)ceil(log2(out->width)) : 0);
	/* The latest build is asked for only until the test has run there. */
	out->builds_left -= position == line->sampled.latest;
}

/* Returns the position to build next, or -1. */
static int next_probe(const struct walk *walk, const struct line *line, const struct boundary *at)
{
	const struct sampled_line *sampled = &line->sampled;
	bool has_tried_first = sample_at(line, 0);

	if (at->may_be_one_rate)
		return has_tried_first ? -1 : 0;
	/* If neither end builds, the command is most likely at fault, and no other revision would build either. */
	if (!walk->index->has_built && sample_at(line, sampled->length - 1))
		return has_tried_first ? -1 : 0;
	return boundary_next_probe(sampled, at);
}

/* Returns whether the bad end has shown that there is nothing to search for. */
static bool is_settled_by_bad_end(const struct line *line, struct reading *reading)
{
	static const char *const notes[] = { [SAMPLE_NONE] = "its runs at the bad end gave no verdict",
					     [SAMPLE_OTHER_FAILURE] = "it fails in another way at the bad end",
					     [SAMPLE_SKIPPED] = "it is skipped or xfailed at the bad end",
					     [SAMPLE_ABSENT] = "it does not exist at the bad end" };
	const struct sampled_line *sampled = &line->sampled;
	const struct sample *end = sample_at(line, sampled->length - 1);

	if (!end || end->kind == SAMPLE_FAILS || end->kind == SAMPLE_MIXED ||
	    (end->kind == SAMPLE_NONE && !end->counts.lost) ||
	    (end->kind == SAMPLE_PASSES && sampled->outer && sampled->outer->is_noisy))
		return false;
	*reading = (struct reading){ .finding = end->kind == SAMPLE_NONE ? CULPRIT_UNDECIDED : CULPRIT_NOT_REPRODUCED,
				     .note = notes[end->kind],
				     .boundary = { .low = end->position, .high = sampled->length } };
	return true;
}

static bool has_control(const struct line *line, const struct boundary *at)
{
	const struct sample *parent = sample_at(line, at->low), *culprit = sample_at(line, at->high);

	return parent && culprit && control_count(parent, at) >= FEWEST_VERDICTS &&
	       control_count(culprit, at) >= FEWEST_VERDICTS;
}

/* Says what a boundary means that no further build would narrow. */
static struct reading interpret(const struct walk *walk, const struct line *line, struct boundary at)
{
	struct reading reading = { .finding = CULPRIT_UNDECIDED, .boundary = at };

	if (!walk->index->has_built) {
		reading.note = "the build failed at both ends";
	} else if (at.is_noisy && !(at.is_certain && has_control(line, &at))) {
		reading.finding = CULPRIT_FLAKY;
	} else if (at.high == line->sampled.length) {
		reading.note = "the bad end does not build, and it did not fail on the revisions before it that do";
	} else if (at.high == 0) {
		reading.finding = CULPRIT_FAILS_ON_GOOD;
	} else if (at.low < 0) {
		reading.note = "it could not be run at the good end, and it fails on the first revision where it could";
	} else if (at.low_kind == SAMPLE_OTHER_FAILURE) {
		reading.finding = CULPRIT_FAILS_ON_GOOD;
		reading.note = "it fails in another way at the good end, and passed on no revision that was built";
	} else {
		reading.finding = CULPRIT_FOUND;
		reading.note = at.low_kind == SAMPLE_ABSENT    ? "it did not exist before the culprit"
			       : at.low_kind == SAMPLE_SKIPPED ? "it was skipped or xfailed before the culprit"
			       : at.before.failures            ? "it also fails before the culprit, but less often"
			       : at.is_noisy                   ? "it does not fail every time"
							       : NULL;
	}
	return reading;
}

static struct reading read_line(struct walk *walk, const struct line *line)
{
	struct reading reading = { .finding = CULPRIT_SEARCHING };

	if (!is_settled_by_bad_end(line, &reading)) {
		reading.boundary = boundary_find(&line->sampled);
		int position = next_probe(walk, line, &reading.boundary);

		if (position >= 0)
			want_build(walk, line, &reading.boundary, position);
		else
			reading = interpret(walk, line, reading.boundary);
	}
	want_runs_on_line(walk, line, &reading.boundary);
	return reading;
}

static void take_culprit(struct walk *walk, const struct line *line, const struct reading *reading)
{
	const struct boundary *at = &reading->boundary;
	struct test_progress *out = &walk->out;

	out->line = line->revisions;
	out->low = line->first + at->low;
	out->high = line->first + at->high;
	out->verdict.note = reading->note;
	out->verdict.at_parent = sample_at(line, at->low)->counts;
	out->verdict.at_culprit = sample_at(line, at->high)->counts;
}

/* Moves the culprit into the merge that it is, as often as that applies. A merge whose branch is sound stays named. */
static void follow_merges(struct walk *walk, struct boundary outer)
{
	const struct culprit_search *search = walk->index->search;
	struct test_progress *out = &walk->out;

	while (!out->runs && out->high - out->low == 1) {
		int revision = out->line ? out->line[out->high] : out->high;
		const struct culprit_revision *merge = &search->revisions[revision];
		struct line line = { .revisions = merge->inside,
				     .sampled = { .length = merge->inside_count, .outer = &outer } };

		if (merge->is_merge && !merge->is_listed) {
			out->merge_to_list = revision;
			out->verdict.finding = CULPRIT_SEARCHING;
		}
		if (merge->inside_count < 2)
			return;
		take_samples(walk, &line, &walk->index->insides[walk->index->build_of[revision] - search->builds]);
		struct reading reading = read_line(walk, &line);

		if (reading.finding == CULPRIT_SEARCHING)
			out->verdict.finding = CULPRIT_SEARCHING;
		/* A branch may be older than the test, which says nothing about where a test that once passed broke. */
		if (reading.finding != CULPRIT_FOUND || (outer.before.runs && !reading.boundary.before.runs))
			return;
		take_culprit(walk, &line, &reading);
		out->merge = out->merge < 0 ? revision : out->merge;
		outer = reading.boundary;
	}
}

/*
 * If a test's culprit may be a merge, the branch may have started from, or have merged, any earlier revision. The test
 * therefore takes its control on each of those while it is there, even outside its own range.
 */
static void want_runs_for_merges(struct walk *walk, const struct boundary *at)
{
	const struct culprit_index *index = walk->index;
	int low = walk->ends->good + (at->low < 0 ? 0 : at->low);
	int high = least(walk->ends->good + at->high, walk->ends->bad), revision = index->latest->revision;

	if (index->merges_up_to[high] > index->merges_up_to[low] && (revision < low || revision > index->newest))
		want_runs(walk, CONTROL_RUNS);
}

/* A test that has not failed alone is tried after its predecessors. One failure there makes all its runs such. */
static void try_predecessors(struct walk *walk, const struct line *line, const struct boundary *at)
{
	struct test_progress *out = &walk->out;
	int latest = line->sampled.latest;

	if (!walk->ends->has_predecessors || walk->has_failed_alone || out->verdict.after_predecessors || out->runs ||
	    latest <= 0 || latest < at->low)
		return;
	struct culprit_counts alone = counts_on(walk, walk->index->latest);

	if (!alone.passed && !alone.failed_other)
		return;
	out->runs = missing_runs(counts_in(walk->index->latest->after_predecessors, walk->test), FEWEST_VERDICTS);
	out->runs_after_predecessors = true;
}

/* A test that passes at the bad end may not have used the build, and only a comparison with the good end shows that. */
static void want_good_end(struct walk *walk, const struct line *line)
{
	if (line->sampled.latest == 0) {
		want_runs(walk, FEWEST_VERDICTS);
	} else if (walk->index->search->build_count == 1) {
		walk->out.revision_to_build = walk->ends->good;
		walk->out.purpose = FOR_FINGERPRINT;
		walk->out.builds_left = 1;
	}
}

static void count_runs(struct walk *walk)
{
	const struct culprit_search *search = walk->index->search;
	struct culprit_verdict *verdict = &walk->out.verdict;

	ARRAY_EACH(build, search->builds, search->build_count) {
		walk->has_failed_alone |= counts_in(build->alone, walk->test).failed > 0;
		verdict->after_predecessors |= counts_in(build->after_predecessors, walk->test).failed > 0;
	}
	ARRAY_EACH(build, search->builds, search->build_count) {
		struct culprit_counts counts = counts_on(walk, build);

		verdict->runs += counts.passed + counts.failed;
		verdict->failures += counts.failed;
	}
}

struct test_progress culprit_test_progress(const struct culprit_index *index, int test)
{
	const struct culprit_search *search = index->search;
	const struct culprit_test *ends = &search->tests[test];
	SCOPED(mem) struct sample *samples = xcalloc((size_t)search->build_count + 1, sizeof *samples);
	struct walk walk = {
		.index = index,
		.test = test,
		.ends = ends,
		.samples = samples,
		.out = { .verdict.culprit = -1, .merge_to_list = -1, .revision_to_build = -1, .merge = -1 }
	};
	struct culprit_verdict *verdict = &walk.out.verdict;
	struct line line = { .first = ends->good, .sampled.length = ends->bad - ends->good + 1 };

	count_runs(&walk);
	walk.repeats = ends->is_costly || verdict->after_predecessors ? &COSTLY
		       : search->test_count > MANY_TESTS              ? &AMONG_MANY
								      : &USUAL;
	take_samples(&walk, &line, &index->first_parents);
	struct reading reading = read_line(&walk, &line);

	verdict->finding = reading.finding;
	verdict->note = reading.note;
	try_predecessors(&walk, &line, &reading.boundary);
	/* A test that still has runs to do at the bad end may yet fail there. */
	bool is_open = walk.out.runs > 0;

	if (reading.finding == CULPRIT_NOT_REPRODUCED)
		want_good_end(&walk, &line);
	if (reading.finding == CULPRIT_FOUND) {
		take_culprit(&walk, &line, &reading);
		follow_merges(&walk, reading.boundary);
		is_open = walk.out.runs > 0;
	}
	if (is_open || verdict->finding == CULPRIT_SEARCHING) {
		verdict->finding = CULPRIT_SEARCHING;
		verdict->note = NULL;
		if (index->latest)
			want_runs_for_merges(&walk, &reading.boundary);
	}
	return walk.out;
}
