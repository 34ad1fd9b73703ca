/* python.c - the Python stacks of another process, read from its memory. It knows CPython 3.9 to 3.14. */
#include "daemon/stacks/unwind.h"

enum { OLDEST = 9, FIRST_WITH_OFFSETS = 13, MOST_THREADS = 1024, MOST_FRAMES = 100, LONGEST_TEXT = 1024 };
enum { LENGTH_AT = 16, BYTES_AT = 32, STRING_STATE_AT = 32, FREE_THREADED_AT = 16, LONGEST_LINE_TABLE = 1 << 20 };
enum { OWNED_BY_INTERPRETER = 3, POINTER_TAGS = 7 };

enum member {
	FIRST_INTERPRETER,
	FIRST_THREAD,
	NEXT_THREAD,
	THREAD_FRAME,
	OUTER_FRAME,
	FRAME_CODE,
	FRAME_INSTRUCTION,
	FRAME_OWNER,
	CODE_FILE,
	CODE_NAME,
	CODE_FIRST_LINE,
	CODE_LINES,
	CODE_INSTRUCTIONS,
	MEMBER_COUNT,
};

/*
 * The offset of each member in 64-bit builds, one row for each version from 3.9. From 3.13, _PyRuntime begins with a
 * table of such offsets, and the row says where in that table each one is.
 */
static const unsigned LAYOUTS[][MEMBER_COUNT] = {
	{ 32, 8, 8, 24, 24, 32, 104, 0, 104, 112, 40, 120, 0 },
	{ 32, 8, 8, 24, 24, 32, 96, 0, 104, 112, 40, 120, 0 },
	{ 40, 16, 8, 56, 48, 32, 56, 69, 112, 120, 72, 136, 184 },
	{ 40, 72, 8, 56, 8, 0, 56, 70, 112, 120, 68, 136, 192 },
	{ 40, 72, 168, 184, 232, 240, 248, 264, 280, 288, 312, 304, 344 },
	{ 40, 72, 192, 208, 256, 264, 272, 288, 320, 328, 352, 344, 384 },
};

struct reader {
	const struct snapshot *snapshot;
	int minor;
	uint64_t offsets[MEMBER_COUNT];
};

int python_minor_version(const char *path)
{
	const char *name = strrchr(path, '/');

	name = name ? name + 1 + (str_starts(name, "/lib") ? strlen("lib") : 0) : NULL;
	return name && str_starts(name, "python3.") ? (int)strtol(name + strlen("python3."), NULL, 10) : 0;
}

static uint64_t number_at(const struct reader *reader, uint64_t address, size_t size)
{
	uint64_t number = 0;

	return snapshot_read(reader->snapshot, address, &number, size) ? number : 0;
}

static uint64_t member_of(const struct reader *reader, uint64_t object, enum member member)
{
	return number_at(reader, object + reader->offsets[member], sizeof object);
}

static void add_as_utf8(struct buf *text, unsigned point)
{
	static const unsigned char first_byte[] = { 0, 0xC0, 0xE0, 0xF0 };
	int more = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;

	buf_putc(text, (char)(first_byte[more] | point >> 6 * more));
	while (more--)
		buf_putc(text, (char)(0x80 | (point >> 6 * more & 0x3F)));
}

/* Reads a str object in the compact form of PEP 393, or returns NULL. */
static char *string_at(const struct reader *reader, uint64_t string)
{
	uint64_t length = number_at(reader, string + LENGTH_AT, 8),
		 state = number_at(reader, string + STRING_STATE_AT, 1);
	size_t width = state >> 2 & 7;
	bool is_compact = state & 32, is_ascii = state & 64;
	uint64_t data = string + (reader->minor >= 12 ? (is_ascii ? 40 : 56) : (is_ascii ? 48 : 72));
	unsigned char bytes[4 * LONGEST_TEXT];
	SCOPED(buf) struct buf text = { 0 };
	struct buf printable = { 0 };

	if (!is_compact || !width || width > 4 || !length || length > LONGEST_TEXT ||
	    !snapshot_read(reader->snapshot, data, bytes, length * width))
		return NULL;
	for (size_t i = 0; i < length; i++) {
		unsigned point = 0;

		memcpy(&point, bytes + i * width, width);
		add_as_utf8(&text, point);
	}
	text_add_printable(&printable, buf_str(&text), false);
	return buf_take(&printable);
}

/* Up to 3.10, a line table has pairs of a step in bytes and a step in lines. Both return the lines up to `offset`. */
static int line_step_in_pairs(const unsigned char *at, const unsigned char *end, long offset, bool is_lnotab)
{
	int step = 0;

	for (; at + 1 < end && offset >= (is_lnotab ? at[0] : 0); offset -= at[0], at += 2)
		step += at[1] == 0x80 && !is_lnotab ? 0 : (signed char)at[1];
	return step;
}

/* From 3.11, each entry begins with a byte that has its top bit set, and gives the entry's form and length. */
static int line_step_in_locations(const unsigned char *at, const unsigned char *end, long offset)
{
	enum { ONE_LINE = 10, NO_COLUMNS = 13, LONG_FORM = 14 };
	int step = 0;

	for (; at < end && offset >= 0; at++) {
		int form = *at >> 3 & 15;
		unsigned number = 0;

		if (*at < 0x80)
			continue;
		offset -= 2L * ((*at & 7) + 1);
		step += form >= ONE_LINE && form < NO_COLUMNS ? form - ONE_LINE : 0;
		for (int i = 1; (form == NO_COLUMNS || form == LONG_FORM) && i <= 4 && at + i < end; i++) {
			number |= (at[i] & 63U) << 6 * (i - 1);
			if (!(at[i] & 64))
				break;
		}
		step += number & 1 ? -(int)(number >> 1) : (int)(number >> 1);
	}
	return step;
}

static int line_of(const struct reader *reader, uint64_t frame, uint64_t code)
{
	uint64_t table = member_of(reader, code, CODE_LINES), length = number_at(reader, table + LENGTH_AT, 8);
	uint64_t instruction = member_of(reader, frame, FRAME_INSTRUCTION);
	unsigned first = (unsigned)member_of(reader, code, CODE_FIRST_LINE);
	SCOPED(mem) unsigned char *bytes = length < LONGEST_LINE_TABLE ? xcalloc(1, length + 1) : NULL;

	if (!bytes || !snapshot_read(reader->snapshot, table + BYTES_AT, bytes, length))
		return (int)first;
	int step =
		reader->minor <= 10
			? line_step_in_pairs(bytes, bytes + length,
					     (long)(int)instruction * (reader->minor == 10 ? 2 : 1), reader->minor == 9)
			: line_step_in_locations(bytes, bytes + length,
						 (long)(instruction - code - reader->offsets[CODE_INSTRUCTIONS]));

	return (int)(first + (unsigned)step);
}

static void read_frames(const struct reader *reader, uint64_t thread, struct stack *stack)
{
	uint64_t frame = member_of(reader, thread, THREAD_FRAME);

	/* These versions point to a _PyCFrame, which points to the frame. */
	if (reader->minor == 11 || reader->minor == 12)
		frame = number_at(reader, frame + (reader->minor == 11 ? 8 : 0), 8);
	for (int i = 0; frame && i < 2 * MOST_FRAMES && stack->frames.count < MOST_FRAMES;
	     i++, frame = member_of(reader, frame, OUTER_FRAME)) {
		if (reader->minor >= 12 && (unsigned char)member_of(reader, frame, FRAME_OWNER) >= OWNED_BY_INTERPRETER)
			continue;
		uint64_t code = member_of(reader, frame, FRAME_CODE) & ~(uint64_t)POINTER_TAGS;
		SCOPED(str) char *function = string_at(reader, member_of(reader, code, CODE_NAME));
		SCOPED(str) char *file = string_at(reader, member_of(reader, code, CODE_FILE));

		if (!function || !file)
			return;
		*ARRAY_PUSH(stack->frames.items, stack->frames.count) = (struct frame){
			.function = xstrdup(function), .file = xstrdup(file), .line = line_of(reader, frame, code)
		};
	}
}

void python_read_stacks(const struct snapshot *snapshot, struct python_runtime runtime, struct stack_list *out)
{
	struct reader reader = { .snapshot = snapshot, .minor = runtime.minor };
	bool lists_offsets = runtime.minor >= FIRST_WITH_OFFSETS;

	if (runtime.minor < OLDEST || runtime.minor >= OLDEST + (int)ARRAY_LEN(LAYOUTS) ||
	    (lists_offsets && number_at(&reader, runtime.address + FREE_THREADED_AT, 8)))
		return;
	for (int member = 0; member < MEMBER_COUNT; member++) {
		unsigned offset = LAYOUTS[runtime.minor - OLDEST][member];

		reader.offsets[member] = lists_offsets ? number_at(&reader, runtime.address + offset, 8) : offset;
	}
	uint64_t thread = member_of(&reader, member_of(&reader, runtime.address, FIRST_INTERPRETER), FIRST_THREAD);

	for (int i = 0; thread && i < MOST_THREADS; i++) {
		struct stack stack = { 0 };

		read_frames(&reader, thread, &stack);
		thread = member_of(&reader, thread, NEXT_THREAD);
		stack.is_main = !thread; /* The list begins with the newest thread. */
		if (stack.frames.count)
			*ARRAY_PUSH(out->items, out->count) = stack;
	}
}
