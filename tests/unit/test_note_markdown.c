/* A note's Markdown becomes HTML that a page can take in as it is. */
#include <string.h>

#include "daemon/report/markdown.h"
#include "tests/unit/unit.h"

static void assert_renders(const char *note, const char *part)
{
	SCOPED(str) char *html = note_to_html(note);

	if (!strstr(html, part) || strstr(html, "<img") || strstr(html, "<script") || strstr(html, "style="))
		fail_msg("%s", html);
}

TEST(tables_links_and_task_lists_are_rendered)
{
	assert_renders("| GPU |\n|--:|\n| ~~none~~ |", "<td align=\"right\"><del>none</del></td>");
	assert_renders("see https://example.org/a_b", "<a href=\"https://example.org/a_b\">");
	assert_renders("- [x] done", "checked");
}

TEST(nothing_in_a_note_runs_or_loads)
{
	assert_renders("a <b>bold</b> word", "&lt;b&gt;bold&lt;/b&gt;");
	assert_renders("<script>alert(1)</script>", "&lt;script&gt;");
	assert_renders("[this](javascript:alert(1))", "<a href=\"\">this</a>");
	assert_renders("![a *plot*](https://example.org/p.png)",
		       "<a href=\"https://example.org/p.png\">a <em>plot</em></a>");
	assert_renders("![![](inner.png)](javascript:alert(1))", "<a href=\"\"><a href=\"inner.png\">image</a>");
}

RUN(CASE(tables_links_and_task_lists_are_rendered), CASE(nothing_in_a_note_runs_or_loads))
