#include "daemon/report/page_text.h"

#include <sha2.h>
#include <zlib.h>

#include "common/embed.h"
#include "common/text.h"
#include "daemon/loop/masking.h"

EMBED_FILE(PAGE_HTML, "daemon/report/page/page.html");

#define STYLE(name) EMBED_FILE(STYLE_##name, "daemon/report/page/" #name ".css");
#define SCRIPT(name) EMBED_FILE(SCRIPT_##name, "daemon/report/page/" #name ".js");
#include "daemon/report/page/files.def"
#undef STYLE
#undef SCRIPT

enum { MOST_PLAIN_TEXT = 256 << 10 };

struct page_code {
	struct buf style, script;
};

static struct page_code join_files(void)
{
	struct page_code code = { 0 };

#define STYLE(name) buf_puts(&code.style, STYLE_##name);
#define SCRIPT(name) buf_puts(&code.script, SCRIPT_##name);
#include "daemon/report/page/files.def"
	return code;
}

static void page_code_drop(struct page_code *code)
{
	buf_drop(&code->style);
	buf_drop(&code->script);
}

static void add_base64(struct buf *out, const uint8_t *bytes, size_t length)
{
	static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

	for (size_t at = 0; at < length; at += 3) {
		size_t left = length - at;
		unsigned bits = bytes[at] << 16 | (left > 1 ? bytes[at + 1] << 8 : 0) | (left > 2 ? bytes[at + 2] : 0);
		char group[4] = "====";

		for (size_t i = 0; i < sizeof group && i <= left; i++)
			group[i] = digits[bits >> (18 - 6 * i) & 63];
		buf_add(out, group, sizeof group);
	}
}

static void add_hash(struct buf *policy, const char *directive, const struct buf *text)
{
	uint8_t digest[SHA256_DIGEST_LENGTH];
	SHA2_CTX context;

	SHA256Init(&context);
	SHA256Update(&context, (const uint8_t *)buf_str(text), text->len);
	SHA256Final(digest, &context);
	buf_printf(policy, "; %s 'sha256-", directive);
	add_base64(policy, digest, sizeof digest);
	buf_putc(policy, '\'');
}

char *page_policy(bool is_live)
{
	SCOPED(page_code) struct page_code code = join_files();
	struct buf policy = { 0 };

	buf_puts(&policy, "default-src 'none'");
	add_hash(&policy, "script-src", &code.script);
	add_hash(&policy, "style-src", &code.style);
	buf_printf(&policy, "%s; img-src data:; base-uri 'none'; form-action 'none'",
		   is_live ? "; connect-src 'self'" : "");
	return buf_take(&policy);
}

void page_write(const char *data, struct buf *out)
{
	SCOPED(page_code) struct page_code code = join_files();
	SCOPED(str) char *policy = page_policy(!data);
	const char *const fillings[][2] = { { "{{policy}}", policy },
					    { "{{style}}", code.style.data },
					    { "{{script}}", code.script.data },
					    { "{{data}}", data } };
	const char *rest = PAGE_HTML;

	for (const char *mark; (mark = strstr(rest, "{{")); rest = strstr(mark, "}}") + 2) {
		buf_add(out, rest, (size_t)(mark - rest));
		for (size_t i = 0; i < ARRAY_LEN(fillings); i++)
			if (str_starts(mark, fillings[i][0]))
				buf_puts(out, fillings[i][1]);
	}
	buf_puts(out, rest);
}

void page_add_part(struct buf *data, const char *name, struct buf *json)
{
	mask_json(json);
	uLongf size = compressBound(json->len);
	SCOPED(mem) Bytef *packed = xrealloc(NULL, size);

	/* With that much room, it can fail only for lack of memory. */
	if (compress(packed, &size, (const Bytef *)buf_str(json), json->len) != Z_OK)
		abort();
	buf_printf(data, "<script type=\"application/zlib\" data-part=\"%s\">", name);
	add_base64(data, packed, size);
	buf_puts(data, "</script>\n");
}

void page_add_plain_text(struct buf *data, struct buf *text)
{
	mask_text(text);
	if (text->len > MOST_PLAIN_TEXT) {
		const char *line_end = memrchr(text->data, '\n', MOST_PLAIN_TEXT);

		buf_truncate(text, line_end ? (size_t)(line_end - text->data) : 0);
		buf_puts(text, "\n\nThe rest is left out here. `--format md` gives all of it.\n");
	}
	buf_puts(data, "<noscript><p>Scripts are off, so this is the report as plain text.</p><pre>");
	for (const char *at = buf_str(text); *at; at++) {
		if (*at == '<' || *at == '&')
			buf_puts(data, *at == '<' ? "&lt;" : "&amp;");
		else
			buf_putc(data, *at);
	}
	buf_puts(data, "</pre></noscript>\n");
}
