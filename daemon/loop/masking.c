#include "daemon/loop/masking.h"

#include <stdatomic.h>

#include "common/hash.h"
#include "common/index.h"
#include "common/secrets.h"
#include "common/spelling.h"
#include "proto/commands.h"
#include "proto/option_secrets.h"

enum { KEY_BYTES = 4, BUCKET_BITS = 14, SHORT_ANCHORS = 1 << BUCKET_BITS };

/* One form of a secret, such as its base64. Its anchor (spelling.h) survives any escaping, so we search for that. */
struct form {
	struct form *next;
	struct anchor anchor;
	char mask[24], text[];
};

/*
 * Forms are hashed by the first bytes of their anchors, so that many secrets cost no more to search for than one. Those
 * with shorter anchors are in the last bucket. Forms are only added, so other threads need no lock.
 */
static struct form *_Atomic buckets[SHORT_ANCHORS + 1];
static atomic_bool knows_any;
static struct string_index numbers; /* for each secret, the number in its mask */

struct found {
	const struct form **forms;
	size_t count;
};

static size_t bucket_of(const char *bytes)
{
	uint32_t key;

	memcpy(&key, bytes, KEY_BYTES);
	return (key * 2654435761U) >> (32 - BUCKET_BITS);
}

static void add_form(const char *text, const char *mask)
{
	struct form *form = xcalloc(1, sizeof *form + strlen(text) + 1);

	memcpy(form->text, text, strlen(text) + 1);
	str_copy(form->mask, sizeof form->mask, mask);
	form->anchor = spelling_anchor(text);
	size_t bucket = form->anchor.length < KEY_BYTES ? SHORT_ANCHORS : bucket_of(text + form->anchor.at);

	form->next = buckets[bucket];
	buckets[bucket] = form;
	knows_any = true;
}

static void add_secret(const char *secret, size_t number)
{
	SCOPED(strv) struct strv texts = { 0 };
	SCOPED(str) char *mask = xasprintf(SECRET_MASK "%.0zu", number > 1 ? number : 0);

	*string_index_at(&numbers, secret) = number;
	secret_forms(secret, &texts);
	STRV_EACH(text, &texts)
		add_form(text, mask);
}

cJSON *masking_export(void)
{
	cJSON *known = cJSON_CreateArray();

	for (size_t i = 0; knows_any && i < ARRAY_LEN(buckets); i++) {
		for (const struct form *form = buckets[i]; form; form = form->next) {
			cJSON *entry = json_push_object(known);

			json_set_str(entry, "text", form->text);
			json_set_str(entry, "mask", form->mask);
		}
	}
	return known;
}

void masking_import(const cJSON *known)
{
	JSON_EACH(entry, known)
		add_form(json_str(entry, "text"), json_str(entry, "mask"));
}

void masking_learn(const struct strv *secrets)
{
	SCOPED(mem) bool *is_taken = xcalloc(secrets->count + 1, sizeof *is_taken);
	size_t number = 1;

	STRV_EACH(secret, secrets)
		if (string_index_get(&numbers, secret) <= secrets->count)
			is_taken[string_index_get(&numbers, secret)] = true;
	STRV_EACH(secret, secrets) {
		if (string_index_get(&numbers, secret))
			continue;
		while (is_taken[number])
			number++;
		add_secret(secret, number++);
	}
}

void masking_learn_from(const struct strv *env)
{
	SCOPED(strv) struct strv secrets = { 0 };

	secrets_of(env, &secrets);
	masking_learn(&secrets);
}

void masking_learn_from_params(const cJSON *params)
{
	SCOPED(strv) struct strv env = { 0 };
	SCOPED(strv) struct strv secrets = { 0 };

	json_to_strv(json_get(params, "environment"), &env);
	secrets_of(&env, &secrets);
	secrets_of_options(params, &secrets);
	masking_learn(&secrets);
}

void masking_close(void)
{
	for (size_t i = 0; knows_any && i < ARRAY_LEN(buckets); i++) {
		struct form *first = atomic_exchange(&buckets[i], NULL);

		LIST_EACH(form, first)
			free(form);
	}
	string_index_drop(&numbers);
}

/* Keeps the longest form first, since one secret may contain another. */
static void add_found(struct found *found, const struct form *form)
{
	for (size_t i = 0; i < found->count; i++)
		if (found->forms[i] == form)
			return;
	const struct form **at = ARRAY_PUSH(found->forms, found->count);

	for (; at > found->forms && strlen(at[-1]->text) < strlen(form->text); at--)
		*at = at[-1];
	*at = form;
}

static void find_anchors(const struct buf *text, struct found *found)
{
	if (!knows_any || !text->len)
		return;
	for (const struct form *form = buckets[SHORT_ANCHORS]; form; form = form->next)
		if (memmem(text->data, text->len, form->text + form->anchor.at, form->anchor.length))
			add_found(found, form);
	for (size_t at = 0; at + KEY_BYTES <= text->len; at++)
		for (const struct form *form = buckets[bucket_of(text->data + at)]; form; form = form->next)
			if (!strncmp(text->data + at, form->text + form->anchor.at, form->anchor.length))
				add_found(found, form);
}

/* An unknown secret has no number, so a few digits of its hash keep apart ids that differ only in it. */
static void add_mask_with_hash(struct buf *out, const char *secret, size_t length)
{
	SCOPED(buf) struct buf unescaped = { 0 };

	for (size_t i = 0; i < length; i++)
		if (secret[i] != '\\')
			buf_putc(&unescaped, secret[i]);
	buf_printf(out, SECRET_MASK "0%.5s", sha256_of(unescaped.data, unescaped.len).hex);
}

static void mask_unknown(struct buf *text)
{
	SCOPED(secret_spans) struct secret_spans spans = secret_search(text->data, text->len, TEXT_PRINTED);
	struct buf masked = { 0 };
	size_t copied = 0;

	if (!spans.count)
		return;
	ARRAY_EACH(span, spans.items, spans.count) {
		buf_add(&masked, text->data + copied, span->at - copied);
		add_mask_with_hash(&masked, text->data + span->at, span->length);
		copied = span->at + span->length;
	}
	buf_add(&masked, text->data + copied, text->len - copied);
	buf_replace(text, masked);
}

static bool has_unknown(const struct buf *text)
{
	SCOPED(secret_spans) struct secret_spans spans = secret_search(text->data, text->len, TEXT_PRINTED);

	return spans.count;
}

static void mask_found(const struct found *found, struct buf *text)
{
	for (size_t i = 0; i < found->count; i++)
		spellings_replace(found->forms[i]->text, text, found->forms[i]->mask);
}

static void mask_known(struct buf *text)
{
	struct found found = { 0 };

	find_anchors(text, &found);
	mask_found(&found, text);
	free(found.forms);
}

void mask_text(struct buf *text)
{
	mask_known(text);
	mask_unknown(text);
}

void mask_text_to_store(struct buf *text)
{
	mask_known(text);
	secrets_mask(&(struct strv){ 0 }, text);
}

char *masked_copy(const char *text)
{
	struct buf copy = { 0 };

	buf_puts(&copy, text);
	mask_text(&copy);
	return buf_take(&copy);
}

/* Our own keys and enum values stay unmasked, even if a password is the same word. `key` tracks the latest key. */
static bool is_own_keyword(const char *string, const char *end, char key[static 16])
{
	size_t letters = strspn(string + 1, "abcdefghijklmnopqrstuvwxyz_");
	bool is_word = string + letters + 2 == end;

	if (*end == ':')
		snprintf(key, 16, "%.*s", (int)letters, string + 1);
	return is_word && (*end == ':' || is_choice("outcome|state|type|kind|format", key));
}

static void add_masked_string(const struct found *found, const char *string, size_t length, struct buf *out)
{
	SCOPED(json) cJSON *value = cJSON_ParseWithLength(string, length);
	SCOPED(buf) struct buf text = { 0 };

	buf_puts(&text, cJSON_GetStringValue(value));
	mask_found(found, &text);
	mask_unknown(&text);
	SCOPED(json) cJSON *masked = cJSON_CreateStringReference(buf_str(&text));

	json_print(out, masked);
}

void mask_json(struct buf *json)
{
	struct found found = { 0 };
	struct buf masked = { 0 };
	char key[16] = "";

	find_anchors(json, &found);
	if (!found.count && !has_unknown(json))
		return;
	const char *at = json->data;

	for (const char *string, *end; (string = strchr(at, '"')) && *(end = json_string_end(string + 1)) == '"';
	     at = end + 1) {
		buf_add(&masked, at, (size_t)(string - at));
		if (is_own_keyword(string, end + 1, key))
			buf_add(&masked, string, (size_t)(end + 1 - string));
		else
			add_masked_string(&found, string, (size_t)(end + 1 - string), &masked);
	}
	buf_puts(&masked, at);
	buf_replace(json, masked);
	free(found.forms);
}
