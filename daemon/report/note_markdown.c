/* Renders the Markdown of a user's note. */
#include <cmark-gfm-core-extensions.h>

#include "daemon/loop/masking.h"
#include "daemon/report/markdown.h"

/* The library would leave raw HTML out, or pass it on. In a note, "vector<int>" is meant as text. */
static cmark_node *replace_with_text(cmark_node *html)
{
	bool is_block = cmark_node_get_type(html) == CMARK_NODE_HTML_BLOCK;
	cmark_node *text = cmark_node_new(is_block ? CMARK_NODE_CODE_BLOCK : CMARK_NODE_TEXT);

	cmark_node_set_literal(text, cmark_node_get_literal(html));
	cmark_node_replace(html, text);
	cmark_node_free(html);
	return text;
}

/* A page that loaded an image would not work offline, and would tell another host who reads it. */
static void replace_with_link(cmark_node *image)
{
	cmark_node *link = cmark_node_new(CMARK_NODE_LINK);

	cmark_node_set_url(link, cmark_node_get_url(image));
	while (cmark_node_first_child(image))
		cmark_node_append_child(link, cmark_node_first_child(image));
	if (!cmark_node_first_child(link)) {
		cmark_node_append_child(link, cmark_node_new(CMARK_NODE_TEXT));
		cmark_node_set_literal(cmark_node_first_child(link), "image");
	}
	cmark_node_replace(image, link);
	cmark_node_free(image);
}

/* GitHub finds mentions after it has undone any escaping, so an invisible character must break them. */
static void break_mentions(cmark_node *text)
{
	SCOPED(buf) struct buf broken = { 0 };

	for (const char *at = cmark_node_get_literal(text); *at; at++)
		buf_printf(&broken, "%c%s", *at, *at == '@' ? "\u200b" : "");
	cmark_node_set_literal(text, buf_str(&broken));
}

static char *render(const char *text, bool as_html)
{
	static const char *const extensions[] = { "table", "autolink", "strikethrough", "tasklist" };
	SCOPED(str) char *masked = masked_copy(text); /* Once it is escaped, a secret may not be found any more. */
	cmark_parser *parser = cmark_parser_new(CMARK_OPT_DEFAULT);

	cmark_gfm_core_extensions_ensure_registered();
	for (size_t i = 0; i < ARRAY_LEN(extensions); i++)
		cmark_parser_attach_syntax_extension(parser, cmark_find_syntax_extension(extensions[i]));
	cmark_parser_feed(parser, masked, strlen(masked));
	cmark_node *document = cmark_parser_finish(parser);
	cmark_iter *walk = cmark_iter_new(document);

	while (cmark_iter_next(walk) != CMARK_EVENT_DONE) {
		cmark_node *node = cmark_iter_get_node(walk);
		cmark_node_type type = cmark_node_get_type(node);

		if (type == CMARK_NODE_HTML_BLOCK || type == CMARK_NODE_HTML_INLINE)
			node = replace_with_text(node);
		if (as_html && type == CMARK_NODE_IMAGE && cmark_iter_get_event_type(walk) == CMARK_EVENT_EXIT)
			replace_with_link(node);
		if (as_html)
			continue;
		if (cmark_node_get_type(node) == CMARK_NODE_TEXT)
			break_mentions(node);
		/* The library writes code that names no language by indenting it. A blank name keeps its fence. */
		if (str_equal(cmark_node_get_fence_info(node), ""))
			cmark_node_set_fence_info(node, "\n");
	}
	char *rendered = as_html ? cmark_render_html(document, CMARK_OPT_DEFAULT, NULL)
				 : cmark_render_commonmark(document, CMARK_OPT_DEFAULT, 0);

	cmark_iter_free(walk);
	cmark_node_free(document);
	cmark_parser_free(parser);
	return rendered;
}

char *note_to_markdown(const char *text)
{
	return render(text, false);
}

char *note_to_html(const char *text)
{
	return render(text, true);
}
