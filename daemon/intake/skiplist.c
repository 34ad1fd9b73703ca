#include "daemon/intake/skiplist.h"

#include "common/fs.h"
#include "common/regex.h"
#include "common/textfile.h"
#include "daemon/framework/pytest/nodeid.h"
#include "daemon/intake/idlist.h"
#include "daemon/intake/keywords.h"
#include "daemon/intake/skiplist_readers.h"
#include "proto/limits.h"

const char *const SKIPLIST_FORMAT_NAMES[SKIPLIST_FORMATS] = {
	[SKIPLIST_IDS] = "ids",
	[SKIPLIST_DESELECT] = "deselect",
	[SKIPLIST_K] = "k",
	[SKIPLIST_DISABLED_TESTS] = "disabled-tests",
	[SKIPLIST_THEROCK] = "therock",
	[SKIPLIST_INTEL] = "intel",
};

/* For Python, the reader decides whose format it is. */
static enum skiplist_format detect_format(const struct skiplist *list)
{
	const char *text = buf_str(&list->text), *start = keywords_skip_blanks(text);

	if (*start == '{')
		return SKIPLIST_DISABLED_TESTS;
	if (regex_occurs("^['\"]?--(?:deselect|ignore)[=\\s]", start))
		return SKIPLIST_DESELECT;
	if (regex_occurs("(*UCP)^(?:-k[\\s='\"]|['\"]?not[\\s(])", start))
		return SKIPLIST_K;
	if (regex_occurs("(?mi)^[ \\t]*+(?=\\w*skip)\\w++ *+(?::[^=:\\n]++)?\\+?=", text) ||
	    (str_ends(list->path, ".py") && *start && !strstr(text, "::")))
		return SKIPLIST_THEROCK;
	return SKIPLIST_IDS;
}

int skiplist_parse(struct skiplist *list, const struct buf *bytes, const char *path, struct err *e)
{
	static int (*const readers[])(struct skiplist *, struct err *) = {
		[SKIPLIST_IDS] = skiplist_read_ids,
		[SKIPLIST_DESELECT] = skiplist_read_deselect,
		[SKIPLIST_K] = skiplist_read_k,
		[SKIPLIST_DISABLED_TESTS] = skiplist_read_disabled,
		[SKIPLIST_THEROCK] = skiplist_read_python,
	};

	*list = (struct skiplist){ .path = xstrdup(path) };
	buf_add(&list->bytes, buf_str(bytes), bytes->len);
	buf_add(&list->text, buf_str(bytes), bytes->len);
	if (text_decode(&list->text, path, e) < 0)
		return -1;
	list->format = detect_format(list);
	return readers[list->format](list, e);
}

int skiplist_read(struct skiplist *list, const char *path, struct err *e)
{
	SCOPED(buf) struct buf bytes = { 0 };

	*list = (struct skiplist){ 0 };
	return fs_read(path, MAX_LIST_BYTES, &bytes, e) < 0 ? -1 : skiplist_parse(list, &bytes, path, e);
}

int idlist_read(const char *path, cJSON *entries, struct err *e)
{
	SCOPED(skiplist) struct skiplist list = { 0 };

	if (skiplist_read(&list, path, e) < 0)
		return -1;
	ARRAY_EACH(entry, list.entries, list.count) {
		if (entry->pattern.syntax != SKIP_BY_ID && entry->pattern.syntax != SKIP_BY_PREFIX)
			return err_input(
				e,
				"%s, line %ld: '%.200s' is a pattern, not a test id; 'campaign audit' runs what such a list skips",
				path, entry->line, entry->text);
		cJSON *row = json_push_object(entries);

		json_set_str(row, "node", entry->text);
		json_set_int(row, "line", entry->line);
	}
	return 0;
}

void skiplist_drop(struct skiplist *list)
{
	ARRAY_EACH(entry, list->entries, list->count)
		skip_entry_drop(entry);
	free(list->entries);
	free(list->path);
	strv_drop(&list->warnings);
	buf_drop(&list->bytes);
	buf_drop(&list->text);
}

/* Returns the spelling from `dir` of an id that is spelled from `folder`, if its file is there. The caller frees it. */
static char *find_from(const char *dir, const char *folder, const char *id)
{
	SCOPED(str) char *file = nodeid_file(id);
	SCOPED(str) char *base = path_absolute(dir, folder);
	SCOPED(str) char *path = path_absolute(base, file);
	const char *inside = path_inside(dir, path);

	return inside && fs_exists(path) ? xasprintf("%s%s", str_or(inside, "."), id + strlen(file)) : NULL;
}

/* Intel's runner starts in the folder of its list, which is test/xpu, and reaches PyTorch's own files from there. */
static void locate_intel_file(const struct skiplist *list, char **file, const char *dir)
{
	SCOPED(str) char *own_folder = xstrndup(list->path, (size_t)(basename(list->path) - list->path));
	const char *folders[] = { str_or(own_folder, "."), ".", "test/xpu", "test",
				  "third_party/torch-xpu-ops/test/xpu" };
	char *found = NULL;

	for (size_t i = 0; !found && i < ARRAY_LEN(folders); i++)
		found = find_from(dir, folders[i], *file);
	if (found)
		str_assign_owned(file, found);
}

int skiplist_locate_pattern(const struct skiplist *list, struct skip_pattern *pattern, const char *dir, struct err *e)
{
	char **id = pattern->scope ? &pattern->scope : &pattern->text;

	if (pattern->syntax == SKIP_BY_KEYWORDS && pattern->scope)
		locate_intel_file(list, id, dir);
	if (pattern->syntax == SKIP_BY_KEYWORDS || pattern->syntax == SKIP_BY_TITLE)
		return 0;
	if (pattern->syntax != SKIP_BY_PREFIX) {
		char *relative = nodeid_relative(dir, *id, e);

		if (!relative)
			return -1;
		str_assign_owned(id, relative);
	}
	/* PyTorch's CI runs pytest inside test/, and spells ids from there. */
	SCOPED(str) char *as_written = strstr(*id, ".py") ? find_from(dir, ".", *id) : xstrdup(*id);
	char *moved = as_written ? NULL : find_from(dir, "test", *id);

	if (!as_written && !moved)
		moved = xstrdup(nodeid_from_above(dir, *id));
	if (moved)
		str_assign_owned(id, moved);
	return 0;
}

int skiplist_locate(struct skiplist *list, const char *dir, struct err *e)
{
	ARRAY_EACH(entry, list->entries, list->count)
		if (skiplist_locate_pattern(list, &entry->pattern, dir, e) < 0)
			return err_input(e, "%s, line %ld: %s", list->path, entry->line, e->msg);
	return 0;
}

static bool is_on(struct skip_platform platform, const char *variable)
{
	return platform.env && str_equal(env_get(platform.env, variable), "1");
}

enum platform_answer skiplist_pytorch_platform(const char *name, struct skip_platform platform)
{
	bool inductor = is_on(platform, "PYTORCH_TEST_WITH_INDUCTOR"),
	     dynamo = inductor || is_on(platform, "PYTORCH_TEST_WITH_DYNAMO");
	/* PyTorch's variable is set only in its own checkout, so for any other project the GPU decides. */
	const char *with_rocm = platform.env ? env_get(platform.env, "PYTORCH_TEST_WITH_ROCM") : NULL;
	bool rocm = with_rocm ? str_equal(with_rocm, "1") : str_starts(platform.arch, "gfx");
	const struct {
		const char *name;
		bool here;
	} known[] = { { "linux", true },        { "mac", false },
		      { "macos", false },       { "win", false },
		      { "windows", false },     { "xpu", false },
		      { "rocm", rocm },         { "asan", is_on(platform, "PYTORCH_TEST_WITH_ASAN") },
		      { "dynamo", dynamo },     { "dynamo_wrapped", dynamo },
		      { "inductor", inductor }, { "slow", is_on(platform, "PYTORCH_TEST_WITH_SLOW") } };

	for (size_t i = 0; i < ARRAY_LEN(known); i++)
		if (strcasecmp(name, known[i].name) == 0)
			return known[i].here ? PLATFORM_HERE : PLATFORM_ELSEWHERE;
	return PLATFORM_UNKNOWN;
}

/* TheRock looks for a section's name in the GPU's architecture or family, and a family is spelled like gfx94X-dcgpu. */
static bool section_applies(const char *section, const char *arch)
{
	SCOPED(str) char *stem =
		xstrndup(section, str_starts(section, "gfx") ? strcspn(section, "X-") : strlen(section));

	return str_equal(section, "common") || str_equal(section, "linux") ||
	       (str_starts(arch, "gfx") && strstr(arch, stem));
}

bool skiplist_applies(const struct skiplist *list, const struct skip_entry *entry, struct skip_platform platform)
{
	bool names_another = false;

	if (list->format != SKIPLIST_DISABLED_TESTS)
		return !entry->platforms.count || section_applies(entry->platforms.items[0], platform.arch);
	/* An entry that names no platform, or only unknown ones, disables its test everywhere. */
	STRV_EACH(name, &entry->platforms) {
		enum platform_answer answer = skiplist_pytorch_platform(name, platform);

		if (answer == PLATFORM_HERE)
			return true;
		names_another |= answer == PLATFORM_ELSEWHERE;
	}
	return !names_another;
}

struct skip_index *skiplist_index(const struct skiplist *list)
{
	struct skip_index *index = skip_index_new();

	ARRAY_EACH(entry, list->entries, list->count)
		skip_index_add(index, &entry->pattern);
	return index;
}
