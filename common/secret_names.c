/* Tells from its name whether a variable, an option, a header or a parameter holds a secret. */
#include "common/secrets.h"

struct word {
	const char *text;
	size_t length;
};

static const char *const SECRET_ENDINGS[] = { "token",      "secret",      "secrets", "password",      "passwd",
					      "passphrase", "credentials", "apikey",  "authorization", "credential",
					      "accesskey",  "secretkey",   NULL };
/* These are ordinary words too, and so count only at the end of a name: TORCHINDUCTOR_PRE_GRAD_PASS_LIST. */
static const char *const AMBIGUOUS_WORDS[] = { "key", "auth", "pass", "pat", "cookie", NULL };
static const char *const WORKING_FOLDER_OR_PASSWORD[] = { "pwd", NULL };
static const char *const KINDS_OF_CREDENTIAL[] = { "api",     "access",       "secret",  "private",    "license",
						   "auth",    "subscription", "signing", "encryption", "client",
						   "account", "master",       "db",      "basic",      "proxy",
						   "user",    "admin",        "mysql",   NULL };
/* Language models have tokens too, and tables have keys. */
static const char *const KINDS_OF_TEXT_TOKEN[] = { "eos",   "bos",  "pad", "unk",   "sep",     "cls",
						   "mask",  "stop", "end", "start", "next",    "first",
						   "last",  "per",  "max", "min",   "special", "image",
						   "video", "num",  "eot", "think", NULL };
static const char *const KINDS_OF_PLAIN_KEY[] = { "cache", "sort",  "primary",  "foreign", "public",
						  "hash",  "graph", "dispatch", NULL };
/* A name with one of these endings describes a secret, as TOKEN_FILE does, and does not hold one. */
static const char *const PROPERTIES[] = { "file", "path", "dir", "limit", "length", "count", "size", "type", NULL };

static bool is_among(struct word word, const char *const *list)
{
	for (; *list && word.length; list++)
		if ((*word.text | ' ') == **list && strlen(*list) == word.length &&
		    !strncasecmp(word.text, *list, word.length))
			return true;
	return false;
}

static bool has_secret_ending(struct word word)
{
	for (const char *const *ending = SECRET_ENDINGS; *ending; ending++)
		if (word.length >= strlen(*ending) &&
		    !strncasecmp(word.text + word.length - strlen(*ending), *ending, strlen(*ending)))
			return true;
	return false;
}

/* Takes the last word off a name. */
static struct word take_last(struct word *name)
{
	while (name->length && !isalnum((unsigned char)name->text[name->length - 1]))
		name->length--;
	size_t end = name->length;

	while (name->length && isalnum((unsigned char)name->text[name->length - 1]))
		name->length--;
	return (struct word){ .text = name->text + name->length, .length = end - name->length };
}

static bool is_certain(struct word before, struct word word)
{
	return has_secret_ending(word) &&
	       !(is_among(word, (const char *const[]){ "token", NULL }) && is_among(before, KINDS_OF_TEXT_TOKEN));
}

/* Whether any keyword ends in these two letters. A report has millions of names, and this rules out most at once. */
static bool ends_keyword[32][32];

static void index_endings(const char *const *words)
{
	for (; *words; words++)
		ends_keyword[(*words)[strlen(*words) - 2] & 31][(*words)[strlen(*words) - 1] & 31] = true;
}

__attribute__((constructor)) static void index_words(void)
{
	index_endings(SECRET_ENDINGS);
	index_endings(AMBIGUOUS_WORDS);
	index_endings(WORKING_FOLDER_OR_PASSWORD);
}

enum secrecy secrecy_of_name(const char *name, size_t length)
{
	if (length < 2 || !ends_keyword[name[length - 2] & 31][name[length - 1] & 31])
		return SECRECY_NONE;
	struct word rest = { .text = name, .length = length }, last = take_last(&rest), before = take_last(&rest);

	if (is_certain(before, last))
		return SECRECY_CERTAIN;
	if (is_among(last, AMBIGUOUS_WORDS) || is_among(last, WORKING_FOLDER_OR_PASSWORD))
		return is_among(before, KINDS_OF_CREDENTIAL)  ? SECRECY_CERTAIN
		       : is_among(before, KINDS_OF_PLAIN_KEY) ? SECRECY_NONE
							      : SECRECY_POSSIBLE;
	return SECRECY_NONE;
}

bool secret_name_is_switch(const char *name, size_t length)
{
	static const char *const verbs[] = { "no",     "use",     "with", "without", "skip",  "ask",    "require",
					     "enable", "disable", "show", "hide",    "check", "prompt", NULL };
	struct word rest = { .text = name, .length = length };

	while (rest.length)
		if (is_among(take_last(&rest), verbs))
			return true;
	return false;
}

bool secret_name(const char *variable)
{
	struct word rest = { .text = variable, .length = strlen(variable) }, word = take_last(&rest);

	if (is_among(word, PROPERTIES))
		return false;
	/* PWD by itself is the working folder. */
	if (secrecy_of_name(variable, strlen(variable)) >=
	    (is_among(word, AMBIGUOUS_WORDS) ? SECRECY_POSSIBLE : SECRECY_CERTAIN))
		return true;
	for (struct word before; word.length; word = before) {
		before = take_last(&rest);
		if (is_certain(before, word))
			return true;
	}
	return false;
}
