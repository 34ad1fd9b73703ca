#include "daemon/model/build.h"

/* clang-format off */
#define CHECKOUT(member) FIELD(struct pytorch_checkout, member)
static const struct field CHECKOUT_FIELDS[] = {
	CHECKOUT(unbuilt), CHECKOUT(in_test_folder), CHECKOUT(serial), CHECKOUT(isolated), CHECKOUT(runner),
	CHECKOUT(rocm_blocklist), CHECKOUT(inductor), CHECKOUT(list_error), CHECKOUT(slow),
	CHECKOUT(made_by_handlers), { 0 }
};

#define ANSWER(member) FIELD(struct probe_answer, member)
static const struct field ANSWER_FIELDS[] = {
	ANSWER(fingerprint), ANSWER(problem), ANSWER(sources_sha256), ANSWER(compared), ANSWER(edited), ANSWER(hip_library),
	ANSWER(rocm_sdk), OPTIONAL_FIELD(struct probe_answer, pytorch, CHECKOUT_FIELDS), ANSWER(gtest_repeat),
	ANSWER(gtest_shuffle), SPARSE_FIELD(struct probe_answer, first_files), { 0 }
};

const struct field BUILD_FIELDS[] = {
	FIELD(struct build, dir), FIELD(struct build, python), VARIABLES_FIELD(struct build, injections),
	INLINE_FIELD(struct build, probe, ANSWER_FIELDS), { 0 }
};
/* clang-format on */

void build_drop(struct build *build)
{
	codec_drop(BUILD_FIELDS, build);
	strv_drop(&build->env);
}

/* The answer is on a line of its own, since a sitecustomize or the checkout's own scripts may print too. */
bool probe_answer_parse(struct probe_answer *answer, const char *printed)
{
	const char *start = strstr(str_or(printed, ""), "\n{\"fingerprint\"");
	SCOPED(str) char *line = start ? text_first_line(start) : NULL;
	SCOPED(json) cJSON *parsed = json_parse(line);

	codec_decode(ANSWER_FIELDS, answer, parsed);
	return parsed;
}

void probe_answer_drop(struct probe_answer *answer)
{
	codec_drop(ANSWER_FIELDS, answer);
}

const cJSON *build_torch(const struct build *build)
{
	return json_get(build->probe.fingerprint, "torch");
}
