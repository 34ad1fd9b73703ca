#include "daemon/framework/pytest/nodeid.h"

#include "common/fs.h"
#include "common/text.h"

/* The "[gloo]" of a suite such as test_a.py[gloo], which is also the id of its error. NULL for any other id. */
static const char *label_of_suite(const char *nodeid)
{
	const char *bracket = str_ends(nodeid, "]") ? strrchr(nodeid, '[') : NULL;
	bool follows_file = bracket && bracket - nodeid > 3 && str_starts(bracket - 3, ".py");

	return follows_file && !strstr(nodeid, "::") ? bracket : NULL;
}

/* A folder's name may hold "::" too, so the first one after a name with an extension is preferred. */
static const char *end_of_file(const char *nodeid)
{
	const char *first = strstr(nodeid, "::"), *end = nodeid + strlen(nodeid);
	const char *parameters = first ? first + strcspn(first, "[") : end;

	for (const char *at = first; at && at <= parameters;
	     at = at == end ? NULL : str_or(strstr(at + 2, "::"), end)) {
		const char *slash = memrchr(nodeid, '/', (size_t)(at - nodeid)), *name = slash ? slash : nodeid;

		if ((at == first || slash > first) && memchr(name, '.', (size_t)(at - name)) &&
		    (at == first || at < end || str_ends(nodeid, ".py")))
			return at;
	}
	return first ? first : str_or(label_of_suite(nodeid), end);
}

char *nodeid_file(const char *nodeid)
{
	return xstrndup(nodeid, (size_t)(end_of_file(nodeid) - nodeid));
}

/* Parameters may hold "::" too, so only what comes before the first bracket is looked at. */
static const char *last_separator(const char *nodeid, const char *before)
{
	const char *last = end_of_file(nodeid);

	if (last >= before || *last != ':')
		return NULL;
	const char *parameters = last + strcspn(last, "[");

	for (const char *next; (next = strstr(last + 2, "::")) && next < parameters && next < before;)
		last = next;
	return last;
}

const char *nodeid_name(const char *nodeid)
{
	const char *separator = last_separator(nodeid, nodeid + strlen(nodeid));

	return separator ? separator + 2 : nodeid;
}

char *nodeid_class(const char *nodeid)
{
	const char *end = last_separator(nodeid, nodeid + strlen(nodeid));
	const char *start = end ? last_separator(nodeid, end) : NULL;

	return start ? xstrndup(start + 2, (size_t)(end - start - 2)) : xstrdup("");
}

/* The longest end of `path` that names a Python file in `dir`, or NULL. */
static const char *existing_tail(const char *dir, const char *path)
{
	for (const char *tail = path; (tail = strchr(tail, '/'));)
		if (str_ends(++tail, ".py") && fs_exists(FORMATTED("%s/%s", dir, tail)))
			return tail;
	return NULL;
}

char *nodeid_relative(const char *dir, const char *given, struct err *e)
{
	SCOPED(str) char *file = nodeid_file(given);
	const char *rest = given + strlen(file);

	for (char *at = file; (at = strchr(at, '\\'));)
		*at = '/';
	SCOPED(str) char *path = path_absolute(dir, file);
	const char *inside = path_inside(dir, path);
	SCOPED(str) char *real = inside ? NULL : realpath(path, NULL);

	if (!inside)
		inside = real ? path_inside(dir, real) : existing_tail(dir, path);
	if (inside)
		return xasprintf("%s%s", str_or(inside, "."), rest);
	err_format(e, ERR_INPUT, "%s is outside %s: choose a --dir that holds it", file, dir);
	return NULL;
}

const char *nodeid_from_above(const char *dir, const char *nodeid)
{
	for (const char *tail = dir; tail && (tail = strchr(tail, '/')) && *++tail;) {
		const char *rest = path_inside(tail, nodeid);
		SCOPED(str) char *file = str_or(rest, NULL) ? nodeid_file(rest) : NULL;

		if (file && fs_exists(FORMATTED("%s/%s", dir, file)))
			return rest;
	}
	return NULL;
}

/* Whether the text is like the "[gloo]" that follows the parameters in test_x[2][gloo]. */
static bool is_label(const char *text)
{
	return *text == '[' && str_equal(text + 1 + strspn(text + 1, "abcdefghijklmnopqrstuvwxyz"), "]");
}

bool nodeid_is_under(const char *nodeid, const char *prefix)
{
	if (str_equal(prefix, "."))
		return true;
	const char *label = label_of_suite(prefix);

	if (label && !strncmp(nodeid, prefix, (size_t)(label - prefix)) && str_starts(nodeid + (label - prefix), "::"))
		return str_ends(nodeid, label);
	if (!str_starts(nodeid, prefix))
		return false;
	const char *rest = nodeid + strlen(prefix);

	if (*rest == '[' && (rest == label_of_suite(nodeid) || (str_ends(prefix, "]") && is_label(rest))))
		return true;
	/* GoogleTest's ids go on with ".Test" and "/3"; an entry of ctest has no parts. */
	if (strstr(prefix, "::") && !strstr(prefix, ".py::") && !str_starts(prefix, "ctest::") && *rest &&
	    strchr("./", *rest))
		return true;
	return !*rest ||
	       (!str_ends(prefix, "]") && (str_starts(rest, "::") || *rest == (strstr(prefix, "::") ? '[' : '/')));
}
