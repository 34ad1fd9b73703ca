#include "daemon/model/run_spec.h"
#include "tests/unit/unit.h"

/* `constants` is the size of the enum that stands just before the row, or 0. */
static void check_row(enum option_id id, const char *field, size_t *constants)
{
	SCOPED(strv) struct strv words = { 0 };

	assert_string_equal(KEY_OF(id), field);
	if (!*constants)
		return;
	strv_split(&words, RUN_OPTIONS[id].choices, "|");
	assert_int_equal(words.count + 1, *constants);
	*constants = 0;
}

TEST(each_row_has_the_name_of_its_field_and_a_constant_for_each_choice)
{
	size_t constants = 0;

#define ENUM(tag, ...) constants = ARRAY_LEN(((int[]){ __VA_ARGS__ }));
#define OPTION(name, c_type, field, ...) check_row(OPT_##field, #field, &constants);
#include "proto/options.def"
}

TEST(an_option_that_is_taken_back_has_its_default_again)
{
	SCOPED(json) cJSON *stored = json_parse("{\"timeout\":5,\"jobs\":\"auto:8\",\"on_trip\":\"halt\"}");
	SCOPED(run_spec) struct run_spec spec = run_spec_of(stored);

	assert_true(spec.timeout == 5 && spec.jobs.is_word && spec.jobs.number == 8 && spec.on_trip == ON_TRIP_HALT);
	assert_true(spec.retries == 2 && !run_spec_has(&spec, OPT_retries));
	run_spec_remove(&spec, OPT_timeout);
	SCOPED(str) char *text = json_text(spec.json);

	assert_true(spec.timeout == 300 && !run_spec_has(&spec, OPT_timeout));
	assert_string_equal(text, "{\"jobs\":\"auto:8\",\"on_trip\":\"halt\"}");
}

TEST(origins_outlast_being_stored)
{
	SCOPED(json) cJSON *stored = json_parse("{\"retries\":0}");
	SCOPED(run_spec) struct run_spec earlier = run_spec_of(stored);
	SCOPED(run_spec) struct run_spec spec = run_spec_of(NULL);

	run_spec_take(&spec, &earlier, OPT_retries, ORIGIN_INHERITED);
	run_spec_add_entry(&spec, OPT_window, "always", ORIGIN_FILE);
	run_spec_set_text(&spec, OPT_timezone, "UTC");
	SCOPED(json) cJSON *origins = run_spec_encode_origins(&spec);
	SCOPED(run_spec) struct run_spec read = run_spec_of(spec.json);

	run_spec_decode_origins(&read, origins);
	assert_int_equal(read.origin[OPT_retries], ORIGIN_INHERITED);
	assert_int_equal(read.origin[OPT_window], ORIGIN_FILE);
	assert_int_equal(read.origin[OPT_timezone], ORIGIN_DAEMON);
	assert_int_equal(read.origin[OPT_timeout], ORIGIN_DEFAULT);
}

RUN(CASE(each_row_has_the_name_of_its_field_and_a_constant_for_each_choice),
    CASE(an_option_that_is_taken_back_has_its_default_again), CASE(origins_outlast_being_stored))
