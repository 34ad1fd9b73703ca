#include "daemon/core/discovery.h"

#include "proto/limits.h"

enum { MOST_BLAMELESS_DEATHS = 3 };

/* This begins the message of a process that cannot do what the project asks for. */
static const char REFUSAL[] = "refused: ";

void discovery_init(struct discovery *discovery, const struct collect_request *request,
		    const struct grouping_rules *rules)
{
	*discovery = (struct discovery){ .alone = -1, .current = -1 };
	codec_copy(COLLECT_REQUEST_FIELDS, &discovery->request, request);
	grouping_init(&discovery->grouping, rules, request);
	discovery->progress = xcalloc(discovery->grouping.groups.count, sizeof *discovery->progress);
}

static void forget_nodes(struct discovery *discovery, struct found_file *file)
{
	discovery->node_count -= file->nodes.count;
	strv_drop(&file->nodes);
	lifted_skips_drop(&file->lifted);
	file->detail_count = 0;
	file->listed = false;
}

void discovery_drop(struct discovery *discovery)
{
	ARRAY_EACH(file, discovery->files, discovery->file_count) {
		strv_drop(&file->nodes);
		lifted_skips_drop(&file->lifted);
		free(file->path);
		free(file->suite);
		free(file->note);
		free(file->details);
		codec_drop(SUITE_ORIGIN_FIELDS, &file->origin);
		message_drop(&file->failure);
	}
	free(discovery->files);
	free(discovery->problem);
	collect_request_drop(&discovery->request);
	ARRAY_EACH(progress, discovery->progress, discovery->grouping.groups.count)
		message_drop(&progress->summary);
	free(discovery->progress);
	grouping_drop(&discovery->grouping);
	strv_drop(&discovery->warnings);
	strv_drop(&discovery->pass_skips);
	*discovery = (struct discovery){ 0 };
}

static bool is_conftest(const char *path)
{
	return str_equal(path, "conftest.py") || str_ends(path, "/conftest.py");
}

static const struct file_group *group_at(const struct discovery *discovery, size_t group)
{
	return &discovery->grouping.groups.items[group];
}

static long find_file(const struct discovery *discovery, size_t group, const char *path)
{
	for (size_t i = discovery->file_count; i-- > 0;)
		if (discovery->files[i].group == group && str_equal(discovery->files[i].path, path))
			return (long)i;
	return -1;
}

/* Returns -1 for a file that is not in the group of this pass. Any group may load a conftest. */
static long find_or_add_file(struct discovery *discovery, const char *path)
{
	size_t group = discovery->group;
	long index = find_file(discovery, group, path);

	if (index >= 0 || !path || !(is_conftest(path) || grouping_place(&discovery->grouping, group, path)))
		return index;
	const struct file_group *planned = grouping_planned(&discovery->grouping, group, path);

	*ARRAY_PUSH(discovery->files, discovery->file_count) =
		(struct found_file){ .path = xstrdup(path),
				     .suite =
					     planned->label ? xasprintf("%s[%s]", path, planned->label) : xstrdup(path),
				     .group = group,
				     .isolated = planned->isolated,
				     .serial = planned->serial,
				     .uses_ports = planned->uses_ports };
	return (long)discovery->file_count - 1;
}

static bool is_together(const struct discovery *discovery, size_t group)
{
	return discovery->request.together && group == 0;
}

/*
 * A conftest cannot be collected by itself. Where all tests run in one process, no other file is collected by itself
 * either. Such a file gets its second chance in the next pass over all files.
 */
static bool may_try_alone(const struct discovery *discovery, const struct found_file *file)
{
	return !is_conftest(file->path) && !is_together(discovery, file->group);
}

static long first_suspect(const struct discovery *discovery)
{
	for (size_t i = 0; i < discovery->file_count; i++)
		if (discovery->files[i].state == FILE_SUSPECT && may_try_alone(discovery, &discovery->files[i]))
			return (long)i;
	return -1;
}

/* The files and folders that a pass over the whole group is given. With none, it collects the whole project. */
static const struct strv *asked_of(const struct discovery *discovery, size_t group)
{
	if (!grouping_is_open(&discovery->grouping, group))
		return &group_at(discovery, group)->files;
	return discovery->request.only.count ? &discovery->request.only : &discovery->request.paths;
}

/* Whether a pass over the whole group could find anything that is not yet known. */
static bool needs_pass(const struct discovery *discovery, size_t group)
{
	const struct strv *asked = asked_of(discovery, group);

	if (discovery->progress[group].collected_all || discovery->request.nothing_to_collect)
		return false;
	STRV_EACH(path, asked) {
		long index = find_file(discovery, group, path);

		/* The first group's pass also tells what the project asks for, so it is made even if every file fails.
		 */
		if (!grouping_is_elsewhere(&discovery->grouping, group, path) &&
		    (group == 0 || index < 0 || discovery->files[index].state == FILE_FINE))
			return true;
	}
	return !asked->count;
}

static long first_unfinished_group(const struct discovery *discovery)
{
	for (size_t group = 0; group < discovery->grouping.groups.count; group++)
		if (needs_pass(discovery, group))
			return (long)group;
	return -1;
}

bool discovery_is_over(const struct discovery *discovery)
{
	return discovery->problem || (first_unfinished_group(discovery) < 0 && first_suspect(discovery) < 0);
}

/* What a pass over the whole group collects, if none of its files has failed. */
static struct collect_request request_of(const struct discovery *discovery, size_t group)
{
	struct collect_request pass = { 0 };

	codec_copy(COLLECT_REQUEST_FIELDS, &pass, &discovery->request);
	pass.together = is_together(discovery, group);
	if (grouping_is_open(&discovery->grouping, group)) {
		grouping_list_elsewhere(&discovery->grouping, group, &pass.skip);
		return pass;
	}
	strv_drop(&pass.only);
	strv_extend(&pass.only, group_at(discovery, group)->files.items);
	strv_drop(&pass.conftests);
	return pass;
}

struct collect_request discovery_next_pass(struct discovery *discovery)
{
	long unfinished = first_unfinished_group(discovery);

	discovery->alone = unfinished < 0 ? first_suspect(discovery) : -1;
	discovery->group = unfinished < 0 ? discovery->files[discovery->alone].group : (size_t)unfinished;
	discovery->current = -1;
	discovery->pass_succeeded = discovery->pass_blamed = discovery->pass_strayed = discovery->pass_met_others =
		false;
	struct collect_request pass = request_of(discovery, discovery->group);
	const struct message *summary = discovery->progress[discovery->group].summary;

	for (size_t i = 0; i < discovery->file_count; i++) {
		struct found_file *file = &discovery->files[i];

		if (file->group != discovery->group)
			continue;
		file->is_left_out =
			may_try_alone(discovery, file) ? file->state != FILE_FINE : file->state == FILE_BROKEN;
		if (discovery->alone < 0 || discovery->alone == (long)i)
			forget_nodes(discovery, file);
		if (file->is_left_out && discovery->alone != (long)i)
			strv_push(&pass.skip, file->path);
	}
	strv_drop(&discovery->pass_skips);
	strv_extend(&discovery->pass_skips, pass.skip.items);
	if (discovery->alone < 0)
		return pass;
	strv_drop(&pass.only);
	strv_push(&pass.only, discovery->files[discovery->alone].path);
	strv_drop(&pass.conftests);
	if (summary)
		strv_extend(&pass.conftests, summary->collected.conftests.items);
	return pass;
}

const struct file_group *discovery_pass_group(const struct discovery *discovery)
{
	return group_at(discovery, discovery->group);
}

int discovery_pass_gpus(const struct discovery *discovery)
{
	const struct grouping *grouping = &discovery->grouping;
	int gpus = discovery_pass_group(discovery)->gpus;

	if (grouping->groups.count == 1 || !grouping->rules.most_gpus)
		return 0;
	return gpus ? gpus : grouping->rules.usual_gpus;
}

/* With several groups, other passes may follow, and the GPUs that discovery holds may be too many for the tests. */
bool discovery_pass_stays(const struct discovery *discovery)
{
	return discovery->request.together && discovery->grouping.groups.count == 1;
}

static void blame(struct discovery *discovery, long index, const struct message *message)
{
	struct found_file *file = &discovery->files[index];
	const struct strv *asked = asked_of(discovery, file->group);
	bool only_one_asked = asked->count == 1 && str_equal(asked->items[0], file->path);
	/* One SIGKILL may be the OOM killer's, so it is never the only evidence. */
	bool was_alone = only_one_asked && !str_ends(message->observation.message, "SIGKILL");

	/* The runner would report this error too, whether or not the file collects by itself. */
	bool is_runners_error = is_together(discovery, file->group) && message->type == MESSAGE_UNCOLLECTABLE;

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

/*
 * A session has the run's own surroundings and the host's network. So it cannot take in a file of another group, one
 * that listens on fixed ports, or one whose tests each need a process.
 */
static bool may_join_session(const struct found_file *file)
{
	return !file->group && !file->uses_ports && !file->isolated;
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
			at && discovery->alone < 0 && may_join_session(file) ? at->valueint : MAX_NODES;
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
	lifted_skips_add(&file->lifted, message->suite.lifted);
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

/* A handler prepares the process for its one file, so whatever goes wrong in that process is that file's error. */
static long handled_file(struct discovery *discovery)
{
	const struct file_group *group = discovery_pass_group(discovery);

	return group->handler ? find_or_add_file(discovery, group->files.items[0]) : -1;
}

/* A hook that chooses tests, as by their position, must see the same files as it will in the processes that run them.
 */
static bool must_repeat(const struct discovery *discovery)
{
	return discovery->pass_met_others && discovery->progress[discovery->group].summary->collected.selective;
}

static void end_pass(struct discovery *discovery, const struct message *ended)
{
	enum ending how = ended->ended.how; /* It is also ENDING_FINISHED if the plugin has named a culprit. */

	if (discovery->pass_succeeded) {
		if (discovery->alone >= 0 && !discovery->pass_blamed) {
			discovery->files[discovery->alone].state = FILE_FINE;
			discovery->files[discovery->alone].only_alone = true;
		}
		if (discovery->alone < 0)
			discovery->progress[discovery->group].collected_all = !must_repeat(discovery);
		return;
	}
	/* The next pass leaves out the file of another group that took this one down. */
	if (how == ENDING_INTERRUPTED || how == ENDING_FINISHED || how == ENDING_STALE || ended->disk_full ||
	    discovery->pass_strayed)
		return;
	long culprit = discovery->alone >= 0 ? discovery->alone : discovery->current;

	if (culprit < 0)
		culprit = handled_file(discovery);
	if (culprit >= 0) {
		blame(discovery, culprit, ended);
	} else if (++discovery->blameless_deaths >= MOST_BLAMELESS_DEATHS) {
		SCOPED(str) char *words = reason_in_output(ended);

		give_up(discovery, "pytest cannot collect (%s): %.600s", str_or(ended->observation.message, "?"),
			words);
	}
}

static void on_collecting(struct discovery *discovery, const char *path)
{
	discovery->current = find_or_add_file(discovery, path);
	discovery->pass_strayed = path && discovery->current < 0 && !strv_contains(&discovery->pass_skips, path);
	discovery->pass_met_others |= discovery->pass_strayed;
}

static void on_uncollectable(struct discovery *discovery, const struct message *message)
{
	long index = discovery->alone >= 0 ? discovery->alone : find_file(discovery, discovery->group, message->file);

	if (index < 0)
		index = handled_file(discovery);
	if (!message->file && str_starts(message->observation.message, REFUSAL)) {
		give_up(discovery, "%s", message->observation.message + strlen(REFUSAL));
	} else if (index >= 0) {
		blame(discovery, index, message);
		if (index == discovery->current)
			discovery->current = -1;
	} else if (!discovery->pass_strayed) {
		SCOPED(str) char *line = text_first_line(message->observation.message);

		give_up(discovery, "%s%.600s", str_starts(line, "ctest ") ? "" : "pytest cannot collect: ", line);
	}
}

static void on_collected(struct discovery *discovery, const struct message *message)
{
	discovery->pass_succeeded = true;
	if (discovery->alone >= 0)
		return;
	message_drop(&discovery->progress[discovery->group].summary);
	discovery->progress[discovery->group].summary = message_copy(message);
	STRV_EACH(warning, &message->collected.warnings)
		if (!strv_contains(&discovery->warnings, warning))
			strv_push(&discovery->warnings, warning);
}

void discovery_on_message(struct discovery *discovery, const struct message *message)
{
	if (message->type == MESSAGE_COLLECTING)
		on_collecting(discovery, message->file);
	else if (message->type == MESSAGE_UNCOLLECTABLE)
		on_uncollectable(discovery, message);
	else if (message->type == MESSAGE_SUITE)
		add_nodes(discovery, message);
	else if (message->type == MESSAGE_COLLECTED)
		on_collected(discovery, message);
	else if (message->type == MESSAGE_READY)
		discovery->progress[discovery->group].collected_all |= discovery->pass_succeeded;
	else if (message->type == MESSAGE_ENDED)
		end_pass(discovery, message);
}

bool discovery_is_broken(const struct discovery *discovery, const struct found_file *file)
{
	if (file->state != FILE_BROKEN || !is_conftest(file->path))
		return file->state == FILE_BROKEN;
	STRV_EACH(other, &group_at(discovery, file->group)->files)
		if (!strncmp(other, file->path, strlen(file->path) - strlen("conftest.py")))
			return true;
	return grouping_would_take(&discovery->grouping, file->group, file->path);
}

/* Fills in what a later process of the group leaves out, and the conftests that it loads. */
static void describe_group(const struct discovery *discovery, size_t group, struct strv *skip, struct strv *conftests)
{
	const struct message *summary = discovery->progress[group].summary;

	if (summary)
		strv_extend(conftests, summary->collected.conftests.items);
	/* A file that only raised has done part of its import in the first process, and will in the next. */
	ARRAY_EACH(file, discovery->files, discovery->file_count)
		if (file->group == group &&
		    (is_together(discovery, group) ? file->is_left_out
						   : file->state == FILE_BROKEN || file->only_alone))
			strv_push(skip, file->path);
}

static void add_suite(struct origins *origins, const struct discovery *discovery, const struct found_file *file)
{
	struct suite_origin *suite = ARRAY_PUSH(origins->suites.items, origins->suites.count);
	const struct message *summary = discovery->progress[file->group].summary;

	codec_copy(SUITE_ORIGIN_FIELDS, suite, &file->origin);
	suite->path = xstrdup(file->suite);
	str_assign(&suite->file, str_equal(file->suite, file->path) ? NULL : file->path);
	suite->alone |= file->only_alone;
	/*
	 * A file that stays out of the session is never widened. So if hooks have chosen or marked its tests, its
	 * process collects the whole group from the start.
	 */
	if (!may_join_session(file) && discovery->request.session && !suite->alone) {
		suite->alone = true;
		suite->whole |= suite->marks || (summary && summary->collected.selective);
	}
	suite->group = (int)file->group;
	suite->isolated = file->isolated;
	suite->serial = file->serial;
	suite->uses_ports = file->uses_ports;
}

/* What the project says of itself is the same in every group, so it is taken from the first that has had a pass. */
static void describe_project(const struct discovery *discovery, struct origins *origins)
{
	ARRAY_EACH(progress, discovery->progress, discovery->grouping.groups.count) {
		if (!progress->summary)
			continue;
		origins->selective = progress->summary->collected.selective;
		origins->own_loop = progress->summary->collected.own_loop;
		origins->test_folder = xstrdup(progress->summary->collected.test_folder);
		origins->requests = json_copy(progress->summary->collected.requests);
		return;
	}
}

struct origins *discovery_origins(const struct discovery *discovery)
{
	struct origins *origins = origins_presumed(&discovery->request.paths);
	struct collect_request *collected = &origins->collected;

	origins->is_discovered = true;
	collected->together = discovery->request.together;
	strv_extend(&collected->only, discovery->request.only.items);
	describe_project(discovery, origins);
	describe_group(discovery, 0, &collected->skip, &collected->conftests);
	grouping_list_elsewhere(&discovery->grouping, 0, &collected->skip);
	for (size_t group = 1; group < discovery->grouping.groups.count; group++) {
		struct group_origin *origin = ARRAY_PUSH(origins->groups.items, origins->groups.count);

		codec_copy(FILE_GROUP_FIELDS, &origin->group, group_at(discovery, group));
		describe_group(discovery, group, &origin->skip, &origin->conftests);
	}
	ARRAY_EACH(file, discovery->files, discovery->file_count)
		if (file->listed || !is_conftest(file->path))
			add_suite(origins, discovery, file);
	return origins;
}
