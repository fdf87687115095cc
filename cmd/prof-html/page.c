#include "page.h"

#include <inttypes.h>

#include "base/embed.h"
#include "base/escape.h"
#include "base/quantity.h"
#include "data.h"
#include "profile/summary.h"
#include "profile/title.h"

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

/* Moves `text` into the page, between two pieces of markup. */
static void add_between(struct buffer *html, const char *before, struct buffer *text,
			const char *after)
{
	buffer_add_text(html, before);
	escape_markup(html, buffer_text(text));
	buffer_add_text(html, after);
	text->size = 0;
}

static void add_title(struct buffer *html, const char *before, const struct html_page *page,
		      const char *after)
{
	const char *command = page->timeline->profile->header.command;
	SCOPED(buffer) text = { 0 };

	title_add(&text, page->options->title ?: command ?: "Profile");
	add_between(html, before, &text, after);
}

/* Moves `text` into the page under `name`, unless it is empty. */
static void add_fact(struct buffer *html, const char *name, struct buffer *text)
{
	if (text->size == 0)
		return;
	buffer_add_text(html, "<div><dt>");
	escape_markup(html, name);
	add_between(html, "</dt><dd>", text, "</dd></div>\n");
}

/* A filtered stream keeps the length of its recording, so the samples' own times come first. */
static void add_times(struct buffer *html, const struct timeline *timeline)
{
	const struct profile *profile = timeline->profile;
	struct time_span span = sampled_span(timeline);
	int64_t length = timeline->timed ? span.end - span.start : profile->duration;
	bool fills_recording = (double)length >= 0.9 * (double)profile->duration;
	int64_t began = profile->header.wall_origin;
	SCOPED(buffer) text = { 0 };

	if (length > 0 && profile->stacks.count > 0)
		quantity_add_weight(&text, (double)length, UNIT_NANOSECONDS);
	add_fact(html, fills_recording ? "Duration" : "Samples span", &text);
	if (began)
		quantity_add_date(&text, began);
	add_fact(html, "Began", &text);
}

static void add_facts(struct buffer *html, const struct html_page *page)
{
	const struct profile *profile = page->timeline->profile;
	const struct text_list *given = &page->options->facts;
	SCOPED(buffer) text = { 0 };

	if (page->base)
		profile_describe_totals(page->base, &text);
	add_fact(html, "Before", &text);
	profile_describe_totals(profile, &text);
	add_fact(html, page->base ? "After" : "Measured", &text);
	add_times(html, page->timeline);
	if (profile->header.rate)
		buffer_printf(&text, "%" PRIu64 " Hz", profile->header.rate);
	add_fact(html, "Rate", &text);
	buffer_add_text(&text, profile->header.host ?: "");
	add_fact(html, "Host", &text);
	for (size_t i = 0; i < given->count; i++) {
		AUTO_FREE char *name = text_copy(given->items[i]);
		char *value = name;

		strsep(&value, "=");
		buffer_add_text(&text, value);
		add_fact(html, name, &text);
	}
}

/* Spells out what a URL would read as its own syntax, so that it names a file beside the page. */
static void add_relative_url(struct buffer *html, const char *path)
{
	buffer_add_text(html, "./");
	for (; *path; path++) {
		if (*path <= ' ' || strchr("\"#%&'<>?\\\x7f", *path))
			buffer_printf(html, "%%%02X", (uint8_t)*path);
		else
			buffer_add_byte(html, (uint8_t)*path);
	}
}

static void add_links(struct buffer *html, const struct text_list *links)
{
	SCOPED(buffer) text = { 0 };

	if (links->count == 0)
		return;
	buffer_add_text(html, "<details id=\"files\"><summary>Downloads</summary><ul>\n");
	for (size_t i = 0; i < links->count; i++) {
		AUTO_FREE char *path = text_copy(links->items[i]);
		char *purpose = path;

		strsep(&purpose, "=");
		buffer_add_text(html, "<li><a href=\"");
		add_relative_url(html, path);
		buffer_add_text(&text, path);
		add_between(html, "\">", &text, "</a> ");
		buffer_add_text(&text, purpose ?: "");
		add_between(html, "", &text, "</li>\n");
	}
	buffer_add_text(html, "</ul></details>\n");
}

/* The part that needs no script: what was recorded, and the files that go with it. */
static void add_heading(struct buffer *html, const struct html_page *page)
{
	SCOPED(buffer) gaps = { 0 };

	add_title(html, "<header>\n<div><h1 tabindex=\"0\">", page, "</h1>\n<dl>\n");
	add_facts(html, page);
	buffer_add_text(html, "</dl></div>\n<nav>\n");
	add_links(html, &page->options->links);
	buffer_add_text(html, "<button id=\"theme\">Theme</button>"
			      "<button id=\"help\">Keys</button>\n</nav>\n");
	profile_describe_gaps(page->timeline->profile, &gaps);
	add_between(html, "</header>\n<noscript><p>", &gaps,
		    "</p><p>The rest of this page needs JavaScript.</p></noscript>\n");
}

struct error *write_page(const struct html_page *page, struct output *output)
{
	struct buffer *html = &output->buffer;

	buffer_add_text(html, page_start);
	add_title(html, "<title>", page, "</title>\n");
	buffer_printf(html, "<style>\n%s%s</style>\n", page_theme, page_style);
	add_heading(html, page);
	buffer_add_text(html, page_body);
	buffer_add_text(html, "<script type=\"application/json\" id=\"data\">");
	add_data(html, page);
	buffer_printf(html, "</script>\n<script type=\"module\">\n%s</script>\n</html>\n",
		      page_script);
	return output_flush(output);
}
