#include "client/comparison.h"

#include <string.h>

#include "client/render.h"
#include "common/text.h"
#include "proto/outcome.h"

enum { MOST_LINES = 20, MOST_GROUPS = 10 };

static const char *id_of(const cJSON *node)
{
	return str_or(cJSON_IsString(node) ? node->valuestring : json_str(node, "nodeid"), "");
}

struct short_text night_in_words(const cJSON *object, const char *night_key, const char *time_key)
{
	struct short_text words = { .text = "-" };

	if (json_get(object, night_key))
		snprintf(words.text, sizeof words.text, "night %d, %.20s", (int)json_int(object, night_key, 0),
			 local_time(object, time_key, NULL).text);
	return words;
}

static void put_node_line(struct screen *screen, const cJSON *node)
{
	if (cJSON_IsString(node))
		put(screen, PLAIN, "  %s\n", id_of(node));
	else if (json_get(node, "since"))
		put(screen, PLAIN, "  %s: %s since %s%s%s\n", id_of(node), json_str(node, "outcome"),
		    night_in_words(node, "since", "since_time").text, json_str(node, "reason") ? "; " : "",
		    str_or(json_str(node, "reason"), ""));
	else if (json_str(node, "a"))
		put(screen, PLAIN, "  %s: %s -> %s\n", id_of(node), json_str(node, "a"), json_str(node, "b"));
	else
		put(screen, PLAIN, "  %s: %s -> %s\n", id_of(node), format_duration(json_num(node, "a", 0)).text,
		    format_duration(json_num(node, "b", 0)).text);
}

/* Returns the first node of another file. */
static const cJSON *put_file_line(struct screen *screen, const cJSON *first, long *left)
{
	int length = (int)strcspn(id_of(first), ":");
	const cJSON *node = first;
	long count = 0;

	for (; node && !strncmp(id_of(node), id_of(first), (size_t)length + 1); node = node->next)
		count++;
	if (count > 1)
		put(screen, PLAIN, "  %.*s: %ld nodes\n", length, id_of(first), count);
	else
		put_node_line(screen, first);
	*left -= count;
	return node;
}

void put_nodes(struct screen *screen, const cJSON *from, const char *key, const char *title, enum style style)
{
	const cJSON *node = json_first(json_get(from, key));
	long left = json_count(from, key);

	if (!left)
		return;
	put(screen, style, "%s (%ld)\n", title, left);
	if (left <= MOST_LINES) {
		for (; node; node = node->next)
			put_node_line(screen, node);
		return;
	}
	for (int lines = 0; node && lines < MOST_LINES; lines++)
		node = put_file_line(screen, node, &left);
	put(screen, DIM, left ? "  and %ld more; --json lists each\n" : "  --json lists each\n", left);
}

static void put_message(struct screen *screen, const char *lead, const char *message)
{
	SCOPED(str) char *line = text_first_line(message);

	put(screen, PLAIN, "  %s%s%s\n", lead, *lead && *line ? ": " : "", line);
}

static void put_outside_failures(struct screen *screen, const cJSON *from)
{
	if (json_count(from, "new_session_failures"))
		put(screen, RED, "New failures outside the tests (%ld)\n", json_count(from, "new_session_failures"));
	JSON_EACH(message, json_get(from, "new_session_failures"))
		put_message(screen, "", message->valuestring);
}

static bool is_unresolved(const cJSON *side)
{
	return outcome_is_unresolved(outcome_parse(json_str(side, "outcome")));
}

/* Files that cannot be collected come first, since one of them explains many tests that are missing. */
static void put_new_failures(struct screen *screen, const cJSON *from)
{
	long count = 0;

	for (int wants_tests = 0; wants_tests < 2; wants_tests++) {
		JSON_EACH(test, json_get(from, "tests")) {
			const cJSON *a = json_get(test, "a"), *b = json_get(test, "b");

			if (!is_unresolved(b) || is_unresolved(a) || (strstr(id_of(test), "::") != NULL) != wants_tests)
				continue;
			if (!count)
				put(screen, RED, "What the new failures say\n");
			SCOPED(str) char *lead =
				xasprintf("%s: %s -> %s", id_of(test), str_or(json_str(a, "outcome"), "absent"),
					  json_str(b, "outcome"));

			if (count++ < MOST_LINES)
				put_message(screen, lead, json_str(b, "message"));
		}
	}
	if (count > MOST_LINES)
		put(screen, DIM, "  and %ld more; --json lists each\n", count - MOST_LINES);
	put_outside_failures(screen, from);
}

static void put_incomplete(struct screen *screen, const cJSON *from)
{
	JSON_EACH(reason, json_get(from, "incomplete"))
		put(screen, RED, "%s\n", reason->valuestring);
}

void put_comparison(struct screen *screen, const cJSON *comparison)
{
	put_nodes(screen, comparison, "regressed", "Regressed", RED);
	put_new_failures(screen, comparison);
	put_nodes(screen, comparison, "fixed", "Fixed", GREEN);
	put_nodes(screen, comparison, "now_skipped", "Now skipped", YELLOW);
	put_nodes(screen, comparison, "added", "Added", BOLD);
	put_nodes(screen, comparison, "removed", "Removed", BOLD);
	put_nodes(screen, comparison, "slower", "Much slower", YELLOW);
	put_incomplete(screen, comparison);
	put(screen, PLAIN, "%ld node%s compared: %ld fixed, %ld regressed.\n\n", json_int(comparison, "compared", 0),
	    plural(json_int(comparison, "compared", 0)), json_count(comparison, "fixed"),
	    json_count(comparison, "regressed"));
	put_wrapped(screen, str_or(json_str(comparison, "statement"), ""), 0);
	put_differences(screen, json_get(comparison, "differences"));
	JSON_EACH(way, json_get(comparison, "ran_differently"))
		put(screen, PLAIN, "  %s: after %ld other nodes -> after %ld\n", json_str(way, "nodeid"),
		    json_int(way, "a", 0), json_int(way, "b", 0));
	if (json_str(comparison, "advice"))
		put_wrapped(screen, json_str(comparison, "advice"), 0);
}

static void put_news(struct screen *screen, const cJSON *baseline)
{
	put_nodes(screen, baseline, "new_failures", "New failures", RED);
	put_outside_failures(screen, baseline);
	put_nodes(screen, baseline, "changes", "Changed: failing in another way", RED);
	put_nodes(screen, baseline, "lost", "Lost: passed before, and skipped or gone now", RED);
	put_nodes(screen, baseline, "unexpected_passes", "Failing in the baseline, and passing now", GREEN);
	put(screen, PLAIN, "Against campaign %ld: %ld new, %ld known, %ld unexpected passes; %ld changed, %ld lost\n",
	    json_int(baseline, "campaign", 0), json_count(baseline, "new_failures"),
	    json_count(baseline, "known_failures"), json_count(baseline, "unexpected_passes"),
	    json_count(baseline, "changed"), json_count(baseline, "lost"));
}

void put_baseline(struct screen *screen, const cJSON *baseline)
{
	if (json_int(baseline, "campaign", 0))
		put_news(screen, baseline);
	else
		put(screen, PLAIN, "No earlier night is compared with this one, so each failure is new.\n");
	put_nodes(screen, baseline, "accepted", "Accepted regressions", YELLOW);
	put_nodes(screen, baseline, "regressions", "Regressions: passed in an earlier night, and not since", RED);
	if (json_count(baseline, "regressions"))
		put(screen, PLAIN,
		    "Each stays one until it passes, or until 'campaign series accept NAME [NODE...]'.\n");
}

void put_parity(struct screen *screen, const cJSON *parity)
{
	put(screen, PLAIN, "A is %s, and B is %s. Nodes in common: %ld\n\n", json_str(parity, "a"),
	    json_str(parity, "b"), json_int(parity, "compared", 0));
	JSON_EACH(count, json_get(parity, "counts"))
		put(screen, PLAIN, "%7d  %s\n", count->valueint, count->string);
	JSON_EACH(kind, json_get(parity, "groups")) {
		int groups = 0;

		if (json_first(kind))
			put(screen, BOLD, "\n%s\n", kind->string);
		for (const cJSON *group = json_first(kind); group && groups < MOST_GROUPS;
		     group = group->next, groups++) {
			put(screen, PLAIN, "%7ld  %s\n", json_int(group, "count", 0), json_str(group, "reason"));
			put(screen, DIM, "         %s%s\n", id_of(json_first(json_get(group, "nodeids"))),
			    json_int(group, "count", 0) > 1 ? ", ..." : "");
		}
		if (cJSON_GetArraySize(kind) > groups)
			put(screen, DIM, "and %d more groups; --format md has all\n",
			    cJSON_GetArraySize(kind) - groups);
	}
	put(screen, PLAIN, "\n");
	put_new_failures(screen, parity);
	put_incomplete(screen, parity);
}
