/* repro.c - the shell command that runs some pytest tests as the campaign did. */
#include "common/fs.h"
#include "daemon/framework/pytest/nodeid.h"
#include "daemon/framework/pytest/pytorch.h"

/*
 * An installed torch looks for its lists of known failures above the file of __main__, so the command pretends that
 * this is a file of the checkout. With a __spec__, spawned children do not run that file.
 */
static const char AS_PYTORCH[] = "__file__, __spec__ = sys.argv.pop(1), pytest.__spec__; ";
static const char BY_ARGUMENT[] = "sys.exit(pytest.main())";
/* For tests that pytest cannot be given by id, this collects all that the run did, and keeps the ids before "--". */
static const char BY_FILTER[] =
	"n = sys.argv.index(\"--\"); pytest_collection_finish = lambda session: "
	"setattr(session, \"items\", [item for item in session.items if item.nodeid in sys.argv[1:n]]); "
	"sys.exit(pytest.main(sys.argv[n + 1:], [sys.modules[__name__]]))";

static void add_path(struct buf *command, const char *path, bool from_test_folder)
{
	SCOPED(str) char *word = xasprintf("%s%s", from_test_folder ? "../" : strchr("-@", *path) ? "./" : "", path);

	command_add_word(command, word);
}

/* Whether plain pytest finds the test if it is given its id. */
static bool can_be_named(const struct origins *origins, const char *nodeid)
{
	SCOPED(str) char *file = nodeid_file(nodeid);
	const struct suite_origin *suite = origins_suite(origins, file);

	if (!origins->is_discovered || str_ends(nodeid, ".py"))
		return true;
	return suite->path && !suite->indirect && !suite->whole && !origins->selective;
}

static void add_as_pytest_spells_it(struct buf *command, const struct origins *origins, const char *nodeid)
{
	ARRAY_EACH(suite, origins->suites.items, origins->suites.count) {
		if (suite->as && nodeid_is_under(nodeid, suite->path)) {
			SCOPED(str) char *spelled = xasprintf("%s%s", suite->as, nodeid + strlen(suite->path));

			command_add_word(command, spelled);
			return;
		}
	}
	command_add_word(command, nodeid);
}

static void add_python(struct buf *command, const struct repro_facts *facts, const char *workdir)
{
	command_begin(command, workdir, facts);
	command_add_word(command, str_or(facts->project.build->python, "python"));
	if (pytorch_is_strict_on_bytes(facts->project))
		buf_puts(command, " -bb");
}

/* The suite of the tests, if they are all of one file that PyTorch's run_tests() ran; otherwise NULL. */
static const struct suite_origin *script_of(const struct origins *origins, const struct strv *nodeids)
{
	SCOPED(str) char *file = nodeids->count ? nodeid_file(nodeids->items[0]) : NULL;
	const struct suite_origin *suite = origins_suite(origins, file);

	STRV_EACH(nodeid, nodeids)
		if (!nodeid_is_under(nodeid, file))
			return NULL;
	return suite->script ? suite : NULL;
}

/* run_tests() gives pytest the first test in place of the file, and passes the other words on. */
static char *script_command(const struct repro_facts *facts, const struct suite_origin *suite,
			    const struct strv *nodeids)
{
	struct buf command = { 0 };

	add_python(&command, facts, suite->test_folder);
	add_path(&command, suite->script, false);
	buf_puts(&command, " --use-pytest");
	for (size_t i = 0; i < nodeids->count && !str_equal(nodeids->items[i], suite->path); i++) {
		SCOPED(str) char *test = xasprintf("%s%s", suite->script, nodeids->items[i] + strlen(suite->path));

		buf_puts(&command, i ? "" : " --pytest-single-test");
		add_path(&command, test, false);
	}
	command_add_words(&command, &facts->project.spec->pytest_args);
	return buf_take(&command);
}

static void add_pytest(struct buf *command, const char *test_folder, bool by_name)
{
	SCOPED(buf) struct buf script = { 0 };

	if (by_name && !test_folder) {
		buf_puts(command, " -m pytest");
		return;
	}
	buf_puts(&script, "import sys, pytest; ");
	if (test_folder)
		buf_puts(&script, AS_PYTORCH);
	buf_puts(&script, by_name ? BY_ARGUMENT : BY_FILTER);
	buf_puts(command, " -c");
	command_add_word(command, script.data);
	if (test_folder)
		command_add_word(command, FORMATTED("%s/conftest.py", test_folder));
}

char *repro_command(const struct repro_facts *facts, const struct strv *nodeids)
{
	const struct origins *origins = facts->origins;
	const struct suite_origin *script = script_of(origins, nodeids);
	const char *dir = facts->project.build->dir;
	bool in_test_folder = pytorch_runs_in_test_folder(facts->project.build), by_name = true;
	struct buf command = { 0 };

	if (script)
		return script_command(facts, script, nodeids);
	STRV_EACH(nodeid, nodeids)
		by_name &= can_be_named(origins, nodeid);
	SCOPED(str) char *workdir = dir ? xasprintf("%s%s", dir, in_test_folder ? "/test" : "") : NULL;

	add_python(&command, facts, workdir);
	add_pytest(&command, origins->test_folder, by_name);
	if (!by_name) {
		STRV_EACH(nodeid, nodeids)
			add_as_pytest_spells_it(&command, origins, nodeid);
		buf_puts(&command, " --");
	}
	command_add_words(&command, &facts->project.spec->pytest_args);
	const struct strv *paths = by_name ? nodeids : &origins->collected.paths;

	STRV_EACH(path, paths)
		add_path(&command, path, in_test_folder);
	return buf_take(&command);
}
