/*
 * A build has four steps: a thread prepares its files and variables, check_out.sh fills the tree, the user's command
 * runs, and a thread keeps the output and reads what the command has left.
 */
#include "daemon/revisions/revision_build.h"

#include <sys/wait.h>

#include "common/embed.h"
#include "common/fs.h"
#include "common/secrets.h"
#include "daemon/loop/background.h"
#include "daemon/loop/loop.h"
#include "daemon/loop/masking.h"
#include "daemon/revisions/build_variables.h"
#include "daemon/revisions/relocation.h"
#include "daemon/worker/capture.h"
#include "daemon/worker/self.h"

EMBED_FILE(CHECK_OUT_SCRIPT, "daemon/revisions/check_out.sh");

enum { CHECK_OUT_TIMEOUT = 3600, EXIT_COMMIT_UNUSABLE = 3, KEPT_OUTPUT = 1 << 20, LEAST_FREE_SPACE = 16 << 20 };

struct revision_build {
	/* These are copies of the order. */
	char *repository, *dir, *revision, *newest, *command, *python, *output_path, *variables_path;
	double timeout;
	struct strv campaign_env;

	char *tree;
	struct strv env, secrets; /* of the command */
	struct buf output;
	struct task *task;
	bool is_cancelled;
	struct build_result result; /* It says BUILD_SUCCEEDED until a step fails. */
	build_done *done;
	void *owner;
};

static struct tree_source source_of(const struct revision_build *build)
{
	return (struct tree_source){ .repository = build->repository, .dir = build->dir };
}

/* The first failure is the one that counts. */
static void fail(struct revision_build *build, enum build_end end, const char *problem)
{
	if (build->result.end != BUILD_SUCCEEDED)
		return;
	build->result.end = end;
	build->result.problem = xstrdup(problem);
}

static void free_build(struct revision_build *build)
{
	char *texts[] = {
		build->repository, build->dir,          build->revision,       build->newest, build->command,
		build->python,     build->output_path,  build->variables_path, build->tree,   build->result.problem,
		build->result.dir, build->result.python
	};

	for (size_t i = 0; i < ARRAY_LEN(texts); i++)
		free(texts[i]);
	strv_drop(&build->campaign_env);
	strv_drop(&build->env);
	strv_drop(&build->secrets);
	strv_drop(&build->result.variables);
	buf_drop(&build->output);
	free(build);
}

static void deliver(void *context)
{
	struct revision_build *build = context;
	struct build_result *result = &build->result;

	if (build->is_cancelled) {
		result->end = BUILD_INTERRUPTED;
		str_assign(&result->problem, "it was interrupted");
	}
	masking_learn_from(&result->variables);
	if (result->problem)
		str_assign_owned(&result->problem, masked_copy(result->problem));
	work_tree_leave(source_of(build));
	build->done(build->owner, result);
	free_build(build);
}

/* A campaign whose interpreter came from its PATH follows a build that puts another first, as in a new venv. */
static char *choose_python(const struct revision_build *build)
{
	const char *path = env_get(&build->result.variables, "PATH"), *name = basename(build->python);
	SCOPED(str) char *usual = path_find_program(name, env_get(&build->campaign_env, "PATH"), build->dir);
	char *found = path && str_equal(usual, build->python) ? path_find_program(name, path, build->result.dir) : NULL;

	if (found)
		return found;
	SCOPED(str) char *moved =
		relocation_moves_tests(source_of(build)) ? relocate_path(source_of(build), build->python) : NULL;

	return xstrdup(moved && fs_exists(moved) ? moved : build->python);
}

/* It runs on a thread. */
static void locate_tests(void *context)
{
	struct revision_build *build = context;
	struct build_result *result = &build->result;
	bool moves = relocation_moves_tests(source_of(build));
	const char *subfolder = moves ? path_inside(build->repository, build->dir) : NULL;
	SCOPED(str) char *dir = moves ? path_absolute(build->tree, subfolder) : xstrdup(build->dir);
	struct err e;

	if (moves)
		relocate_variables(source_of(build), &build->campaign_env, true, &result->variables);
	if (build_variables_read(build->variables_path, &result->variables, &e) < 0)
		fail(build, BUILD_FAILED, e.msg);
	result->dir = realpath(dir, NULL);
	if (!result->dir && moves)
		fail(build, BUILD_FAILED, FORMATTED("it has no folder %s, in which the tests run", subfolder));
	else if (!result->dir)
		fail(build, BUILD_IMPOSSIBLE, FORMATTED("the campaign's folder %s is gone", dir));
	else if (build->python)
		result->python = choose_python(build);
}

/* It runs on a thread. */
static void examine(void *context)
{
	struct revision_build *build = context;
	struct build_result *result = &build->result;

	if (result->end == BUILD_FAILED && fs_free_space(build->tree) < LEAST_FREE_SPACE) {
		result->end = BUILD_IMPOSSIBLE;
		str_assign_owned(&result->problem, xasprintf("the disk that holds %s is full", build->tree));
	}
	/* Even after a failure, the variables may name secrets that are in the output. */
	locate_tests(build);
	secrets_of(&result->variables, &build->secrets);
	if (result->problem)
		buf_printf(&build->output, "\ncampaignd: %s\n", result->problem);
	SCOPED(str) char *kept = bounded_text(buf_str(&build->output), KEPT_OUTPUT, &build->secrets);

	/* A build of hours is not given up for the lack of its log. */
	fs_write(build->output_path, kept, strlen(kept), 0600, IGNORE_ERROR);
}

/* Ends the build unless its next step is to begin. */
static bool goes_on(struct revision_build *build)
{
	build->is_cancelled |= loop.stopping;
	if (build->is_cancelled)
		deliver(build);
	else if (build->result.end != BUILD_SUCCEEDED)
		offload(examine, deliver, build);
	else
		return true;
	return false;
}

static void on_command_done(void *owner, const struct task_result *result)
{
	struct revision_build *build = owner;

	buf_puts(&build->output, result->out);
	build->result.seconds = result->seconds;
	build->is_cancelled |= result->cancelled;
	if (result->stuck.pid)
		fail(build, BUILD_IMPOSSIBLE, result->problem);
	else if (result->timed_out)
		fail(build, BUILD_FAILED,
		     FORMATTED("it took longer than the --build-timeout of %s", format_duration(build->timeout).text));
	else if (!result->ok)
		fail(build, BUILD_FAILED, result->problem);
	/* A build that has succeeded is kept, even if the daemon has begun to stop. */
	if (build->is_cancelled || (loop.stopping && !result->ok))
		goes_on(build);
	else
		offload(examine, deliver, build);
}

static void run_command(struct revision_build *build)
{
	SCOPED(str) char *script = xasprintf("exec 2>&1\n%s", build->command);
	SCOPED(strv) struct strv argv = { 0 };

	argv_for_shell(&argv, script);
	run_cancellable_task(&(struct task_spec){ .argv = &argv,
						  .env = &build->env,
						  .cwd = build->tree,
						  .timeout = build->timeout,
						  .secrets = &build->secrets },
			     on_command_done, build, &build->task);
}

static void on_checked_out(void *owner, const struct task_result *result)
{
	struct revision_build *build = owner;
	bool is_commits_fault = WIFEXITED(result->status) && WEXITSTATUS(result->status) == EXIT_COMMIT_UNUSABLE;

	buf_puts(&build->output, result->out);
	build->is_cancelled |= result->cancelled;
	if (!result->ok)
		fail(build, is_commits_fault ? BUILD_FAILED : BUILD_IMPOSSIBLE,
		     FORMATTED("cannot check it out: %s", result->problem));
	if (goes_on(build))
		run_command(build);
}

static void check_out(struct revision_build *build)
{
	SCOPED(str) char *script = xasprintf("exec 2>&1\n%s", CHECK_OUT_SCRIPT);
	SCOPED(strv) struct strv argv = { 0 };
	SCOPED(strv) struct strv env = env_with(&build->env, NULL);

	/* The user's git may itself be in the checkout, while the tree is still empty. */
	env_set(&env, "PATH", env_get(&build->campaign_env, "PATH"));
	strv_extend(&argv, (char *[]){ "/bin/sh", "-c", script, "sh", build->repository, build->tree, build->revision,
				       build->newest, NULL });
	run_cancellable_task(
		&(struct task_spec){
			.argv = &argv, .env = &env, .timeout = CHECK_OUT_TIMEOUT, .secrets = &build->secrets },
		on_checked_out, build, &build->task);
}

static void on_prepared(void *context)
{
	struct revision_build *build = context;

	if (!goes_on(build))
		return;
	if (build->repository)
		check_out(build);
	else
		run_command(build);
}

/* It runs on a thread. */
static void prepare(void *context)
{
	/* In a hook, git sets these. They would lead the command's own git to the user's checkout. */
	static char *const git_variables[] = { "GIT_DIR",        "GIT_WORK_TREE",
					       "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY",
					       "GIT_COMMON_DIR", "GIT_NAMESPACE",
					       "GIT_PREFIX",     NULL };
	struct revision_build *build = context;
	SCOPED(str) char *output_folder = path_absolute(build->output_path, "..");
	SCOPED(str) char *variables_folder = path_absolute(build->variables_path, "..");
	SCOPED(strv) struct strv moved = { 0 };
	struct err e;

	if (fs_make_dirs(build->tree, &e) < 0 || fs_make_dirs(output_folder, &e) < 0 ||
	    fs_make_dirs(variables_folder, &e) < 0 || fs_write(build->variables_path, "", 0, 0600, &e) < 0)
		fail(build, BUILD_IMPOSSIBLE, e.msg);
	/* Few searches need the link, and if it is missing their probe says so. */
	if (build->repository)
		work_tree_make_link(source_of(build));
	relocate_variables(source_of(build), &build->campaign_env, false, &moved);
	strv_extend(&moved, git_variables);
	build->env = env_with(&build->campaign_env, moved.items);
	env_set(&build->env, "CAMPAIGN_REVISION", build->revision);
	env_set(&build->env, "CAMPAIGN_ENV", build->variables_path);
	env_set(&build->env, "CAMPAIGN_DIR", build->dir);
	secrets_of(&build->env, &build->secrets);
	secrets_of_command(build->command, &build->secrets);
}

static struct revision_build *new_build(const struct build_order *order, build_done *done, void *owner)
{
	work_tree_enter(order->source);
	return NEW(struct revision_build, .repository = xstrdup(order->source.repository),
		   .dir = xstrdup(order->source.dir), .revision = xstrdup(order->revision),
		   .newest = xstrdup(str_or(order->newest, order->revision)), .command = xstrdup(order->command),
		   .python = xstrdup(order->python), .output_path = xstrdup(order->output_path),
		   .variables_path = xstrdup(order->variables_path), .timeout = order->timeout,
		   .campaign_env = env_with(order->env, NULL), .tree = work_tree_path(order->source), .done = done,
		   .owner = owner);
}

struct revision_build *revision_build_start(const struct build_order *order, build_done *done, void *owner)
{
	struct revision_build *build = new_build(order, done, owner);

	offload(prepare, on_prepared, build);
	return build;
}

struct revision_build *revision_build_recall(const struct build_order *order, build_done *done, void *owner)
{
	struct revision_build *build = new_build(order, done, owner);

	offload(locate_tests, deliver, build);
	return build;
}

void revision_build_cancel(struct revision_build *build)
{
	build->is_cancelled = true;
	if (build->task)
		task_cancel(build->task);
}
