#include "daemon/gpu/survey.h"

#include <pthread.h>
#include <time.h>

#include "common/text.h"

struct survey_question {
	pthread_t thread;
	survey_reader *read;
	long argument;
	char *topic;
	cJSON *gpu;
	cJSON *copy, *answer; /* the thread's, until it is joined */
};

static char *key_of(const cJSON *gpu, const char *topic)
{
	return xasprintf("%s/%s", str_or(json_str(gpu, "bus"), ""), topic);
}

static void *run_question(void *context)
{
	const struct survey_question *question = context;

	question->read(question->copy, question->argument, question->answer);
	return NULL;
}

static void question_free(struct survey_question *question)
{
	cJSON_Delete(question->copy);
	cJSON_Delete(question->answer);
	free(question->topic);
	free(question);
}

static void take_answer(struct survey_question *question)
{
	JSON_EACH(member, question->answer) {
		if (!cJSON_IsArray(member)) {
			json_set(question->gpu, member->string, json_copy(member));
			continue;
		}
		JSON_EACH(item, member)
			cJSON_AddItemToArray(json_array_at(question->gpu, member->string), json_copy(item));
	}
	question_free(question);
}

void survey_ask(struct survey *survey, cJSON *gpu, const char *topic, survey_reader *read, long argument)
{
	SCOPED(str) char *key = key_of(gpu, topic);

	if (survey->skipped && strv_contains(survey->skipped, key)) {
		json_push_str(json_array_at(gpu, "silent"), topic);
		return;
	}
	struct survey_question *question = xcalloc(1, sizeof *question);

	*question = (struct survey_question){ .read = read,
					      .argument = argument,
					      .topic = xstrdup(topic),
					      .gpu = gpu,
					      .copy = json_copy(gpu),
					      .answer = cJSON_CreateObject() };
	if (pthread_create(&question->thread, NULL, run_question, question) == 0) {
		*ARRAY_PUSH(survey->questions, survey->count) = question;
		return;
	}
	run_question(question); /* out of threads: the scan's own deadline has to do */
	take_answer(question);
}

void survey_finish(struct survey *survey, int seconds)
{
	struct timespec deadline;

	clock_gettime(CLOCK_REALTIME, &deadline);
	deadline.tv_sec += seconds;
	for (size_t i = 0; i < survey->count; i++) {
		struct survey_question *question = survey->questions[i];

		if (pthread_timedjoin_np(question->thread, NULL, &deadline) == 0)
			take_answer(question);
		else
			json_push_str(json_array_at(question->gpu, "silent"), question->topic);
	}
	free(survey->questions);
	*survey = (struct survey){ .skipped = survey->skipped };
}

void survey_list_silent(const cJSON *gpus, struct strv *keys)
{
	JSON_EACH(gpu, gpus)
		JSON_EACH(topic, json_get(gpu, "silent"))
			strv_push_owned(keys, key_of(gpu, topic->valuestring));
}
