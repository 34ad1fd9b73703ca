/* probe.c - checks test programs, and fingerprints them and the libraries that they load. */
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <sha2.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "common/hash.h"
#include "common/index.h"
#include "common/regex.h"
#include "daemon/framework/native/ctest.h"
#include "daemon/framework/native/gtest.h"
#include "daemon/framework/native/native.h"
#include "daemon/gpu/sysroot.h"
#include "daemon/worker/identity.h"
#include "proto/commands.h"
#include "proto/limits.h"

enum { PROGRAMS_FOR_ONE_LDD = 200 };

/* Returns a file's build id, since hashing a GPU library of gigabytes is slow; or else its SHA-256, or NULL. */
static char *identify(const char *path)
{
	SCOPED(fd) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	const void *id = NULL;
	ssize_t length = elf ? dwelf_elf_gnu_build_id(elf, &id) : 0;
	struct buf text = { 0 };

	for (ssize_t i = 0; i < length; i++)
		buf_printf(&text, "%02x", ((const unsigned char *)id)[i]);
	elf_end(elf);
	return text.data ? text.data : xstrdup(fd < 0 ? NULL : SHA256File(path, (struct digest){ 0 }.hex));
}

static void describe_file(cJSON *section, const char *name, const char *path, struct strv *watched)
{
	SCOPED(str) char *id = identify(path);
	SCOPED(str) char *real = realpath(path, NULL);

	json_set_str(section, name, id);
	strv_push(watched, path);
	if (real && !str_equal(real, path))
		strv_push(watched, real);
}

static void find_libraries(const struct strv *programs, struct strv *libraries)
{
	SCOPED(regex) struct regex *loaded = regex_of("^\\S+ => (/.*) \\(0x\\w+\\)$");

	for (size_t first = 0; first < programs->count; first += PROGRAMS_FOR_ONE_LDD) {
		SCOPED(program) struct program ldd = { 0 };
		SCOPED(child) struct child child = { .keep = MAX_REQUEST_BYTES };
		SCOPED(strv) struct strv lines = { 0 };

		strv_push(&ldd.argv, "ldd");
		for (size_t i = first; i < programs->count && i < first + PROGRAMS_FOR_ONE_LDD; i++)
			strv_push(&ldd.argv, programs->items[i]);
		strv_extend(&ldd.env, environ);
		child_start(&child, &ldd);
		while (child.pid)
			child_wait(&child, NULL, 0, INFINITY);
		strv_split(&lines, buf_str(&child.output), "\n");
		STRV_EACH(line, &lines) {
			SCOPED(str) char *path = regex_search(loaded, line) ? regex_group(loaded, line, 1) : NULL;

			if (path && !strv_contains(libraries, path))
				strv_push(libraries, path);
		}
	}
	strv_sort(libraries);
}

static cJSON *describe_system(void)
{
	SCOPED(regex) struct regex *pretty = regex_of("(?m)^PRETTY_NAME=\"?([^\"\\n]*)");
	cJSON *system = cJSON_CreateObject();
	char release[4096] = "", driver[256] = "";
	struct utsname names;

	uname(&names);
	fs_read_small("/etc/os-release", release, sizeof release);
	fs_read_small(SYSTEM_PATH("/sys/module/amdgpu/version"), driver, sizeof driver);
	if (!*driver)
		fs_read_small(SYSTEM_PATH("/sys/module/nvidia/version"), driver, sizeof driver);
	SCOPED(str) char *os = regex_search(pretty, release) ? regex_group(pretty, release, 1) : NULL;

	json_set_str(system, "host", names.nodename);
	json_set_str(system, "kernel", names.release);
	json_set_str(system, "machine", names.machine);
	json_set_str(system, "os", os);
	json_set_str(system, "container",
		     fs_exists("/.dockerenv")          ? "docker"
		     : fs_exists("/run/.containerenv") ? "podman"
						       : getenv("container"));
	json_set_str(system, "driver", str_or(str_trim(driver), NULL));
	return system;
}

static bool is_same_folder(const char *a, const char *b)
{
	SCOPED(str) char *real_a = realpath(a, NULL);
	SCOPED(str) char *real_b = realpath(b, NULL);

	return str_equal(real_a, real_b);
}

static char *check_build(const struct listing *listing, const char *dir, const char *list)
{
	if (!fs_exists(list))
		return xasprintf(
			"%s has no CTestTestfile.cmake: give --dir the folder of a build that has enable_testing()",
			listing->build);
	if (!str_equal(listing->command.cwd, dir) && !is_same_folder(listing->build, dir))
		return xasprintf("the preset tests the build in %s, and --dir is another build", listing->build);
	return NULL;
}

static bool runs_after(const struct entry *entry, const struct entry *other)
{
	JSON_EACH(name, json_get(entry->properties, "DEPENDS"))
		if (str_equal(name->valuestring, other->name))
			return true;
	return entries_share(entry, "FIXTURES_REQUIRED", other, "FIXTURES_SETUP");
}

static bool may_build(const struct entry *entry, const char *program)
{
	const char *name = basename(program);

	if (!entry->command.count)
		return false;
	/* The first word is left out, since an entry may run the same program as the one that follows it. */
	for (size_t i = 1; i < entry->command.count; i++)
		if (str_starts(entry->command.items[i], "--build") || strstr(entry->command.items[i], name))
			return true;
	return is_choice("make|gmake|ninja", basename(entry->command.items[0]));
}

/* A program that an earlier entry builds changes during the run, so it must not be in the fingerprint. */
static bool is_built_by_tests(const struct listing *listing, const struct entry *entry)
{
	if (!entry->is_linked || !path_inside(listing->build, entry->command.items[0]))
		return false;
	ARRAY_EACH(other, listing->entries, listing->count)
		if (other->is_linked && runs_after(entry, other) && may_build(other, entry->command.items[0]))
			return true;
	return false;
}

/* Finds the files for the fingerprint of a ctest run. Returns NULL, or why the run is refused. */
static char *find_ctest_files(const cJSON *request, struct strv *lists, struct strv *programs)
{
	const char *dir = json_str(request, "dir");
	SCOPED(listing) struct listing listing = { 0 };
	SCOPED(string_index) struct string_index seen = { 0 };
	char *problem = ctest_refusal(json_get(request, "args"));

	if (problem)
		return problem;
	ctest_command(&listing.command, dir, json_get(request, "args"));
	/* Even a listing makes a Testing folder, which does not belong in a folder that was given by mistake. */
	bool chooses_build =
		ctest_has_option(&listing.command, "--preset") || ctest_has_option(&listing.command, "--test-dir");
	SCOPED(str) char *list = xasprintf("%s/CTestTestfile.cmake", dir);

	if (chooses_build || fs_exists(list))
		problem = ctest_list(&listing);
	else
		listing.build = xstrdup(dir);
	if (problem)
		return problem;
	if (!is_same_folder(listing.build, dir))
		str_assign_owned(&list, xasprintf("%s/CTestTestfile.cmake", listing.build));
	strv_push(lists, list);
	ARRAY_EACH(entry, listing.entries, listing.count)
		if (entry->command.count && !(*string_index_at(&seen, entry->command.items[0]))++ &&
		    !is_built_by_tests(&listing, entry))
			strv_push(programs, entry->command.items[0]);
	return check_build(&listing, dir, list);
}

/* This function and the next two return NULL, or why the run is refused. */
static char *describe_build(const cJSON *request, cJSON *section, struct strv *programs, struct strv *watched)
{
	SCOPED(strv) struct strv files = { 0 };
	char *problem = find_ctest_files(request, &files, programs);

	strv_extend(&files, programs->items);
	STRV_EACH(path, &files)
		describe_file(section, str_or(path_inside(json_str(request, "dir"), path), path), path, watched);
	return problem;
}

static char *describe_flags(const cJSON *request, cJSON *answer)
{
	SCOPED(program) struct program program =
		gtest_program_of_job(request, json_first(json_get(request, "programs")));

	program.cwd = xstrdup(json_str(request, "dir"));
	SCOPED(gtest_flags) struct gtest_flags flags = gtest_flags_read(&program);

	json_set_int(answer, "gtest_repeat", flags.repeat);
	json_set_bool(answer, "gtest_shuffle", flags.shuffles);
	return xstrdup(flags.refusal);
}

static char *describe_programs(const cJSON *request, cJSON *answer, cJSON *section, struct strv *programs,
			       struct strv *watched)
{
	char *problem = NULL;

	JSON_EACH(path, json_get(request, "programs")) {
		if (!problem && cJSON_GetObjectItemCaseSensitive(section, path->string))
			problem = xasprintf("--gtest: two programs would be called %s: choose a --dir that holds both",
					    path->string);
		if (!problem && (!fs_exists(path->valuestring) || fs_is_dir(path->valuestring)))
			problem = xasprintf("--gtest: there is no program %s; paths are relative to --dir",
					    path->valuestring);
		strv_push(programs, path->valuestring);
		describe_file(section, path->string, path->valuestring, watched);
	}
	return problem || !programs->count ? problem : describe_flags(request, answer);
}

int probe_main(const char *argument)
{
	SCOPED(json) cJSON *request = json_parse(argument);
	SCOPED(json) cJSON *answer = cJSON_CreateObject();
	SCOPED(strv) struct strv programs = { 0 };
	SCOPED(strv) struct strv libraries = { 0 };
	SCOPED(strv) struct strv watched = { 0 };
	SCOPED(buf) struct buf identity = { 0 };
	cJSON *fingerprint = json_object_at(answer, "fingerprint");

	if (!json_str(request, "dir"))
		return 2;
	elf_version(EV_CURRENT);
	json_set(fingerprint, "system", describe_system());
	cJSON *section = json_object_at(fingerprint, "programs");
	SCOPED(str) char *problem = json_get(request, "programs")
					    ? describe_programs(request, answer, section, &programs, &watched)
					    : describe_build(request, section, &programs, &watched);

	find_libraries(&programs, &libraries);
	STRV_EACH(path, &libraries) {
		describe_file(json_object_at(fingerprint, "libraries"), path, path, &watched);
		if (strstr(path, "/libamdhip64.so"))
			json_set_str(answer, "hip_library", path);
	}
	json_set_str(answer, "problem", problem);
	identity_take(&watched, &identity);
	if (json_str(request, "identity")) /* A full disk is no reason to refuse the programs. */
		fs_write(json_str(request, "identity"), buf_str(&identity), identity.len, 0600, IGNORE_ERROR);
	SCOPED(str) char *text = json_text(answer);

	return printf("\n%s\n", text) < 0;
}
