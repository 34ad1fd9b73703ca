#include "daemon/loop/github.h"

#include "daemon/loop/background.h"
#include "daemon/worker/self.h"

static const double GH_TIMEOUT = 60;
enum { NOT_FOUND_STATUS = 127 << 8 };

struct call {
	github_done *done;
	void *owner;
};

static void on_done(void *owner, const struct task_result *result)
{
	SCOPED(mem) struct call *call = owner;
	SCOPED(json) cJSON *reply = result->ok ? json_parse(result->out) : NULL;
	const char *problem = result->ok ? "gh did not print JSON" : result->problem;

	if (result->status == NOT_FOUND_STATUS)
		problem = "gh is not on your PATH: install GitHub's CLI, and run 'gh auth login'";
	call->done(call->owner, reply, reply ? NULL : problem);
}

void github_call(const struct strv *env, const char *method, const char *path, const char *body, github_done *done,
		 void *owner)
{
	SCOPED(strv) struct strv argv = { 0 };
	SCOPED(strv) struct strv plain_env = env_with(env, (char *[]){ "CLICOLOR_FORCE", "GH_FORCE_TTY", NULL });
	struct task_spec task = { .argv = &argv, .env = &plain_env, .cwd = "/", .input = body, .timeout = GH_TIMEOUT };

	strv_extend(&argv, (char *[]){ "/usr/bin/env", "gh", "api", "-X", (char *)method, (char *)path, NULL });
	if (body)
		strv_extend(&argv, (char *[]){ "-F", "body=@-", NULL });
	/* The reply is not masked: an issue's body is written back, and must stay as its authors left it. */
	run_task(&task, on_done, NEW(struct call, .done = done, .owner = owner));
}
