/* The daemon's side of a ctest run. */
#include <string.h>

#include "common/text.h"
#include "daemon/framework/command_line.h"
#include "daemon/framework/native/ctest.h"

struct runner_rules ctest_runner_rules(struct project project)
{
	return (struct runner_rules){ .spans_files = true, .chooses_order = true };
}

void ctest_add_job_fields(struct project project, struct setup *setup)
{
	SCOPED(str) char *shared = xasprintf("%s/ctest", setup->temporary);

	json_set_str(setup->job, "shared", shared);
	json_set(setup->job, "exclude", json_copy(json_get(project.options, "exclude")));
	json_set_bool(setup->job, "expand", json_bool(project.options, "expand_gtest"));
}

void ctest_add_repro(struct buf *command, const cJSON *options, const struct strv *nodeids)
{
	SCOPED(buf) struct buf names = { 0 };

	STRV_EACH(nodeid, nodeids) {
		buf_puts(&names, names.len ? "|^" : "^");
		for (const char *at = str_starts(nodeid, CTEST_SUITE "::") ? nodeid + strlen(CTEST_SUITE "::") : nodeid;
		     *at; at++)
			buf_printf(&names, "%s%c", strchr("^$.*+?|()[]\\", *at) ? "\\" : "", *at);
		buf_putc(&names, '$');
	}
	command_add_word(command, "ctest");
	JSON_EACH(word, json_get(options, "pytest_args"))
		command_add_word(command, word->valuestring);
	buf_puts(command, " --output-on-failure -R");
	command_add_word(command, buf_str(&names));
}
