#include "daemon/intake/fingerprint_causes.h"

#include <string.h>

#include "common/fs.h"
#include "common/text.h"
#include "daemon/intake/fingerprint.h"
#include "proto/commands.h"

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
	JSON_EACH(leaf, comparison->leaves)
		if (str_equal(json_str(leaf, "key"), key))
			return true;
	return false;
}

static bool is_covered_by_another_key(const struct comparison *comparison, const char *key)
{
	for (size_t row = 0; row < ARRAY_LEN(SAME_THING); row++) {
		SCOPED(strv) struct strv keys = { 0 };

		if (is_choice(SAME_THING[row], key))
			strv_split(&keys, SAME_THING[row], "|");
		for (size_t i = 0; i < keys.count && !str_equal(keys.items[i], key); i++)
			if (differs(comparison, keys.items[i]))
				return true;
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

		if (!is_choice(LOCATIONS, key) && (str_starts(key, "packages.") || str_starts(key, "python.") ||
						   str_starts(key, "torch.") || str_starts(key, "triton.")))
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

/* Whether the two values of a list of folders differ only as activating another virtual environment makes them. */
static bool only_selects_location(const struct comparison *comparison, const cJSON *leaf)
{
	struct strv rest[2] = { 0 };

	for (int side = 0; side < 2; side++) {
		SCOPED(strv) struct strv folders = { 0 };

		strv_split(&folders, str_or(json_str(leaf, side ? "b" : "a"), ""), ":");
		STRV_EACH(folder, &folders)
			if (!leads_to_location(comparison, 0, folder) && !leads_to_location(comparison, 1, folder))
				strv_push(&rest[side], folder);
	}
	SCOPED(str) char *a = strv_join(&rest[0], ":");
	SCOPED(str) char *b = strv_join(&rest[1], ":");

	strv_drop(&rest[0]);
	strv_drop(&rest[1]);
	return str_equal(a, b) && (differs(comparison, "python.path") || differs(comparison, "torch.path") ||
				   differs(comparison, "triton.path"));
}

static bool is_injected(const cJSON *fingerprint, const char *name)
{
	JSON_EACH(injected, json_get(fingerprint, "injected"))
		if (str_equal(cJSON_GetStringValue(injected), name))
			return true;
	return false;
}

/* We set some variables according to the GPU and to PyTorch. If the user set one on either side, it is a cause. */
static bool is_injected_for_another_change(const struct comparison *comparison, const cJSON *leaf)
{
	const char *name = json_str(leaf, "key") + strlen("env.");

	for (int side = 0; side < 2; side++) {
		const cJSON *fingerprint = comparison->fingerprints[side];

		if (cJSON_GetObjectItemCaseSensitive(json_get(fingerprint, "env"), name) &&
		    !is_injected(fingerprint, name))
			return false;
	}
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
