#include "proto/cause.h"

#include <sys/wait.h>

#include "common/text.h"

#define NAME(constant, name, words) [constant] = (name),
#define WORDS(constant, name, words) [constant] = (words),
const char *CAUSE_NAMES[CAUSE_COUNT] = { CAUSES(NAME) };
static const char *CAUSE_WORDS[CAUSE_COUNT] = { CAUSES(WORDS) };

__attribute__((constructor)) static void name_needs(void)
{
	static char names[MOST_GPUS_NEEDED + 1][32], words[MOST_GPUS_NEEDED + 1][32];

	for (int gpus = 1; gpus <= MOST_GPUS_NEEDED; gpus++) {
		snprintf(names[gpus], sizeof *names, "needs_%d_gpus", gpus);
		snprintf(words[gpus], sizeof *words, "it needs %d GPUs", gpus);
		CAUSE_NAMES[CAUSE_NEEDS_GPUS + gpus] = names[gpus];
		CAUSE_WORDS[CAUSE_NEEDS_GPUS + gpus] = words[gpus];
	}
}

__attribute__((constructor)) static void name_endings(void)
{
	static char endings[CAUSE_COUNT][16];

	for (int cause = CAUSE_SIGNAL; cause < CAUSE_COUNT; cause++) {
		if (cause >= CAUSE_EXIT)
			snprintf(endings[cause], sizeof *endings, "exit %d", cause - CAUSE_EXIT);
		else if (sigabbrev_np(cause - CAUSE_SIGNAL))
			snprintf(endings[cause], sizeof *endings, "SIG%s", sigabbrev_np(cause - CAUSE_SIGNAL));
		else
			snprintf(endings[cause], sizeof *endings, "signal %d", cause - CAUSE_SIGNAL);
		CAUSE_NAMES[cause] = endings[cause];
	}
}

enum cause cause_parse(const char *name)
{
	int index = str_index(CAUSE_NAMES, CAUSE_COUNT, name);

	return index < 0 ? CAUSE_NONE : (enum cause)index;
}

const char *cause_in_words(const char *name)
{
	return str_or(CAUSE_WORDS[cause_parse(name)], name);
}

enum cause cause_of_status(int wait_status)
{
	return WIFSIGNALED(wait_status) ? CAUSE_SIGNAL + WTERMSIG(wait_status) : CAUSE_EXIT + WEXITSTATUS(wait_status);
}
