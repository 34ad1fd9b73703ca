#include "daemon/core/gpu_skips.h"

#include <strings.h>

#include "common/mem.h"
#include "proto/cause.h"

/* The words that may qualify a device are listed, so that "2 XPU devices" and "2 audio devices" do not match. */
#define KIND "(?:(?:cuda|rocm|hip|nvidia|amd|gpu|accelerator|hardware|available|visible|physical)[ -])*"
#define GPU "(?:gpu|device|accelerator)"
/* The singular must not begin another noun, as it does in "2 GPU streams" and "not enough GPU memory". */
#define GPUS KIND GPU "(?:s\\b|\\b(?![ -](?!(?:to|for|is|are|needed|required|detected|found|available|but)\\b)[a-z]))"
#define NUMBER "(?<![\\w.])(\\d{1,3}|one|two|three|four|five|six|seven|eight)"
#define SEVERAL "(?:multiple |several |multi[ _-]?)"
#define NEEDS "(?<!not )(?<!n't )\\b(?:needs?|needed|requires?|required|must have):? (?:to have )?"
#define IS_NEEDED " (?:is |are )?(?:needed|required)"
#define COUNT "(?:\\b(?:num_?|n_?)?(?:gpus|devices)|" GPU "[ _]count(?:\\(\\))?)"

static const struct spelling {
	const char *pattern;
	int added; /* to the number in the message, or to 0 if the pattern has none */
} SPELLINGS[] = {
	/* "Need at least 4 CUDA devices", "NCCL test requires 2+ GPUs" */
	{ .pattern = "(?i)" NEEDS "(?:at ?least |a minimum of |exactly |>= ?)?" NUMBER "(?:\\+| or more)? " GPUS
		     "(?! or (?:fewer|less)| at most)" },
	{ .pattern = "(?i)" NEEDS "(?:more than |> ?)" NUMBER " " GPUS, .added = 1 },
	/* "2 CUDA GPUs are needed" */
	{ .pattern = "(?i)more than " NUMBER " " GPUS IS_NEEDED, .added = 1 },
	{ .pattern = "(?i)(?<!at most )" NUMBER "(?:\\+| or more)? " GPUS IS_NEEDED },
	/* "fewer than 2 devices detected", "Skipping because devices < 2", "accelerator count is less than 2" */
	{ .pattern = "(?i)(?<!requires )(?<!needs )(?:fewer|less) than " NUMBER " " GPUS },
	{ .pattern = "(?i)(?<!requires )(?<!needs )" COUNT "(?: ?< ?| (?:is )?(?:fewer|less) than )" NUMBER
		     "\\b(?!\\.\\d| [gm]i?b\\b)" },
	/* Lightning's "Requires: [GPUs>=2]" and DeepSpeed's "not enough GPUs are available: 4 required, 1 available" */
	{ .pattern = "(?i)" NEEDS "(?:\\[[^]]{0,200}?)?" COUNT " ?>= ?" NUMBER "\\b" },
	{ .pattern = "(?i)not enough " GPUS "[^.\\n]{0,40}?" NUMBER IS_NEEDED },
	{ .pattern = "(?i)(?:not enough|insufficient) " GPUS "[^\\n]{0,40}?" NEEDS "(?:at least )?" NUMBER "\\b" },
	/* "test requires multiple GPUs", "Multiple GPUs needed" */
	{ .pattern = "(?i)" NEEDS SEVERAL GPUS "|" SEVERAL GPUS IS_NEEDED, .added = 2 },
	/* These are the whole messages with which PyTorch skips unless TEST_MULTIGPU is true. */
	{ .pattern = "(?i)^(?:skipped: )?(?:multi-?gpu not supported|no multi-?gpu)\\.?$", .added = 2 },
	/* This is the whole message in test_distributed_spawn.py, whose world has a rank for each GPU. */
	{ .pattern = "(?i)^(?:skipped: )?test requires world size of " NUMBER "$" },
	/* "only one GPU detected", "found only 1 GPU" */
	{ .pattern = "(?i)only (?:one|1) " GPUS " (?:is )?(?:detected|found|available)|"
		     "(?:detected|found) only (?:one|1) " GPUS,
	  .added = 2 },
};
static const char NOT_ENOUGH[] = "(?i)(?:not enough|insufficient(?: number of)?|too few) " GPUS;
/* Most skips are about something else, and this one search rules them out. */
static const char NAMES_GPUS[] = "(?i)" GPU "|world size";
/* If a rank of a PyTorch test calls skipTest(), the skip has a fixed message, and the reason is only logged. */
static const char REFERS_TO_LOG[] = "look at subprocess log for skip reason";
static const char LOGGED_REASON[] = "(?:Process|Thread) \\d+ skipping test .*? for following reason: (.*)";

static int number_in(const char *text)
{
	static const char *const words[] = { "one", "two", "three", "four", "five", "six", "seven", "eight" };

	for (size_t i = 0; text && i < ARRAY_LEN(words); i++)
		if (!strcasecmp(text, words[i]))
			return (int)i + 1;
	return text ? (int)strtol(text, NULL, 10) : 0;
}

static int number_asked_for(struct matcher *matcher, const char *message, int seen, int most)
{
	ARRAY_EACH(spelling, SPELLINGS, ARRAY_LEN(SPELLINGS))
		if (matches(matcher, spelling->pattern, message))
			return number_in(matcher->groups[1]) + spelling->added;
	if (!matches(matcher, NOT_ENOUGH, message))
		return 0;
	/* Without a number, we double the GPUs until the test runs or has had them all. */
	if (seen >= most)
		return seen ? seen + 1 : 2;
	return 2 * seen < most ? 2 * seen : most;
}

int gpu_skip_needs(struct matcher *matcher, const char *message, const char *output, int seen, int most)
{
	bool is_logged = message && strstr(message, REFERS_TO_LOG) && matches(matcher, LOGGED_REASON, output);
	SCOPED(str) char *logged = is_logged ? xstrdup(matcher->groups[1]) : NULL;
	const char *reason = logged ? logged : message;
	int asked = matches(matcher, NAMES_GPUS, reason) ? number_asked_for(matcher, reason, seen, most) : 0;

	/* A test that needs one GPU skips only on the cpu, where that is what the user expects. */
	return asked > seen && asked > 1 && asked <= MOST_GPUS_NEEDED ? asked : 0;
}
