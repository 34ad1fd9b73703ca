#include "daemon/framework/native/ctest_process.h"

#include <fcntl.h>
#include <unistd.h>

#include "common/embed.h"
#include "common/fs.h"
#include "daemon/framework/native/ctest.h"
#include "daemon/framework/native/ctest_gate.h"
#include "daemon/stacks/crash.h"
#include "daemon/worker/output_pipe.h"

EMBED_FILE(CTEST_GATE, CTEST_GATE_PATH);

/*
 * Tests are selected by number, since names may repeat and would need escaping. Only with --union does -I count through
 * all tests, and a label that no test has then keeps the user's -R and -L from adding others. CMake 4 takes the word
 * after --union for its value, and earlier versions ignore that word.
 */
void ctest_start(struct ctest_process *process, const struct program *command, char *const *options,
		 const char *numbers)
{
	SCOPED(program) struct program gated = program_copy(command);

	*process = (struct ctest_process){ .child.keep = SIZE_MAX / 4,
					   .library = memory_file_of("campaign-ctest-gate", CTEST_GATE,
								     (size_t)CTEST_GATE_SIZE),
					   .selection = memory_file("") };
	struct short_text library = descriptor_path(process->library), selection = descriptor_path(process->selection);

	if (pipe2(process->questions, O_CLOEXEC | O_NONBLOCK) < 0 || pipe2(process->answers, O_CLOEXEC) < 0) {
		perror("campaignd: cannot start ctest");
		_exit(126);
	}
	ctest_command_add(&gated, options);
	if (numbers) {
		dprintf(process->selection, "0,0,0,0%s\n", numbers);
		ctest_command_add(&gated, (char *[]){ "-I", selection.text, "-L", "$.", "--union", "ON", NULL });
	}
	const char *others = env_get(&command->env, "LD_PRELOAD");
	SCOPED(str) char *preloaded = xasprintf("%s%s%s", str_or(others, ""), others ? ":" : "", library.text);

	env_set(&gated.env, "LD_PRELOAD", preloaded);
	strv_push_owned(&gated.env, xasprintf(CTEST_GATE_VARIABLE "=%d %d %d", getpid(), process->questions[1],
					      process->answers[0]));
	child_start(&process->child, &gated);
}

void ctest_add_catcher(struct ctest_process *process)
{
	SCOPED(program) struct program caught = program_copy(&process->program);

	program_add_catcher(&caught, CATCH_VARIABLE);
	STRV_EACH(assignment, &caught.env)
		if (!strv_contains(&process->program.env, assignment))
			buf_add(&process->assignments, assignment, strlen(assignment) + 1);
}

static void answer(struct ctest_process *process)
{
	struct gate_answer head = { .skips = process->skips, .length = process->assignments.len };

	if (process->owes_answer && fd_write_all(process->answers[1], &head, sizeof head))
		fd_write_all(process->answers[1], process->assignments.data, head.length);
	buf_drop(&process->assignments);
	process->owes_answer = process->skips = false;
}

/* Moves the next whole message to `message`, and returns whether there was one. The very last may lack its NUL. */
static bool next_message(struct ctest_process *process)
{
	struct buf *output = &process->child.output;

	while (process->searched < output->len) {
		const char *text = output->data + process->taken;

		process->searched += strlen(output->data + process->searched);
		if (process->searched == output->len)
			break;
		process->has_gate = true;
		process->taken = ++process->searched;
		if (*text) {
			str_assign(&process->message, text);
			return true;
		}
	}
	buf_consume(output, process->taken);
	process->searched = output->len;
	process->taken = 0;
	if (process->child.pid || !output->len)
		return false;
	str_assign_owned(&process->message, buf_take(output));
	process->searched = 0;
	return true;
}

/* Returns whether the whole of a question has come. */
static bool read_question(struct ctest_process *process, struct gate_question *head)
{
	fd_read_waiting(process->questions[0], &process->question);
	if (process->question.len < sizeof *head)
		return false;
	memcpy(head, process->question.data, sizeof *head);
	return process->question.len >= sizeof *head + head->length;
}

/*
 * ctest writes each file under a temporary name and then renames it, so we can discard it here. Its JUnit XML would
 * hold only this process's tests, and the logs of a listing would replace those of the last real run.
 */
static void on_rename(struct ctest_process *process)
{
	const struct program *paths = &process->program;
	SCOPED(str) char *from = program_path(paths, paths->argv.items[0]);
	SCOPED(str) char *to = program_path(paths, paths->argv.items[1]);
	char start[128] = "";

	fs_read_small(from, start, sizeof start);
	bool is_junit = str_starts(start, "<?xml") && strstr(start, "\n<testsuite ");

	if (is_junit)
		str_assign(&process->junit_path, to);
	process->skips = is_junit || (process->only_lists && strstr(to, "/Testing/Temporary/"));
}

static enum ctest_event handle_question(struct ctest_process *process, const struct gate_question *head)
{
	const char *strings = process->question.data + sizeof *head;
	struct program *program = &process->program;

	program_drop(program);
	*program =
		(struct program){ .cwd = head->length ? realpath(FORMATTED("/proc/%d/cwd", head->pid), NULL) : NULL };
	for (size_t at = 0; at < head->length; at += strlen(strings + at) + 1)
		strv_push(program->argv.count < (size_t)head->number ? &program->argv : &program->env, strings + at);
	buf_drop(&process->question);
	process->pid = head->pid;
	process->status = head->number;
	process->owes_answer = true;
	switch (head->topic) {
	case GATE_EXEC:
		process->is_custom_command = process->expects_custom_command;
		process->expects_custom_command = false;
		return CTEST_STARTS;
	case GATE_KILL:
		return CTEST_KILLS;
	case GATE_EXITED:
		return CTEST_REAPED;
	default:
		on_rename(process);
		return CTEST_NOTHING;
	}
}

/* To keep events in order, a question is handled only after all that ctest printed before it. */
enum ctest_event ctest_next(struct ctest_process *process, double seconds)
{
	struct pollfd questions = { .fd = process->questions[0], .events = POLLIN };
	struct gate_question head;

	answer(process);
	if (!next_message(process)) {
		if (!process->child.pid)
			return CTEST_ENDED;
		bool is_asked = read_question(process, &head);

		if (is_asked)
			child_read_output(&process->child);
		else
			child_wait(&process->child, &questions, 1, seconds);
		if (!next_message(process))
			return is_asked ? handle_question(process, &head) : CTEST_NOTHING;
	}
	process->expects_custom_command = str_starts(process->message, "Run command: ");
	return CTEST_PRINTED;
}

long ctest_number_of_start(const char *message, char **name)
{
	const char *word = message + strspn(message, " ");
	char *rest = NULL;
	long number = word > message && str_starts(word, "Start ") ? strtol(word + strlen("Start "), &rest, 10) : 0;

	if (number <= 0 || !str_starts(rest, ": ") || !str_ends(rest + 2, "\n"))
		return 0;
	if (name)
		*name = xstrndup(rest + 2, strlen(rest + 2) - 1);
	return number;
}

void ctest_process_drop(struct ctest_process *process)
{
	int fds[] = { process->library,      process->selection,  process->questions[0],
		      process->questions[1], process->answers[0], process->answers[1] };

	child_drop(&process->child);
	ARRAY_EACH(fd, &fds[0], ARRAY_LEN(fds))
		fd_drop(fd);
	program_drop(&process->program);
	buf_drop(&process->question);
	buf_drop(&process->assignments);
	free(process->message);
	free(process->junit_path);
}
