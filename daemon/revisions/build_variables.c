#include "daemon/revisions/build_variables.h"

#include "common/fs.h"
#include "common/textfile.h"

/* The kernel starts no program that has a longer variable. */
enum { LARGEST_FILE = 1 << 20, LONGEST_ASSIGNMENT = (128 << 10) - 1, MOST_VARIABLES = 1000 };

static bool is_assignment(const char *line)
{
	const char *end = line;

	while (isalnum((unsigned char)*end) || *end == '_')
		end++;
	return end > line && *end == '=' && !isdigit((unsigned char)*line);
}

int build_variables_parse(const char *text, struct strv *variables, struct err *e)
{
	SCOPED(str) char *copy = xstrdup(text);
	long number = 0;

	for (char *rest = copy, *line; (line = text_next_line(&rest));) {
		number++;
		line += strspn(line, " \t");
		if (!*line || *line == '#')
			continue;
		/* The line itself is not shown, since it may be part of a secret. */
		if (!is_assignment(line))
			return err_input(e, "line %ld of $CAMPAIGN_ENV is not NAME=VALUE%s", number,
					 str_starts(line, "export ") ? ": leave out 'export', and any quotes" : "");
		if (strlen(line) > LONGEST_ASSIGNMENT)
			return err_input(e, "line %ld of $CAMPAIGN_ENV is longer than a variable may be", number);
		env_put(variables, line);
		if (variables->count > MOST_VARIABLES)
			return err_input(e, "$CAMPAIGN_ENV has more than the limit of %d variables", MOST_VARIABLES);
	}
	return 0;
}

int build_variables_read(const char *path, struct strv *variables, struct err *e)
{
	SCOPED(buf) struct buf text = { 0 };

	if (textfile_read(path, LARGEST_FILE, &text, e) < 0)
		return -1;
	return build_variables_parse(buf_str(&text), variables, e);
}
