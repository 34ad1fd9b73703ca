#include "daemon/host/findings.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "common/secrets.h"
#include "common/text.h"
#include "daemon/gpu/smoke.h"

cJSON *find(struct examination *exam, const char *check, const char *status, const char *fix, const char *format, ...)
{
	cJSON *finding = json_push_object(exam->findings);
	SCOPED(strv) struct strv secrets = { 0 };
	char detail[4096];

	FORMAT_INTO(detail, format);
	secrets_of(&exam->env, &secrets);
	SCOPED(str) char *masked = secrets_masked(&secrets, detail);

	json_set_str(finding, "check", check);
	json_set_str(finding, "status", status);
	json_set_str(finding, "detail", masked);
	json_set_str(finding, "fix", str_equal(status, "ok") ? NULL : fix);
	return finding;
}

static const char *advise_on_failure(const char *words)
{
	if (str_starts(words, SMOKE_BAD_INSTALLATION))
		return "install a whole runtime that knows this GPU, and name it with ROCM_PATH or LD_LIBRARY_PATH";
	return "look at dmesg; reset the GPU or reload its driver";
}

void find_gpu_check(struct examination *exam, const char *label, bool passed, const char *words)
{
	if (passed && strstr(words, SMOKE_WITHOUT_KERNEL))
		find(exam, "smoke", "warn", "use a ROCm whose compiler knows this architecture",
		     "%s: %s. So the check would pass a GPU that cannot load or run compiled code", label, words);
	else
		find(exam, "smoke", passed ? "ok" : "fail", advise_on_failure(words), "%s: %s", label, words);
}

const cJSON *torch_of(const struct examination *exam)
{
	return json_get(json_get(exam->probe, "fingerprint"), "torch");
}
