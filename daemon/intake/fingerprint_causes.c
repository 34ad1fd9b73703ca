/* Reduces the differences of two fingerprints to one entry for each thing that somebody changed. */
#include "common/fs.h"
#include "daemon/intake/fingerprint.h"

/* The keys of a row describe one thing. Of those that differ, the first stands for the rest. */
static const char *const SAME_THING[] = {
	("triton.version|triton.commit|triton.source_version|packages.triton|packages.triton-rocm|"
	 "packages.pytorch-triton|packages.pytorch-triton-rocm"),
	"torch.version|torch.commit|torch.hip|torch.cuda|packages.torch",
	"pytest.version|packages.pytest",
	"checkout.commit|checkout.diff_sha256|checkout.dirty|checkout.path",
	"gpu.arch|gpu.vendor|gpu.buses",
	"python.path|torch.path|triton.path",
};

static const char LOCATIONS[] = "python.path|torch.path|triton.path";
static const char LISTS_OF_FOLDERS[] = "env.PATH|env.VIRTUAL_ENV|env.CONDA_PREFIX|env.PYTHONPATH|env.LD_LIBRARY_PATH";

/* `leaves` has all the differences of the two fingerprints. */
struct comparison {
	const cJSON *fingerprints[2];
	cJSON *leaves;
};

static bool differs(const struct comparison *comparison, const char *key)
{
	return json_find(comparison->leaves, "key", key);
}

static bool is_covered_by_another_key(const struct comparison *comparison, const char *key)
{
	ARRAY_EACH(row, SAME_THING, ARRAY_LEN(SAME_THING)) {
		PIECE_EACH(other, *row, "|") {
			if (str_equal(other, key))
				break;
			if (is_choice(*row, key) && differs(comparison, other))
				return true;
		}
	}
	SCOPED(str) char *package =
		str_starts(key, "pytest.plugins.") ? xasprintf("packages.%s", key + strlen("pytest.plugins.")) : NULL;

	return package && differs(comparison, package);
}

/* Whether a version differs. Another path is then only where that version happens to be installed. */
static bool has_other_software(const struct comparison *comparison)
{
	JSON_EACH(leaf, comparison->leaves) {
		const char *key = json_str(leaf, "key");

		if (!is_choice(LOCATIONS, key) && str_starts_any(key, "packages.|python.|torch.|triton."))
			return true;
	}
	return false;
}

/* Whether naming the folder is how one side came to have another interpreter, PyTorch or Triton. */
static bool leads_to_location(const struct comparison *comparison, int side, const char *folder)
{
	static const struct {
		const char *part, *key, *from_path;
	} ways[] = {
		{ .part = "python", .key = "python.path", .from_path = ".." },
		{ .part = "python", .key = "python.path", .from_path = "../.." },
		{ .part = "python", .key = "python.path", .from_path = "../../lib" },
		{ .part = "torch", .key = "torch.path", .from_path = ".." },
		{ .part = "triton", .key = "triton.path", .from_path = ".." },
	};
	SCOPED(str) char *plain = path_absolute("/", folder);

	for (size_t i = 0; i < ARRAY_LEN(ways); i++) {
		const char *path = json_str(json_get(comparison->fingerprints[side], ways[i].part), "path");
		SCOPED(str) char *way = path ? path_absolute(path, ways[i].from_path) : NULL;

		if (str_equal(way, plain) && differs(comparison, ways[i].key))
			return true;
	}
	return false;
}

/* Leaves out of a list of folders those that activating a virtual environment puts there. The caller frees the rest. */
static char *without_locations(const struct comparison *comparison, const char *folders)
{
	struct buf rest = { 0 };

	PIECE_EACH(folder, folders, ":")
		if (!leads_to_location(comparison, 0, folder) && !leads_to_location(comparison, 1, folder))
			buf_printf(&rest, "%s:", folder);
	return buf_take(&rest);
}

static bool only_selects_location(const struct comparison *comparison, const cJSON *leaf)
{
	SCOPED(str) char *a = without_locations(comparison, json_str(leaf, "a"));
	SCOPED(str) char *b = without_locations(comparison, json_str(leaf, "b"));

	return str_equal(a, b) && (differs(comparison, "python.path") || differs(comparison, "torch.path") ||
				   differs(comparison, "triton.path"));
}

/* We set some variables according to the GPU and to PyTorch. If the user set one on either side, it is a cause. */
static bool is_injected_for_another_change(const struct comparison *comparison, const cJSON *leaf)
{
	SCOPED(json) cJSON *name = cJSON_CreateString(json_str(leaf, "key") + strlen("env."));

	ARRAY_EACH(side, comparison->fingerprints, 2)
		if (cJSON_GetObjectItemCaseSensitive(json_get(*side, "env"), name->valuestring) &&
		    !json_contains(json_get(*side, "injected"), name))
			return false;
	return differs(comparison, "gpu.vendor") || differs(comparison, "torch.version");
}

static bool follows_from_another(const struct comparison *comparison, const cJSON *leaf)
{
	const char *key = json_str(leaf, "key");

	if (is_covered_by_another_key(comparison, key))
		return true;
	if (is_choice(LOCATIONS, key))
		return has_other_software(comparison);
	if (is_choice(LISTS_OF_FOLDERS, key))
		return only_selects_location(comparison, leaf);
	return str_starts(key, "env.") && is_injected_for_another_change(comparison, leaf);
}

void fingerprint_differences_by_cause(const cJSON *a, const cJSON *b, cJSON *differences)
{
	SCOPED(json) cJSON *leaves = cJSON_CreateArray();
	struct comparison comparison = { .fingerprints = { a, b }, .leaves = leaves };

	fingerprint_differences(a, b, leaves);
	JSON_EACH(leaf, leaves)
		if (!follows_from_another(&comparison, leaf))
			cJSON_AddItemToArray(differences, json_copy(leaf));
}
