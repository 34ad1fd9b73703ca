#include "daemon/report/skips.h"

#include "common/embed.h"
#include "common/fs.h"
#include "daemon/report/groups.h"

EMBED_FILE(KNOWN_SKIPS, "daemon/report/skips.rules");

struct signer *skip_rules_new(const char *path, const char *home, struct err *e)
{
	SCOPED(str) char *usual = xasprintf("%s/skips.rules", home);
	SCOPED(str) char *known = xstrdup(KNOWN_SKIPS);
	struct signer *rules = signer_new(str_or(path, fs_exists(usual) ? usual : NULL), NULL, e);

	if (rules && signer_add_rules(rules, known, "the known skips", e) < 0)
		signer_drop(&rules);
	return rules;
}

cJSON *skips_group(cJSON *skips, struct signer *rules)
{
	struct groups groups = { .key = "group" };

	JSON_EACH(skip, skips) {
		struct result_row row = { .message = json_str(skip, "reason"), .cause = json_str(skip, "cause") };
		SCOPED(str) char *rule = rules ? signer_rule_for(rules, &row) : NULL;
		const char *name = str_or(rule, "Other");

		json_set_str(skip, "group", name);
		json_increase(groups_at(&groups, name), "count", json_int(skip, "count", 0));
	}
	return groups_finish(&groups, AS_ADDED);
}
