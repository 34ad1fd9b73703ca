/* The gate that ctest_gate.h describes. It is built as a library of its own, and comes last in ctest's LD_PRELOAD. */
#include "daemon/framework/native/ctest_gate.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "daemon/stacks/sampler.h"

/* The C library's own version of a function that we replace. */
#define REAL(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))

enum { BILLION = 1000000000 };

static int questions = -1, answers = -1;

/* How long ctest has waited for the driver. A child asks while ctest waits for its exec, so the memory is shared. */
static int64_t *nanoseconds_held;

static int open_pipe(long driver, long fd, int flags)
{
	char path[64];

	snprintf(path, sizeof path, "/proc/%ld/fd/%ld", driver, fd);
	return open(path, flags | O_CLOEXEC);
}

/* The `ctest` on the PATH may be a script that starts the real one, as that of Python's cmake package is. */
static bool is_in_ctest(void)
{
	char path[4096] = "";

	return readlink("/proc/self/exe", path, sizeof path - 1) > 0 && strstr(strrchr(path, '/'), "ctest");
}

__attribute__((constructor)) static void on_load(void)
{
	char *at = getenv(CTEST_GATE_VARIABLE), *preloaded = getenv("LD_PRELOAD");

	if (!at || !preloaded || !is_in_ctest())
		return;
	int64_t *shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	long driver = strtol(at, &at, 10);

	questions = open_pipe(driver, strtol(at, &at, 10), O_WRONLY);
	answers = open_pipe(driver, strtol(at, &at, 10), O_RDONLY);
	if (shared == MAP_FAILED || questions < 0 || answers < 0) {
		perror("ctest cannot reach campaignd");
		_exit(126);
	}
	nanoseconds_held = shared;
	prctl(PR_SET_NAME, DRIVER_NAME); /* This keeps ctest's own stack out of those of a hung test. */

	/* What ctest starts gets the environment that it would get without us. */
	unsetenv(CTEST_GATE_VARIABLE);
	if (strrchr(preloaded, ':'))
		*strrchr(preloaded, ':') = '\0';
	else
		unsetenv("LD_PRELOAD");
}

int clock_gettime(clockid_t clock, struct timespec *time)
{
	static __typeof__(&clock_gettime) real;

	real = real ? real : REAL(clock_gettime);
	int result = real(clock, time);

	if (result == 0 && nanoseconds_held && (clock == CLOCK_MONOTONIC || clock == CLOCK_MONOTONIC_COARSE)) {
		int64_t now = (int64_t)time->tv_sec * BILLION + time->tv_nsec - *nanoseconds_held;

		*time = (struct timespec){ .tv_sec = now / BILLION, .tv_nsec = now % BILLION };
	}
	return result;
}

/* Writes a question or reads an answer in full. If the driver is gone, nobody watches the tests, so ctest exits. */
static void transfer(int fd, void *bytes, size_t length)
{
	for (size_t done = 0; done < length;) {
		char *rest = (char *)bytes + done;
		ssize_t moved = fd == questions ? write(fd, rest, length - done) : read(fd, rest, length - done);

		if (moved <= 0 && !(moved < 0 && errno == EINTR))
			_exit(126);
		done += moved > 0 ? (size_t)moved : 0;
	}
}

static int add_strings(FILE *text, char *const *strings)
{
	int count = 0;

	for (; strings && strings[count]; count++)
		fwrite(strings[count], strlen(strings[count]) + 1, 1, text);
	return count;
}

/* The assignments are never freed, since they become a part of the environment. */
static bool read_answer(void)
{
	static char *assignments;
	struct gate_answer answer = { 0 };

	transfer(answers, &answer, sizeof answer);
	if (answer.length && !(assignments = malloc(answer.length)))
		_exit(126);
	transfer(answers, assignments, answer.length);
	for (size_t at = 0; at < answer.length; at += strlen(assignments + at) + 1)
		putenv(assignments + at);
	return !answer.skips;
}

/* Returns false if the driver wants the call skipped. */
static bool ask(struct gate_question question, char *const *words, char *const *environment)
{
	struct timespec before, after;
	int earlier_errno = errno;
	char *strings = NULL;

	if (!nanoseconds_held)
		return true;
	FILE *text = open_memstream(&strings, &question.length);

	if (!text)
		_exit(126);
	question.number += add_strings(text, words);
	add_strings(text, environment);
	fclose(text);
	clock_gettime(CLOCK_MONOTONIC, &before);
	transfer(questions, &question, sizeof question);
	transfer(questions, strings, question.length);
	free(strings);
	bool goes_on = read_answer();

	clock_gettime(CLOCK_MONOTONIC, &after);
	*nanoseconds_held += (int64_t)(after.tv_sec - before.tv_sec) * BILLION + after.tv_nsec - before.tv_nsec;
	errno = earlier_errno;
	return goes_on;
}

/* ctest starts everything with fork and this call, once the child has its folder, descriptors and environment. */
int execvp(const char *file, char *const argv[])
{
	if (!ask((struct gate_question){ .topic = GATE_EXEC, .pid = getpid() }, argv, environ))
		_exit(0);
	return execvpe(file, argv, environ);
}

/* ctest's libuv may prefer this call, which would bypass execvp() above. On ENOSYS it forks instead. */
int posix_spawn(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,
		const posix_spawnattr_t *attributes, char *const argv[], char *const envp[])
{
	return nanoseconds_held ? ENOSYS : REAL(posix_spawn)(pid, path, actions, attributes, argv, envp);
}

int kill(pid_t pid, int signal_number)
{
	if (signal_number)
		ask((struct gate_question){ .topic = GATE_KILL, .pid = pid }, NULL, NULL);
	return REAL(kill)(pid, signal_number);
}

pid_t waitpid(pid_t pid, int *status, int options)
{
	pid_t ended = REAL(waitpid)(pid, status, options);

	if (ended > 0 && status)
		ask((struct gate_question){ .topic = GATE_EXITED, .pid = ended, .number = *status }, NULL, NULL);
	return ended;
}

int rename(const char *from, const char *to)
{
	char *paths[] = { (char *)from, (char *)to, NULL };

	if (!ask((struct gate_question){ .topic = GATE_RENAME, .pid = getpid() }, paths, NULL))
		return unlink(from);
	return REAL(rename)(from, to);
}

/* ctest flushes after each message. */
int fflush(FILE *stream)
{
	static __typeof__(&fflush) real;

	real = real ? real : REAL(fflush);
	if (nanoseconds_held && (stream == stdout || stream == stderr))
		fputc('\0', stream);
	return real(stream);
}
