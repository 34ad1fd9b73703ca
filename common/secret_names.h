/* secret_names.h - telling from its name whether a variable, an option, a header or a parameter holds a secret. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum secrecy {
	SECRECY_NONE,
	SECRECY_POSSIBLE, /* `--key` may be given a credential, or the column to sort by. */
	SECRECY_CERTAIN,
};

/* For an option, a header or a parameter, by the last words of its name: --api-token, but not --token-limit. */
enum secrecy secrecy_of_name(const char *name, size_t length);

/* Whether the name is that of a switch, such as --no-token, so that the word after it is not its value. */
bool secret_name_is_switch(const char *name, size_t length);

/* Whether a variable holds a secret. Here the keyword may stand anywhere, as in GITHUB_TOKEN_2. */
bool secret_name(const char *variable);
