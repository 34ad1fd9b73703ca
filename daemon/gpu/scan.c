#include "daemon/gpu/scan.h"

#include <pwd.h>
#include <unistd.h>

#include "common/proctree.h"
#include "daemon/gpu/survey.h"
#include "daemon/gpu/sysroot.h"

enum { READ_TIMEOUT = 1, LONGEST_TEXT = 100, MOST_ANCESTORS = 256 };

/* The kernel gives the first pid namespace a fixed number. One built without namespaces has no such link. */
static bool shares_pids_with_host(void)
{
	char target[64] = "";

	return readlink(SYSTEM_PATH("/proc/self/ns/pid"), target, sizeof target - 1) < 0 ||
	       str_equal(target, "pid:[4026531836]");
}

/* Ancestors count too, because a test may start a child without our tag. That child still descends from its keeper. */
static bool is_ours(pid_t pid)
{
	const char *tag = str_or(getenv(TAG_VARIABLE), "");
	SCOPED(str) char *prefix = xasprintf(TAG_VARIABLE "=%.*s/", (int)strcspn(tag, "/"), tag);
	struct process process;

	for (int depth = 0; depth < MOST_ANCESTORS && process_read(pid, &process); depth++, pid = process.parent)
		if (process_has_variable(pid, prefix, NULL))
			return true;
	return false;
}

/* A process chooses its own name and arguments, so we cut them short and spell out control characters. */
static void set_printable(cJSON *object, const char *key, const char *text)
{
	SCOPED(buf) struct buf printable = { 0 };
	char cut[LONGEST_TEXT];

	text_add_printable(&printable, text, false);
	str_copy(cut, sizeof cut, buf_str(&printable));
	json_set_str(object, key, str_or(cut, NULL));
}

static void add_user(cJSON *out, pid_t pid)
{
	double uid = fs_read_number(FORMATTED("/proc/%d/status", pid), "\nUid:");
	struct passwd entry, *found = NULL;
	char strings[4096];

	if (isnan(uid))
		return;
	getpwuid_r((uid_t)uid, &entry, strings, sizeof strings, &found);
	set_printable(out, "user", found ? found->pw_name : FORMATTED("uid %.0f", uid));
}

/* The command is cut at the first option, assignment or URL: those may hold a secret, and a status can be published. */
static void add_command(cJSON *out, const struct process *process)
{
	SCOPED(buf) struct buf words = { 0 };
	SCOPED(buf) struct buf command = { 0 };

	fs_read(FORMATTED("/proc/%d/cmdline", process->pid), 16 << 20, &words, IGNORE_ERROR);
	const char *program = basename(buf_str(&words));

	buf_puts(&command, str_or(program, process->name));
	for (size_t at = strlen(buf_str(&words)) + 1; at < words.len; at += strlen(words.data + at) + 1) {
		const char *word = words.data + at;

		if (!*word || *word == '-' || strchr(word, '=') || strstr(word, "://"))
			break;
		buf_printf(&command, " %s", word);
	}
	set_printable(out, "name", process->name);
	set_printable(out, "program", program);
	set_printable(out, "command", buf_str(&command));
}

static void read_process(const cJSON *gpu, long pid, cJSON *answer)
{
	SCOPED(json) cJSON *out = cJSON_CreateObject();
	struct process process;
	bool ours = is_ours((pid_t)pid);

	json_set_int(out, "pid", pid);
	json_set_bool(out, "ours", ours);
	/* This comes after is_ours, so that a process of ours that exits meanwhile is not listed as foreign. */
	if (process_read((pid_t)pid, &process)) {
		add_user(out, process.pid);
		add_command(out, &process);
	} else if (fs_exists(FORMATTED("/proc/%ld", pid)) || getpgid((pid_t)pid) < 0) {
		return; /* It has exited, and is not merely hidden by hidepid. */
	}
	cJSON_AddItemToArray(json_array_at(answer, "processes"), json_steal(&out));
}

/* The driver lists pids of the host. In a pid namespace they would name the wrong processes, so we look up none. */
static void survey_processes(struct survey *survey, cJSON *gpu)
{
	if (!shares_pids_with_host())
		return;
	JSON_EACH(client, json_get(gpu, "clients"))
		if (client->valueint > 0)
			survey_start(survey, gpu, FORMATTED("process %d", client->valueint), read_process,
				     client->valueint);
}

/* False if no GPU was found, and a driver that may have some does not answer. */
static bool find_gpus(cJSON *gpus, struct survey *survey)
{
	kfd_list(gpus, survey);
	if (!nvml_list(gpus) && !json_first(gpus))
		return false;
	JSON_EACH(gpu, gpus) {
		json_array_at(gpu, "clients");
		if (str_equal(json_str(gpu, "vendor"), "amd"))
			kfd_survey(survey, gpu);
		else
			nvml_survey(survey, gpu);
	}
	survey_finish(survey, READ_TIMEOUT);
	JSON_EACH(gpu, gpus)
		survey_processes(survey, gpu);
	survey_finish(survey, READ_TIMEOUT);
	return true;
}

int scan_main(const char *skipped)
{
	SCOPED(json) cJSON *gpus = cJSON_CreateArray();
	SCOPED(strv) struct strv keys = { 0 };

	strv_split(&keys, str_or(skipped, ""), ",");
	/* _exit, because a library's exit handlers may wait for a thread that is blocked. */
	if (!find_gpus(gpus, &(struct survey){ .skipped = &keys })) {
		fputs("NVIDIA's management library is blocked\n", stderr);
		_exit(1);
	}
	SCOPED(str) char *text = json_text(gpus);

	_exit(puts(text) < 0 || fflush(stdout));
}
