#include "proto/option_secrets.h"

#include "common/secrets.h"
#include "proto/options.h"

/* Lists the option's value or values, if its row has `flag`. */
static struct strv texts_of(const cJSON *option, enum option_flag flag)
{
	struct strv texts = { 0 };

	if (!(option_of_key(option->string)->flags & flag))
		return texts;
	if (cJSON_IsString(option))
		strv_push(&texts, option->valuestring);
	json_to_strv(option, &texts);
	return texts;
}

void secrets_of_options(const cJSON *options, struct strv *values)
{
	JSON_EACH(option, options) {
		SCOPED(strv) struct strv variables = texts_of(option, SECRET_IN_VARIABLE);
		SCOPED(strv) struct strv words = texts_of(option, SECRET_IN_COMMAND);

		/* A stored variable has a mask in place of its secret, and that must not be taken for the secret. */
		for (size_t i = 0; i < variables.count; i++)
			if (strstr(variables.items[i], SECRET_MASK))
				*variables.items[i] = '\0';
		secrets_of(&variables, values);
		if (words.count && cJSON_IsString(option))
			secrets_of_command(option->valuestring, values);
		else
			secrets_of_arguments(&words, values);
	}
}

bool option_has_masked_secret(const cJSON *option)
{
	SCOPED(strv) struct strv texts = texts_of(option, SECRET_IN_COMMAND);

	STRV_EACH(text, &texts)
		if (text_has_masked_secret(text))
			return true;
	return false;
}
