#include "daemon/gpu/scan.h"

#include <stdio.h>

#include "daemon/gpu/sysroot.h"

int scan_main(void)
{
	SCOPED(json) cJSON *gpus = cJSON_CreateArray();

	scan_amd(gpus);
	if (!*sysroot() && !json_first(gpus))
		scan_nvidia(gpus);
	SCOPED(str) char *text = json_text(gpus);

	return puts(text) < 0;
}
