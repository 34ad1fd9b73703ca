#include "daemon/worker/recent.h"

#include "common/secrets.h"
#include "common/text.h"

enum { KEPT_BYTES = 64 << 10 };

void recent_add(struct recent *recent, const char *bytes, size_t length)
{
	recent->end += length;
	buf_add(&recent->bytes, bytes, length);
	if (recent->bytes.len > 4UL * KEPT_BYTES)
		buf_consume(&recent->bytes, recent->bytes.len - KEPT_BYTES);
}

static size_t unfinished_character(const struct buf *text)
{
	unsigned ignored;

	for (size_t back = 1; back < 4 && back <= text->len; back++)
		if ((unsigned char)text->data[text->len - back] >= 0xC0)
			return utf8_decode(text->data + text->len - back, back, &ignored) ? 0 : back;
	return 0;
}

char *recent_text(const struct recent *recent, size_t *position, size_t end, bool may_go_on, const struct strv *secrets)
{
	size_t oldest = recent->end > KEPT_BYTES ? recent->end - KEPT_BYTES : 0;
	size_t from = *position > oldest ? *position : oldest < end ? oldest : end;
	SCOPED(buf) struct buf raw = { 0 };
	struct buf text = { 0 };

	if (from < end)
		buf_add(&raw, recent->bytes.data + recent->bytes.len - (recent->end - from), end - from);
	secrets_mask(secrets, &raw);
	if (from > *position) {
		secrets_trim_start(secrets, &raw);
		buf_printf(&text, "[... %zu bytes cut ...]\n", from - *position);
	}
	size_t whole = raw.len;

	if (may_go_on)
		secrets_trim_end(secrets, &raw);
	if (may_go_on && raw.len == whole)
		buf_truncate(&raw, whole - unfinished_character(&raw));
	*position = end - (whole - raw.len);
	text_add_utf8(&text, raw.data, raw.len);
	return buf_take(&text);
}
