#include "page.h"

#include "base/embed.h"
#include "data.h"
#include "heading.h"

EMBED_TEXT(page_body, "cmd/prof-html/browser/body.html");
EMBED_TEXT(page_theme, "cmd/prof-html/browser/theme.css");
EMBED_TEXT(page_style, "cmd/prof-html/browser/page.css");
EMBED_TEXT(page_script, "prof-html.js"); /* rules.mk joins the modules into this */

/* The policy forbids every request, so the browser itself keeps the page off the network. */
static const char page_start[] =
	"<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
	"<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
	"<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; img-src data:; "
	"script-src 'unsafe-inline'; style-src 'unsafe-inline'\">\n"
	"<link rel=\"icon\" href=\"data:,\">\n";

struct time_span sampled_span(const struct timeline *timeline)
{
	bool weighs_time = !strcmp(timeline->profile->header.unit, UNIT_NANOSECONDS);
	struct time_span span = { timeline->end, timeline->start };

	if (!timeline->timed)
		return (struct time_span){ 0 };
	for (size_t i = 0; i < timeline->tracks.count; i++) {
		const struct timeline_track *track = &timeline->tracks.items[i];
		const struct timeline_sample *first = track->samples.items;
		int64_t start = first->time;
		int64_t end = track->samples.items[track->samples.count - 1].time;

		if (weighs_time)
			start = first->weight < (uint64_t)(start - timeline->start) ?
					start - (int64_t)first->weight :
					timeline->start;
		span.start = start < span.start ? start : span.start;
		span.end = end > span.end ? end : span.end;
	}
	return span;
}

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
