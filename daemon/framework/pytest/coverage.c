#include "daemon/framework/pytest/coverage.h"

#include "common/embed.h"

EMBED_FILE(COMBINE_SCRIPT, "daemon/framework/pytest/combine_coverage.py");

const char *coverage_command(const char *python, const cJSON *request, struct strv *argv)
{
	SCOPED(str) char *text = json_text(request);

	/* As under `python -m pytest`, the working directory leads the search for the packages that are measured. */
	strv_extend(argv, (char *[]){ (char *)python, "-B", "-", text, NULL });
	return COMBINE_SCRIPT;
}
