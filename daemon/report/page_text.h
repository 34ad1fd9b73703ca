/* page_text.h - the page itself: page/page.html, with the styles and scripts of page/files.def within it. */
#pragma once

#include "common/buf.h"

/* `data` is the HTML that holds a file's data. It is NULL for the live page, which asks its server. */
void page_write(const char *data, struct buf *out);

/* Returns the content policy, which lets only the page's own style and script take effect. The caller frees it. */
char *page_policy(bool is_live);

/* Appends a part of a file's data, as page/file_source.js reads it. It masks the secrets in `json` first. */
void page_add_part(struct buf *data, const char *name, struct buf *json);

/* Appends plain text, for whoever reads a file without its script. It masks the secrets in `text` first. */
void page_add_plain_text(struct buf *data, struct buf *text);
