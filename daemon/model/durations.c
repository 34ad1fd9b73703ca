#include "daemon/model/durations.h"

/* PyTorch's CI runs pytest inside this folder, and spells ids and files from there. */
static const char TEST_FOLDER[] = "test/";

static int by_name(const void *a, const void *b)
{
	return strcmp(((const struct timing *)a)->name, ((const struct timing *)b)->name);
}

static double find(const struct timings *timings, const char *name)
{
	const struct timing *found = bsearch(&(struct timing){ .name = (char *)name }, timings->items, timings->count,
					     sizeof *timings->items, by_name);

	return found ? found->seconds : -1;
}

static double find_in_either_spelling(const struct timings *timings, const char *name)
{
	if (!timings->count)
		return -1;
	double seconds = find(timings, name);

	if (seconds >= 0)
		return seconds;
	if (str_starts(name, TEST_FOLDER))
		return find(timings, name + strlen(TEST_FOLDER));
	SCOPED(str) char *longer = xasprintf("%s%s", TEST_FOLDER, name);

	return find(timings, longer);
}

double durations_of_test(const struct durations *durations, const char *nodeid)
{
	return find_in_either_spelling(&durations->tests, nodeid);
}

double durations_of_file(const struct durations *durations, const char *path)
{
	const char *separator = strstr(path, "::");
	SCOPED(str) char *name = xstrndup(path, separator ? (size_t)(separator - path) : strlen(path));
	char *label = strstr(name, ".py[");

	if (label)
		label[strlen(".py")] = '\0';
	double seconds = find_in_either_spelling(&durations->files, name);

	if (seconds >= 0 || !str_ends(name, ".py"))
		return seconds;
	name[strlen(name) - strlen(".py")] = '\0';
	return find_in_either_spelling(&durations->files, name);
}

void timings_sort(struct timings *timings)
{
	ARRAY_SORT(timings->items, timings->count, by_name);
}

/* json_set would look through all the earlier members for each new one. */
static void encode_timings(cJSON *object, const struct timings *timings)
{
	ARRAY_EACH(timing, timings->items, timings->count)
		cJSON_AddNumberToObject(object, timing->name, timing->seconds);
}

cJSON *durations_encode(const struct durations *durations)
{
	cJSON *stored = cJSON_CreateObject();

	encode_timings(json_object_at(stored, "tests"), &durations->tests);
	encode_timings(json_object_at(stored, "files"), &durations->files);
	json_set_num(stored, "between_files", durations->between_files);
	json_set_num(stored, "between_tests", durations->between_tests);
	return stored;
}

static struct timings decode_timings(const cJSON *object)
{
	struct timings timings = { 0 };

	JSON_EACH(member, object)
		*ARRAY_PUSH(timings.items, timings.count) =
			(struct timing){ .name = xstrdup(member->string), .seconds = member->valuedouble };
	return timings;
}

struct durations durations_decode(const cJSON *stored)
{
	return (struct durations){ .tests = decode_timings(json_get(stored, "tests")),
				   .files = decode_timings(json_get(stored, "files")),
				   .between_files = json_num(stored, "between_files", 0),
				   .between_tests = json_num(stored, "between_tests", 0) };
}

struct digest durations_digest(const struct durations *durations)
{
	SCOPED(buf) struct buf text = { 0 };

	buf_printf(&text, "%.3f %.3f\n", durations->between_files, durations->between_tests);
	ARRAY_EACH(test, durations->tests.items, durations->tests.count)
		buf_printf(&text, "test %.3f %s\n", test->seconds, test->name);
	ARRAY_EACH(file, durations->files.items, durations->files.count)
		buf_printf(&text, "file %.3f %s\n", file->seconds, file->name);
	return sha256_of(text.data, text.len);
}

static void timings_drop(struct timings *timings)
{
	ARRAY_EACH(timing, timings->items, timings->count)
		free(timing->name);
	free(timings->items);
}

void durations_drop(struct durations *durations)
{
	timings_drop(&durations->tests);
	timings_drop(&durations->files);
	*durations = (struct durations){ 0 };
}
