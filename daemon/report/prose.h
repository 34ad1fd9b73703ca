/* prose.h - a user's Markdown, with raw HTML as text. The caller frees what these return. */
#pragma once

/* It closes all that it opens, and mentions nobody. */
char *prose_to_markdown(const char *text);
char *prose_to_html(const char *text);
