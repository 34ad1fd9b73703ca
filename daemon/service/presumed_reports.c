/*
 * Discovery normally tells which report files the project wants. A run that is cancelled in the queue, or whose runner
 * does not start, must still not leave an earlier run's files behind, so here we read the runner's options ourselves.
 */
#include <sys/stat.h>

#include "common/fs.h"
#include "common/regex.h"
#include "daemon/service/service.h"

enum { LARGEST_CONFIGURATION = 1 << 20 };

/* The value of the last "FLAG=VALUE" or "FLAG VALUE", or else `fallback`. */
static const char *value_of(const struct strv *words, const char *flag, const char *fallback)
{
	for (size_t i = words->count; i-- > 0;) {
		const char *word = words->items[i];

		if (str_starts(word, flag) && word[strlen(flag)] == '=')
			return word + strlen(flag) + 1;
		if (str_equal(word, flag) && i + 1 < words->count)
			return words->items[i + 1];
	}
	return fallback;
}

/* A path that only the runner can expand is left alone, since a wrong guess would touch some other file. */
static void add_report(cJSON *reports, const char *folder, const char *given, const char *format)
{
	if (!str_or(given, NULL) || strpbrk(given, "$%") || *given == '~' || str_ends(given, "/"))
		return;
	SCOPED(str) char *path = path_absolute(folder, given);
	cJSON *report = json_push_object(reports);

	json_set_str(report, "path", path);
	json_set_str(report, "format", format);
}

/* Returns whether the file configures pytest. Its `addopts` may go on over indented lines, and be a list in TOML. */
static bool read_addopts(const char *path, struct strv *words)
{
	SCOPED(regex) struct regex *section =
		regex_of("(?ms)^\\[(?:pytest|tool:pytest|tool\\.pytest(?:\\.ini_options)?)\\](.*?)(?:^\\[|\\z)");
	SCOPED(regex) struct regex *comment = regex_of("(?m)(?:^|[ \\t])[#;].*");
	SCOPED(regex) struct regex *addopts = regex_of("(?m)^addopts[ \\t]*[=:](.*(?:\\n+[ \\t].*)*)");
	SCOPED(buf) struct buf text = { 0 };
	struct stat found;

	if (stat(path, &found) < 0 || !S_ISREG(found.st_mode) ||
	    fs_read(path, LARGEST_CONFIGURATION, &text, IGNORE_ERROR) < 0 || !text.len)
		return false;
	regex_replace(comment, &text, "");
	if (!regex_search(section, buf_str(&text)))
		return false;
	SCOPED(str) char *settings = regex_group(section, buf_str(&text), 1);
	SCOPED(str) char *value = regex_search(addopts, settings) ? regex_group(addopts, settings, 1) : NULL;

	if (value && str_ends(path, ".toml"))
		strv_split(words, value, " \t\n[],\"'\\");
	else if (value)
		strv_split_words(words, value);
	return true;
}

static void add_configured_words(const char *dir, const struct strv *given, struct strv *words)
{
	static const char *const names[] = { "pytest.toml",    ".pytest.toml", "pytest.ini", ".pytest.ini",
					     "pyproject.toml", "tox.ini",      "setup.cfg" };
	const char *named = value_of(given, "-c", value_of(given, "--config-file", NULL));

	STRV_EACH(word, given)
		if (strstr(word, "addopts="))
			return;
	for (size_t i = 0; i < ARRAY_LEN(names); i++) {
		SCOPED(str) char *path = path_absolute(dir, str_or(named, names[i]));

		if (read_addopts(path, words) || named)
			return;
	}
}

static void presume_for_pytest(const char *dir, const struct strv *arguments, const struct strv *env, cJSON *reports)
{
	static const char *const of_plugins[] = { "--html", "--csv", "--report-log" };
	SCOPED(strv) struct strv given = { 0 };
	SCOPED(strv) struct strv words = { 0 };

	strv_split_words(&given, str_or(env_get(env, "PYTEST_ADDOPTS"), ""));
	strv_extend(&given, arguments->items);
	add_configured_words(dir, &given, &words);
	strv_extend(&words, given.items);
	add_report(reports, dir, value_of(&words, "--junitxml", value_of(&words, "--junit-xml", NULL)), "junit");
	for (size_t i = 0; i < ARRAY_LEN(of_plugins); i++)
		add_report(reports, dir, value_of(&words, of_plugins[i], NULL), FORMAT_OF_PLUGIN);
	if (strv_contains(&words, "--json-report"))
		add_report(reports, dir, value_of(&words, "--json-report-file", ".report.json"), FORMAT_OF_PLUGIN);
}

static void presume_for_gtest(const char *dir, const struct strv *words, const struct strv *env, cJSON *reports)
{
	const char *output = value_of(words, "--gtest_output", env_get(env, "GTEST_OUTPUT"));

	if (str_equal(output, "xml") || str_starts(output, "xml:"))
		add_report(reports, dir, output[3] ? output + 4 : "test_detail.xml", "junit");
	else if (str_equal(output, "json") || str_starts(output, "json:"))
		add_report(reports, dir, output[4] ? output + 5 : "test_detail.json", "gtest_json");
}

cJSON *presume_reports(enum runner runner, const struct run_spec *spec, const struct strv *env)
{
	cJSON *reports = cJSON_CreateArray();
	const char *dir = str_or(spec->dir, "/");
	const struct strv *words = &spec->pytest_args;
	SCOPED(str) char *ctest_dir = path_absolute(dir, value_of(words, "--test-dir", "."));

	if (runner == RUNNER_PYTEST)
		presume_for_pytest(dir, words, env, reports);
	else if (runner == RUNNER_GTEST)
		presume_for_gtest(dir, words, env, reports);
	else
		add_report(reports, ctest_dir, value_of(words, "--output-junit", NULL), "junit");
	return reports;
}
