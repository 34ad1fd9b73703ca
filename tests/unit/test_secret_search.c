/* What is taken for a secret, and what is not. All of the tokens are made up. */
#include "common/clock.h"
#include "common/secrets.h"
#include "common/text.h"
#include "proto/option_secrets.h"
#include "tests/unit/unit.h"

static const struct strv NONE;

TEST(printed_secrets_are_masked)
{
	static const char *const cases[][2] = {
		{ "run --api-token=letmein -v", "run --api-token=*** -v" },
		{ "run --password hunter22 -v", "run --password *** -v" },
		{ "['--password', 'hunter22']", "['--password', '***']" },
		{ "Authorization: Bearer opaque\n", "Authorization: Bearer ***\n" },
		{ "{'authorization': 'Basic dTpwYXNz'}", "{'authorization': 'Basic ***'}" },
		{ "&quot;X-Api-Key&quot;: &quot;k-12345&quot;", "&quot;X-Api-Key&quot;: &quot;***&quot;" },
		{ "{\\\"password\\\": \\\"pw-1234\\\"}", "{\\\"password\\\": \\\"***\\\"}" },
		{ "Cookie: theme=dark; sid=a1b2c3d4", "Cookie: theme=dark; sid=***" },
		{ "https://h/?a=1&access_token=t0k3n-x&b=2", "https://h/?a=1&access_token=***&b=2" },
		{ "https://h/?X-Amz-Signature=0a1b2c3d4e5f6a7b", "https://h/?X-Amz-Signature=***" },
		{ "redis://me:p@ssword@h/0", "redis://me:***@h/0" },
		{ "curl -u me:hunter22 h", "curl -u me:*** h" },
		{ "  DB_PASSWORD: hunter22", "  DB_PASSWORD: ***" },
		{ "t[ghp_MadeUp0000000000000000-1]", "t[***-1]" },
		{ "ghp\\_MadeUp0000000000000000", "***" },
		{ "'ghp_MadeUp00...0000000000000' == 1", "'***' == 1" },
		{ "a\\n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", "a\\n***" },
		{ "glpat-MadeUp-0000000000000 AKIAMADEUP0000000000", "*** ***" },
		{ "xoxb-00-00-MadeUp0000000 sk-proj-MadeUp00000000000000", "*** ***" },
		{ "eyJhbGciOiJub25lIn0.eyJhIjoxfQ.MadeUp.", "***." },
		{ "-----BEGIN EC PRIVATE KEY-----\nE  MadeUp00000000000000000+/\nE  AB0=\n-----END EC PRIVATE KEY-----",
		  "-----BEGIN EC PRIVATE KEY-----\nE  ***\nE  ***\n-----END EC PRIVATE KEY-----" },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		SCOPED(str) char *masked = secrets_masked(&NONE, cases[i][0]);

		assert_string_equal(masked, cases[i][1]);
	}
}

TEST(innocent_text_stays)
{
	static const char *const cases[] = {
		"--max-tokens=409600 --tokenizer=bert-base -k test_password_reset --eos-token=endoftext",
		"--token-file=/etc/token --sort-key=duration --use-auth-token test_models --token tests/a.py",
		"the --password option is missing; usage: --api-token API_TOKEN, --api-token=API_TOKEN",
		"test_a.py::test_hf_models[hf_DistilBertForQuestionAnswering-hf_Wav2Vec2ForSequenceClassification]",
		"hf_T5_generate hf_GPT2LMHeadModel sk-learn-compatible-estimator task-0123456789abcdef0123",
		"test_token::test_case_0123456789 test_bad_token: AssertionError_12345678",
		"login(password=password, token=self.token, api_key=get_key_12345678(), token='while_loop')",
		"f\"Authorization: Bearer {token}\" https://u:${PASSWORD}@h http://localhost:808080/a@b",
		"key=0123456789abcdef0123 KeyError: 'token' Unexpected token: identifier",
		"-----BEGIN CERTIFICATE-----\nMadeUp00000000000000000",
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		SCOPED(str) char *masked = secrets_masked(&NONE, cases[i]);

		assert_string_equal(masked, cases[i]);
	}
}

TEST(options_give_their_secrets_whole)
{
	SCOPED(json) cJSON *options = json_parse(
		"{\"pytest_args\": [\"--password\", \"two words, & more\", \"--max-tokens\", \"409600\", \"-k\", "
		"\"test_password_reset\", \"--no-token\", \"test_models\", \"-o\", \"api_key=sesame\"], "
		"\"smoke_command\": \"check --secret 'open it' -H 'X-Api-Key: letmein1' --token=$T\", "
		"\"regex\": \"token=abcdefgh\", \"env\": [\"TOKENIZERS_PARALLELISM=disabled\", \"PWD=/some/where\", "
		"\"EOS_TOKEN=endoftext\", \"A_TOKEN=***\", \"PYTEST_ADDOPTS=-q --db-pass postgres9\"]}");
	SCOPED(strv) struct strv secrets = { 0 };

	secrets_of_options(options, &secrets);
	SCOPED(str) char *joined = strv_join(&secrets, "|");

	assert_string_equal(joined, "two words, & more|postgres9|letmein1|open it|sesame");
}

TEST(a_mask_is_told_from_a_banner)
{
	SCOPED(json) cJSON *options = json_parse(
		"{\"smoke_command\": \"echo '*** done ***'\", \"recover_command\": \"echo ******\", \"notify_command\": \"tell ***\", "
		"\"before_command\": \"a --token *** --password ***\", \"pytest_args\": [\"--password\", \"***2\"]}");

	JSON_EACH(option, options)
		assert_int_equal(option_has_masked_secret(option), !str_starts(option->valuestring, "echo"));
}

TEST(repetition_takes_linear_time)
{
	static const char *const pieces[] = { "token=", "eyJ", "-sk-", "://a:", "-----BEGIN PRIVATE KEY", "Cookie:a=" };
	double began = mono_now();

	for (size_t i = 0; i < ARRAY_LEN(pieces); i++) {
		SCOPED(buf) struct buf text = { 0 };

		while (text.len < 500000)
			buf_puts(&text, pieces[i]);
		secrets_mask(&NONE, &text);
	}
	assert_true(mono_now() - began < 10);
}

RUN(CASE(printed_secrets_are_masked), CASE(innocent_text_stays), CASE(options_give_their_secrets_whole),
    CASE(a_mask_is_told_from_a_banner), CASE(repetition_takes_linear_time))
