#include "page.h"

#include "base/embed.h"
#include "data.h"
#include "heading.h"

EMBED_TEXT(page_body, "cmd/prof-html/browser/body.html");
EMBED_TEXT(page_theme, "cmd/prof-html/browser/theme.css");
EMBED_TEXT(page_style, "cmd/prof-html/browser/page.css");
EMBED_TEXT(page_script, "prof-html.js"); /* rules.mk joins the modules into this */

/*
 * The policy keeps the page off the network. All that it may ask is whether the files that it links
 * to lie beside it.
 */
static const char page_start[] =
	"<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
	"<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
	"<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; img-src data:; "
	"script-src 'unsafe-inline'; style-src 'unsafe-inline' file:; connect-src 'self'\">\n"
	"<link rel=\"icon\" href=\"data:,\">\n";

struct error *write_page(const struct html_page *page, struct output *output)
{
	struct buffer *html = &output->buffer;

	buffer_add_text(html, page_start);
	add_title_element(html, page);
	buffer_printf(html, "<style>\n%s%s</style>\n", page_theme, page_style);
	add_heading(html, page);
	buffer_add_text(html, page_body);
	buffer_add_text(html, "<script type=\"application/json\" id=\"data\">");
	add_data(html, page);
	buffer_printf(html, "</script>\n<script type=\"module\">\n%s</script>\n</html>\n",
		      page_script);
	return output_flush(output);
}
