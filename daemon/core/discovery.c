#include "daemon/core/discovery.h"

#include "proto/limits.h"

enum { MOST_BLAMELESS_DEATHS = 3 };

/* This begins the message of a process that cannot do what the project asks for. */
static const char REFUSAL[] = "refused: ";

void discovery_init(struct discovery *discovery, const struct collect_request *request)
{
	*discovery = (struct discovery){ .collected_all = request->nothing_to_collect, .alone = -1, .current = -1 };
	codec_copy(COLLECT_REQUEST_FIELDS, &discovery->request, request);
}

static void forget_nodes(struct discovery *discovery, struct found_file *file)
{
	discovery->node_count -= file->nodes.count;
	strv_drop(&file->nodes);
	file->detail_count = 0;
	file->listed = false;
}

void discovery_drop(struct discovery *discovery)
{
	ARRAY_EACH(file, discovery->files, discovery->file_count) {
		strv_drop(&file->nodes);
		free(file->path);
		free(file->note);
		free(file->details);
		codec_drop(SUITE_ORIGIN_FIELDS, &file->origin);
		message_drop(&file->failure);
	}
	free(discovery->files);
	free(discovery->problem);
	collect_request_drop(&discovery->request);
	message_drop(&discovery->summary);
	*discovery = (struct discovery){ 0 };
}

static bool is_conftest(const struct found_file *file)
{
	return str_equal(file->path, "conftest.py") || str_ends(file->path, "/conftest.py");
}

static long find_file(const struct discovery *discovery, const char *path)
{
	for (size_t i = discovery->file_count; i-- > 0;)
		if (str_equal(discovery->files[i].path, path))
			return (long)i;
	return -1;
}

static long find_or_add_file(struct discovery *discovery, const char *path)
{
	long index = find_file(discovery, path);

	if (index >= 0 || !path)
		return index;
	ARRAY_PUSH(discovery->files, discovery->file_count)->path = xstrdup(path);
	return (long)discovery->file_count - 1;
}

/*
 * A conftest cannot be collected by itself. Where all tests run in one process, no other file is collected by itself
 * either. Such a file gets its second chance in the next pass over all files.
 */
static bool may_try_alone(const struct discovery *discovery, const struct found_file *file)
{
	return !is_conftest(file) && !discovery->request.together;
}

static long first_suspect(const struct discovery *discovery)
{
	for (size_t i = 0; i < discovery->file_count; i++)
		if (discovery->files[i].state == FILE_SUSPECT && may_try_alone(discovery, &discovery->files[i]))
			return (long)i;
	return -1;
}

bool discovery_is_over(const struct discovery *discovery)
{
	return discovery->problem || (discovery->collected_all && first_suspect(discovery) < 0);
}

struct collect_request discovery_next_pass(struct discovery *discovery)
{
	struct collect_request pass = { 0 };

	codec_copy(COLLECT_REQUEST_FIELDS, &pass, &discovery->request);
	discovery->alone = discovery->collected_all ? first_suspect(discovery) : -1;
	discovery->current = -1;
	discovery->pass_succeeded = discovery->pass_blamed = false;
	for (size_t i = 0; i < discovery->file_count; i++) {
		struct found_file *file = &discovery->files[i];

		file->is_left_out =
			may_try_alone(discovery, file) ? file->state != FILE_FINE : file->state == FILE_BROKEN;
		if (discovery->alone < 0 || discovery->alone == (long)i)
			forget_nodes(discovery, file);
		if (file->is_left_out && discovery->alone != (long)i)
			strv_push(&pass.skip, file->path);
	}
	if (discovery->alone < 0)
		return pass;
	strv_drop(&pass.only);
	strv_push(&pass.only, discovery->files[discovery->alone].path);
	strv_drop(&pass.conftests);
	if (discovery->summary)
		strv_extend(&pass.conftests, discovery->summary->collected.conftests.items);
	return pass;
}

static void blame(struct discovery *discovery, long index, const struct message *message)
{
	struct found_file *file = &discovery->files[index];
	const struct strv *asked = discovery->request.only.count ? &discovery->request.only : &discovery->request.paths;
	bool only_one_asked = asked->count == 1 && str_equal(asked->items[0], file->path);
	/* One SIGKILL may be the OOM killer's, so it is never the only evidence. */
	bool was_alone = only_one_asked && !str_ends(message->observation.message, "SIGKILL");

	/* The runner would report this error too, whether or not the file collects by itself. */
	bool is_runners_error = discovery->request.together && message->type == MESSAGE_UNCOLLECTABLE;

	file->state = file->state != FILE_FINE || was_alone || is_runners_error ? FILE_BROKEN : FILE_SUSPECT;
	message_drop(&file->failure);
	file->failure = message_copy(message);
	forget_nodes(discovery, file);
	discovery->pass_blamed = true;
}

PRINTF_LIKE(2, 3) static void give_up(struct discovery *discovery, const char *format, ...)
{
	char why[MAX_MESSAGE_BYTES + PATH_MAX];

	FORMAT_INTO(why, format);
	if (!discovery->problem)
		discovery->problem = xstrdup(why);
}

static void add_nodes(struct discovery *discovery, const struct message *message)
{
	long index = find_or_add_file(discovery, message->file);

	if (index < 0 || (discovery->alone >= 0 && index != discovery->alone))
		return;
	struct found_file *file = &discovery->files[index];
	const cJSON *at = json_first(message->suite.positions);
	size_t before = file->nodes.count;

	file->listed = true;
	str_assign(&file->note, message->suite.note);
	codec_drop(SUITE_ORIGIN_FIELDS, &file->origin);
	codec_decode(SUITE_ORIGIN_FIELDS, &file->origin, message->suite.traits);
	strv_extend(&file->nodes, message->suite.nodes.items);
	for (size_t i = before; i < file->nodes.count; i++) {
		ARRAY_PUSH(file->details, file->detail_count)->position =
			at && discovery->alone < 0 ? at->valueint : MAX_NODES;
		at = at ? at->next : NULL;
		if (strlen(file->nodes.items[i]) > MAX_NODEID_BYTES)
			give_up(discovery,
				"a test id in %s is longer than the limit of %d bytes: give its parameters short ids",
				file->path, MAX_NODEID_BYTES);
	}
	JSON_EACH(position, message->suite.serial)
		if (position->valueint >= 0 && before + (size_t)position->valueint < file->nodes.count)
			file->details[before + (size_t)position->valueint].serial = true;
	JSON_EACH(position, message->suite.disabled)
		if (position->valueint >= 0 && before + (size_t)position->valueint < file->nodes.count)
			file->details[before + (size_t)position->valueint].disabled = true;
	discovery->node_count += file->nodes.count - before;
	if (discovery->node_count > MAX_NODES)
		give_up(discovery,
			"the suite has more than 2,000,000 tests, the limit of one campaign: submit it in parts");
}

/* pytest puts the reason for a usage error before its notes on the ini file and the root folder. */
static char *reason_in_output(const struct message *ended)
{
	const char *output = str_or(ended->observation.output, "");
	const char *usage = strstr(output, "error: "), *error = strstr(output, "ERROR: ");

	return usage || error ? text_first_line(usage ? usage : error) : text_last_line(output);
}

static void end_pass(struct discovery *discovery, const struct message *ended)
{
	long culprit = discovery->alone >= 0 ? discovery->alone : discovery->current;
	enum ending how = ended->ended.how; /* It is also ENDING_FINISHED if the plugin has named a culprit. */

	if (discovery->pass_succeeded) {
		if (discovery->alone >= 0 && !discovery->pass_blamed) {
			discovery->files[discovery->alone].state = FILE_FINE;
			discovery->files[discovery->alone].only_alone = true;
		}
		discovery->collected_all = true;
	} else if (how == ENDING_INTERRUPTED || how == ENDING_FINISHED || how == ENDING_STALE || ended->disk_full) {
		return;
	} else if (culprit >= 0) {
		blame(discovery, culprit, ended);
	} else if (++discovery->blameless_deaths >= MOST_BLAMELESS_DEATHS) {
		SCOPED(str) char *words = reason_in_output(ended);

		give_up(discovery, "pytest cannot collect (%s): %.600s", str_or(ended->observation.message, "?"),
			words);
	}
}

static void on_uncollectable(struct discovery *discovery, const struct message *message)
{
	long index = discovery->alone >= 0 ? discovery->alone : find_file(discovery, message->file);

	if (!message->file && str_starts(message->observation.message, REFUSAL)) {
		give_up(discovery, "%s", message->observation.message + strlen(REFUSAL));
	} else if (index >= 0) {
		blame(discovery, index, message);
		if (index == discovery->current)
			discovery->current = -1;
	} else {
		SCOPED(str) char *line = text_first_line(message->observation.message);

		give_up(discovery, "%s%.600s", str_starts(line, "ctest ") ? "" : "pytest cannot collect: ", line);
	}
}

static void on_collected(struct discovery *discovery, const struct message *message)
{
	discovery->pass_succeeded = true;
	if (discovery->alone < 0) {
		message_drop(&discovery->summary);
		discovery->summary = message_copy(message);
	}
}

void discovery_on_message(struct discovery *discovery, const struct message *message)
{
	if (message->type == MESSAGE_COLLECTING)
		discovery->current = find_or_add_file(discovery, message->file);
	else if (message->type == MESSAGE_UNCOLLECTABLE)
		on_uncollectable(discovery, message);
	else if (message->type == MESSAGE_SUITE)
		add_nodes(discovery, message);
	else if (message->type == MESSAGE_COLLECTED)
		on_collected(discovery, message);
	else if (message->type == MESSAGE_READY)
		discovery->collected_all |= discovery->pass_succeeded;
	else if (message->type == MESSAGE_ENDED)
		end_pass(discovery, message);
}

struct origins *discovery_origins(const struct discovery *discovery)
{
	struct origins *origins = origins_presumed(&discovery->request.paths);
	struct collect_request *collected = &origins->collected;
	const struct message *summary = discovery->summary;

	origins->is_discovered = true;
	collected->together = discovery->request.together;
	strv_extend(&collected->only, discovery->request.only.items);
	if (summary) {
		strv_extend(&collected->conftests, summary->collected.conftests.items);
		origins->selective = summary->collected.selective;
		origins->own_loop = summary->collected.own_loop;
		origins->test_folder = xstrdup(summary->collected.test_folder);
		origins->requests = json_copy(summary->collected.requests);
	}
	ARRAY_EACH(file, discovery->files, discovery->file_count) {
		/* A file that only raised has done part of its import in the first process, and will in the next. */
		if (collected->together ? file->is_left_out : file->state == FILE_BROKEN || file->only_alone)
			strv_push(&collected->skip, file->path);
		if (is_conftest(file) && !file->listed)
			continue;
		struct suite_origin *suite = ARRAY_PUSH(origins->suites.items, origins->suites.count);

		codec_copy(SUITE_ORIGIN_FIELDS, suite, &file->origin);
		suite->path = xstrdup(file->path);
		suite->alone |= file->only_alone;
	}
	return origins;
}
