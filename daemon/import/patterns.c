#include "daemon/import/patterns.h"

#include "common/regex.h"
#include "common/text.h"

struct patterns {
	char *groups[8]; /* of the latest match */
	size_t count;
	struct regex *compiled[];
};

struct patterns *patterns_compile(const char *const *sources, size_t count)
{
	struct patterns *patterns = xcalloc(1, sizeof *patterns + count * sizeof(struct regex *));

	for (; patterns->count < count; patterns->count++)
		patterns->compiled[patterns->count] = regex_of(sources[patterns->count]);
	return patterns;
}

void patterns_drop(struct patterns **patterns)
{
	ARRAY_EACH(regex, (*patterns)->compiled, (*patterns)->count)
		regex_drop(regex);
	ARRAY_EACH(group, (*patterns)->groups, ARRAY_LEN((*patterns)->groups))
		free(*group);
	free(*patterns);
}

bool matches(struct patterns *patterns, size_t index, const char *line)
{
	if (!regex_search(patterns->compiled[index], line))
		return false;
	for (unsigned group = 1; group < ARRAY_LEN(patterns->groups); group++)
		str_assign_owned(&patterns->groups[group], regex_group(patterns->compiled[index], line, group));
	return true;
}

const char *match_group(const struct patterns *patterns, unsigned group)
{
	return patterns->groups[group];
}

long match_number(const struct patterns *patterns, unsigned group)
{
	return strtol(str_or(patterns->groups[group], "0"), NULL, 10);
}
