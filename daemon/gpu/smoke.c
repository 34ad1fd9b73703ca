#include "daemon/gpu/smoke.h"

#include <stdio.h>
#include <unistd.h>

#include "common/embed.h"
#include "common/fs.h"
#include "common/text.h"
#include "daemon/gpu/sysroot.h"

EMBED_FILE(TENSOR_SCRIPT, "daemon/gpu/add_tensors.py");

const char *smoke_tensor_script(void)
{
	return TENSOR_SCRIPT;
}

static int verify(const struct smoke *smoke, bool after_kernel, struct err *e)
{
	for (uint32_t i = 0; i < SMOKE_WORDS; i++) {
		uint32_t copied = i < SMOKE_WORDS / 2 ? SMOKE_FILL : smoke->input[i];
		uint32_t expected = after_kernel ? smoke->input[i] * 3 + i : copied;

		if (smoke->output[i] != expected)
			return err_system(e, "the GPU returned wrong data: word %u is %#x, not %#x", i,
					  smoke->output[i], expected);
	}
	return 0;
}

int smoke_verify_kernel(const struct smoke *smoke, struct err *e)
{
	return verify(smoke, true, e);
}

int smoke_verify_fill_and_copy(const struct smoke *smoke, struct err *e)
{
	return verify(smoke, false, e);
}

int smoke_main(const char *spec_text)
{
	static struct smoke smoke;
	SCOPED(json) cJSON *spec = json_parse(spec_text);
	SCOPED(str) char *nvidia_device = system_path("/dev/nvidiactl");
	const char *vendor = json_str(spec, "vendor");
	bool is_cuda = vendor ? str_equal(vendor, "nvidia") : !host_has_amd_driver() && fs_exists(nvidia_device);
	/* New data each time, so that what an earlier check left in GPU memory proves nothing. */
	uint32_t state = (uint32_t)getpid();
	struct err e;

	for (size_t i = 0; i < SMOKE_WORDS; i++)
		smoke.input[i] = state = state * 1664525 + 1013904223;
	if ((is_cuda ? smoke_cuda(&smoke, &e) : smoke_hip(&smoke, spec, &e)) < 0) {
		fprintf(stderr, "%s\n", e.msg);
		return 1;
	}
	puts(smoke.summary);
	return 0;
}
