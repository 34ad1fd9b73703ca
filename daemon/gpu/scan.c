#include "daemon/gpu/scan.h"

#include <stdio.h>
#include <unistd.h>

#include "common/text.h"
#include "daemon/gpu/kfd.h"
#include "daemon/gpu/nvml.h"
#include "daemon/gpu/proc_info.h"

enum { PATIENCE = 1 };

/* False if no GPU was found, and a driver that may have some does not answer. */
static bool find_gpus(cJSON *gpus, struct survey *survey)
{
	kfd_list(gpus, survey);
	if (!nvml_list(gpus) && !json_first(gpus))
		return false;
	JSON_EACH(gpu, gpus) {
		json_array_at(gpu, "clients");
		if (str_equal(json_str(gpu, "vendor"), "amd"))
			kfd_ask(survey, gpu);
		else
			nvml_ask(survey, gpu);
	}
	survey_finish(survey, PATIENCE);
	JSON_EACH(gpu, gpus)
		proc_info_ask(survey, gpu);
	survey_finish(survey, PATIENCE);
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
