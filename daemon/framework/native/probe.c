#include "daemon/framework/native/probe.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <sha2.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "common/fs.h"
#include "common/hash.h"
#include "common/regex.h"
#include "common/text.h"
#include "daemon/framework/native/ctest.h"
#include "daemon/framework/native/driver_discovery.h"
#include "daemon/framework/native/gtest_flags.h"
#include "daemon/worker/identity.h"
#include "proto/limits.h"

enum { PROGRAMS_FOR_ONE_LDD = 200 };

/* Its build id, since a GPU library has gigabytes; or else its SHA-256. NULL if it cannot be read. */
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
		child_run(&child, &ldd);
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
	for (const char *const *module = (const char *[]){ "amdgpu", "nvidia", NULL }; *module && !*driver; module++) {
		SCOPED(str) char *path =
			xasprintf("%s/sys/module/%s/version", str_or(getenv("CAMPAIGN_SYSROOT"), ""), *module);

		fs_read_small(path, driver, sizeof driver);
	}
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

/* Returns NULL or the problem. */
static char *describe_build(const cJSON *request, cJSON *section, struct strv *programs, struct strv *watched)
{
	SCOPED(strv) struct strv lists = { 0 };
	const char *build = json_str(request, "dir");
	char *problem = ctest_probe(request, &lists, programs);

	STRV_EACH(path, &lists)
		describe_file(section, str_or(path_inside(build, path), path), path, watched);
	STRV_EACH(path, programs)
		describe_file(section, str_or(path_inside(build, path), path), path, watched);
	return problem;
}

/* Tells the daemon what the flags mean for the run as a whole. Returns NULL or the problem. */
static char *describe_flags(const cJSON *request, cJSON *answer)
{
	SCOPED(program) struct program program;
	SCOPED(gtest_flags) struct gtest_flags flags;

	program_of_job(&program, request, json_first(json_get(request, "programs")));
	program.cwd = xstrdup(json_str(request, "dir"));
	gtest_flags_read(&flags, &program);
	json_set_int(answer, "gtest_repeat", flags.repeat);
	json_set_bool(answer, "gtest_shuffle", flags.shuffles);
	return xstrdup(gtest_flags_refusal(&flags));
}

static char *describe_programs(const cJSON *request, cJSON *section, struct strv *programs, struct strv *watched)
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
	return problem;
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
	struct err ignored; /* a full disk is not the programs' failure */

	if (!json_str(request, "dir"))
		return 2;
	elf_version(EV_CURRENT);
	json_set(fingerprint, "system", describe_system());
	SCOPED(str) char *problem = (json_get(request, "programs") ? describe_programs : describe_build)(
		request, json_object_at(fingerprint, "programs"), &programs, &watched);

	if (!problem && json_count(request, "programs"))
		problem = describe_flags(request, answer);
	find_libraries(&programs, &libraries);
	STRV_EACH(path, &libraries) {
		describe_file(json_object_at(fingerprint, "libraries"), path, path, &watched);
		if (strstr(path, "/libamdhip64.so"))
			json_set_str(answer, "hip_library", path);
	}
	json_set_str(answer, "problem", problem);
	identity_take(&watched, &identity);
	if (json_str(request, "identity"))
		fs_write(json_str(request, "identity"), buf_str(&identity), identity.len, 0600, &ignored);
	SCOPED(str) char *text = json_text(answer);

	return printf("\n%s\n", text) < 0;
}
