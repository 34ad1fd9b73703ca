/* Plays seeds, each in a process of its own, so that a segfault or a hang is only that seed's failure. */
#include <ftw.h>
#include <getopt.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "common/json.h"
#include "common/text.h"
#include "tests/sim/causes.h"
#include "tests/sim/culprits.h"
#include "tests/sim/scenario.h"
#include "tests/sim/tally.h"
#include "tests/sim/trace.h"

static const char USAGE[] =
	"usage: sim [--seed FIRST] [--seeds COUNT] [--fail-fast] [--trace] [--hives] [--widths] [--year] [--within SECONDS]\n"
	"           [--long SUITE_SIZES [--gpu-percent N] [--failing-percent N]] [--causes COUNT]\n"
	"           [--packing] [--distributed SUITE_SIZES] [--culprits COUNT]\n";

enum { REPLAYED_EVERY = 25, SEEDS_THAT_REACH_ALL = 300, MOST_REAL_SECONDS = 120 };

struct plan {
	long first, count, within, causes, culprits;
	bool traces, fails_fast;
	struct scenario scenario;
};

/* This is in memory that all the processes which play seeds share. */
struct progress {
	long taken, failed;
	uint64_t hashes[]; /* The hash of the trace of each such process's latest seed. */
};

static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *location)
{
	return remove(path);
}

static void make_folder(char *path, size_t size)
{
	/* The daemon syncs the files beside its store. That is slow on a disk, and free in /dev/shm. */
	snprintf(path, size, "%s/campaign-sim-XXXXXX", access("/dev/shm", W_OK) == 0 ? "/dev/shm" : "/tmp");
	if (!mkdtemp(path)) {
		perror(path);
		exit(2);
	}
}

static bool play(struct scenario scenario, enum trace_mode mode, uint64_t *hash)
{
	char folder[64];
	int status = 0;

	make_folder(folder, sizeof folder);
	scenario.folder = folder;
	pid_t child = fork();

	if (child == 0) {
		alarm(MOST_REAL_SECONDS);
		trace_begin(scenario.seed, mode, folder);
		scenario_play(&scenario);
		*hash = trace_hash();
		_exit(0);
	}
	if (child < 0 || waitpid(child, &status, 0) < 0)
		abort();
	nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
	if (WIFSIGNALED(status))
		printf("seed %ld: %s\n", scenario.seed,
		       WTERMSIG(status) == SIGALRM ? "hangs" : strsignal(WTERMSIG(status)));
	else if (status && WEXITSTATUS(status) != BROKEN_INVARIANT)
		printf("seed %ld: exits with %d\n", scenario.seed, WEXITSTATUS(status));
	return !status;
}

static bool play_twice(struct scenario scenario, enum trace_mode mode, uint64_t *hash)
{
	if (!play(scenario, mode, hash))
		return false;
	uint64_t first = *hash;

	if (play(scenario, TRACE_HASHED, hash) && *hash == first)
		return true;
	printf("seed %ld: its replay has another trace (%016" PRIx64 ", %016" PRIx64 ")\n", scenario.seed, first,
	       *hash);
	return false;
}

static void take_seeds(const struct plan *plan, struct progress *progress, uint64_t *hash)
{
	struct scenario scenario = plan->scenario;

	for (long index; (index = __atomic_fetch_add(&progress->taken, 1, __ATOMIC_RELAXED)) < plan->count;) {
		scenario.seed = plan->first + index;
		bool held = plan->traces || scenario.seed % REPLAYED_EVERY == 0
				    ? play_twice(scenario, plan->traces ? TRACE_PRINTED : TRACE_HASHED, hash)
				    : play(scenario, TRACE_OFF, hash);

		if (!held)
			__atomic_add_fetch(&progress->failed, 1, __ATOMIC_RELAXED);
		/* Seeds that have begun still end, so the lowest one that is printed is the first that fails. */
		if (!held && plan->fails_fast)
			__atomic_store_n(&progress->taken, plan->count, __ATOMIC_RELAXED);
	}
}

/* Returns how many seeds failed. */
static long play_all(const struct plan *plan)
{
	long players = plan->traces ? 1 : sysconf(_SC_NPROCESSORS_ONLN);
	struct progress *progress = mmap(NULL, sizeof *progress + players * sizeof(uint64_t), PROT_READ | PROT_WRITE,
					 MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (progress == MAP_FAILED)
		abort();
	for (long player = 1; player < players; player++) {
		if (fork() == 0) {
			take_seeds(plan, progress, &progress->hashes[player]);
			_exit(0);
		}
	}
	take_seeds(plan, progress, &progress->hashes[0]);
	for (int status; wait(&status) > 0;)
		if (status)
			progress->failed++;
	return progress->failed;
}

static bool parse(int argc, char **argv, struct plan *plan)
{
	static const struct option options[] = { { "seed", required_argument, NULL, 's' },
						 { "seeds", required_argument, NULL, 'n' },
						 { "within", required_argument, NULL, 'w' },
						 { "long", required_argument, NULL, 'l' },
						 { "gpu-percent", required_argument, NULL, 'g' },
						 { "failing-percent", required_argument, NULL, 'f' },
						 { "causes", required_argument, NULL, 'c' },
						 { "culprits", required_argument, NULL, 'C' },
						 { "trace", no_argument, NULL, 't' },
						 { "fail-fast", no_argument, NULL, 'x' },
						 { "year", no_argument, NULL, 'y' },
						 { "hives", no_argument, NULL, 'h' },
						 { "widths", no_argument, NULL, 'W' },
						 { "packing", no_argument, NULL, 'p' },
						 { "distributed", required_argument, NULL, 'd' },
						 { 0 } };

	for (int letter; (letter = getopt_long(argc, argv, "", options, NULL)) != -1;) {
		long *number = letter == 's'   ? &plan->first
			       : letter == 'n' ? &plan->count
			       : letter == 'c' ? &plan->causes
			       : letter == 'C' ? &plan->culprits
			       : letter == 'g' ? &plan->scenario.gpu_percent
			       : letter == 'f' ? &plan->scenario.failing_percent
					       : &plan->within;

		if (letter == 't')
			plan->traces = true;
		else if (letter == 'x')
			plan->fails_fast = true;
		else if (letter == 'h')
			plan->scenario.only_hives = true;
		else if (letter == 'W')
			plan->scenario.only_widths = true;
		else if (letter == 'p')
			plan->scenario.is_packing = true;
		else if (letter == 'd')
			plan->scenario.stage_sizes = optarg;
		else if (letter == 'y')
			plan->scenario.is_year = true;
		else if (letter == 'l')
			plan->scenario.suite_sizes = optarg;
		else if (letter == '?' || !str_to_long(optarg, number) || *number < 1)
			return false;
	}
	return optind == argc;
}

static double real_seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

int main(int argc, char **argv)
{
	SCOPED(str) char *self = realpath("/proc/self/exe", NULL);
	SCOPED(str) char *library = xasprintf("%s/campaignd.so", dirname(self));
	struct plan plan = { .first = 1, .count = 1, .scenario.library = library };
	double began = real_seconds();

	if (!parse(argc, argv, &plan)) {
		fputs(USAGE, stderr);
		return 2;
	}
	setvbuf(stdout, NULL, _IOLBF, 0);
	if (plan.causes)
		return !causes_play(plan.causes);
	if (plan.culprits)
		return !culprits_play(plan.culprits);
	json_init();
	tally_open();
	long failed = play_all(&plan);

	if (failed && plan.fails_fast)
		return 1;
	double seconds = real_seconds() - began;
	bool has_gaps = plan.count >= SEEDS_THAT_REACH_ALL && tally_print() && !plan.scenario.only_hives &&
			!plan.scenario.only_widths,
	     is_slow = plan.within && seconds > plan.within;

	printf("%ld seed%s in %.1f s, %ld failed\n", plan.count, plural(plan.count), seconds, failed);
	if (failed)
		printf("replay one with: %s --seed SEED --trace\n", argv[0]);
	if (has_gaps)
		puts("something that is counted above never happened");
	if (is_slow)
		printf("the target is %ld s\n", plan.within);
	return failed || has_gaps || is_slow;
}
