#include "common/job_marks.h"

#include "common/text.h"

static bool remove_variable(struct strv *env, const char *name)
{
	bool was_set = str_or(env_get(env, name), NULL);

	env_set(env, name, NULL);
	return was_set;
}

bool job_marks_remove(struct strv *env, bool outlives_job)
{
	static const char *const cookies[] = { "JENKINS_NODE_COOKIE", "JENKINS_SERVER_COOKIE", "HUDSON_COOKIE",
					       "HUDSON_SERVER_COOKIE" };
	bool is_jenkins = false;

	for (size_t i = 0; i < ARRAY_LEN(cookies); i++)
		is_jenkins |= remove_variable(env, cookies[i]);
	/* Other programs use this name too, and tests may label their own files with it. */
	if (is_jenkins && outlives_job)
		remove_variable(env, "BUILD_ID");
	return remove_variable(env, "RUNNER_TRACKING_ID") || is_jenkins;
}
