/* pytest_line.h - the lines in which pytest names a test or its outcome. */
#pragma once

#include "common/index.h"
#include "common/regex.h"
#include "daemon/import/pytest_session.h"

/*
 * A "word" is an outcome as pytest prints it, such as PASSED. Without capture, a test's own output surrounds it and may
 * have such words too. This says how surely a word is pytest's.
 */
enum certainty { NO_WORD, WORD_IN_TEXT, WORD_AT_EDGE, WORD_ALONE, WORD_WITH_PROGRESS };

struct test_line {
	char *nodeid; /* as the root folder spells it */
	struct reported result;
	enum certainty certainty;
	unsigned words; /* the words in the test's output, any of which may be pytest's instead */
};

/* A zeroed one is ready for use. */
struct line_parser {
	struct matcher matcher;
	struct strv files;         /* as the root folder spells them */
	struct string_index tails; /* of their paths: the position in `files`, plus one */
	char *last_file;           /* of the last id that began a line, as printed, with its "::" */
};

void line_parser_drop(struct line_parser *parser);
void test_line_drop(struct test_line *line);

/* pytest prints ids from its working folder. PyTorch's and vLLM's shard lines tell how the root folder spells them. */
void line_learn_paths(struct line_parser *parser, const char *text);

/* Each line_parse function fills a zeroed `line`, or returns false. `session` tells where an odd id ends. */

/* Parses "ID", perhaps followed by output or a word. xdist prints the id alone. */
bool line_parse_start(struct line_parser *parser, const char *text, bool is_xdist, struct test_line *line);

/* The set of the words that occur anywhere in the text, as WORD_MASK gives them. */
unsigned line_words(struct line_parser *parser, const char *text);

/* Parses a word that is on a later line than its id. */
bool line_parse_word(struct line_parser *parser, const char *text, struct test_line *line);

/* Parses "[gw0] [ 50%] WORD ID". */
bool line_parse_xdist(struct line_parser *parser, const char *text, const struct session *session,
		      struct test_line *line);

/* Parses "WORD ID - message". */
bool line_parse_summary(struct line_parser *parser, const char *text, const struct session *session,
			struct test_line *line);
