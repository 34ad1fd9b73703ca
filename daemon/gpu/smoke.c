#include "daemon/gpu/smoke.h"

#include <stdio.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/embed.h"
#include "common/fs.h"
#include "common/text.h"
#include "daemon/gpu/smoke_rocm.h"
#include "daemon/gpu/sysroot.h"

/* The check's child is stopped a little before the check would be, so that the check can still say what took the time.
 */
static const double USUAL_TIMEOUT = 60, CHILD_SHARE = 0.9;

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
	struct smoke_request request = {
		.arch = json_str(spec, "arch"),
		.library = json_str(spec, "library"),
		.cache = json_str(spec, "cache"),
		.child_deadline = mono_now() + CHILD_SHARE * json_num(spec, "timeout", USUAL_TIMEOUT),
		.answer_into = (int)json_int(spec, "answer_into", -1),
	};
	struct err e;

	if (request.answer_into >= 0)
		rocm_answer(&request);
	for (size_t i = 0; i < SMOKE_WORDS; i++)
		smoke.input[i] = state = state * 1664525 + 1013904223;
	if ((is_cuda ? smoke_cuda(&smoke, &e) : smoke_hip(&smoke, &request, &e)) < 0) {
		fprintf(stderr, "%s\n", e.msg);
		/* The last line is taken as the reason, and ROCm 7's exit handlers would print warnings after it. */
		_exit(1);
	}
	puts(smoke.summary);
	return 0;
}
