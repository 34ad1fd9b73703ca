#include "daemon/report/model_clusters.h"

#include "daemon/gpu/faults.h"
#include "daemon/report/groups.h"
#include "daemon/report/history.h"
#include "proto/codec.h"

enum { MOST_WITH_TRACEBACK = 500 };

static const struct field EXAMPLE_FIELDS[] = {
	FIELD(struct cluster_example, nodeid),    FIELD(struct cluster_example, outcome),
	FIELD(struct cluster_example, run),       FIELD(struct cluster_example, message),
	FIELD(struct cluster_example, traceback), { 0 },
};

static const struct field CLUSTER_FIELDS[] = {
	FIELD(struct report_cluster, signature),
	FIELD(struct report_cluster, count),
	FIELD(struct report_cluster, nodeids),
	STRUCT_FIELD(struct report_cluster, example, EXAMPLE_FIELDS),
	FIELD(struct report_cluster, excerpt),
	FIELD(struct report_cluster, repro),
	FIELD(struct report_cluster, gpu_fault),
	FIELD(struct report_cluster, notes),
	FIELD(struct report_cluster, findings),
	FIELD(struct report_cluster, owner),
	FIELD(struct report_cluster, confidence),
	FIELD(struct report_cluster, culprits),
	{ 0 },
};

struct report_cluster report_cluster_decode(const cJSON *json)
{
	struct report_cluster cluster = { 0 };

	codec_decode(CLUSTER_FIELDS, &cluster, json);
	return cluster;
}

void report_cluster_drop(struct report_cluster *cluster)
{
	codec_drop(CLUSTER_FIELDS, cluster);
	strv_drop(&cluster->coarse_signatures);
}

/* The codec leaves out what is NULL, but programs that read the report expect every key. */
static cJSON *encode_with_nulls(const struct field *table, const void *value)
{
	SCOPED(json) cJSON *present = codec_encode(table, value, cJSON_CreateObject());
	cJSON *object = cJSON_CreateObject();

	for (const struct field *field = table; field->key; field++)
		json_set(object, field->key, cJSON_DetachItemFromObjectCaseSensitive(present, field->key));
	return object;
}

static void set_example(struct report_cluster *cluster, struct signer *signer, const struct result_row *failure)
{
	cluster->example_node = failure->node;
	cluster->example.run = failure->run;
	str_assign(&cluster->example.nodeid, failure->nodeid);
	str_assign(&cluster->example.outcome, outcome_name(failure->outcome));
	str_assign(&cluster->example.message, failure->message);
	str_assign_owned(&cluster->excerpt, excerpt_of(signer, failure));
}

const char *clusters_add(struct clusters *clusters, struct signer *signer, const struct result_row *failure)
{
	SCOPED(str) char *signature = signature_of(signer, failure);
	SCOPED(str) char *fault = gpu_fault_line(failure->output);
	size_t *position = string_index_at(&clusters->positions, signature);

	if (!*position) {
		ARRAY_PUSH(clusters->items, clusters->count)->signature = xstrdup(signature);
		*position = clusters->count;
	}
	struct report_cluster *cluster = &clusters->items[*position - 1];

	/* The example is the first test that shows a GPU fault, or else the first test. */
	if (!cluster->count || (fault && !cluster->gpu_fault)) {
		cluster->gpu_fault = xstrdup(fault);
		set_example(cluster, signer, failure);
	}
	cluster->count++;
	clusters->tests++;
	strv_push(&cluster->nodeids, failure->nodeid);
	strv_push_owned(&cluster->coarse_signatures, coarse_signature_of(signer, failure));
	return cluster->signature;
}

/* Only the largest clusters keep a traceback, so it is read when their order is known. */
static bool read_traceback(void *context, const struct result_row *row)
{
	struct cluster_example *example = context;

	example->traceback = xstrdup((row->provisional ? row->provisional : row)->traceback);
	return false;
}

static void add_findings(struct report_cluster *cluster, const cJSON *findings)
{
	JSON_EACH(finding, findings) {
		if (!str_equal(json_str(finding, "signature"), cluster->signature))
			continue;
		strv_push(&cluster->findings, str_or(json_str(finding, "finding"), "?"));
		if (json_count(finding, "changes") || json_count(finding, "polluters") || json_str(finding, "stage"))
			str_assign(&cluster->confidence, "shown by trials");
	}
}

/* The newest of the campaign's own notes sets the owner and the confidence, even if trials have shown a cause. */
static void add_notes(struct report_cluster *cluster, const cJSON *notes)
{
	cluster->notes = cJSON_CreateArray();
	JSON_EACH(note, notes) {
		const char *signature = json_str(note, "signature");

		/* The notes that version 1.0 stored are on its coarse signatures. */
		if (!str_equal(signature, cluster->signature) &&
		    !(json_bool(note, "coarse") && strv_contains(&cluster->coarse_signatures, signature)))
			continue;
		cJSON_AddItemToArray(cluster->notes, json_copy(note));
		if (json_bool(note, "seen_before"))
			continue;
		str_assign(&cluster->owner, str_or(json_str(note, "owner"), cluster->owner));
		str_assign(&cluster->confidence, str_or(json_str(note, "confidence"), cluster->confidence));
	}
}

static int by_size(const void *a, const void *b)
{
	const struct report_cluster *left = a, *right = b;

	if (left->count != right->count)
		return left->count > right->count ? -1 : 1;
	return strcmp(left->signature, right->signature);
}

cJSON *clusters_finish(struct clusters *clusters, const struct report_source *source, const cJSON *notes,
		       const cJSON *findings)
{
	SCOPED(repro_source) struct repro_source repros = { 0 };
	cJSON *array = cJSON_CreateArray();

	if (clusters->count)
		qsort(clusters->items, clusters->count, sizeof *clusters->items, by_size);
	ARRAY_EACH(cluster, clusters->items, clusters->count) {
		struct scope run = { .campaign = source->scope.campaign, .run = cluster->example.run };

		if (cluster - clusters->items < MOST_WITH_TRACEBACK)
			store_visit_result(source->store, source->scope, cluster->example_node, read_traceback,
					   &cluster->example);
		if (!clusters->omits_repro)
			cluster->repro = repro_from(&repros, source->store, run, cluster->example.nodeid);
		add_findings(cluster, findings);
		add_notes(cluster, notes);
		cJSON *json = encode_with_nulls(CLUSTER_FIELDS, cluster);

		json_set(json, "example", encode_with_nulls(EXAMPLE_FIELDS, &cluster->example));
		if (!findings)
			PIECE_EACH(key, "findings|culprits|owner|confidence", "|")
				json_remove(json, key);
		cJSON_AddItemToArray(array, json);
		report_cluster_drop(cluster);
	}
	free(clusters->items);
	string_index_drop(&clusters->positions);
	return array;
}

struct resolved {
	const struct report_source *source;
	struct groups groups;
};

/* `row` is of run 1. Tests with one signature stay together if one run or one reason gave them the same outcome. */
static bool add_if_resolved(void *context, const struct result_row *row)
{
	struct resolved *resolved = context;
	const struct report_source *source = resolved->source;
	SCOPED(json) cJSON *now =
		outcome_is_unresolved(row->outcome) ? store_result(source->store, source->scope, row->node) : NULL;
	enum outcome outcome = outcome_parse(json_str(now, "outcome"));

	if (!outcome_is_verdict(outcome) || outcome_is_unresolved(outcome))
		return true;
	SCOPED(str) char *signature = signature_of(source->signer, row);
	bool is_corrected = str_equal(json_str(now, "cause"), "corrected");
	SCOPED(str) char *key =
		xasprintf("%s %ld %s\n%s", outcome_name(outcome), is_corrected ? 0 : json_int(now, "run", 0), signature,
			  is_corrected ? str_or(json_str(now, "message"), "") : "");
	cJSON *cluster = groups_at(&resolved->groups, key);

	if (!json_get(cluster, "count")) {
		json_set_str(cluster, "signature", signature);
		json_set_int(cluster, "count", 0);
		json_set_str(cluster, "outcome", outcome_name(outcome));
		json_set(cluster, "run", is_corrected ? NULL : json_copy(json_get(now, "run")));
		json_set_str(cluster, "correction", is_corrected ? json_str(now, "message") : NULL);
	}
	groups_add(&resolved->groups, key, row->nodeid);
	return true;
}

cJSON *clusters_resolved(const struct report_source *source, const cJSON *notes)
{
	struct resolved resolved = { .source = source, .groups.key = "key" };

	store_each_result(source->store, settings_run_of(source->scope), 0, add_if_resolved, &resolved);
	cJSON *clusters = groups_finish(&resolved.groups, BY_NAME);

	JSON_EACH(cluster, clusters) {
		json_remove(cluster, "key");
		JSON_EACH(note, notes)
			if (!json_bool(note, "seen_before") &&
			    str_equal(json_str(note, "signature"), json_str(cluster, "signature")))
				cJSON_AddItemToArray(json_array_at(cluster, "notes"), json_copy(note));
	}
	return clusters;
}
