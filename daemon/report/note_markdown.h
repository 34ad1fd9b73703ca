/* note_markdown.h - renders the Markdown of a user's note. Raw HTML in it is shown as text. The caller frees the
 * results. */
#pragma once

/* The result is safe inside a larger document: it closes every code fence that it opens, and mentions nobody. */
char *note_to_markdown(const char *text);
char *note_to_html(const char *text);
