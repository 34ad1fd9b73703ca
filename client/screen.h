/* screen.h - formats text for a terminal. Control characters are spelled out, so tests cannot inject escape codes. */
#pragma once

#include "common/json.h"
#include "common/timefmt.h"

enum style { PLAIN, BOLD, DIM, GREEN, YELLOW, RED, CYAN };

struct screen {
	struct buf text;
	FILE *stream; /* NULL means stdout. */
	bool color;
	int width, height; /* They are 0 except in a live view, where lines are cut at `width`. */
	int column;
};

/* The screen has colour if stdout is a terminal and NO_COLOR is not set. */
struct screen screen_for_stdout(void);
bool stdout_is_terminal(void);

/* On GitHub Actions, or once the second has been called, all that is printed here goes through ci_escape. */
bool is_on_github(void);
void screen_begin_ci_log(void);

/* Prints whole lines that are printable already on stdout. */
void print_text(const char *text);

PRINTF_LIKE(3, 4) void put(struct screen *screen, enum style style, const char *format, ...);

/* Puts `lead` and other people's text, whose line breaks are spelled out. If the text is empty, it puts neither. */
void put_inline(struct screen *screen, enum style style, const char *lead, const char *text);

/* Takes exactly `width` columns: short text is padded, and the middle of long text is left out. */
void put_fitted(struct screen *screen, enum style style, const char *text, int width);
void put_indented(struct screen *screen, const char *text, int indent);

/* Wraps the text at 80 columns, indents the lines after the first, and ends the line. */
void put_wrapped(struct screen *screen, const char *text, int indent);

/* Writes the text to its stream and empties the screen. A SCOPED(screen) does so when it goes out of scope. */
void screen_flush(struct screen *screen);
#define screen_drop screen_flush

enum style outcome_style(const char *outcome);
int text_width(const char *text);

/* Prints a line on stderr, after "campaign: ". */
PRINTF_LIKE(1, 2) void tell(const char *format, ...);

/* Prints an object on one line, and an array as one line for each element. */
void print_json(const cJSON *value);

/* Prints a reply as JSON, or else through `render`. */
typedef void renderer(struct screen *screen, const cJSON *reply);
void print_reply(const cJSON *reply, bool as_json, renderer *render);

/* Formats a member that is an RFC 3339 time in `zone`, or in the user's zone if that is NULL. "-" if absent. */
struct short_text local_time(const cJSON *object, const char *key, const char *zone);

/* Rows of cells, whose columns are as wide as they need to be. The first row is the heading. */
struct table {
	struct strv cells;
	size_t columns;
};
PRINTF_LIKE(2, 3) void table_cell(struct table *table, const char *format, ...);
struct table table_new(const char *headings);               /* They are separated by '|'. */
void put_table(struct screen *screen, struct table *table); /* It frees the table. */
