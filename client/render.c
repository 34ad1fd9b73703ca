#include "client/render.h"

#include "client/comparison.h"
#include "client/status.h"
#include "proto/cause.h"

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
		table_cell(&table, "%ld/%ld", total - json_int(status, "pending", 0) - json_int(status, "not_run", 0),
			   total);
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
	SCOPED(str) char *line = text_excerpt(json_str(provisional ? provisional : result, "message"));
	const char *shown = str_or(line, cause_in_words(json_str(result, "cause")));

	if (provisional)
		put(screen, RED, "  (%s in run %ld, no verdict yet)", text_of(provisional, "outcome"),
		    json_int(provisional, "run", 1));
	if (shown)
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

/* A signature has no numbers, so one real failure is shown below it. */
static void put_example(struct screen *screen, const cJSON *group, int indent)
{
	if (json_str(group, "excerpt") && !str_equal(json_str(group, "excerpt"), json_str(group, "signature")))
		put(screen, PLAIN, "%*sfor example: %s\n", indent, "", json_str(group, "excerpt"));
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
		put_example(screen, group, 8);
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
	    str_equal(json_str(attempt, "outcome"), "void") ? "not counted" : text_of(attempt, "outcome"),
	    cause_in_words(json_str(attempt, "cause")));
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

void put_test(struct screen *screen, const cJSON *test)
{
	const cJSON *running = json_get(test, "running");
	int number = 0;

	put(screen, BOLD, "%s\n", text_of(test, "nodeid"));
	if (running)
		put_running(screen, running);
	if (!running || !str_equal(json_str(test, "outcome"), "pending")) {
		put(screen, outcome_style(json_str(test, "outcome")), "%s%s", text_of(test, "outcome"),
		    json_bool(test, "flaky") ? ", flaky" : "");
		put_reason(screen, test);
		put(screen, PLAIN, "\n");
	}
	put_notes(screen, json_get(test, "notes"));
	JSON_EACH(attempt, json_get(test, "attempts"))
		put_attempt(screen, attempt, ++number);
	if (json_count(test, "history") > 1) {
		put(screen, BOLD, "\nIn each campaign:\n");
		JSON_EACH(past, json_get(test, "history")) {
			put(screen, outcome_style(json_str(past, "outcome")), "  %-9s", text_of(past, "outcome"));
			put(screen, PLAIN, "%8s  campaign %ld %s%s\n", duration_of(past, "duration").text,
			    json_int(past, "campaign", 0), str_or(json_str(past, "name"), ""),
			    json_bool(past, "flaky") ? " (flaky)" : "");
		}
	}
	put(screen, BOLD, "\nTo reproduce:\n");
	put_indented(screen, json_str(test, "repro"), 2);
	if (json_bool(test, "flaky"))
		put(screen, PLAIN,
		    "If it passes alone, an earlier test may break it: 'campaign bisect' finds which.\n");
}

void put_gpu_table(struct screen *screen, const cJSON *gpus)
{
	struct table table = table_new("GPU|ARCH|BUS|MEMORY|TEMP|STATE|OWNER|LAST CHECK");

	JSON_EACH(gpu, gpus) {
		const cJSON *check = json_get(gpu, "last_check");
		const cJSON *client = json_first(json_get(gpu, "clients"));
		const char *user = json_str(json_get(gpu, "holder"), "user");

		table_cell(&table, json_get(gpu, "index") ? "%ld" : "-", json_int(gpu, "index", 0));
		table_cell(&table, "%s", text_of(gpu, "arch"));
		table_cell(&table, "%s", text_of(gpu, "bus"));
		table_cell(&table, "%s", json_get(gpu, "memory") ? format_size(json_num(gpu, "memory", 0)).text : "-");
		table_cell(&table, json_get(gpu, "temperature") ? "%.0fC" : "-", json_num(gpu, "temperature", 0));
		table_cell(&table, "%s", text_of(gpu, "state"));
		if (user)
			table_cell(&table, "%s", user);
		else if (json_get(gpu, "owner"))
			table_cell(&table, "campaign %ld", json_int(gpu, "owner", 0));
		else
			table_cell(&table, client ? "pid %d" : "-", client ? client->valueint : 0);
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
			put(screen, RED, "%s is fenced, so no test runs on it: %s\n", text_of(gpu, "bus"),
			    json_str(gpu, "problem"));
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

void put_fingerprint(struct screen *screen, const cJSON *fingerprint)
{
	SCOPED(strv) struct strv injected = { 0 };

	json_to_strv(json_get(fingerprint, "injected"), &injected);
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
			    strv_contains(&injected, member->string) ? "  (set by campaignd)" : "");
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

void put_flaky(struct screen *screen, const cJSON *tests)
{
	struct table table = table_new("TEST|PASSES|FAILURES|RATE|CAMPAIGNS|LAST SEEN|LAST FAILURE");

	JSON_EACH(test, tests) {
		SCOPED(str) char *line = text_first_line(json_str(test, "message"));

		table_cell(&table, "%s", text_of(test, "nodeid"));
		table_cell(&table, "%ld", json_int(test, "passes", 0));
		table_cell(&table, "%ld", json_int(test, "failures", 0));
		table_cell(&table, "%.0f%%", json_num(test, "rate", 0));
		table_cell(&table, "%ld", json_int(test, "campaigns", 0));
		table_cell(&table, "%.10s",
			   json_str(test, "last_seen") ? local_time(test, "last_seen", NULL).text + 4 : "-");
		table_cell(&table, "%s", str_or(line, text_of(test, "signature")));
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
	put_test_list(screen, answer, "polluters", "Earlier tests that make it fail", RED);
	put_section(screen, "To reproduce", json_str(answer, "repro"));
}

void put_diagnosis(struct screen *screen, const cJSON *findings)
{
	struct table table = table_new("TESTS|FINDING|TRIALS|SIGNATURE");

	JSON_EACH(finding, findings) {
		long trials = 0;

		JSON_EACH(trial, json_get(finding, "trials"))
			trials += json_int(trial, "runs", 0);
		table_cell(&table, "%ld", json_count(finding, "nodeids"));
		table_cell(&table, "%s%s", json_str(finding, "finding"),
			   json_bool(finding, "complete") ? "" : " so far");
		table_cell(&table, json_get(finding, "revisions") ? "-" : "%ld", trials);
		table_cell(&table, "%s", json_str(finding, "signature"));
	}
	put_table(screen, &table);
	JSON_EACH(finding, findings) {
		put(screen, BOLD, "\n%s\n", json_str(finding, "signature"));
		put_example(screen, finding, 2);
		put(screen, DIM, "  %s\n  ", cJSON_GetStringValue(json_first(json_get(finding, "nodeids"))));
		put_wrapped(screen, str_or(json_str(finding, "summary"), ""), 2);
		if (json_str(finding, "rerun"))
			put(screen, CYAN, "  To apply it: %s\n", json_str(finding, "rerun"));
	}
}

void put_checks(struct screen *screen, const cJSON *checks)
{
	JSON_EACH(check, checks) {
		const char *status = text_of(check, "status");

		put(screen, str_equal(status, "ok") ? GREEN : str_equal(status, "warn") ? YELLOW : RED, "%-5s", status);
		put(screen, BOLD, "%-11s", text_of(check, "check"));
		put_wrapped(screen, text_of(check, "detail"), 16);
		if (json_str(check, "fix")) {
			put(screen, CYAN, "%16s", "fix: ");
			put_wrapped(screen, json_str(check, "fix"), 16);
		}
	}
}

void put_self_test(struct screen *screen, const cJSON *checks)
{
	put(screen, PLAIN, "For a bug report, paste this block:\n\n```\n");
	put_checks(screen, checks);
	put(screen, PLAIN, "```\n");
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

void put_pretty(struct screen *screen, const cJSON *reply)
{
	SCOPED(str) char *text = cJSON_Print(reply);

	put(screen, PLAIN, "%s\n", text);
}

void put_daemon(struct screen *screen, const cJSON *reply)
{
	put(screen, PLAIN, "campaignd %s is running as pid %ld, on %s\n", json_str(reply, "version"),
	    json_int(reply, "pid", 0), json_str(reply, "socket"));
}

void put_changed(struct screen *screen, const cJSON *reply)
{
	if (!json_get(reply, "campaigns"))
		put_summary(screen, reply);
	JSON_EACH(status, json_get(reply, "campaigns"))
		put_summary(screen, status);
	JSON_EACH(pid, json_get(reply, "stuck"))
		tell("warning: process %d cannot be killed, and still holds a GPU: look at dmesg", pid->valueint);
	JSON_EACH(index, json_get(reply, "borrowed"))
		tell("warning: GPU %d is borrowed, and stays so until 'campaign borrow' ends", index->valueint);
}

void put_corrected(struct screen *screen, const cJSON *result)
{
	put(screen, PLAIN, "%s now shows as %s\n", json_str(result, "nodeid"), json_str(result, "outcome"));
}

void put_noted(struct screen *screen, const cJSON *reply)
{
	JSON_EACH(signature, json_get(reply, "signatures"))
		put(screen, PLAIN, "Noted on the signature: %s\n", signature->valuestring);
	if (json_get(reply, "removed") || json_get(reply, "changed"))
		put(screen, PLAIN, "The note is %s\n", json_get(reply, "removed") ? "removed" : "changed");
	else if (!json_count(reply, "signatures"))
		put(screen, PLAIN, "Noted on %s\n", str_or(json_str(reply, "nodeid"), "the campaign"));
}

void put_published(struct screen *screen, const cJSON *reply)
{
	put(screen, PLAIN, "Published to %s%s\n", str_or(json_str(reply, "url"), json_str(reply, "issue")),
	    json_bool(reply, "trimmed") ? ", trimmed to GitHub's size limit" : "");
}
