#include "daemon/report/analysis.h"

#include "common/embed.h"
#include "common/fs.h"
#include "common/text.h"
#include "daemon/report/groups.h"
#include "daemon/store/annotations.h"
#include "daemon/store/runs.h"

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

static cJSON *entry_for(cJSON *list, const char *key, const char *name)
{
	JSON_EACH(entry, list)
		if (str_equal(json_str(entry, key), name))
			return entry;
	cJSON *entry = json_push_object(list);

	json_set_str(entry, key, name);
	return entry;
}

static void increase(cJSON *entry, const char *key, long by)
{
	json_set_int(entry, key, json_int(entry, key, 0) + by);
}

static void assess(cJSON *cluster, const cJSON *findings)
{
	const char *owner = NULL, *confidence = NULL;
	cJSON *kinds = json_array_at(cluster, "findings");

	JSON_EACH(finding, findings) {
		bool has_control = json_count(finding, "changes") || json_count(finding, "polluters") ||
				   json_str(finding, "stage");

		if (!str_equal(json_str(finding, "signature"), json_str(cluster, "signature")))
			continue;
		json_push_str(kinds, str_or(json_str(finding, "finding"), "?"));
		confidence = has_control ? "shown by trials" : confidence;
	}
	JSON_EACH(note, json_get(cluster, "notes")) {
		if (json_bool(note, "seen_before"))
			continue;
		owner = str_or(json_str(note, "owner"), owner);
		confidence = str_or(json_str(note, "confidence"), confidence);
	}
	json_set_str(cluster, "owner", owner);
	json_set_str(cluster, "confidence", confidence);
}

struct resolving {
	const struct report_source *source;
	struct groups groups;
};

static bool note_if_resolved(void *context, const struct result_row *row)
{
	struct resolving *resolving = context;
	const struct report_source *source = resolving->source;
	SCOPED(json) cJSON *now =
		outcome_is_unresolved(row->outcome) ? store_result(source->store, source->scope, row->node) : NULL;
	enum outcome outcome = outcome_parse(json_str(now, "outcome"));

	if (!now || !outcome_is_verdict(outcome) || outcome_is_unresolved(outcome))
		return true;
	SCOPED(str) char *signature = signature_of(source->signer, row);
	bool is_corrected = str_equal(json_str(now, "cause"), "corrected");
	SCOPED(str) char *key =
		xasprintf("%s %ld %s", outcome_name(outcome), is_corrected ? 0 : json_int(now, "run", 0), signature);

	json_set_str(now, "signature", signature);
	groups_add(&resolving->groups, key, json_steal(&now));
	return true;
}

static void add_resolved(const struct report_source *source, cJSON *model)
{
	struct resolving resolving = { .source = source };
	cJSON *list = json_array_at(model, "resolved");

	if (source->scope.run || (json_count(model, "runs") < 2 && !json_count(model, "corrections")))
		return;
	store_each_result(source->store, (struct scope){ source->scope.campaign, 1 }, 0, note_if_resolved, &resolving);
	SCOPED(json) cJSON *groups = groups_finish(&resolving.groups, "key", "members");

	JSON_EACH(group, groups) {
		const cJSON *first = json_first(json_get(group, "members"));
		bool is_corrected = str_equal(json_str(first, "cause"), "corrected");
		cJSON *entry = json_push_object(list);

		json_set_str(entry, "signature", json_str(first, "signature"));
		json_set_int(entry, "count", json_int(group, "count", 0));
		json_set_str(entry, "outcome", json_str(first, "outcome"));
		json_set(entry, "run", is_corrected ? NULL : json_copy(json_get(first, "run")));
		json_set_str(entry, "correction", is_corrected ? json_str(first, "message") : NULL);
		JSON_EACH(member, json_get(group, "members"))
			json_push_str(json_array_at(entry, "nodeids"), json_str(member, "nodeid"));
	}
	SCOPED(json) cJSON *notes = store_notes(source->store, source->scope.campaign);

	JSON_EACH(entry, list)
		JSON_EACH(note, notes)
			if (!json_bool(note, "seen_before") &&
			    str_equal(json_str(note, "signature"), json_str(entry, "signature")))
				cJSON_AddItemToArray(json_array_at(entry, "notes"), json_copy(note));
}

void analysis_add(const struct report_source *source, cJSON *model)
{
	cJSON *owners = json_array_at(model, "owners"), *skip_groups = json_array_at(model, "skip_groups");

	JSON_EACH(cluster, json_get(model, "clusters")) {
		assess(cluster, json_get(model, "findings"));
		cJSON *total = entry_for(owners, "owner", json_str(cluster, "owner"));

		increase(total, "clusters", 1);
		increase(total, "count", json_int(cluster, "count", 0));
	}
	JSON_EACH(skip, json_get(model, "skips")) {
		SCOPED(str) char *name =
			source->skip_rules
				? signer_rule_for(source->skip_rules,
						  &(struct result_row){ .message = json_str(skip, "reason") })
				: NULL;

		json_set_str(skip, "group", str_or(name, "Other"));
		increase(entry_for(skip_groups, "group", json_str(skip, "group")), "count", json_int(skip, "count", 0));
	}
	json_sort_by(owners, "count");
	json_sort_by(skip_groups, "count");
	add_resolved(source, model);
}
