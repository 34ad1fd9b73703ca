#include "tests/sim/scenario.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/sim/agenda.h"
#include "tests/sim/chance.h"
#include "tests/sim/contention.h"
#include "tests/sim/distributed.h"
#include "tests/sim/life.h"
#include "tests/sim/long.h"
#include "tests/sim/packing.h"
#include "tests/sim/supervisor.h"
#include "tests/sim/trace.h"
#include "tests/sim/wide_worlds.h"
#include "tests/sim/worlds.h"
#include "tests/sim/year.h"

/* This must exceed the daemon's longest back-off, which is the hour for which it avoids a bad cluster host. */
static const double PROGRESS_TIMEOUT = 4000;

static void create_programs(const char *folder)
{
	static const char *const programs[] = { "python3", "srun" };
	SCOPED(str) char *bin = xasprintf("%s/bin", folder);

	mkdir(bin, 0700);
	for (size_t i = 0; i < ARRAY_LEN(programs); i++) {
		SCOPED(str) char *path = xasprintf("%s/%s", bin, programs[i]);

		close(open(path, O_WRONLY | O_CREAT, 0700));
	}
}

/*
 * Seeds take these worlds in turn, so that any 300 seeds in a row play each world at least six times. The sum of
 * `seeds` is 43, a prime, so that the seeds which main.c replays fall on every world.
 */
static const struct {
	void (*begin)(const char *folder, int variant);
	int seeds; /* How many it gets in each round. */
} WORLDS[] = {
	{ .begin = world_of_one_fault, .seeds = 4 },      { .begin = world_of_short_windows, .seeds = 1 },
	{ .begin = world_of_priorities, .seeds = 1 },     { .begin = world_of_lending, .seeds = 1 },
	{ .begin = world_of_tripping_rules, .seeds = 1 }, { .begin = world_of_shared_gpu, .seeds = 1 },
	{ .begin = world_of_polluter, .seeds = 1 },       { .begin = world_of_watched_gpus, .seeds = 1 },
	{ .begin = world_of_corrupt_gpu, .seeds = 1 },    { .begin = world_of_bad_build, .seeds = 2 },
	{ .begin = world_of_flapping_hive, .seeds = 2 },  { .begin = world_of_widths, .seeds = 4 },
	{ .begin = world_at_random, .seeds = 21 },        { .begin = world_of_time_limits, .seeds = 2 },
};

static void begin_world_of_seed(const char *folder, long seed)
{
	int round_length = 0;

	ARRAY_EACH(world, WORLDS, ARRAY_LEN(WORLDS))
		round_length += world->seeds;
	int round = (int)((seed - 1) / round_length), position = (int)((seed - 1) % round_length);
	size_t chosen = 0;

	for (; position >= WORLDS[chosen].seeds; chosen++)
		position -= WORLDS[chosen].seeds;
	WORLDS[chosen].begin(folder, round * WORLDS[chosen].seeds + position);
}

static void generate_world(const struct scenario *scenario)
{
	if (scenario->only_hives)
		world_of_flapping_hive(scenario->folder, (int)scenario->seed);
	else if (scenario->only_widths)
		world_of_widths(scenario->folder, (int)scenario->seed);
	else
		begin_world_of_seed(scenario->folder, scenario->seed);
	supervisor_begin(PROGRESS_TIMEOUT, true);
}

static void play_year(const char *folder)
{
	year_begin(folder);
	for (life_live(); !year_is_over(); life_live()) {
		for (double back_at = mono_now() + chance_seconds(0.02, 5); agenda_step(back_at);)
			;
		clock_suspend(year_downtime());
	}
	year_report();
}

void scenario_play(const struct scenario *scenario)
{
	chance_seed((uint64_t)scenario->seed);
	create_programs(scenario->folder);
	life_prepare(scenario->library, scenario->folder);
	if (scenario->is_year) {
		play_year(scenario->folder);
		return;
	}
	if (scenario->suite_sizes)
		long_campaign_begin(scenario);
	else if (scenario->is_packing)
		packing_begin(scenario->folder);
	else if (scenario->stage_sizes)
		distributed_begin(scenario->folder, scenario->stage_sizes);
	else
		generate_world(scenario);
	for (life_live(); !supervisor_is_done(); life_live())
		for (double back_at = mono_now() + chance_seconds(0.02, 5); agenda_step(back_at);)
			;
	if (scenario->suite_sizes)
		long_campaign_report(scenario);
	else if (scenario->is_packing)
		packing_report();
	else if (scenario->stage_sizes)
		distributed_report();
}
