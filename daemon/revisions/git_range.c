#include "daemon/revisions/git_range.h"

#include "common/embed.h"
#include "common/textfile.h"

EMBED_FILE(RANGE_SCRIPT, "daemon/revisions/git_range.sh");

/* A good end as the script prints it. */
struct good_end {
	size_t distance;
	const char *id;
};

void git_range_command(const char *folder, const struct strv *goods, const char *bad, struct strv *argv)
{
	strv_extend(argv, (char *[]){ "/bin/sh", "-c", (char *)RANGE_SCRIPT, "sh", (char *)folder, (char *)bad, NULL });
	strv_extend(argv, goods->items);
}

void git_range_inside_command(const char *repository, const struct revision *merge, size_t side, struct strv *argv)
{
	const struct strv first_parent = { .items = (char *[]){ merge->parents.items[0], NULL }, .count = 1 };

	git_range_command(repository, &first_parent, merge->parents.items[side], argv);
}

static char *printable_copy(const char *text)
{
	struct buf copy = { 0 };

	text_add_printable(&copy, str_or(text, ""), false);
	return buf_take(&copy);
}

static void add_revision(struct revisions *line, char *fields)
{
	char *parents = strsep(&fields, "\x1f");
	const char *id = strsep(&parents, " "), *author = strsep(&fields, "\x1f");
	struct revision revision = { .id = xstrdup(id),
				     .author = printable_copy(author),
				     .subject = printable_copy(fields) };

	if (parents && strchr(parents, ' '))
		strv_split(&revision.parents, parents, " ");
	*ARRAY_PUSH(line->items, line->count) = revision;
}

static void place_good_end(struct git_range *range, struct good_end good)
{
	size_t position = range->line.count - 1 - good.distance;
	const char *shared = range->line.items[position].id;

	*ARRAY_PUSH(range->goods, range->good_count) = position;
	if (!str_equal(shared, good.id))
		strv_push_owned(
			&range->warnings,
			xasprintf(
				"the good end %.12s is not among the first parents of the bad end, so the search begins at %.12s, which both have",
				good.id, shared));
}

int git_range_parse(const char *printed, const char *problem, struct git_range *range, struct err *e)
{
	SCOPED(str) char *text = xstrdup(str_or(printed, ""));
	SCOPED(mem) struct good_end *goods = NULL;
	size_t good_count = 0, farthest = 0;

	if (problem)
		return err_system(e, "git cannot list the commits: %s", problem);
	for (char *rest = text, *line; (line = text_next_line(&rest));) {
		const char *type = strsep(&line, " ");

		if (!line)
			continue;
		if (str_equal(type, "error"))
			return err_input(e, "%s", line);
		if (str_equal(type, "repository")) {
			str_assign(&range->repository, line);
		} else if (str_equal(type, "revision")) {
			add_revision(&range->line, line);
		} else if (str_equal(type, "good")) {
			size_t distance = strtoul(line, &line, 10);

			*ARRAY_PUSH(goods, good_count) =
				(struct good_end){ .distance = distance, .id = str_trim(line) };
			farthest = distance > farthest ? distance : farthest;
		}
	}
	/* Very long output has its middle cut out. */
	if (!range->repository || range->line.count < 2 || range->line.count - 1 != farthest)
		return err_system(e, "git's list of the commits is incomplete: name a later --good");
	ARRAY_EACH(good, goods, good_count)
		place_good_end(range, *good);
	return 0;
}

void git_range_drop(struct git_range *range)
{
	free(range->repository);
	revisions_drop(&range->line);
	free(range->goods);
	strv_drop(&range->warnings);
	*range = (struct git_range){ 0 };
}
