#include "daemon/engine/priors.h"

#include "daemon/store/given_durations.h"
#include "daemon/store/shards.h"
#include "daemon/store/suite_sizes.h"

/* A file that runs once for each backend is several suites, such as test_a.py[gloo], but has one time for them all. */
static char *file_of(const char *suite_path)
{
	const char *label = strstr(suite_path, ".py[");

	return label ? xstrndup(suite_path, (size_t)(label - suite_path) + strlen(".py")) : xstrdup(suite_path);
}

static void count_suite(void *context, const char *path, long tests)
{
	SCOPED(str) char *file = file_of(path);

	*string_index_at(context, file) += (size_t)tests;
}

static void count_divided_test(void *context, const struct divided_test *test)
{
	count_suite(context, test->suite, 1);
}

struct priors priors_read(struct store *reader, struct scope run)
{
	struct priors priors = { .given = store_given_durations(reader, run) };

	if (!priors.given.files.count)
		return priors;
	/* A shard may have only a part of a file. */
	store_each_divided_test(reader, run, count_divided_test, &priors.tests_in_file);
	if (!priors.tests_in_file.root)
		store_each_suite_size(reader, run.campaign, count_suite, &priors.tests_in_file);
	return priors;
}

void priors_drop(struct priors *priors)
{
	durations_drop(&priors->given);
	string_index_drop(&priors->tests_in_file);
}

/* Tests that are excluded have a share too, since the file's time was measured with them. Below 0 if it has none. */
static double share_of_file(const struct priors *priors, const char *suite_path)
{
	if (!priors->given.files.count)
		return -1;
	SCOPED(str) char *file = file_of(suite_path);

	return durations_of_file(&priors->given, file) /
	       fmax((double)string_index_get(&priors->tests_in_file, file), 1);
}

struct eta_prior priors_find(const struct priors *priors, const struct open_node *node, double listed)
{
	if (node->history >= 0)
		return (struct eta_prior){ .source = ETA_HISTORY, .seconds = (float)node->history };
	double given = durations_of_test(&priors->given, node->nodeid);

	if (given >= 0)
		return (struct eta_prior){ .source = ETA_GIVEN_TEST, .seconds = (float)given };
	if (listed >= 0)
		return (struct eta_prior){ .source = ETA_LISTED, .seconds = (float)listed };
	double share = share_of_file(priors, node->suite_path);

	if (share >= 0)
		return (struct eta_prior){ .source = ETA_GIVEN_FILE, .seconds = (float)share };
	return (struct eta_prior){ .source = ETA_UNKNOWN, .seconds = -1 };
}
