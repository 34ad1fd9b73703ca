#include "common/fs.h"
#include "common/text.h"
#include "daemon/framework/native/ctest.h"

char *ctest_probe(const cJSON *request, struct strv *lists, struct strv *programs)
{
	const char *build = json_str(request, "dir");
	SCOPED(str) char *list = xasprintf("%s/CTestTestfile.cmake", build);
	SCOPED(entries) struct entries entries = { 0 };

	strv_push(lists, list);
	if (!fs_exists(list))
		return xasprintf(
			"%s has no CTestTestfile.cmake: give --dir the folder of a build that has enable_testing()",
			build);
	char *problem = ctest_list(build, json_get(request, "args"), &entries);

	ARRAY_EACH(entry, entries.items, entries.count)
		if (entry->program.argv.count && !strv_contains(programs, entry->program.argv.items[0]))
			strv_push(programs, entry->program.argv.items[0]);
	return problem;
}
