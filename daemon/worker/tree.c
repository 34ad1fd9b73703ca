#include "daemon/worker/tree.h"

#include <unistd.h>

#include "common/clock.h"
#include "common/fs.h"
#include "daemon/worker/keeper.h"
#include "daemon/worker/self.h"
#include "proto/limits.h"

struct sampling {
	struct sampling *next;
	pid_t only;
	tree_sampled *sampled;
	void *owner;
};

struct tree {
	uv_process_t keeper;
	uv_timer_t sweeper;
	struct link *link;
	char *tag;
	bool exited, keeper_alive, wants_own_network;
	double sweep_until;
	int open_handles;
	struct tree_end end;
	struct sampling *samplings; /* The keeper is sent one at a time, since any order cuts a sampling short. */
	struct stacks arriving;
	void (*gone)(void *owner, struct tree_end *end);
	void (*has_no_namespace)(void *owner, const char *reason);
	void (*ports_granted)(void *owner);
	void *owner;
};

static void on_closed(uv_handle_t *handle)
{
	struct tree *tree = handle->data;

	if (--tree->open_handles)
		return;
	strv_drop(&tree->end.leaked);
	stacks_drop(&tree->end.crash);
	stacks_drop(&tree->arriving);
	free(tree->tag);
	free(tree);
}

static void send_order(struct tree *tree, const char *order)
{
	if (!tree->link)
		return;
	buf_printf(&tree->link->outgoing, "%s\n", order);
	link_flush(tree->link);
	if (tree->keeper_alive)
		uv_process_kill(&tree->keeper, SIGCONT); /* A test may have stopped its parent. */
}

static struct stacks take_arrived(struct tree *tree, const char *problem)
{
	tree->arriving.problem = xstrdup(problem);
	return stacks_take(&tree->arriving);
}

static void deliver_sample(struct tree *tree, const char *problem)
{
	SCOPED(mem) struct sampling *sampling = tree->samplings;
	SCOPED(stacks) struct stacks stacks = take_arrived(tree, problem);

	tree->samplings = sampling->next;
	if (tree->samplings)
		send_order(tree, FORMATTED("sample %d", tree->samplings->only));
	sampling->sampled(sampling->owner, &stacks);
}

void tree_sample(struct tree *tree, pid_t only, tree_sampled *sampled, void *owner)
{
	struct sampling *sampling = NEW(struct sampling, .only = only, .sampled = sampled, .owner = owner);

	LIST_APPEND(tree->samplings, sampling);
	if (tree->samplings == sampling)
		send_order(tree, FORMATTED("sample %d", tree->samplings->only));
}

void tree_reserve_ports(struct tree *tree, void (*granted)(void *owner))
{
	tree->ports_granted = granted;
	send_order(tree, "ports");
}

char *tree_translate_paths(const struct tree *tree, const char *text)
{
	SCOPED(str) char *ours = xasprintf("/proc/%d/fd/", getpid());
	struct buf translated = { 0 };

	if (!text || !tree->wants_own_network)
		return xstrdup(text);
	for (const char *at; (at = strstr(text, ours)); text = at + strlen(ours))
		buf_printf(&translated, "%.*s/proc/%d/fd/", (int)(at - text), text, tree->keeper.pid);
	buf_puts(&translated, text);
	return buf_take(&translated);
}

static void finish(struct tree *tree)
{
	link_close(&tree->link);
	while (tree->samplings)
		deliver_sample(tree, "the process has ended");
	/* The keeper of an unkillable process never exits, and must not keep our own loop from ending. */
	if (tree->end.stuck.pid)
		uv_unref((uv_handle_t *)&tree->keeper);
	tree->gone(tree->owner, &tree->end);
	uv_close((uv_handle_t *)&tree->sweeper, on_closed);
}

static void on_keeper_exit(uv_process_t *process, int64_t status, int signal_number)
{
	struct tree *tree = process->data;

	tree->keeper_alive = false;
	uv_close((uv_handle_t *)process, on_closed);
}

static void sweep(uv_timer_t *timer)
{
	struct tree *tree = timer->data;
	struct process survivor;

	if (!self_kill_tagged(tree->tag, &survivor)) {
		finish(tree);
	} else if (mono_now() > tree->sweep_until) {
		tree->end.stuck = survivor;
		finish(tree);
	}
}

/* If the keeper has died, the processes of the tree can be found only by the tag in their environment. */
static void on_keeper_lost(void *owner, bool line_too_long)
{
	struct tree *tree = owner;

	link_close(&tree->link);
	tree->sweep_until = mono_now() + stuck_seconds();
	uv_timer_start(&tree->sweeper, sweep, 20, 20);
}

static void on_report(void *owner, char *line, size_t length)
{
	struct tree *tree = owner;
	SCOPED(json) cJSON *report = json_parse(line);
	const char *type = json_str(report, "type");

	if (str_equal(type, "pid")) {
		tree->end.pid = (pid_t)json_int(report, "value", 0);
	} else if (str_equal(type, "exit")) {
		tree->exited = true;
		tree->end.status = (int)json_int(report, "value", 0);
	} else if (str_equal(type, "stacks")) {
		stacks_add_encoded(&tree->arriving, report);
	} else if (str_equal(type, "sampled") && tree->samplings) {
		deliver_sample(tree, json_str(report, "problem"));
	} else if (str_equal(type, "crashed")) {
		struct stacks crash = take_arrived(tree, json_str(report, "problem"));

		stacks_add_crash(&tree->end.crash, &crash);
	} else if (str_equal(type, "no_namespace") && tree->has_no_namespace) {
		tree->has_no_namespace(tree->owner, json_str(report, "problem"));
	} else if (str_equal(type, "ports") && tree->ports_granted) {
		tree->ports_granted(tree->owner);
	} else if (str_equal(type, "leaked")) {
		strv_push(&tree->end.leaked, str_or(json_str(report, "name"), "?"));
	} else if (str_equal(type, "stuck") || str_equal(type, "gone")) {
		tree->end.stuck.pid = (pid_t)json_int(report, "pid", 0);
		tree->end.stuck.start_ticks = json_int(report, "start", 0);
		finish(tree);
	}
}

static void send_spec(struct tree *tree, const struct tree_spec *spec)
{
	SCOPED(json) cJSON *message = cJSON_CreateObject();
	SCOPED(strv) struct strv env = env_with(spec->env, NULL);

	env_set(&env, TAG_VARIABLE, tree->tag);
	json_set(message, "argv", json_from_strv(spec->argv));
	json_set(message, "env", json_from_strv(&env));
	json_set_str(message, "cwd", spec->cwd);
	json_set_str(message, "stdin", descriptor_path(spec->in).text);
	json_set_str(message, "stdout", descriptor_path(spec->out).text);
	json_set_str(message, "stderr", descriptor_path(spec->errors).text);
	json_set_bool(message, "wants_own_network", spec->wants_own_network);
	SCOPED(str) char *text = json_text(message);
	SCOPED(str) char *translated = tree_translate_paths(tree, text);

	buf_printf(&tree->link->outgoing, "%s\n", translated);
	link_flush(tree->link);
}

struct tree *tree_start(uv_loop_t *loop, const struct tree_spec *spec, void (*gone)(void *owner, struct tree_end *end),
			void *owner)
{
	static const struct link_handlers handlers = { .line = on_report, .ended = on_keeper_lost };
	struct tree *tree = NEW(struct tree, .tag = self_new_tag(), .open_handles = 2, .end.status = SIGKILL,
				.wants_own_network = spec->wants_own_network,
				.has_no_namespace = spec->has_no_namespace, .gone = gone, .owner = owner);
	SCOPED(strv) struct strv env = { 0 };

	tree->link = link_new(loop, true, MAX_WORKER_LINE_BYTES, &handlers, tree);
	uv_timer_init(loop, &tree->sweeper);
	self_environment(tree->tag, &env);
	/* The campaign's environment is sent in the spec, since its LD_PRELOAD is not meant for the keeper. */
	tree->keeper_alive = !self_spawn(&tree->keeper, SELF_EXE, (char *[]){ "campaignd", "keeper", NULL }, &env,
					 tree->link, NULL, on_keeper_exit);
	tree->keeper.data = tree->sweeper.data = tree;
	if (tree->keeper_alive) {
		send_spec(tree, spec);
		link_resume(tree->link);
	} else {
		uv_close((uv_handle_t *)&tree->keeper, on_closed);
		on_keeper_lost(tree, false);
	}
	return tree;
}

void tree_end(struct tree *tree, bool gently)
{
	send_order(tree, gently ? "term" : "kill");
}

struct stacks tree_take_crash(struct tree *tree)
{
	return stacks_take(&tree->end.crash);
}

pid_t tree_keeper(const struct tree *tree)
{
	return tree->keeper_alive ? tree->keeper.pid : 0;
}

pid_t tree_pid(const struct tree *tree)
{
	return tree->exited || !tree->link ? 0 : tree->end.pid;
}

bool tree_has_exited(const struct tree *tree)
{
	return tree->exited;
}

struct process_list tree_processes(const struct tree *tree)
{
	struct process_list processes = { 0 };

	if (tree->keeper_alive)
		proctree_descendants(tree->keeper.pid, &processes);
	return processes;
}
