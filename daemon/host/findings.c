#include "daemon/host/findings.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "common/secrets.h"
#include "common/text.h"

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

void find_passed_check(struct examination *exam, const char *label, const char *summary)
{
	bool ran_no_kernel = strstr(summary, "fill and copy verified");

	find(exam, "smoke", ran_no_kernel ? "warn" : "ok", "use a ROCm whose compiler knows this architecture",
	     "%s: %s%s", label, summary,
	     ran_no_kernel ? ". The check could only fill and copy memory, so it would pass a GPU that cannot load or "
			     "run compiled code"
			   : "");
}

const cJSON *torch_of(const struct examination *exam)
{
	return json_get(json_get(exam->probe, "fingerprint"), "torch");
}
