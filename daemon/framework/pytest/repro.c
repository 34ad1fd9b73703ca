/* repro.c - the shell command that runs some pytest tests as the campaign did. */
#include "daemon/framework/pytest/repro.h"

#include "common/fs.h"
#include "common/regex.h"
#include "daemon/framework/pytest/handlers.h"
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

/* Its groups are the whole command, its variables, the file and the test. */
static const char PRINTED_COMMAND[] = "run the following from the base repo dir:\\s+(?:E\\s+)?"
				      "(((?:PYTORCH_\\w+=[\\w.,-]* )*)python ([\\w./-]+\\.py) (\\w+\\.[\\w.+-]+))";

char *pytorch_printed_command(const char *failure)
{
	SCOPED(matcher) struct matcher printed = { 0 };

	return matches(&printed, PRINTED_COMMAND, failure) ? xstrdup(printed.groups[1]) : NULL;
}

static void add_path(struct buf *command, const char *path, bool from_test_folder)
{
	SCOPED(str) char *word = xasprintf("%s%s", from_test_folder ? "../" : strchr("-@", *path) ? "./" : "", path);

	command_add_word(command, word);
}

static const char *file_of(const struct suite_origin *suite)
{
	return str_or(suite->file, suite->path);
}

/* Whether plain pytest finds the test if it is given its id. */
static bool can_be_named(const struct origins *origins, const char *nodeid)
{
	const struct suite_origin *suite = origins_suite_of_test(origins, nodeid);

	if (!origins->is_discovered || str_ends(nodeid, ".py"))
		return true;
	return suite->path && !suite->indirect && !suite->whole && !origins->selective;
}

static void add_as_pytest_spells_it(struct buf *command, const struct origins *origins, const char *nodeid)
{
	ARRAY_EACH(suite, origins->suites.items, origins->suites.count) {
		if (suite->as && nodeid_is_under(nodeid, file_of(suite))) {
			SCOPED(str) char *spelled = xasprintf("%s%s", suite->as, nodeid + strlen(file_of(suite)));

			command_add_word(command, spelled);
			return;
		}
	}
	command_add_word(command, nodeid);
}

static void add_python(struct buf *command, const struct repro_facts *facts, const char *workdir)
{
	const char *ranks = handler_mpi_ranks(facts->group);

	buf_puts(command, handler_shell_setup(facts->group->handler));
	command_begin(command, workdir, facts);
	if (ranks) {
		buf_puts(command, " mpiexec -n");
		command_add_word(command, ranks);
	}
	command_add_word(command, str_or(facts->project.build->python, "python"));
	if (pytorch_is_strict_on_bytes(facts->project))
		buf_puts(command, " -bb");
}

/* Whether the tests are all of that suite, and PyTorch's run_tests() ran it. */
static bool is_one_script(const struct suite_origin *suite, const struct strv *nodeids)
{
	STRV_EACH(nodeid, nodeids)
		if (!suite->script || !nodeid_is_under(nodeid, file_of(suite)))
			return false;
	return suite->script;
}

/* Only PyTorch's runner can set some entries up, as by building their extensions. It runs all of their tests. */
static char *runner_command(const struct repro_facts *facts, const struct suite_origin *suite, const char *entry)
{
	struct buf command = { 0 };
	const char *dir = facts->project.build->dir;
	SCOPED(str) char *folder = xstrndup(file_of(suite), strlen(file_of(suite)) - strlen(FORMATTED("%s.py", entry)));
	SCOPED(str) char *test_folder = dir ? path_absolute(dir, str_or(folder, ".")) : NULL;

	command_begin(&command, test_folder, facts);
	command_add_word(&command, str_or(facts->project.build->python, "python"));
	buf_puts(&command, " run_test.py -i");
	command_add_word(&command, entry);
	if (handler_runner_option(facts->group->handler))
		command_add_word(&command, handler_runner_option(facts->group->handler));
	return buf_take(&command);
}

/* run_tests() gives pytest the first test in place of the file, and passes the other words on. */
static char *script_command(const struct repro_facts *facts, const struct suite_origin *suite,
			    const struct strv *nodeids)
{
	struct buf command = { 0 };

	add_python(&command, facts, suite->test_folder);
	add_path(&command, suite->script, false);
	buf_puts(&command, " --use-pytest");
	for (size_t i = 0; i < nodeids->count && !str_equal(nodeids->items[i], file_of(suite)); i++) {
		SCOPED(str) char *test = xasprintf("%s%s", suite->script, nodeids->items[i] + strlen(file_of(suite)));

		buf_puts(&command, i ? "" : " --pytest-single-test");
		add_path(&command, test, false);
	}
	command_add_words(&command, &facts->project.spec->pytest_args);
	return buf_take(&command);
}

/*
 * Returns the command that PyTorch prints for a failed test, or would have printed but for a crash; or NULL. Only the
 * variables are taken from the text. PyTorch gets the file wrong if a folder above the checkout is called "test".
 */
static char *printed_command(const struct repro_facts *facts, const struct suite_origin *suite, const char *nodeid)
{
	SCOPED(matcher) struct matcher printed = { 0 };
	SCOPED(str) char *file = nodeid_file(nodeid);
	SCOPED(str) char *class = nodeid_class(nodeid);
	SCOPED(str) char *test = xasprintf("%s.%s", class, nodeid_name(nodeid));
	const char *dir = facts->project.build->dir;
	bool is_printed = matches(&printed, PRINTED_COMMAND, facts->failure) && str_equal(printed.groups[4], test);

	if (!is_printed && !(suite->script && build_torch(facts->project.build) && *class && !strchr(test, '[')))
		return NULL;
	bool is_in_test_folder = is_printed && str_equal(printed.groups[3], FORMATTED("test/%s", file));
	SCOPED(str) char *workdir = dir && is_in_test_folder ? xasprintf("%s/..", dir) : xstrdup(dir);
	SCOPED(strv) struct strv variables = { 0 };
	struct repro_facts with_variables = *facts;
	struct buf command = { 0 };

	strv_extend(&variables, facts->shell->items);
	PIECE_EACH(assignment, is_printed ? printed.groups[2] : "", " ")
		env_put(&variables, assignment);
	with_variables.shell = &variables;
	buf_puts(&command, handler_shell_setup(facts->group->handler));
	command_begin(&command, workdir, &with_variables);
	command_add_word(&command, str_or(facts->project.build->python, "python"));
	add_path(&command, is_in_test_folder ? printed.groups[3] : file, false);
	command_add_word(&command, test);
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

static char *pytest_command(const struct repro_facts *facts, const struct strv *nodeids, bool by_name)
{
	const struct origins *origins = facts->origins;
	const char *dir = facts->project.build->dir;
	bool in_test_folder = pytorch_runs_in_test_folder(facts->project.build);
	struct buf command = { 0 };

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

/* The id as pytest knows it, without the label of its suite. The caller frees it. */
static char *without_label(const struct origins *origins, const char *nodeid)
{
	const struct suite_origin *suite = origins_suite_of_test(origins, nodeid);

	return xstrndup(nodeid, strlen(nodeid) - (suite->file ? strlen(suite->path) - strlen(suite->file) : 0));
}

/* The tests have run in one process, and so in the surroundings of any one of them. */
char *repro_command(const struct repro_facts *run_facts, const struct strv *nodeids)
{
	const struct origins *origins = run_facts->origins;
	const struct suite_origin *suite =
		origins_suite_of_test(origins, nodeids->count ? nodeids->items[nodeids->count - 1] : "");
	struct repro_facts facts = *run_facts;
	SCOPED(strv) struct strv tests = { 0 };
	SCOPED(file_group) struct file_group group = { 0 };
	bool by_name = true;

	codec_copy(FILE_GROUP_FIELDS, &group, origins_group(origins, suite->path));
	if (facts.gpus)
		env_set(&group.env, "WORLD_SIZE", FORMATTED("%d", facts.gpus));
	facts.group = &group;
	const char *entry = handler_runner_entry(facts.group->handler);

	if (entry && str_ends(file_of(suite), FORMATTED("%s.py", entry)))
		return runner_command(&facts, suite, entry);
	STRV_EACH(nodeid, nodeids) {
		strv_push_owned(&tests, without_label(origins, nodeid));
		by_name &= can_be_named(origins, nodeid);
	}
	char *printed = facts.failure && tests.count == 1 && !handler_mpi_ranks(facts.group)
				? printed_command(&facts, suite, tests.items[0])
				: NULL;

	if (printed)
		return printed;
	return is_one_script(suite, &tests) ? script_command(&facts, suite, &tests)
					    : pytest_command(&facts, &tests, by_name);
}
