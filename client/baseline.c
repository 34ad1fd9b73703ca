#include "client/baseline.h"

#include <unistd.h>

#include "client/daemon.h"
#include "common/fs.h"

int baseline_resolve(cJSON *params, struct err *e)
{
	const char *word = json_str(params, "baseline");

	if (!word)
		return 0;
	SCOPED(json) cJSON *request = campaign_params(word);
	SCOPED(json) cJSON *status = daemon_call("status", request, e);
	bool is_file = fs_exists(word) && !fs_is_dir(word);

	if (status && is_file)
		tell("the baseline '%s' is campaign %ld; for the file of that name, write ./%s", word,
		     json_int(status, "id", 0), word);
	if (status || e->kind != ERR_INPUT)
		return status ? 0 : -1;
	if (!is_file)
		return err_input(e, "--baseline: %s is %s, and %s", word, fs_is_dir(word) ? "a folder" : "not a file",
				 e->msg);
	SCOPED(str) char *cwd = getcwd(NULL, 0);
	SCOPED(str) char *path = path_absolute(str_or(cwd, "/"), word);
	SCOPED(json) cJSON *check = cJSON_CreateObject();

	json_set_str(params, "baseline", path);
	json_set_str(check, "baseline", path);
	SCOPED(json) cJSON *known = daemon_call("baseline", check, e);

	return known ? 0 : -1;
}

void put_known_failures(struct screen *screen, const cJSON *tests)
{
	JSON_EACH(test, tests) {
		const char *quoted = json_str(test, "quoted");

		text_add_printable(&screen->text, str_or(quoted, json_str(test, "nodeid")), false);
		buf_puts(&screen->text, json_str(test, "reason") ? "  # " : quoted ? "  #" : NULL);
		text_add_printable(&screen->text, json_str(test, "reason"), false);
		buf_putc(&screen->text, '\n');
	}
}
