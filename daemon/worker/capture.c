#include "daemon/worker/capture.h"

#include "common/secrets.h"

enum { CONTEXT_BYTES = 4096 }; /* A private key of 4096 bits fits into this. */
enum { RECENT_BYTES = 64 << 10 };

static size_t at_most(size_t value, size_t limit)
{
	return value < limit ? value : limit;
}

void capture_add(struct capture *capture, const char *bytes, size_t length)
{
	size_t to_head = at_most(length, capture->limit - capture->head.len);
	size_t to_tail = at_most(length - to_head, capture->limit);

	capture->total += length;
	if (to_head)
		buf_add(&capture->head, bytes, to_head);
	if (to_tail)
		buf_add(&capture->tail, bytes + length - to_tail, to_tail);
	if (capture->tail.len > 4 * capture->limit)
		buf_consume(&capture->tail, capture->tail.len - capture->limit);
}

static bool is_part_of_any(const struct strv *secrets, const char *bytes, size_t length)
{
	STRV_EACH(secret, secrets)
		if (memmem(secret, strlen(secret), bytes, length))
			return true;
	return false;
}

/*
 * Adds the bytes from `from` to `to`, masked. A cut may separate a secret from the name or prefix that gives it away,
 * so the bytes around the cut are searched too.
 */
static void add_masked_part(struct buf *part, const struct capture *capture, const struct buf *kept, size_t from,
			    size_t to, const struct strv *secrets)
{
	size_t start = from - at_most(from, CONTEXT_BYTES), end = at_most(to + CONTEXT_BYTES, kept->len);
	SCOPED(secret_spans) struct secret_spans spans = { 0 };

	if (to - from < kept->len && !capture->is_answer) {
		SCOPED(buf) struct buf around = { 0 };
		size_t count = 0;

		buf_add(&around, kept->data + start, end - start);
		spans = secret_search(around.data, around.len, TEXT_PRINTED);
		/* If the search has found only part of a known secret, masking it would hide the rest from us. */
		for (size_t i = 0; i < spans.count; i++) {
			struct secret_span span = { .at = start + spans.items[i].at, .length = spans.items[i].length };

			if (!is_part_of_any(secrets, kept->data + span.at, span.length))
				spans.items[count++] = span;
		}
		spans.count = count;
	}
	secrets_add_masked(part, kept->data, from, to, &spans);
	if (capture->is_answer)
		secrets_mask_known(secrets, part);
	else
		secrets_mask(secrets, part);
}

char *capture_text(const struct capture *capture, size_t limit, const struct strv *secrets)
{
	SCOPED(buf) struct buf kept = { 0 };
	SCOPED(buf) struct buf head = { 0 };
	SCOPED(buf) struct buf tail = { 0 };
	struct buf text = { 0 };
	bool is_cut = capture->total > limit;

	buf_add(&kept, capture->head.data, capture->head.len);
	buf_add(&kept, capture->tail.data, capture->tail.len);
	/* More of the end is kept than of the start, since that is where a crash is explained. */
	size_t head_end = is_cut ? limit / 4 : kept.len;

	add_masked_part(&head, capture, &kept, 0, head_end, secrets);
	if (is_cut) {
		add_masked_part(&tail, capture, &kept, kept.len - (limit - head_end), kept.len, secrets);
		secrets_trim_end(secrets, &head);
		secrets_trim_start(secrets, &tail);
		buf_printf(&head, "\n[... %zu bytes cut ...]\n", capture->total - limit);
		buf_add(&head, tail.data, tail.len);
	}
	text_add_utf8(&text, head.data, head.len);
	return buf_take(&text);
}

void capture_drop(struct capture *capture)
{
	buf_drop(&capture->head);
	buf_drop(&capture->tail);
	capture->total = 0;
}

char *bounded_text(const char *text, size_t limit, const struct strv *secrets)
{
	SCOPED(capture) struct capture capture = { .limit = limit };

	if (!text)
		return NULL;
	capture_add(&capture, text, strlen(text));
	return capture_text(&capture, limit, secrets);
}

static void recent_add(struct recent *recent, const char *bytes, size_t length)
{
	recent->end += length;
	buf_add(&recent->bytes, bytes, length);
	if (recent->bytes.len > 4UL * RECENT_BYTES)
		buf_consume(&recent->bytes, recent->bytes.len - RECENT_BYTES);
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
	size_t oldest = recent->end > RECENT_BYTES ? recent->end - RECENT_BYTES : 0;
	size_t from = *position > oldest ? *position : at_most(oldest, end);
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

static struct capture take_open(struct segments *segments)
{
	struct capture taken = segments->open;

	segments->open = (struct capture){ .limit = taken.limit };
	return taken;
}

static void add_to_open(struct segments *segments, const char *bytes, size_t length)
{
	capture_add(&segments->open, bytes, length);
	if (segments->copy)
		recent_add(segments->copy, bytes, length);
}

void segments_add(struct segments *segments, const char *bytes, size_t length)
{
	struct buf *data = &segments->undecided;
	size_t marker_length = strlen(segments->marker), at = 0;

	buf_add(data, bytes, length);
	for (const char *found; (found = memmem(data->data + at, data->len - at, segments->marker, marker_length));) {
		add_to_open(segments, data->data + at, (size_t)(found - data->data) - at);
		if (segments->copy)
			segments->copy->test_begins = segments->copy->end;
		*ARRAY_PUSH(segments->closed, segments->closed_count) = take_open(segments);
		at = (size_t)(found - data->data) + marker_length;
	}
	size_t decided = data->len - at_most(data->len - at, marker_length - 1);

	while (decided < data->len && data->data[decided] != *segments->marker)
		decided++;
	add_to_open(segments, data->data + at, decided - at);
	buf_consume(data, decided);
}

struct capture segments_take(struct segments *segments)
{
	if (segments->taken == segments->closed_count) {
		capture_add(&segments->open, segments->undecided.data, segments->undecided.len);
		buf_truncate(&segments->undecided, 0);
		return take_open(segments);
	}
	struct capture taken = segments->closed[segments->taken++];

	if (segments->taken == segments->closed_count)
		segments->taken = segments->closed_count = 0;
	return taken;
}

void segments_drop(struct segments *segments)
{
	for (size_t i = segments->taken; i < segments->closed_count; i++)
		capture_drop(&segments->closed[i]);
	free(segments->closed);
	capture_drop(&segments->open);
	buf_drop(&segments->undecided);
}
