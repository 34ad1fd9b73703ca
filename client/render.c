#include "client/render.h"

#include <math.h>

#include "client/comparison.h"
#include "client/status.h"
#include "common/text.h"
#include "common/timefmt.h"
#include "proto/outcome.h"

static const char *text_of(const cJSON *object, const char *key)
{
	return str_or(json_str(object, key), "-");
}

static struct short_text duration_of(const cJSON *object, const char *key)
{
	return json_get(object, key) ? format_duration(json_num(object, key, 0)) : (struct short_text){ "-" };
}

void put_list(struct screen *screen, const cJSON *campaigns)
{
	struct table table = table_new("ID|NAME|STATE|DONE|UNRESOLVED|SIZE|CREATED");

	JSON_EACH(status, campaigns) {
		long total = json_int(status, "total", 0);

		table_cell(&table, "%ld", json_int(status, "id", 0));
		table_cell(&table, "%s", str_or(json_str(status, "name"), text_of(json_get(status, "series"), "name")));
		table_cell(&table, json_str(status, "reason") ? "%s (%s)" : "%s", text_of(status, "state"),
			   text_of(status, "reason"));
		table_cell(&table, "%ld/%ld", total - json_int(status, "pending", 0), total);
		table_cell(&table, "%ld", status_unresolved(status));
		table_cell(&table, "%s",
			   json_get(status, "size") ? format_size(json_num(status, "size", 0)).text : "-");
		table_cell(&table, "%.16s",
			   json_str(status, "submitted") ? local_time(status, "submitted", NULL).text + 4 : "-");
	}
	put_table(screen, &table);
}

static void put_reason(struct screen *screen, const cJSON *result)
{
	const cJSON *provisional = json_get(result, "provisional_failure");
	SCOPED(str) char *line = text_first_line(json_str(provisional ? provisional : result, "message"));
	char shown[160];

	if (provisional)
		put(screen, RED, "  (%s in run %ld, no verdict yet)", text_of(provisional, "outcome"),
		    json_int(provisional, "run", 1));
	str_copy(shown, sizeof shown, str_or(line, json_str(result, "cause")));
	if (*shown)
		put(screen, DIM, "  %s", shown);
}

void put_results(struct screen *screen, const cJSON *results)
{
	JSON_EACH(result, results) {
		put(screen, outcome_style(json_str(result, "outcome")), "%-9s", text_of(result, "outcome"));
		put(screen, DIM, "%8s  ", duration_of(result, "duration").text);
		put(screen, PLAIN, "%s", text_of(result, "nodeid"));
		put(screen, YELLOW, "%s", json_bool(result, "flaky") ? "  (flaky)" : "");
		put_reason(screen, result);
		put(screen, PLAIN, "\n");
	}
}

void put_groups(struct screen *screen, const cJSON *groups, const char *key)
{
	JSON_EACH(group, groups) {
		put(screen, BOLD, "%6ld  ", json_int(group, "count", 0));
		put(screen, PLAIN, "%s ", text_of(group, key));
		JSON_EACH(count, json_get(group, "counts"))
			put(screen, outcome_style(count->string), " %d %s%s", count->valueint, count->string,
			    count->next ? "," : "");
		put(screen, PLAIN, "\n");
	}
}

static void put_section(struct screen *screen, const char *title, const char *text)
{
	if (!str_or(text, NULL))
		return;
	put(screen, DIM, "  %s:\n", title);
	put_indented(screen, text, 4);
}

static void put_attempt(struct screen *screen, const cJSON *attempt, int number)
{
	put(screen, BOLD, "\nAttempt %d: ", number);
	put(screen, outcome_style(json_str(attempt, "outcome")), json_str(attempt, "cause") ? "%s (%s)" : "%s",
	    text_of(attempt, "outcome"), text_of(attempt, "cause"));
	put(screen, DIM, "  run %ld, %s on %s, %s, %s%s%s\n", json_int(attempt, "run", 0), text_of(attempt, "slot"),
	    text_of(attempt, "host"), local_time(attempt, "started", NULL).text, duration_of(attempt, "duration").text,
	    json_get(attempt, "timeout") ? " of at most " : "",
	    json_get(attempt, "timeout") ? duration_of(attempt, "timeout").text : "");
	put_indented(screen, json_str(attempt, "message"), 2);
	put_section(screen, "traceback", json_str(attempt, "traceback"));
	put_section(screen, "output", json_str(attempt, "output"));
}

void put_notes(struct screen *screen, const cJSON *notes)
{
	static const char *const keys[] = { "nodeid", "signature", "owner", "confidence", "link" };

	JSON_EACH(note, notes) {
		put(screen, CYAN, "Note %ld, %s", json_int(note, "id", 0), local_time(note, "time", NULL).text);
		if (json_get(note, "run"))
			put(screen, PLAIN, "; run: %ld", json_int(note, "run", 0));
		for (size_t i = 0; i < ARRAY_LEN(keys); i++)
			if (json_str(note, keys[i]))
				put(screen, PLAIN, "; %s: %s", keys[i], json_str(note, keys[i]));
		put(screen, PLAIN, "\n");
		put_indented(screen, json_str(note, "text"), 2);
	}
}

static void put_running(struct screen *screen, const cJSON *active)
{
	put(screen, CYAN, "running");
	put(screen, PLAIN, " for %s in %s on %s, as process %ld",
	    format_duration(floor(json_num(active, "seconds", 0))).text, text_of(active, "slot"),
	    text_of(active, "host"), json_int(active, "pid", 0));
	if (json_get(active, "cpu_percent"))
		put(screen, PLAIN, "; %ld%% CPU, quiet for %s", json_int(active, "cpu_percent", 0),
		    format_duration(floor(json_num(active, "quiet_seconds", 0))).text);
	put(screen, DIM, "\n'campaign tail' has its output, and 'campaign stack' its stacks.\n");
}

void put_node(struct screen *screen, const cJSON *node)
{
	const cJSON *running = json_get(node, "running");
	int number = 0;

	put(screen, BOLD, "%s\n", text_of(node, "nodeid"));
	if (running)
		put_running(screen, running);
	if (!running || !str_equal(json_str(node, "outcome"), "pending")) {
		put(screen, outcome_style(json_str(node, "outcome")), "%s%s", text_of(node, "outcome"),
		    json_bool(node, "flaky") ? ", flaky" : "");
		put_reason(screen, node);
		put(screen, PLAIN, "\n");
	}
	put_notes(screen, json_get(node, "notes"));
	JSON_EACH(attempt, json_get(node, "attempts"))
		put_attempt(screen, attempt, ++number);
	if (json_count(node, "history") > 1) {
		put(screen, BOLD, "\nIn each campaign:\n");
		JSON_EACH(past, json_get(node, "history")) {
			put(screen, outcome_style(json_str(past, "outcome")), "  %-9s", text_of(past, "outcome"));
			put(screen, PLAIN, "%8s  campaign %ld %s%s\n", duration_of(past, "duration").text,
			    json_int(past, "campaign", 0), str_or(json_str(past, "name"), ""),
			    json_bool(past, "flaky") ? " (flaky)" : "");
		}
	}
	put(screen, BOLD, "\nTo reproduce:\n");
	put_indented(screen, json_str(node, "repro"), 2);
}

void put_gpu_table(struct screen *screen, const cJSON *gpus)
{
	struct table table = table_new("GPU|ARCH|BUS|MEMORY|TEMP|STATE|OWNER|LAST CHECK");

	JSON_EACH(gpu, gpus) {
		const cJSON *check = json_get(gpu, "last_check");
		const cJSON *client = json_get(gpu, "owner") ? NULL : json_first(json_get(gpu, "clients"));

		table_cell(&table, json_get(gpu, "index") ? "%ld" : "-", json_int(gpu, "index", 0));
		table_cell(&table, "%s", text_of(gpu, "arch"));
		table_cell(&table, "%s", text_of(gpu, "bus"));
		table_cell(&table, "%s", json_get(gpu, "memory") ? format_size(json_num(gpu, "memory", 0)).text : "-");
		table_cell(&table, json_get(gpu, "temperature") ? "%.0fC" : "-", json_num(gpu, "temperature", 0));
		table_cell(&table, "%s", text_of(gpu, "state"));
		if (json_str(json_get(gpu, "holder"), "user"))
			table_cell(&table, "%s", json_str(json_get(gpu, "holder"), "user"));
		else
			table_cell(&table,
				   client                   ? "pid %ld"
				   : json_get(gpu, "owner") ? "campaign %ld"
							    : "-",
				   client ? client->valueint : json_int(gpu, "owner", 0));
		table_cell(&table, check ? "%s %.11s" : "-", json_bool(check, "ok") ? "ok" : "failed",
			   check ? local_time(check, "time", NULL).text + 9 : "");
	}
	put_table(screen, &table);
	JSON_EACH(gpu, gpus) {
		if (json_get(gpu, "holder"))
			put(screen, PLAIN, "%s is %s\n", text_of(gpu, "bus"),
			    text_of(json_get(gpu, "holder"), "summary"));
		put_gpu_clients(screen, gpu);
		if (json_bool(gpu, "mig"))
			put(screen, YELLOW, "%s is in MIG mode, and cannot be used\n", text_of(gpu, "bus"));
		JSON_EACH(topic, json_get(gpu, "silent"))
			put(screen, YELLOW, "%s gives no answer about: %s\n", text_of(gpu, "bus"), topic->valuestring);
		if (json_str(gpu, "problem"))
			put(screen, RED, "%s is fenced: %s\n", text_of(gpu, "bus"), json_str(gpu, "problem"));
		JSON_EACH(fault, json_get(gpu, "faults"))
			put(screen, DIM, "%s, %s: %s\n", text_of(gpu, "bus"), local_time(fault, "time", NULL).text,
			    text_of(fault, "detail"));
	}
}

void put_openings(struct screen *screen, const cJSON *openings)
{
	struct table table = table_new("OPENS|CLOSES|LENGTH");

	JSON_EACH(opening, openings) {
		table_cell(&table, "%s", local_time(opening, "open", json_str(opening, "timezone")).text);
		table_cell(&table, "%s",
			   json_str(opening, "close") ? local_time(opening, "close", json_str(opening, "timezone")).text
						      : "never");
		table_cell(&table, "%s", duration_of(opening, "seconds").text);
	}
	put_table(screen, &table);
}

static void put_value(struct screen *screen, const cJSON *value, const char *absent)
{
	SCOPED(str) char *printed = json_text(value);

	if (!value || cJSON_IsNull(value))
		put(screen, DIM, "%s", absent);
	else
		put(screen, PLAIN, "%s", cJSON_IsString(value) && *value->valuestring ? value->valuestring : printed);
}

void put_differences(struct screen *screen, const cJSON *differences)
{
	JSON_EACH(difference, differences) {
		put(screen, PLAIN, "  %s: ", text_of(difference, "key"));
		put_value(screen, json_get(difference, "a"), "(unset)");
		put(screen, DIM, " -> ");
		put_value(screen, json_get(difference, "b"), "(unset)");
		put(screen, PLAIN, "\n");
	}
}

static bool is_injected(const cJSON *fingerprint, const char *name)
{
	JSON_EACH(injected, json_get(fingerprint, "injected"))
		if (str_equal(injected->valuestring, name))
			return true;
	return false;
}

void put_fingerprint(struct screen *screen, const cJSON *fingerprint)
{
	JSON_EACH(part, fingerprint) {
		if (cJSON_IsArray(part) || str_equal(part->string, "hosts"))
			continue;
		put(screen, BOLD, cJSON_IsObject(part) ? "%s\n" : "%-30s", part->string);
		if (!cJSON_IsObject(part)) {
			put_value(screen, part, "(none)");
			put(screen, PLAIN, "\n");
		}
		JSON_EACH(member, part) {
			put(screen, PLAIN, "  %-27s ", member->string);
			put_value(screen, member, str_equal(part->string, "env") ? "(unset)" : "(none)");
			put(screen, DIM, "%s\n",
			    is_injected(fingerprint, member->string) ? "  (set by campaignd)" : "");
		}
	}
	JSON_EACH(variable, json_get(fingerprint, "in_company"))
		put(screen, DIM, "%s=%s  (set by campaignd on a shared GPU)\n", variable->string,
		    str_or(variable->valuestring, ""));
	JSON_EACH(host, json_get(fingerprint, "hosts"))
		put(screen, PLAIN, "host %-24s %s\n", host->string, text_of(host, "sha256"));
	JSON_EACH(change, json_get(fingerprint, "changes")) {
		put(screen, YELLOW, "%s: %s\n", local_time(change, "time", NULL).text, text_of(change, "message"));
		put_differences(screen, json_get(change, "differences"));
	}
}

void put_flaky(struct screen *screen, const cJSON *nodes)
{
	struct table table = table_new("NODE|PASSES|FAILURES|RATE|CAMPAIGNS|LAST SEEN|SIGNATURE");

	JSON_EACH(node, nodes) {
		table_cell(&table, "%s", text_of(node, "nodeid"));
		table_cell(&table, "%ld", json_int(node, "passes", 0));
		table_cell(&table, "%ld", json_int(node, "failures", 0));
		table_cell(&table, "%.0f%%", json_num(node, "rate", 0));
		table_cell(&table, "%ld", json_int(node, "campaigns", 0));
		table_cell(&table, "%.10s",
			   json_str(node, "last_seen") ? local_time(node, "last_seen", NULL).text + 4 : "-");
		table_cell(&table, "%s", text_of(node, "signature"));
	}
	put_table(screen, &table);
}

void put_issues(struct screen *screen, const cJSON *issues)
{
	JSON_EACH(issue, issues) {
		put(screen, BOLD, "%s\n\n", text_of(issue, "title"));
		put(screen, PLAIN, "%s%s", text_of(issue, "body"), issue->next ? "\n---\n\n" : "");
	}
}

void put_bisection(struct screen *screen, const cJSON *answer)
{
	put(screen, BOLD, "%s: ", text_of(answer, "nodeid"));
	put(screen, PLAIN, "%s\n", text_of(answer, "summary"));
	put_nodes(screen, answer, "polluters", "Polluters", RED);
	put_section(screen, "To reproduce", json_str(answer, "repro"));
}

void put_findings(struct screen *screen, const cJSON *findings)
{
	JSON_EACH(finding, findings) {
		const char *status = text_of(finding, "status");

		put(screen, str_equal(status, "ok") ? GREEN : str_equal(status, "warn") ? YELLOW : RED, "%-5s", status);
		put(screen, BOLD, "%-11s", text_of(finding, "check"));
		put_wrapped(screen, text_of(finding, "detail"), 16);
		if (json_str(finding, "fix")) {
			put(screen, CYAN, "%16s", "fix: ");
			put_wrapped(screen, json_str(finding, "fix"), 16);
		}
	}
}

void put_freed(struct screen *screen, const cJSON *freed)
{
	JSON_EACH(entry, freed)
		put(screen, PLAIN, "%s %scampaign %ld%s%s: %s\n",
		    json_bool(entry, "dry_run") ? "Would remove" : "Removed",
		    json_bool(entry, "removed") ? "" : "the caches of ", json_int(entry, "id", 0),
		    json_str(entry, "name") ? " " : "", str_or(json_str(entry, "name"), ""),
		    format_size(json_num(entry, "bytes", 0)).text);
}
