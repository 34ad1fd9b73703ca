#include "daemon/gpu/survey.h"

#include <pthread.h>
#include <time.h>

#include "common/fs.h"

struct survey_read {
	pthread_t thread;
	survey_reader *reader;
	long argument;
	char *topic;
	cJSON *gpu;
	cJSON *copy, *answer; /* The thread owns these until it is joined. */
};

static void *run_read(void *context)
{
	const struct survey_read *read = context;

	read->reader(read->copy, read->argument, read->answer);
	return NULL;
}

static void merge_and_free(struct survey_read *read)
{
	JSON_EACH(member, read->answer) {
		if (!cJSON_IsArray(member)) {
			json_set(read->gpu, member->string, json_copy(member));
			continue;
		}
		JSON_EACH(item, member)
			cJSON_AddItemToArray(json_array_at(read->gpu, member->string), json_copy(item));
	}
	cJSON_Delete(read->copy);
	cJSON_Delete(read->answer);
	free(read->topic);
	free(read);
}

void survey_start(struct survey *survey, cJSON *gpu, const char *topic, survey_reader *reader, long argument)
{
	const char *bus = str_or(json_str(gpu, "bus"), "");

	if (survey->skipped && strv_contains(survey->skipped, FORMATTED("%s/%s", bus, topic))) {
		json_push_str(json_array_at(gpu, "silent"), topic);
		return;
	}
	struct survey_read *read =
		NEW(struct survey_read, .reader = reader, .argument = argument, .topic = xstrdup(topic), .gpu = gpu,
		    .copy = json_copy(gpu), .answer = cJSON_CreateObject());

	if (pthread_create(&read->thread, NULL, run_read, read) == 0) {
		*ARRAY_PUSH(survey->reads, survey->count) = read;
		return;
	}
	/* We are out of threads. If this blocks, the daemon's timeout ends the whole scan. */
	run_read(read);
	merge_and_free(read);
}

void survey_finish(struct survey *survey, int seconds)
{
	struct timespec deadline;

	clock_gettime(CLOCK_REALTIME, &deadline);
	deadline.tv_sec += seconds;
	for (size_t i = 0; i < survey->count; i++) {
		struct survey_read *read = survey->reads[i];

		if (pthread_timedjoin_np(read->thread, NULL, &deadline) == 0)
			merge_and_free(read);
		else
			json_push_str(json_array_at(read->gpu, "silent"), read->topic);
	}
	free(survey->reads);
	*survey = (struct survey){ .skipped = survey->skipped };
}
