#include "proto/judgement.h"

#include "common/text.h"

long judgement_count(const cJSON *baseline, const char *kind)
{
	return str_equal(kind, "new")
		       ? json_count(baseline, "new_failures") + json_count(baseline, "new_session_failures")
		       : json_count(baseline, kind);
}

bool judgement_fails(const cJSON *baseline, const char *fail_on)
{
	SCOPED(strv) struct strv kinds = { 0 };
	SCOPED(strv) struct strv red = { 0 };

	strv_split(&kinds, fail_on, ",");
	json_to_strv(json_get(baseline, "red"), &red);
	STRV_EACH(kind, &kinds)
		if (json_get(baseline, "red") ? strv_contains(&red, kind) : judgement_count(baseline, kind) > 0)
			return true;
	return false;
}
