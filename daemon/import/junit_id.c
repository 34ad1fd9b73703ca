#include "daemon/import/junit_id.h"

#include "common/text.h"

enum { LONGEST_NAME = 4096 }; /* of a file or a class */

/* The length of a classname's module: up to the last part that looks like a test file, or is not capitalised. */
static size_t module_by_convention(const char *classname)
{
	size_t lowercase = 0, like_a_file = 0;

	for (const char *at = classname; *at; at += *at == '.') {
		SCOPED(str) char *part = xstrndup(at, strcspn(at, "."));

		at += strlen(part);
		if (str_starts(part, "test_") || str_ends(part, "_test"))
			like_a_file = (size_t)(at - classname);
		if (!isupper((unsigned char)*part))
			lowercase = (size_t)(at - classname);
	}
	return like_a_file ? like_a_file : lowercase;
}

static bool ends_with_parts(const char *text, size_t length, const char *tail, size_t tail_length)
{
	return tail_length <= length && !memcmp(text + length - tail_length, tail, tail_length) &&
	       (tail_length == length || text[length - tail_length - 1] == '.');
}

/* Returns how much of the classname spells the file, or 0. Either may begin some folders above the other. */
static size_t module_by_file(const char *classname, const char *file)
{
	SCOPED(str) char *dotted = str_replace_char(xstrdup(file), '/', '.');
	size_t length = strlen(dotted) - (str_ends(dotted, ".py") ? strlen(".py") : 0), found = 0;

	if (str_starts(classname, "__main__."))
		return strlen("__main__");
	for (size_t end = strlen(classname); end; end--)
		if ((!classname[end] || classname[end] == '.') && (ends_with_parts(classname, end, dotted, length) ||
								   ends_with_parts(dotted, length, classname, end)))
			found = found && end != length ? found : end;
	return found;
}

/*
 * Appends the module as a path. An inherited test has its base class's `file`, whose folders still show which dots of
 * the classname are slashes.
 */
static void add_module(struct buf *id, const char *classname, size_t length, const char *file)
{
	SCOPED(str) char *path = str_replace_char(xstrdup(classname), '.', '/');
	size_t shared = 0;

	for (size_t i = 0; file && i < length && classname[i] == (file[i] == '/' ? '.' : file[i]); i++)
		shared = file[i] == '/' ? i : shared;
	buf_printf(id, "%.*s%.*s.py", (int)shared, str_or(file, ""), (int)(length - shared), path + shared);
}

/* PyTorch moves the module to `file`, without a line, and drops the test/ before it. */
static bool lacks_test_folder(const char *file, bool has_line)
{
	SCOPED(str) char *rooted = xasprintf("/%s", file);

	return !has_line && *file != '/' && !strstr(rooted, "/test/") && !strstr(rooted, "/tests/");
}

/* Appends the file and the classes. Returns false if nothing tells the file. */
static bool add_scope(struct buf *id, const char *classname, const char *file, bool has_line, bool is_module)
{
	size_t guessed = is_module ? strlen(classname) : module_by_convention(classname);
	bool is_foreign = file && (*file == '/' || str_starts(file, "../") || (*file && file[1] == ':'));
	size_t module = file && !(is_foreign && guessed) ? module_by_file(classname, file) : 0;

	if (module)
		buf_puts(id, file);
	else if (guessed)
		add_module(id, classname, module = guessed, file);
	else if (file)
		buf_printf(id, "%s%s", lacks_test_folder(file, has_line) ? "test/" : "", file);
	else
		return false;
	PIECE_EACH(class, classname + module, ".")
		buf_printf(id, "::%s", class);
	return true;
}

/* xmlrunner names a subtest "test_x [message] (i=1)", and xdist's --dist loadgroup appends "@group". */
static size_t name_length(const char *name)
{
	size_t plain = strcspn(name, "[ @");
	const char *close = strrchr(name, ']');

	if (name[plain] == '@' || str_starts(name + plain, " (") || str_starts(name + plain, " ["))
		return plain;
	return close && close[1] == '@' ? (size_t)(close + 1 - name) : strlen(name);
}

char *junit_nodeid(const struct case_names *names)
{
	SCOPED(str) char *path = str_replace_char(xstrdup(names->file), '\\', '/');
	const char *file = str_starts(path, "./") ? path + 2 : path, *name = names->name;
	const char *open = strstr(name, " (");
	/* unittest names a failed class or module fixture "setUpClass (module.Class)". */
	SCOPED(str) char *owner = !names->classname && open ? xstrndup(open + 2, strcspn(open + 2, ")")) : NULL;
	const char *classname = str_or(names->classname, owner);
	/* A file that could not be collected has no class, and its module as its name. */
	bool is_file = !classname && (!file || module_by_file(name, file) || !str_starts(name, "test"));
	const char *scope = is_file ? name : str_or(classname, "");
	SCOPED(buf) struct buf id = { 0 };

	if (strlen(scope) > LONGEST_NAME || (file && strlen(file) > LONGEST_NAME) ||
	    !add_scope(&id, scope, file, names->has_line, is_file))
		return NULL;
	if (!is_file)
		buf_printf(&id, "::%.*s", (int)name_length(name), name);
	return buf_take(&id);
}
