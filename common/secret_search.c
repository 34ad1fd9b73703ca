/* Finds secrets in text, by the name in front of them or by their shape. */
#include "common/secrets.h"

enum {
	LONGEST_NAME = 64,
	/* A value of this length counts as a secret without being examined, which keeps the search linear. */
	LONGEST_EXAMINED = 256,
	SHORTEST_RANDOM = 12,
	SHORTEST_KEY_LINE = 20,
	LONGEST_GAP_IN_KEY = 120,
	HUGGING_FACE_LENGTH = 34,
};

#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define UPPER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define DIGITS "0123456789"
#define ALPHANUMERIC LOWER UPPER DIGITS

struct search {
	const char *text;
	const char *found_until; /* the end of the last secret */
	enum text_origin origin;
	struct secret_spans spans;
};

/* Records a secret, and returns `end`. Like this, each take_ function returns where the search goes on. */
static const char *add_span(struct search *search, const char *start, const char *end)
{
	if (start >= search->found_until) {
		*ARRAY_PUSH(search->spans.items, search->spans.count) =
			(struct secret_span){ .at = (size_t)(start - search->text), .length = (size_t)(end - start) };
		search->found_until = end;
	}
	return end;
}

static bool is_alphanumeric(char c)
{
	return isascii(c) && isalnum(c);
}

static bool is_one_of(char c, const char *set)
{
	return c && strchr(set, c);
}

/* What follows `prefix` in `text`, or NULL. Markdown puts a backslash before an underscore. */
static const char *after(const char *text, const char *prefix)
{
	for (; *prefix; prefix++, text++) {
		text += *prefix == '_' && *text == '\\';
		if (*text != *prefix)
			return NULL;
	}
	return text;
}

static size_t count_of(const char *start, const char *end, int (*is_of_class)(int))
{
	size_t count = 0;

	for (; start < end; start++)
		count += is_of_class((unsigned char)*start) != 0;
	return count;
}

static size_t longest_run(const char *start, const char *end)
{
	size_t longest = 0;

	for (size_t run = 0; start < end; start++) {
		run = is_alphanumeric(*start) ? run + 1 : 0;
		longest = run > longest ? run : longest;
	}
	return longest;
}

/* Tokens that are recognised by their shape: a known prefix, and then the rest. */

static const struct shape {
	const char *prefixes[7]; /* up to the first NULL */
	const char *others;      /* what the rest may have beside letters and digits */
	size_t shortest;         /* of the rest */
	size_t shortest_run;     /* of letters and digits in the rest */
	bool is_ambiguous;       /* Ordinary names have this prefix too: hf_Bert, task-list. */
} SHAPES[] = {
	{ .prefixes = { "ghp_", "gho_", "ghu_", "ghs_", "ghr_" }, .others = "", .shortest = 16 },
	{ .prefixes = { "glpat-", "glptt-", "glrt-", "gldt-", "glcbt-" },
	  .others = "_-.",
	  .shortest = 16,
	  .shortest_run = 6 },
	{ .prefixes = { "xoxb-", "xoxp-", "xoxa-", "xoxr-", "xoxs-", "xapp-" },
	  .others = "-",
	  .shortest = 16,
	  .shortest_run = 8 },
	{ .prefixes = { "hf_", "AKIA", "ASIA", "sk_live_", "rk_live_" },
	  .others = "",
	  .shortest = 16,
	  .is_ambiguous = true },
	{ .prefixes = { "npm_", "gsk_" }, .others = "", .shortest = 30, .is_ambiguous = true },
	{ .prefixes = { "sk_test_" }, .others = "", .shortest = 24, .is_ambiguous = true },
	{ .prefixes = { "github_pat_" }, .others = "_", .shortest = 22, .shortest_run = 16 },
	{ .prefixes = { "sk-" }, .others = "_-", .shortest = 20, .shortest_run = 16, .is_ambiguous = true },
	{ .prefixes = { "AIza" }, .others = "_-", .shortest = 35, .is_ambiguous = true },
	{ .prefixes = { "ya29.", "pypi-AgE" }, .others = "_-", .shortest = 30 },
	{ .prefixes = { "nvapi-" }, .others = "_-", .shortest = 30, .shortest_run = 12 },
	{ .prefixes = { "dckr_pat_" }, .others = "_-", .shortest = 20 },
	{ .prefixes = { "hooks.slack.com/services/" }, .others = "/", .shortest = 24 },
};

/* Whether any prefix begins with these two bytes. This rules out nearly all text with one lookup. */
static bool begins_shape[128][128];

__attribute__((constructor)) static void index_shapes(void)
{
	ARRAY_EACH(shape, SHAPES, ARRAY_LEN(SHAPES))
		for (const char *const *prefix = shape->prefixes; *prefix; prefix++)
			begins_shape[(uint8_t)(*prefix)[0]][(uint8_t)(*prefix)[1]] = true;
}

static const char *end_of_token(const char *at, const char *others, size_t limit)
{
	for (; limit &&
	       (is_alphanumeric(*at) || is_one_of(*at, others) || (*at == '\\' && at[1] == '_' && strchr(others, '_')));
	     limit--)
		at++;
	return at;
}

/* A word also begins after an escape, such as \n, %20 or the code for a colour. */
static bool begins_word(const struct search *search, const char *at)
{
	size_t before = (size_t)(at - search->text);

	return !before || !is_alphanumeric(at[-1]) || (before >= 2 && at[-2] == '\\') ||
	       (before >= 3 && (at[-3] == '%' || (at[-1] == 'm' && isdigit((unsigned char)at[-2]))));
}

/* Tells the name of a model, such as hf_DistilBertForQuestionAnswering, from a Hugging Face token. */
static bool reads_as_name(const char *start, const char *end)
{
	size_t length = (size_t)(end - start), in_words = 0;

	if (count_of(start, end, islower) == length)
		return length < 30;
	for (const char *at = start; at < end; at++) {
		size_t small = isupper((unsigned char)*at) ? strspn(at + 1, LOWER) : 0;

		in_words += small >= 2 && small <= 14 ? small + 1 : 0;
	}
	/* Random letters often read as words, but then half of them are capitals. */
	return 2 * in_words >= length && (length < HUGGING_FACE_LENGTH || 4 * count_of(start, end, isupper) <= length);
}

static const char *take_shape(struct search *search, const char *at)
{
	ARRAY_EACH(shape, SHAPES, ARRAY_LEN(SHAPES)) {
		const char *rest = NULL;

		for (const char *const *prefix = shape->prefixes; *prefix && !rest; prefix++)
			rest = after(at, *prefix);

		if (!rest || (shape->is_ambiguous && !begins_word(search, at)))
			continue;
		const char *end = end_of_token(rest, shape->others, LONGEST_EXAMINED);

		/* pytest shortens a long value to its two ends, with three dots between. */
		if (!shape->is_ambiguous && end - rest >= 4 && after(end, "...") && is_alphanumeric(end[3]))
			return add_span(search, at, end_of_token(end + 3, shape->others, SIZE_MAX));
		if ((size_t)(end - rest) >= shape->shortest && longest_run(rest, end) >= shape->shortest_run &&
		    !(after(at, "hf_") && reads_as_name(rest, end)))
			return add_span(search, at, end_of_token(end, shape->others, SIZE_MAX));
	}
	return NULL;
}

/* A JSON web token has three parts with dots between, and "eyJ" is how base64 begins a JSON object. */
static const char *take_web_token(struct search *search, const char *at)
{
	const char *end = end_of_token(at, "_-", SIZE_MAX);

	if (end - at < 10 || !after(end, ".ey"))
		return end;
	end = end_of_token(end + 1, "_-", SIZE_MAX);
	return add_span(search, at, *end == '.' ? end_of_token(end + 1, "_-", SIZE_MAX) : end);
}

/* The lines of a private key are found one by one, since a log may put a time or a mark in front of each. */
static const char *take_private_key(struct search *search, const char *label)
{
	const char *at = label + strspn(label, UPPER DIGITS " "), *last = at;

	if (!memmem(label, (size_t)(at - label), "PRIVATE KEY", strlen("PRIVATE KEY")))
		return NULL;
	while (*at && at - last < LONGEST_GAP_IN_KEY && !after(at, "-----END") && !after(at, "-----BEGIN")) {
		const char *end = at + strspn(at, ALPHANUMERIC "+/=");

		if (end == at) {
			at += *at == '\\' && is_one_of(at[1], "nr") ? 2 : 1;
			continue;
		}
		const char *next = end + strspn(end, "\\nr \r\n");

		if (end - at >= SHORTEST_KEY_LINE || (end - at >= 4 && (end[-1] == '=' || after(next, "-----END"))))
			last = add_span(search, at, end);
		at = end;
	}
	return last;
}

/* Secrets that are recognised by the name in front of them. */

/* How much a value must look like a secret to be taken for one. */
enum evidence { ANY_VALUE, NO_PLAIN_WORD, RANDOM_VALUE };

static const char *skip_quote(const char *at)
{
	static const char *const quotes[] = { "\"", "'", "\\\"", "\\'", "&quot;", "&apos;", "&#39;", "&#x27;" };

	for (size_t i = 0; is_one_of(*at, "\"'\\&") && i < ARRAY_LEN(quotes); i++)
		if (after(at, quotes[i]))
			return after(at, quotes[i]);
	return at;
}

static const char *end_of_value(const char *at, const char *delimiters, size_t limit)
{
	for (; limit && (unsigned char)*at > ' ' && (!strchr(delimiters, *at) || after(at, "\\_")); limit--)
		at++;
	return at;
}

static bool is_plain_word(const char *start, const char *end)
{
	size_t length = (size_t)(end - start);

	/* A usage message has `--api-token API_TOKEN`. */
	return strspn(start, UPPER "_\\") >= length ||
	       (length < 16 && isalpha((unsigned char)*start) && 1 + strspn(start + 1, LOWER ".:") >= length);
}

static bool looks_random(const char *start, const char *end)
{
	return end - start >= SHORTEST_RANDOM && longest_run(start, end) >= 8 && count_of(start, end, isdigit) >= 2 &&
	       count_of(start, end, isalpha) && start + strspn(start, ALPHANUMERIC "_-+/=\\%:") >= end;
}

static const char *take_value(struct search *search, const char *start, enum evidence needed, const char *delimiters)
{
	/* It is masked already, or it stands for a value that the shell or a format will put there. */
	if (is_one_of(*start, "*${<`") || after(start, "%s") || after(start, "%("))
		return NULL;
	delimiters = search->origin == TEXT_PRINTED ? "\"'`\\<>&,;|()[]{}" : delimiters;
	const char *end = end_of_value(start, delimiters, LONGEST_EXAMINED);

	if (end - start == LONGEST_EXAMINED)
		return add_span(search, start, end_of_value(end, delimiters, SIZE_MAX));
	/* In source code, a bracket after it makes it a call or a look-up. */
	if (end - start < SHORTEST_SECRET || (needed != ANY_VALUE && is_one_of(*end, "([")) ||
	    (needed == NO_PLAIN_WORD && is_plain_word(start, end)) ||
	    (needed == RANDOM_VALUE && !looks_random(start, end)))
		return NULL;
	return add_span(search, start, end);
}

/* The name in front of a separator, without the quote that may close it. */
struct name {
	const char *text;
	size_t length;
	bool is_quoted;
};

static struct name name_before(const struct search *search, const char *separator)
{
	const char *end = separator;

	size_t longest = end == search->text         ? 0
			 : end[-1] == ';'            ? strlen("&quot;")
			 : is_one_of(end[-1], "\"'") ? 2
						     : 0;

	for (size_t back = 1; back <= longest && back <= (size_t)(separator - search->text); back++)
		if (skip_quote(separator - back) == separator)
			end = separator - back;
	const char *start = end;

	while (start > search->text && end - start < LONGEST_NAME &&
	       (is_alphanumeric(start[-1]) || start[-1] == '_' || start[-1] == '-' || after(start - 1, "\\_")))
		start--;
	/* The letter of an escape such as \n is no part of it. */
	start += start > search->text && start < end && start[-1] == '\\' && is_one_of(*start, "nrt");
	return (struct name){ .text = start, .length = (size_t)(end - start), .is_quoted = end != separator };
}

static bool name_ends(struct name name, const char *ending)
{
	return name.length >= strlen(ending) &&
	       !strncasecmp(name.text + name.length - strlen(ending), ending, strlen(ending));
}

/* What follows the scheme of an Authorization header, or NULL. */
static const char *after_scheme(const char *at)
{
	static const char *const schemes[] = { "Bearer ", "Basic ", "Token ", "Negotiate ", "ApiKey ", "Bearer%20" };

	for (size_t i = 0; i < ARRAY_LEN(schemes); i++)
		if (!strncasecmp(at, schemes[i], strlen(schemes[i])))
			return at + strlen(schemes[i]) + strspn(at + strlen(schemes[i]), " ");
	return NULL;
}

static const char *take_cookies(struct search *search, const char *at)
{
	const char *taken = NULL;

	for (const char *sign; *(sign = end_of_token(at, "_-.", LONGEST_NAME)) == '=';) {
		bool is_attribute = !strncasecmp(at, "path=", 5) || !strncasecmp(at, "domain=", 7) ||
				    !strncasecmp(at, "max-age=", 8);
		const char *end = is_attribute ? NULL : take_value(search, sign + 1, NO_PLAIN_WORD, "\"';");

		taken = at = end ? end : end_of_value(sign + 1, "\"';", LONGEST_EXAMINED);
		if (*at != ';')
			break;
		at += 1 + strspn(at + 1, " ");
	}
	return taken;
}

/* In a command, a value in quotes goes on to the closing one, and may have blanks. */
static const char *take_setting(struct search *search, const char *start, const char *delimiters)
{
	const char *end = is_one_of(start[-1], "\"'") && !is_one_of(*start, "*$") ? strchr(start, start[-1]) : NULL;

	if (end)
		return end - start >= SHORTEST_SECRET ? add_span(search, start, end) : NULL;
	return take_value(search, start, ANY_VALUE, delimiters);
}

static const char *take_option_value(struct search *search, struct name name, const char *value, enum evidence printed)
{
	enum secrecy secrecy = secrecy_of_name(name.text, name.length);

	if (secrecy != SECRECY_CERTAIN)
		return secrecy ? take_value(search, skip_quote(value), RANDOM_VALUE, "\"';&|") : NULL;
	if (search->origin == TEXT_PRINTED)
		return take_value(search, skip_quote(value), printed, NULL);
	if (search->origin == TEXT_ARGUMENT && name.text == search->text)
		return strlen(value) >= SHORTEST_SECRET && !after(value, "***")
			       ? add_span(search, value, value + strlen(value))
			       : NULL;
	return take_setting(search, skip_quote(value), "\"';&|");
}

/* Finds the value in `--password X`, or in `'--password', 'X'` in a printed list. */
static const char *take_second_word(struct search *search, const char *dashes)
{
	const char *end = end_of_token(dashes, "_-", LONGEST_NAME), *value = skip_quote(end);
	struct name name = { .text = dashes, .length = (size_t)(end - dashes) };

	value += value != end && *value == ',';
	value += strspn(value, " ");
	if (value == skip_quote(end) || !secrecy_of_name(name.text, name.length) ||
	    secret_name_is_switch(name.text, name.length))
		return NULL;
	const char *start = skip_quote(value);
	size_t length = (size_t)(end_of_value(start, "\"'", LONGEST_EXAMINED) - start);

	/* The option was a switch after all if another option, or the path of a test, comes next. */
	if (!length || is_one_of(*start, "-/.") || start[length - 1] == '/' || memmem(start, length, ".py", 3) ||
	    after(start, "test/") || after(start, "tests/"))
		return NULL;
	return take_option_value(search, name, value, NO_PLAIN_WORD);
}

/* Finds the password in `curl -u name:password`. */
static const char *take_login(struct search *search, const char *at)
{
	const char *user = after(at, "-u ") ? at + 3 : after(at, "--user") && is_one_of(at[6], " =") ? at + 7 : NULL;
	const char *colon = user ? end_of_token(skip_quote(user), "_-.@", LONGEST_NAME) : NULL;

	/* A container's `--user name:group` has no password. */
	return colon && *colon == ':' && colon[1] != ':' && colon[1] != '/'
		       ? take_value(search, colon + 1, NO_PLAIN_WORD, "\"';&|")
		       : NULL;
}

static const char *take_url_password(struct search *search, const char *authority)
{
	const char *end = end_of_value(authority, search->origin == TEXT_PRINTED ? "/\"'<>\\" : "/", SIZE_MAX);
	const char *at_sign = memrchr(authority, '@', (size_t)(end - authority));
	const char *colon = at_sign ? memchr(authority, ':', (size_t)(at_sign - authority)) : NULL;

	if (!colon)
		return at_sign && looks_random(authority, at_sign) ? add_span(search, authority, at_sign) : NULL;
	return at_sign - colon > SHORTEST_SECRET && !is_one_of(colon[1], "*${") && !after(colon, ":password@")
		       ? add_span(search, colon + 1, at_sign)
		       : NULL;
}

/* Finds the value of a header, a URL's parameter, an assignment or a member of a printed dictionary. */
static const char *take_named(struct search *search, const char *separator)
{
	struct name name = name_before(search, separator);
	const char *value = separator + 1;

	if (name.length < 3 || *value == *separator)
		return NULL;
	if (*separator == '=' && after(name.text, "--"))
		return take_option_value(search, name, value, strspn(value, UPPER "_") > 4 ? NO_PLAIN_WORD : ANY_VALUE);
	bool is_parameter =
		*separator == '=' && name.text > search->text &&
		(is_one_of(name.text[-1], "?&") || (name.text - search->text >= 5 && after(name.text - 5, "&amp;")));
	enum secrecy secrecy = is_parameter && (name_ends(name, "signature") || name_ends(name, "sig"))
				       ? SECRECY_POSSIBLE
				       : secrecy_of_name(name.text, name.length);

	if (!secrecy || after(name.text, "test_"))
		return NULL;
	value += *separator == ':' ? strspn(value, " ") : 0;
	const char *start = skip_quote(value), *credential = after_scheme(start);
	bool is_setting = search->origin != TEXT_PRINTED, is_quoted = start != value;

	if (credential)
		return take_value(search, credential, name_ends(name, "authorization") ? ANY_VALUE : NO_PLAIN_WORD,
				  "\"',;");
	if (name_ends(name, "cookie"))
		return take_cookies(search, start);
	bool is_variable = !count_of(name.text, name.text + name.length, islower);
	bool is_header = *separator == ':' && isupper((unsigned char)*name.text) &&
			 (memchr(name.text, '-', name.length) || name_ends(name, "authorization"));
	bool is_configuration = is_header || is_variable || is_parameter;

	/* A bare `key=` is too common, and is followed by a hash as often as not. */
	if (secrecy == SECRECY_POSSIBLE)
		return is_configuration ? take_value(search, start, RANDOM_VALUE, "\"',;&#") : NULL;
	if (is_setting && (*separator == '=' || is_configuration || name.is_quoted))
		return take_setting(search, start, is_parameter ? "\"'&#" : "\"',;&");
	/* A lexer's tests print `token='while_loop'`, and source code has `password=args.password`. */
	bool is_explicit =
		is_configuration || (is_quoted && !(name.length == strlen("token") && name_ends(name, "token")));

	return take_value(search, start, is_explicit ? NO_PLAIN_WORD : RANDOM_VALUE, "\"',;&");
}

/* Returns NULL if no secret begins at this position. */
static const char *take(struct search *search, const char *at)
{
	const char *end = NULL;

	switch (*at) {
	case ':':
		return after(at, "://") ? take_url_password(search, at + 3) : take_named(search, at);
	case '=':
		return take_named(search, at);
	case '-':
		if (after(at, "-----BEGIN "))
			return take_private_key(search, at + strlen("-----BEGIN "));
		if (at > search->text && (is_alphanumeric(at[-1]) || at[-1] == '-'))
			return NULL;
		end = take_login(search, at);
		return end || at[1] != '-' ? end : take_second_word(search, at);
	case 'B':
		return after(at, "Bearer ") ? take_value(search, at + strlen("Bearer "), RANDOM_VALUE, "\"',;") : NULL;
	case 'e':
		return at[1] == 'y' && at[2] == 'J' && begins_word(search, at) ? take_web_token(search, at) : NULL;
	default:
		return isascii(at[0]) && isascii(at[1]) && begins_shape[(uint8_t)at[0]][(uint8_t)at[1]]
			       ? take_shape(search, at)
			       : NULL;
	}
}

struct secret_spans secret_search(const char *text, size_t length, enum text_origin origin)
{
	struct search search = { .text = text, .found_until = text, .origin = origin };

	for (size_t at = 0; at < length;) {
		const char *end = take(&search, text + at);

		at = end ? (size_t)(end - text) : at + 1;
	}
	return search.spans;
}

void secret_spans_drop(struct secret_spans *spans)
{
	free(spans->items);
	*spans = (struct secret_spans){ 0 };
}
