#include "daemon/intake/changes.h"

#include "common/fs.h"
#include "common/textfile.h"
#include "proto/options.h"

enum { LARGEST_SOURCE = 8 << 20, SHORTEST_WORD = 3, LONGEST_WORD = 63 };

/* These are in so many paths that they say nothing about a test. */
#define COMMON_WORDS "test|tests|testing|src|lib|include|init|main|util|utils|common|base|core|impl|conftest"

/*
 * Prints the folder's path in the checkout, and then each changed file. On a branch, the changes are those since it
 * left the revision; a shallow clone may not know where that was. In a container the checkout often belongs to another
 * user, and its tests are about to run anyway.
 */
static const char SCRIPT[] =
	"ask() { git --no-optional-locks -c 'safe.directory=*' -c core.quotePath=false \"$@\"; }\n"
	"fail() { echo \"$1\" >&2; exit 1; }\n"
	"command -v git >/dev/null || fail 'git is not on your PATH'\n"
	"prefix=$(ask rev-parse --show-prefix) || fail 'the folder that is tested is not in a git checkout'\n"
	"commit=$(ask rev-parse --quiet --verify --end-of-options \"$1^{commit}\") ||\n"
	"\tfail 'git has no such commit; name one, and in a shallow clone fetch it first'\n"
	"base=$(ask merge-base \"$commit\" HEAD) || base=$commit\n"
	"echo \"./$prefix\"\n"
	"ask -c diff.relative=false diff --name-only --no-renames --ignore-submodules=dirty \"$base\" -- &&\n"
	"\task ls-files --others --exclude-standard --full-name -- ':/*.py'\n";

void changes_command(const char *revision, struct strv *argv)
{
	strv_extend(argv, (char *[]){ "/bin/sh", "-c", (char *)SCRIPT, "sh", (char *)revision, NULL });
}

cJSON *changes_parse(const char *revision, const char *printed, const char *problem, struct err *e)
{
	SCOPED(str) char *text = xstrdup(str_or(printed, ""));
	char *rest = text, *prefix = text_next_line(&rest);

	if (problem || !str_starts(prefix, "./")) {
		err_format(e, ERR_INPUT, "--changed %.200s: %s", revision, str_or(problem, "git gave no answer"));
		return NULL;
	}
	cJSON *document = cJSON_CreateObject(), *files = json_array_at(document, "files");

	json_set_str(document, "prefix", prefix + strlen("./"));
	for (const char *line; (line = text_next_line(&rest));)
		if (*line)
			json_push_str(files, line);
	return document;
}

/* Copies the next word of *rest in lower case, and returns false at the end. "testConv2d" has "test" and "conv". */
static bool next_word(const char **rest, char word[static LONGEST_WORD + 1])
{
	for (const char *at = *rest; *at;) {
		size_t length = 0;

		while (*at && !isalpha((unsigned char)*at))
			at++;
		while (isalpha((unsigned char)*at) && length < LONGEST_WORD &&
		       !(length && isupper((unsigned char)*at) && islower((unsigned char)at[-1])))
			word[length++] = (char)tolower((unsigned char)*at++);
		word[length] = '\0';
		*rest = at;
		if (length >= SHORTEST_WORD)
			return true;
	}
	return false;
}

/* The telling words of a file's name, so that test_linear_algebra.py and LinearAlgebra.cpp give the same. */
static char *stem_of(const char *path)
{
	SCOPED(str) char *name = xstrndup(basename(path), strcspn(basename(path), "."));
	struct buf stem = { 0 };
	char word[LONGEST_WORD + 1];

	for (const char *rest = name; next_word(&rest, word);)
		if (!is_choice(COMMON_WORDS, word))
			buf_puts(&stem, word);
	return buf_take(&stem);
}

/* We do not know where Python's path begins, so src/pkg/ops.py may be src.pkg.ops, pkg.ops or ops. */
static void add_modules(struct changes *changes, const char *path)
{
	const char *ending = str_ends(path, "/__init__.py") ? "/__init__.py" : ".py";
	SCOPED(str) char *module = str_replace_char(xstrndup(path, strlen(path) - strlen(ending)), '/', '.');

	*string_index_at(&changes->modules, module) = 1;
	for (const char *dot = module; (dot = strchr(dot, '.')); dot++)
		*string_index_at(&changes->modules, dot + 1) = 1;
}

/* The words come from the file's name and its folder's. The folders above those are shared by too many files. */
static void add_words(struct changes *changes, const char *path)
{
	const char *name = basename(path), *slash = name > path ? memrchr(path, '/', (size_t)(name - path - 1)) : NULL;
	const char *from = slash ? slash : path;
	SCOPED(str) char *tail = xstrndup(from, (size_t)(name - from) + strcspn(name, "."));
	char word[LONGEST_WORD + 1];

	for (const char *rest = tail; next_word(&rest, word);)
		if (!is_choice(COMMON_WORDS, word))
			*string_index_at(&changes->words, word) = 1;
}

struct changes changes_of(const cJSON *document, const char *dir)
{
	struct changes changes = { .dir = xstrdup(dir), .prefix = xstrdup(str_or(json_str(document, "prefix"), "")) };

	JSON_EACH(file, json_get(document, "files")) {
		const char *path = file->valuestring;
		SCOPED(str) char *stem = stem_of(path);

		changes.count++;
		*string_index_at(&changes.paths, path) = 1;
		if (*stem)
			*string_index_at(&changes.stems, stem) = 1;
		if (str_ends(path, ".py"))
			add_modules(&changes, path);
		add_words(&changes, path);
	}
	return changes;
}

void changes_drop(struct changes *changes)
{
	free(changes->dir);
	free(changes->prefix);
	string_index_drop(&changes->paths);
	string_index_drop(&changes->modules);
	string_index_drop(&changes->stems);
	string_index_drop(&changes->words);
}

/* `names` is what follows the word "import". With a `package`, each may be a module of that package. */
static bool names_changed_module(const struct changes *changes, const char *package, const char *names)
{
	PIECE_EACH(name, names, ",()\\\n") {
		name[strcspn(name, " \t#;")] = '\0';
		if (*name && string_index_get(&changes->modules, *package ? FORMATTED("%s.%s", package, name) : name))
			return true;
	}
	return false;
}

/* `line` begins after its indentation, and the text goes on beyond its end. */
static bool line_imports_change(const struct changes *changes, const char *line)
{
	SCOPED(str) char *package = NULL;

	if (str_starts(line, "from ")) {
		line += strlen("from ");
		line += strspn(line, " .");
		package = xstrndup(line, str_starts(line, "import ") ? 0 : strcspn(line, " \n"));
		line += strlen(package);
		line += strspn(line, " ");
	}
	if (!str_starts(line, "import "))
		return false;
	line += strlen("import ");
	SCOPED(str) char *names = xstrndup(line, strcspn(line, *line == '(' ? ")" : "#;\n"));

	return (package && string_index_get(&changes->modules, package)) ||
	       names_changed_module(changes, str_or(package, ""), names);
}

/* Only the file's own imports are followed. A wrong answer costs no more than a worse place in the order. */
static bool imports_change(const struct changes *changes, const char *file)
{
	SCOPED(str) char *path = path_absolute(changes->dir, file);
	SCOPED(buf) struct buf source = { 0 };

	if (!str_ends(file, ".py") || textfile_read(path, LARGEST_SOURCE, &source, IGNORE_ERROR) < 0)
		return false;
	for (const char *line = buf_str(&source); *line; line += strcspn(line, "\n")) {
		line += strspn(line, " \t\n");
		if (line_imports_change(changes, line))
			return true;
	}
	return false;
}

static bool has_changed_conftest(const struct changes *changes, const char *path)
{
	for (const char *end = path;; end++) {
		if (string_index_get(&changes->paths, FORMATTED("%.*sconftest.py", (int)(end - path), path)))
			return true;
		end = strchr(end, '/');
		if (!end)
			return false;
	}
}

enum relation changes_relation_of_file(const struct changes *changes, const char *file)
{
	if (!changes->count)
		return RELATION_NONE;
	SCOPED(str) char *path = xasprintf("%s%s", changes->prefix, file);
	SCOPED(str) char *stem = stem_of(file);

	if (string_index_get(&changes->paths, path))
		return RELATION_EDITED;
	if (string_index_get(&changes->stems, stem) || has_changed_conftest(changes, path) ||
	    imports_change(changes, file))
		return RELATION_USES;
	return RELATION_NONE;
}

enum relation changes_relation_of_id(const struct changes *changes, const char *nodeid)
{
	char word[LONGEST_WORD + 1];

	for (const char *rest = nodeid; changes->count && next_word(&rest, word);)
		if (string_index_get(&changes->words, word))
			return RELATION_WORD;
	return RELATION_NONE;
}
