#include "daemon/experiment/culprit_work.h"

#include "common/clock.h"
#include "common/fs.h"
#include "common/index.h"
#include "common/secrets.h"
#include "daemon/engine/engine.h"
#include "daemon/engine/run_commands.h"
#include "daemon/experiment/culprit_results.h"
#include "daemon/intake/environment.h"
#include "daemon/intake/fingerprint.h"
#include "daemon/loop/background.h"
#include "daemon/revisions/git_range.h"
#include "daemon/revisions/relocation.h"
#include "daemon/revisions/revision_build.h"

static const double PROBE_TIMEOUT = 300;
enum { PROBE_TRIES = 3, SHORT_HASH = 12 };

struct job {
	struct job *next;
	struct run *run;
	enum culprit_work work;
	int revision;
	struct culprit_state state;

	/* At most one of these is set, to what can be interrupted. */
	struct revision_build *build;
	struct task *task;
	bool is_interrupted;

	/* These are copies of the run's, for another thread. Only WORK_BEGIN has them. */
	struct run_spec spec;
	char *dir;

	struct strv env; /* of the tests on this build */
	int probes;
	bool has_failed;
	struct err error;
};

static struct job *jobs;

char *culprit_build_output(size_t number)
{
	return xasprintf("builds/%zu.log", number);
}

char *culprit_build_folder(size_t number)
{
	return xasprintf("builds/%zu", number);
}

char *culprit_revision_name(const struct culprit_state *state, int revision)
{
	const char *id = state->revisions.items[revision].id;

	return state->repository ? xasprintf("%.*s", SHORT_HASH, id) : xstrdup(id);
}

static struct tree_source source_of(const struct run *run, const struct culprit_state *state)
{
	return (struct tree_source){ .repository = state->repository, .dir = run_view(run).build->dir };
}

struct run_spec culprit_trial_options(const struct run *run, const struct culprit_state *state)
{
	struct run_spec options = run_spec_copy(run_view(run).spec);

	relocate_options(source_of(run, state), state->linked_words, &options);
	run_spec_set_text(&options, OPT_dir, state->latest.dir);
	if (state->latest.python)
		run_spec_set_text(&options, OPT_python, state->latest.python);
	if (state->latest_variables.count)
		run_spec_set(&options, OPT_env, json_from_strv(&state->latest_variables));
	return options;
}

static char *file_of_build(const struct job *job, size_t number, const char *name)
{
	SCOPED(str) char *folder = culprit_build_folder(number);

	return run_artifact(job->run, name ? FORMATTED("%s/%s", folder, name) : folder);
}

static bool is_void(const struct job *job)
{
	return run_view(job->run).is_dropped;
}

static void save(const struct job *job)
{
	if (!is_void(job))
		culprit_state_save(loop.store, run_scope(job->run), &job->state);
	loop_commit_soon();
}

static void end(struct job *job)
{
	LIST_UNLINK(jobs, job);
	run_set_own_work(job->run, OWN_WORK_NONE, NULL);
	culprit_state_drop(&job->state);
	run_spec_drop(&job->spec);
	free(job->dir);
	strv_drop(&job->env);
	free(job);
}

/* For trouble that is no revision's fault. The work is done again when the user resumes. */
static void halt(struct job *job, const char *problem)
{
	if (!is_void(job))
		run_halt(job->run, REASON_PREFLIGHT_FAILED, "%s; fix that and run 'campaign resume %ld'", problem,
			 run_scope(job->run).campaign);
	end(job);
}

static void start_task(struct job *job, struct task_spec spec, task_done *done)
{
	SCOPED(strv) struct strv secrets = { 0 };

	secrets_of(spec.env, &secrets);
	spec.secrets = &secrets;
	spec.has_our_limits = true;
	job->is_interrupted = false;
	run_cancellable_task(&spec, done, job, &job->task);
}

static void ask_git(struct job *job, const struct strv *argv, task_done *done)
{
	start_task(
		job,
		(struct task_spec){ .argv = argv, .env = &run_view(job->run).build->env, .timeout = GIT_RANGE_TIMEOUT },
		done);
}

/* This runs on another thread. */
static void look_up_failures(void *context)
{
	struct job *job = context;
	SCOPED(store) struct store *reader = store_open_reader(loop.home, &job->error);

	job->state.linked_words = relocate_linked_words(
		(struct tree_source){ .repository = job->state.repository, .dir = job->dir }, &job->spec);
	if (reader)
		culprit_look_up_failures(reader, run_scope(job->run).campaign, &job->state);
	job->has_failed = !reader || store_check(reader, &job->error) < 0;
}

static void on_looked_up(void *context)
{
	struct job *job = context;
	struct culprit_state *state = &job->state;

	if (job->has_failed) {
		halt(job, job->error.msg);
		return;
	}
	state->bad_position = (int)state->revisions.count - 1;
	if (!is_void(job))
		run_log(job->run, "searching %d %s%s for what broke %zu test%s", state->bad_position,
			state->repository ? "commit" : "version", plural(state->bad_position), state->tests.count,
			plural((long)state->tests.count));
	save(job);
	end(job);
}

/* The search's own good end comes first, and then each other that some test has. */
static struct strv good_ends(const struct culprit_state *state)
{
	struct strv goods = { 0 };

	strv_push(&goods, state->good);
	ARRAY_EACH(test, state->tests.items, state->tests.count)
		if (test->good && !strv_contains(&goods, test->good))
			strv_push(&goods, test->good);
	return goods;
}

static void on_range_listed(void *owner, const struct task_result *result)
{
	struct job *job = owner;
	struct culprit_state *state = &job->state;
	SCOPED(git_range) struct git_range range = { 0 };
	SCOPED(strv) struct strv goods = good_ends(state);

	if (result->cancelled || is_void(job)) {
		end(job);
		return;
	}
	if (git_range_parse(result->out, result->ok ? NULL : result->problem, &range, &job->error) < 0) {
		halt(job, job->error.msg);
		return;
	}
	STRV_EACH(warning, &range.warnings)
		run_log(job->run, "warning: %s", warning);
	/* A test that has also passed at the bad commit, as a flaky one may have, is sought in the whole range. */
	ARRAY_EACH(test, state->tests.items, state->tests.count) {
		int index = str_index((const char *const *)goods.items, goods.count, str_or(test->good, state->good));

		test->good_position = range.goods[index] + 1 < range.line.count ? (int)range.goods[index] : 0;
	}
	state->revisions = range.line;
	range.line = (struct revisions){ 0 };
	offload(look_up_failures, on_looked_up, job);
}

static void begin_search(struct job *job)
{
	struct culprit_state *state = &job->state;

	job->spec = run_spec_copy(run_view(job->run).spec);
	job->dir = xstrdup(run_view(job->run).build->dir);
	run_set_own_work(job->run, OWN_WORK_UNDER_WAY, "listing the revisions");
	if (!state->repository) {
		STRV_EACH(label, &state->labels)
			ARRAY_PUSH(state->revisions.items, state->revisions.count)->id = xstrdup(label);
		offload(look_up_failures, on_looked_up, job);
		return;
	}
	SCOPED(strv) struct strv goods = good_ends(state);
	SCOPED(strv) struct strv argv = { 0 };

	git_range_command(state->repository, &goods, state->bad, &argv);
	ask_git(job, &argv, on_range_listed);
}

static void add_merge(struct culprit_state *state, int revision, const struct revisions *inside)
{
	struct listed_merge merge = { .id = xstrdup(state->revisions.items[revision].id) };
	SCOPED(string_index) struct string_index known = { 0 };

	ARRAY_EACH(commit, state->revisions.items, state->revisions.count)
		*string_index_at(&known, commit->id) = 1;
	ARRAY_EACH(commit, inside->items, inside->count) {
		strv_push(&merge.inside, commit->id);
		if (!string_index_get(&known, commit->id))
			codec_copy(REVISION_FIELDS, ARRAY_PUSH(state->revisions.items, state->revisions.count), commit);
	}
	*ARRAY_PUSH(state->merges.items, state->merges.count) = merge;
}

static void on_merge_listed(void *owner, const struct task_result *result)
{
	struct job *job = owner;
	SCOPED(git_range) struct git_range range = { 0 };
	SCOPED(str) char *name = culprit_revision_name(&job->state, job->revision);

	if (!result->cancelled && !is_void(job)) {
		if (git_range_parse(result->out, result->ok ? NULL : result->problem, &range, &job->error) < 0) {
			run_log(job->run, "the merge %s cannot be searched inside: %s", name, job->error.msg);
			add_merge(&job->state, job->revision, &(struct revisions){ 0 });
		} else {
			run_log(job->run, "searching inside the merge %s", name);
			add_merge(&job->state, job->revision, &range.line);
		}
		save(job);
	}
	end(job);
}

static void list_merge(struct job *job)
{
	SCOPED(strv) struct strv argv = { 0 };

	run_set_own_work(job->run, OWN_WORK_UNDER_WAY, "listing the commits of a merge");
	git_range_inside_command(job->state.repository, &job->state.revisions.items[job->revision], 1, &argv);
	ask_git(job, &argv, on_merge_listed);
}

static void reject_build(struct job *job, const char *problem)
{
	SCOPED(str) char *name = culprit_revision_name(&job->state, job->revision);
	SCOPED(str) char *output = culprit_build_output(job->state.builds.count);
	SCOPED(str) char *path = run_artifact(job->run, output);

	str_assign(&culprit_latest_build(&job->state)->problem, problem);
	run_log(job->run, "%s cannot be tested: %s; the build's output is in %s", name, problem, path);
}

/* The trials compare their own probes with the run's latest fingerprint, so the change that we made halts none. */
static void accept_build(struct job *job)
{
	struct run_view view = run_view(job->run);
	struct build *latest = &job->state.latest;
	SCOPED(run_spec) struct run_spec options = culprit_trial_options(job->run, &job->state);
	struct build with_env = *latest;

	with_env.env = job->env;
	SCOPED(json) cJSON *fingerprint = fingerprint_make(
		&latest->probe, (struct project){ .spec = &options, .build = &with_env }, &view.record->placement);

	store_put_document(loop.store, run_scope(job->run), "latest_fingerprint", fingerprint);
	/* The tree's commit differs at the two ends even if no test loads its build, and would hide that. */
	if (relocation_leaves_torch_behind(source_of(job->run, &job->state), latest))
		json_remove(fingerprint, "checkout");
	culprit_latest_build(&job->state)->fingerprint = fingerprint_code(fingerprint, &latest->probe, &options);
	/* PyTorch's runner was asked for its plan only once, at the submission. */
	if (latest->probe.pytorch && view.build->probe.pytorch)
		strv_extend(&latest->probe.pytorch->made_by_handlers,
			    view.build->probe.pytorch->made_by_handlers.items);
}

static void start_probe(struct job *job, task_done *done)
{
	SCOPED(run_spec) struct run_spec options = culprit_trial_options(job->run, &job->state);
	SCOPED(str) char *identity = file_of_build(job, job->state.builds.count, "identity");
	SCOPED(json) cJSON *request = cJSON_CreateObject();
	SCOPED(strv) struct strv argv = { 0 };
	struct build with_env = job->state.latest;

	with_env.env = job->env;
	json_set_str(request, "dir", with_env.dir);
	json_set_str(request, "identity", identity);
	const char *input =
		framework_of(&options)->probe((struct project){ .spec = &options, .build = &with_env }, request, &argv);

	job->probes++;
	start_task(job,
		   (struct task_spec){ .argv = &argv,
				       .env = &job->env,
				       .cwd = with_env.dir,
				       .input = input,
				       .timeout = PROBE_TIMEOUT },
		   done);
}

static void on_probed(void *owner, const struct task_result *result)
{
	struct job *job = owner;
	struct build *latest = &job->state.latest;

	if (result->cancelled || is_void(job)) {
		end(job);
		return;
	}
	bool has_answer = probe_answer_parse(&latest->probe, result->out);

	/* A probe may have been killed, as for lack of memory, on a build that works. */
	if (!has_answer && !result->timed_out && job->probes < PROBE_TRIES) {
		start_probe(job, on_probed);
		return;
	}
	if (!has_answer)
		reject_build(job, FORMATTED("after its build, %s does not work: %s",
					    str_or(latest->python, "the probe"), result->problem));
	else if (latest->probe.problem)
		reject_build(job, latest->probe.problem);
	else if (latest->python && !json_get(latest->probe.fingerprint, "pytest"))
		reject_build(job, FORMATTED("after its build, %s has no pytest", latest->python));
	else
		accept_build(job);
	save(job);
	end(job);
}

/* The build's variables count as the user's own choices: they are in the fingerprint, and we override none of them. */
static int adopt_surroundings(struct job *job, const struct build_result *result)
{
	struct run_view view = run_view(job->run);
	struct culprit_state *state = &job->state;
	SCOPED(run_spec) struct run_spec given = run_spec_of(NULL);
	SCOPED(run_spec) struct run_spec options = run_spec_copy(view.spec);
	SCOPED(str) char *folder = file_of_build(job, state->builds.count, NULL);

	build_drop(&state->latest);
	state->latest = (struct build){ .dir = xstrdup(result->dir), .python = xstrdup(result->python) };
	run_spec_set(&given, OPT_env, json_from_strv(&result->variables));
	strv_extend(&job->env, view.build->env.items);
	if (environment_apply_choices(&job->env, &given, &options, &job->error) < 0)
		return -1;
	strv_drop(&state->latest_variables);
	strv_extend(&state->latest_variables, options.env.items);
	STRV_EACH(injection, &view.build->injections) {
		SCOPED(str) char *name = env_name(injection);

		if (!env_get(&result->variables, name))
			strv_push(&state->latest.injections, injection);
	}
	if (fs_make_dirs(folder, &job->error) < 0)
		return -1;
	return environment_save(FORMATTED("%s/environment", folder), &job->env, &job->error);
}

static void on_built(void *owner, const struct build_result *result)
{
	struct job *job = owner;
	struct culprit_state *state = &job->state;

	job->build = NULL;
	if (result->end == BUILD_INTERRUPTED || is_void(job)) {
		end(job);
		return;
	}
	if (result->end == BUILD_IMPOSSIBLE) {
		/* The build is made again after a resume, so other searches can have the tree until then. */
		if (job->work == WORK_BUILD)
			work_tree_give_back(source_of(job->run, state), run_scope(job->run));
		halt(job, result->problem);
		return;
	}
	if (job->work == WORK_BUILD)
		*ARRAY_PUSH(state->builds.items, state->builds.count) =
			(struct past_build){ .revision = job->revision, .seconds = result->seconds };
	if (result->end == BUILD_FAILED)
		reject_build(job, result->problem);
	/* This is stored before the probe, so that an interruption of that does not cost a second build. */
	save(job);
	if (result->end == BUILD_FAILED)
		end(job);
	else if (adopt_surroundings(job, result) < 0)
		halt(job, job->error.msg);
	else
		start_probe(job, on_probed);
}

static void start_build(struct job *job)
{
	struct run_view view = run_view(job->run);
	const struct culprit_state *state = &job->state;
	const struct revision *revision = &state->revisions.items[job->revision];
	bool is_new = job->work == WORK_BUILD;
	size_t number = state->builds.count + (is_new ? 1 : 0);
	SCOPED(str) char *name = culprit_revision_name(state, job->revision);
	SCOPED(str) char *output = culprit_build_output(number);
	SCOPED(str) char *output_path = run_artifact(job->run, output);
	SCOPED(str) char *variables_path = file_of_build(job, number, "variables");
	SCOPED(str) char *earlier = file_of_build(job, number - 1, NULL);
	SCOPED(str) char *detail = xasprintf("building %s; its output goes to %s", name, output_path);
	struct build_order order = { .source = source_of(job->run, state),
				     .revision = revision->id,
				     .newest = state->revisions.items[state->bad_position].id,
				     .command = view.spec->build,
				     .timeout = view.spec->build_timeout,
				     .python = view.build->python,
				     .env = &view.build->env,
				     .output_path = output_path,
				     .variables_path = variables_path };

	remove_in_background(earlier);
	run_set_own_work(job->run, OWN_WORK_UNDER_WAY, detail);
	if (is_new)
		run_log(job->run, "build %zu: %s%s%s", number, name, revision->subject ? " " : "",
			str_or(revision->subject, ""));
	job->build =
		is_new ? revision_build_start(&order, on_built, job) : revision_build_recall(&order, on_built, job);
}

static bool is_live_search(struct scope search)
{
	const struct run *run = run_find(search);

	return run && run_view(run).kind == KIND_CULPRIT;
}

/* A halted search may keep its tree for ever, so a job that wants that tree halts too, which frees the job. */
static bool claim_tree(struct job *job)
{
	struct scope holder;

	if (work_tree_claim(source_of(job->run, &job->state), run_scope(job->run), is_live_search, &holder))
		return true;
	const struct run *other = holder.run ? run_find(holder) : NULL;

	if (other && run_control(other).intent == INTENT_HALT) {
		halt(job, FORMATTED("the search of campaign %ld (run %d) has halted, and keeps the work tree "
				    "until it is resumed or cancelled",
				    holder.campaign, holder.run));
		return false;
	}
	run_set_own_work(job->run, OWN_WORK_QUEUED,
			 FORMATTED("it waits for the work tree, which the search of campaign %ld (run %d) has",
				   holder.campaign, holder.run));
	return false;
}

/* A build changes the files of the one before it, so nothing may still use that, not even after a crash. */
static bool may_begin(struct job *job)
{
	FAMILY_EACH(member, job->run)
		if (member != job->run)
			return false;
	/* After an outage, the run has been loaded anew while its earlier work may still be ending. */
	LIST_EACH(other, jobs)
		if (is_void(other))
			return false;
	if (run_view(job->run).must_stop || run_control(job->run).intent != INTENT_GO || !engine_has_swept())
		return false;
	if (job->work >= WORK_BUILD && !claim_tree(job))
		return false;
	if (!store_is_dirty(loop.store))
		return true;
	loop_commit_soon();
	loop_poke();
	return false;
}

static void interrupt(struct job *job)
{
	if (job->is_interrupted)
		return;
	job->is_interrupted = true;
	if (job->build)
		revision_build_cancel(job->build);
	if (job->task)
		task_cancel(job->task);
}

static void advance(struct job *job)
{
	bool must_end = is_void(job) || loop.stopping || run_control(job->run).urgent;

	if (run_view(job->run).own_work == OWN_WORK_UNDER_WAY) {
		if (must_end)
			interrupt(job);
	} else if (must_end) {
		end(job);
	} else if (may_begin(job)) {
		if (job->work == WORK_BEGIN)
			begin_search(job);
		else if (job->work == WORK_LIST_MERGE)
			list_merge(job);
		else
			start_build(job);
	}
}

void culprit_work_add(struct run *run, enum culprit_work work, int revision, struct culprit_state *state)
{
	struct job *job = NEW(struct job, .run = run, .work = work, .revision = revision, .state = *state);

	LIST_APPEND(jobs, job);
	*state = (struct culprit_state){ 0 };
	run_set_own_work(run, OWN_WORK_DUE, NULL);
}

void culprit_work_advance(void)
{
	LIST_EACH(job, jobs)
		advance(job);
}
