/* screen.h - text for people. Whatever goes through here has its control characters spelled out. */
#pragma once

#include <stdio.h>

#include "common/json.h"

enum style { PLAIN, BOLD, DIM, GREEN, YELLOW, RED, CYAN };

struct screen {
	struct buf text;
	bool color;
	int width; /* lines are cut here; 0 for no limit */
	int column;
};

/* With colour if stdout is a terminal and NO_COLOR is not set. */
struct screen screen_for_stdout(void);
bool stdout_is_terminal(void);

PRINTF_LIKE(3, 4) void put(struct screen *screen, enum style style, const char *format, ...);

/* One line's worth, in `width` columns: padded, or with its middle left out. */
void put_fitted(struct screen *screen, enum style style, const char *text, int width);
void put_indented(struct screen *screen, const char *text, int indent);

/* Words, wrapped at 80 columns, with later lines indented. */
void put_wrapped(struct screen *screen, const char *text, int indent);

/* Writes it to stdout, and empties it. */
void screen_flush(struct screen *screen);
void screen_drop(struct screen *screen);

enum style outcome_style(const char *outcome);
int text_width(const char *text);

/* A line on stderr, after "campaign: ". */
PRINTF_LIKE(1, 2) void tell(const char *format, ...);

/* An object on one line; an array as one line for each element. */
void print_json(const cJSON *value);

/* An RFC 3339 member in local time, or "-". */
struct short_text;
struct short_text local_time(const cJSON *object, const char *key, const char *zone);

/* Rows of cells, whose columns are as wide as they need to be. The first row is the heading. */
struct table {
	struct strv cells;
	size_t columns;
};
PRINTF_LIKE(2, 3) void table_cell(struct table *table, const char *format, ...);
struct table table_new(const char *headings);
void put_table(struct screen *screen, struct table *table);
