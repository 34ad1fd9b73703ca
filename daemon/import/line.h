/* line.h - the lines in which pytest names a test or its outcome. */
#pragma once

#include "daemon/import/session.h"

/* How likely a word is pytest's. Without capture, a test's own output comes right before and after it. */
enum certainty { NO_WORD, WORD_IN_TEXT, WORD_AT_EDGE, WORD_ALONE, WORD_WITH_PROGRESS };

struct test_line {
	char *nodeid; /* as the root folder spells it */
	struct reported result;
	enum certainty certainty;
	unsigned words; /* those in the test's output, any of which may be pytest's instead */
};

struct line_parser;

struct line_parser *line_parser_new(void);
void line_parser_drop(struct line_parser **parser);
void test_line_drop(struct test_line *line);

/* pytest prints ids from its working folder. PyTorch's and vLLM's shard lines tell how the root folder spells them. */
void line_learn_paths(struct line_parser *parser, const char *text);

/* Each fills a zeroed `line`, or returns false. `session` tells where an id with odd parameters ends. */

/* "ID", perhaps followed by output or a word. xdist prints the id alone. */
bool line_parse_start(struct line_parser *parser, const char *text, bool is_xdist, struct test_line *line);

/* The set of the words that occur anywhere in the text, as WORD_BIT gives them. */
unsigned line_words(struct line_parser *parser, const char *text);

/* A word on a later line than its id. */
bool line_parse_word(struct line_parser *parser, const char *text, struct test_line *line);

/* "[gw0] [ 50%] WORD ID" */
bool line_parse_xdist(struct line_parser *parser, const char *text, const struct session *session,
		      struct test_line *line);

/* "WORD ID - message" */
bool line_parse_summary(struct line_parser *parser, const char *text, const struct session *session,
			struct test_line *line);
