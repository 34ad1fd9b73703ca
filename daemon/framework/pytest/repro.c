#include "daemon/framework/pytest/repro.h"

#include <string.h>

#include "common/text.h"
#include "daemon/framework/command_line.h"
#include "daemon/framework/origins.h"
#include "daemon/framework/pytest/nodeid.h"
#include "daemon/framework/pytest/pytorch.h"

/* For a file of a PyTorch checkout that was imported: an installed torch looks for its known failures above __main__.
 * With a __spec__, spawned children do not run that file. */
static const char AS_PYTORCH[] = "__file__, __spec__ = sys.argv.pop(1), pytest.__spec__; ";
static const char BY_ARGUMENT[] = "sys.exit(pytest.main())";
/* Collects all that the campaign did, and keeps the ids before "--". */
static const char BY_FILTER[] =
	"n = sys.argv.index(\"--\"); pytest_collection_finish = lambda session: "
	"setattr(session, \"items\", [item for item in session.items if item.nodeid in sys.argv[1:n]]); "
	"sys.exit(pytest.main(sys.argv[n + 1:], [sys.modules[__name__]]))";

static void add_path(struct buf *command, const char *path, bool from_test_folder)
{
	SCOPED(str) char *word = xasprintf("%s%s", from_test_folder ? "../" : strchr("-@", *path) ? "./" : "", path);

	command_add_word(command, word);
}

static bool can_be_named(const cJSON *origins, const char *nodeid)
{
	SCOPED(str) char *file = nodeid_file(nodeid);

	if (!json_get(origins, "suites") || str_ends(nodeid, ".py"))
		return true;
	return json_get(json_get(origins, "suites"), file) && !origins_trait(origins, file, "indirect") &&
	       !origins_trait(origins, file, "whole") && !json_bool(origins, "selective");
}

static void add_as_pytest_spells_it(struct buf *command, const cJSON *origins, const char *nodeid)
{
	JSON_EACH(suite, json_get(origins, "suites")) {
		if (json_str(suite, "as") && nodeid_is_under(nodeid, suite->string)) {
			SCOPED(str) char *spelled =
				xasprintf("%s%s", json_str(suite, "as"), nodeid + strlen(suite->string));

			command_add_word(command, spelled);
			return;
		}
	}
	command_add_word(command, nodeid);
}

static void add_python(struct buf *command, struct project project, const char *workdir)
{
	command_add_folder(command, workdir);
	command_add_variables(command, project);
	command_add_word(command, str_or(json_str(project.options, "python"), "python"));
	if (pytorch_is_strict_on_bytes(project))
		buf_puts(command, " -bb");
}

static void add_users_arguments(struct buf *command, struct project project)
{
	JSON_EACH(argument, json_get(project.options, "pytest_args"))
		command_add_word(command, argument->valuestring);
}

/* The suite of the tests, if they are all of one file that PyTorch's run_tests() ran; otherwise NULL. */
static const cJSON *script_of(const cJSON *origins, const struct strv *nodeids)
{
	SCOPED(str) char *file = nodeids->count ? nodeid_file(nodeids->items[0]) : NULL;
	const cJSON *suite = file ? json_get(json_get(origins, "suites"), file) : NULL;

	STRV_EACH(nodeid, nodeids)
		if (!suite || !nodeid_is_under(nodeid, file))
			return NULL;
	return json_str(suite, "script") ? suite : NULL;
}

/* run_tests() gives pytest the first test in place of the file, and passes the other words on. */
static char *script_command(struct project project, const cJSON *suite, const struct strv *nodeids)
{
	const char *script = json_str(suite, "script");
	struct buf command = { 0 };

	add_python(&command, project, json_str(suite, "test_folder"));
	add_path(&command, script, false);
	buf_puts(&command, " --use-pytest");
	for (size_t i = 0; i < nodeids->count && !str_equal(nodeids->items[i], suite->string); i++) {
		SCOPED(str) char *test = xasprintf("%s%s", script, nodeids->items[i] + strlen(suite->string));

		buf_puts(&command, i ? "" : " --pytest-single-test");
		add_path(&command, test, false);
	}
	add_users_arguments(&command, project);
	return buf_take(&command);
}

static void add_pytest(struct buf *command, const cJSON *origins, bool by_name)
{
	SCOPED(buf) struct buf script = { 0 };

	if (by_name && !json_str(origins, "test_folder")) {
		buf_puts(command, " -m pytest");
		return;
	}
	buf_puts(&script, "import sys, pytest; ");
	if (json_str(origins, "test_folder"))
		buf_puts(&script, AS_PYTORCH);
	buf_puts(&script, by_name ? BY_ARGUMENT : BY_FILTER);
	buf_puts(command, " -c");
	command_add_word(command, script.data);
	if (json_str(origins, "test_folder")) {
		SCOPED(str) char *inside = xasprintf("%s/conftest.py", json_str(origins, "test_folder"));

		command_add_word(command, inside);
	}
}

char *repro_command(struct project project, const cJSON *origins, const struct strv *nodeids)
{
	const char *dir = json_str(project.options, "dir");
	bool in_test_folder = pytorch_runs_in_test_folder(project.facts), by_name = true;
	struct buf command = { 0 };

	if (script_of(origins, nodeids))
		return script_command(project, script_of(origins, nodeids), nodeids);
	STRV_EACH(nodeid, nodeids)
		by_name &= can_be_named(origins, nodeid);
	SCOPED(str) char *workdir = dir ? xasprintf("%s%s", dir, in_test_folder ? "/test" : "") : NULL;

	add_python(&command, project, workdir);
	add_pytest(&command, origins, by_name);
	if (!by_name) {
		STRV_EACH(nodeid, nodeids)
			add_as_pytest_spells_it(&command, origins, nodeid);
		buf_puts(&command, " --");
	}
	add_users_arguments(&command, project);
	if (by_name) {
		STRV_EACH(nodeid, nodeids)
			add_path(&command, nodeid, in_test_folder);
	} else {
		JSON_EACH(path, json_get(origins, "paths"))
			add_path(&command, path->valuestring, in_test_folder);
	}
	buf_consume(&command, *buf_str(&command) == ' ');
	return buf_take(&command);
}
