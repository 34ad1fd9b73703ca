/* bundle.c - `campaign bundle`, which follows the bundle's trials and then writes its folder. */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/actions.h"
#include "client/daemon.h"
#include "client/follow.h"
#include "client/screen.h"
#include "common/fs.h"

static int check_is_free(const char *folder, const char *name, struct err *e)
{
	struct stat status;

	if (lstat(FORMATTED("%s/%s", folder, name), &status) < 0)
		return 0;
	return err_input(e, "%s already has %s, and a bundle replaces no file: choose another folder with -o", folder,
			 name);
}

/* This is done before the trials, which may wait hours for a GPU. It creates nothing. */
static int check_folder(const char *folder, struct err *e)
{
	SCOPED(str) char *existing = xstrdup(folder);

	while (!fs_exists(existing) && !str_equal(existing, "/"))
		str_assign_owned(&existing, path_absolute(existing, ".."));
	if (!fs_is_dir(existing))
		return err_input(e, "-o: %s is not a folder", existing);
	if (access(existing, W_OK | X_OK) < 0)
		return err_input(e, "-o: cannot write in %s: %s", existing, strerror(errno));
	PIECE_EACH(name, "README.md|repro.sh|stacks.txt|tests.txt", "|")
		if (check_is_free(folder, name, e) < 0)
			return -1;
	return 0;
}

/* The folder is meant for others, so it has the user's usual permissions, and not those of the state folder. */
static int write_file(const char *path, const char *text, struct err *e)
{
	for (const char *slash = path; (slash = strchr(slash + 1, '/'));)
		mkdir(FORMATTED("%.*s", (int)(slash - path), path), 0777);
	SCOPED(fd) int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, str_ends(path, ".sh") ? 0777 : 0666);

	if (fd >= 0 && fd_write_all(fd, text, strlen(text)))
		return 0;
	err_format(e, ERR_INPUT, "cannot write %s: %s", path, strerror(errno));
	if (fd >= 0)
		unlink(path);
	return -1;
}

/* It writes all of the files or none. */
static int write_files(const char *folder, const cJSON *files, struct strv *names, struct err *e)
{
	JSON_EACH(file, files)
		if (check_is_free(folder, json_str(file, "name"), e) < 0)
			return -1;
	JSON_EACH(file, files) {
		if (write_file(FORMATTED("%s/%s", folder, json_str(file, "name")), json_str(file, "text"), e) < 0) {
			STRV_EACH(name, names)
				unlink(FORMATTED("%s/%s", folder, name));
			return -1;
		}
		strv_push(names, json_str(file, "name"));
	}
	return 0;
}

/* Leaves in the params how the files are to be asked for. Returns 0, EXIT_INCOMPLETE or -1. */
static int run_trials(cJSON *params, struct err *e)
{
	SCOPED(json) cJSON *reply = daemon_call("bundle", params, e);
	long number = json_int(reply, "run", 0);
	SCOPED(str) char *run = xasprintf("%ld:%ld", json_int(reply, "id", 0), number);

	if (!reply)
		return -1;
	if (!number) {
		tell("nothing is run: %s", json_str(reply, "not_run"));
		json_set_bool(params, "no_run", true);
		return 0;
	}
	detach_on_ctrl_c();
	print_warnings(reply);
	tell("trying the test and repro.sh as run %s, which goes on after Ctrl-C; '--from-run %ld' then writes the bundle",
	     run, number);
	json_set_int(params, "from_run", number);
	SCOPED(json) cJSON *status = follow_experiment(run, "the trials are", e);

	if (!status)
		return -1;
	if (str_equal(json_str(status, "state"), "completed"))
		return 0;
	tell("run %s is %s, so the bundle lacks some of its trials. %s", run, json_str(status, "state"),
	     str_or(json_str(status, "detail"), ""));
	return EXIT_INCOMPLETE;
}

static void put_bundle(struct screen *screen, const cJSON *bundle)
{
	long count = json_int(bundle, "count", 0), clusters = json_count(bundle, "signatures");
	SCOPED(strv) struct strv names = { 0 };

	json_to_strv(json_get(bundle, "files"), &names);
	SCOPED(str) char *files = strv_join(&names, ", ");

	put(screen, BOLD, "Wrote %s, about %ld test%s in %ld cluster%s.\n", json_str(bundle, "dir"), count,
	    plural(count), clusters, plural(clusters));
	put_wrapped(screen, files, 0);
	put(screen, PLAIN, "repro.sh runs %s.\n", json_str(bundle, "nodeid"));
	if (!json_get(bundle, "reproduced"))
		put(screen, DIM, "It has not been tried.\n");
	else if (json_bool(bundle, "reproduced"))
		put(screen, GREEN, "It reproduced the failure.\n");
	else
		put(screen, YELLOW, "It did not reproduce the failure.\n");
	if (json_bool(bundle, "may_need_others"))
		put(screen, PLAIN,
		    "The test ran after others. If 'campaign bisect' finds the cause among them, a new bundle runs that first.\n");
}

int action_bundle(struct invocation *call, struct err *e)
{
	SCOPED(str) char *cwd = getcwd(NULL, 0);
	const char *given = json_str(call->local, "output");
	SCOPED(strv) struct strv names = { 0 };

	if (!str_or(given, NULL) || str_equal(given, "-"))
		return err_input(e, "bundle needs a folder to write: add -o DIR");
	SCOPED(str) char *folder = path_absolute(str_or(cwd, "/"), given);
	bool has_trials = !json_bool(call->params, "no_run") && !json_get(call->params, "from_run");
	int code = check_folder(folder, e) < 0 ? -1 : has_trials ? run_trials(call->params, e) : 0;
	SCOPED(json) cJSON *bundle = code < 0 ? NULL : daemon_call("bundle", call->params, e);

	if (!bundle || write_files(folder, json_get(bundle, "files"), &names, e) < 0)
		return -1;
	strv_sort(&names);
	json_set(bundle, "files", json_from_strv(&names));
	json_set_str(bundle, "dir", folder);
	json_set(bundle, "run", json_copy(json_get(call->params, "from_run")));
	print_reply(bundle, call->json, put_bundle);
	return code;
}
