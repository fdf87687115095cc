#include "svg.h"

#include "base/embed.h"
#include "base/escape.h"
#include "base/quantity.h"
#include "data.h"
#include "layout.h"
#include "profile/summary.h"
#include "profile/title.h"

EMBED_TEXT(flame_style, "cmd/prof-flame/browser/flame.css");
EMBED_TEXT(flame_script, "prof-flame.js"); /* rules.mk joins the modules into this */

/* In pixels. browser/page.js has the same. */
enum { WIDTH = 1200, MARGIN = 12, ROW_HEIGHT = 18, TEXT_INSET = 3 };
#define COLUMN_WIDTH 6.63

enum { LINE_HEIGHT = 19, TITLE_COLUMNS = 110, LINE_COLUMNS = 170 };

struct painter {
	const struct graph *graph;
	struct layout layout;
	struct buffer *svg;
	struct buffer text; /* what is about to be escaped */
	int top;	    /* how much of the height the heading has taken */
};

static void painter_deinit(struct painter *painter)
{
	layout_deinit(&painter->layout);
	buffer_deinit(&painter->text);
}

static void put_text(struct painter *painter)
{
	escape_markup(painter->svg, buffer_text(&painter->text));
	painter->text.size = 0;
}

/* `name` is UTF-8. Characters from U+3000 on are taken to be two columns wide. */
static void put_fitted(struct painter *painter, const char *name, int columns)
{
	size_t kept = 0; /* what leaves room for an ellipsis */
	int used = 0;

	for (size_t i = 0; name[i] && used <= columns; i++) {
		uint8_t byte = (uint8_t)name[i];

		if (continues_character((char)byte))
			continue;
		if (used < columns)
			kept = i;
		used += byte >= 0xe3 ? 2 : 1;
	}
	if (used <= columns)
		buffer_add_text(&painter->text, name);
	else
		buffer_printf(&painter->text, "%.*s…", (int)kept, name);
	put_text(painter);
}

/* That of the one process that the input describes, or else that of the recording; or NULL. */
static const char *command_of(const struct profile *profile)
{
	return profile->only_command ?: profile->header.command;
}

static void add_title(struct painter *painter)
{
	const char *command = command_of(painter->graph->profile);

	title_add(&painter->text, painter->graph->options->title ?: command ?: "Flame graph");
}

/* Appends what is known of the pid, the host and the date. */
static void add_origin(struct buffer *text, const struct profile *profile)
{
	if (profile->only_pid != UNKNOWN_ID)
		buffer_printf(text, "pid %d", profile->only_pid);
	if (profile->header.host) {
		buffer_add_text(text, text->size ? " · on " : "on ");
		escape_printable(text, profile->header.host);
	}
	if (profile->header.wall_origin) {
		buffer_add_text(text, text->size ? " · " : "");
		quantity_add_date(text, profile->header.wall_origin);
	}
}

/* Puts the text on a line of the heading. Its label has all of it, for the script to show. */
static void put_heading_line(struct painter *painter, const char *attribute, int columns)
{
	AUTO_FREE char *whole = text_copy(buffer_text(&painter->text));

	painter->top += LINE_HEIGHT;
	buffer_printf(painter->svg, "<text %s x=\"%d\" y=\"%d\" aria-label=\"", attribute, MARGIN,
		      painter->top);
	put_text(painter);
	buffer_add_text(painter->svg, "\">");
	put_fitted(painter, whole, columns);
	buffer_add_text(painter->svg, "</text>\n");
}

static void put_line(struct painter *painter, const char *class)
{
	AUTO_FREE char *attribute = text_format("class=\"%s\"", class);

	if (painter->text.size > 0)
		put_heading_line(painter, attribute, LINE_COLUMNS);
}

/* A title of the user's own does not take the place of the command. */
static void put_subject(struct painter *painter)
{
	const struct graph *graph = painter->graph;

	add_title(painter);
	put_heading_line(painter, "id=\"title\"", TITLE_COLUMNS);
	if (graph->options->title)
		title_add(&painter->text, command_of(graph->profile) ?: "");
	put_line(painter, "summary");
	add_origin(&painter->text, graph->profile);
	put_line(painter, "summary");
}

static void put_summary(struct painter *painter)
{
	const struct graph *graph = painter->graph;

	if (graph->base) {
		buffer_add_text(&painter->text, "Before: ");
		profile_describe_totals(graph->base, &painter->text);
		buffer_add_text(&painter->text, " · After: ");
	}
	profile_describe_totals(graph->profile, &painter->text);
	if (graph->options->share)
		buffer_add_text(&painter->text, " · shares compared");
	if (graph->options->reverse)
		buffer_add_text(&painter->text, " · leaves on top, their callers below");
	put_line(painter, "summary");
}

static void put_gaps(struct painter *painter, const struct profile *profile, const char *lead)
{
	buffer_add_text(&painter->text, lead);
	profile_describe_gaps(profile, &painter->text);
	if (painter->text.size > strlen(lead))
		put_line(painter, "gaps");
	painter->text.size = 0;
}

/* Returns where the next key goes. */
static double put_key(struct painter *painter, double x, const char *paint, const char *words)
{
	buffer_printf(painter->svg,
		      "<rect class=\"%s\" x=\"%.0f\" y=\"%d\" width=\"11\" height=\"11\" rx=\"2\"/>"
		      "<text x=\"%.0f\" y=\"%d\">%s</text>\n",
		      paint, x, painter->top - 10, x + 15, painter->top, words);
	return x + 30 + COLUMN_WIDTH * (double)strlen(words);
}

static double put_change_keys(struct painter *painter, double x)
{
	static const char *const keys[][2] = {
		{ "gone", "gone" }, { "less3", "-50%" },  { "less2", "-20%" }, { "less1", "-5%" },
		{ "same", "same" }, { "more1", "+5%" },	  { "more2", "+25%" }, { "more3", "+100%" },
		{ "new", "new" },   { "moved", "moved" },
	};

	for (size_t i = 0; i < COUNT_OF(keys); i++)
		x = put_key(painter, x, keys[i][0], keys[i][1]);
	return x;
}

static double put_kind_keys(struct painter *painter, double x)
{
	static const char *const words[KIND_COUNT] = {
		[KIND_JIT] = "JIT",
		[KIND_RUNNABLE] = "waiting for a CPU",
		[KIND_MARKER] = "not a function",
	};
	const struct captions *captions = &painter->graph->captions;
	bool present[KIND_COUNT] = { 0 };

	for (size_t i = 0; i < captions->count; i++)
		present[captions->items[i].kind] = true;
	for (enum box_kind kind = 0; kind < KIND_COUNT; kind++)
		if (present[kind])
			x = put_key(painter, x, kind_paint(kind),
				    words[kind] ? words[kind] : kind_paint(kind));
	return x;
}

static void put_legend(struct painter *painter)
{
	painter->top += LINE_HEIGHT + 2;
	buffer_add_text(painter->svg, "<g id=\"legend\">\n");
	double x = painter->graph->base ? put_change_keys(painter, MARGIN) :
					  put_kind_keys(painter, MARGIN);
	for (size_t i = 0; i < painter->layout.count; i++) {
		if (painter->layout.items[i].crowd) {
			put_key(painter, x, "crowd", "narrow frames");
			break;
		}
	}
	buffer_add_text(painter->svg, "</g>\n");
}

static void put_heading(struct painter *painter)
{
	const struct graph *graph = painter->graph;

	painter->top = 8;
	buffer_add_text(painter->svg, "<g id=\"heading\">\n");
	put_subject(painter);
	put_summary(painter);
	if (graph->base)
		put_gaps(painter, graph->base, "⚠ Before: ");
	put_gaps(painter, graph->profile, graph->base ? "⚠ After: " : "⚠ ");
	put_legend(painter);
	buffer_add_text(painter->svg, "</g>\n");
	painter->top += MARGIN;
}

static void put_tooltip(struct painter *painter, const struct box *box)
{
	const struct graph *graph = painter->graph;
	const struct profile *profile = graph->profile;
	struct measures measures = graph_measure(graph, box->first, box->end);
	struct buffer *text = &painter->text;

	buffer_printf(text, "%s (", box_caption(graph, box)->name);
	if (graph->base) {
		quantity_add_weight(text, (double)measures.base, graph->base->header.unit);
		buffer_add_text(text, " → ");
	} else if (has_own_counts(profile)) {
		quantity_add_weight(text, (double)measures.count, UNIT_SAMPLES);
		buffer_add_text(text, ", ");
	}
	quantity_add_weight(text, (double)measures.weight, profile->header.unit);
	buffer_add_text(text, ", ");
	quantity_add_share(text, (double)measures.weight, (double)profile->totals.weight);
	buffer_add_byte(text, ')');
	put_text(painter);
}

/* Underlines the part of a box that was blocked, unless its colour says as much. */
static void put_waited(struct painter *painter, const struct box *box, double x, int y,
		       double width)
{
	const struct graph *graph = painter->graph;
	struct measures measures = graph_measure(graph, box->first, box->end);

	if (graph->base || box->crowd || !strcmp(box_paint(graph, box), kind_paint(KIND_BLOCKED)))
		return;
	double waited = width * (double)measures.blocked / (double)measures.weight;
	if (waited >= 1)
		buffer_printf(painter->svg, "<path d=\"M%.1f %dh%.1f\"/>", x, y + ROW_HEIGHT - 2,
			      waited);
}

static void put_box(struct painter *painter, const struct box *box)
{
	const struct graph *graph = painter->graph;
	const struct caption *caption = box_caption(graph, box);
	double x = MARGIN + painter->layout.scale * graph_drawn_weight(graph, 0, box->first);
	double width = painter->layout.scale * graph_drawn_weight(graph, box->first, box->end);
	double filled = width - (width > 4 ? 1 : 0.2);
	int row = (int)box->row;
	int y = ROW_HEIGHT * (graph->options->reverse ? row : -1 - row);
	int columns = (int)((width - 2 * TEXT_INSET) / COLUMN_WIDTH);

	buffer_printf(painter->svg,
		      "<rect class=\"%s s%u\" x=\"%.1f\" y=\"%d\" width=\"%.1f\" height=\"%d\">"
		      "<title>",
		      box_paint(graph, box), caption_shade(caption), x, y, filled, ROW_HEIGHT - 1);
	put_tooltip(painter, box);
	buffer_add_text(painter->svg, "</title></rect>");
	if (columns >= 3 && !box->crowd) {
		buffer_printf(painter->svg, "<text x=\"%.0f\" y=\"%d\">", x + TEXT_INSET, y + 12);
		put_fitted(painter, caption->name, columns);
		buffer_add_text(painter->svg, "</text>");
	}
	put_waited(painter, box, x, y, filled);
	buffer_add_byte(painter->svg, '\n');
}

/* Returns the height of the picture. */
static int put_picture(struct painter *painter)
{
	const struct layout *layout = &painter->layout;
	int rows = layout->count ? (int)layout->items[layout->count - 1].row + 1 : 1;

	put_heading(painter);
	int bottom = painter->top + rows * ROW_HEIGHT;
	buffer_printf(painter->svg, "<g id=\"boxes\" transform=\"translate(0 %d)\">\n",
		      painter->graph->options->reverse ? painter->top : bottom);
	for (size_t i = 0; i < layout->count; i++)
		put_box(painter, &layout->items[i]);
	buffer_add_text(painter->svg, "</g>\n");
	if (layout->count == 0) {
		buffer_add_text(&painter->text, "There is nothing to draw.");
		put_line(painter, "summary");
	}
	return bottom + MARGIN;
}

struct error *write_svg(const struct graph *graph, struct output *output)
{
	SCOPED(buffer) picture = { 0 };
	SCOPED(painter) painter = { .graph = graph, .svg = &picture };
	struct buffer *svg = &output->buffer;

	layout_init(&painter.layout, graph, WIDTH - 2 * MARGIN);
	int height = put_picture(&painter);
	buffer_printf(svg,
		      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		      "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" "
		      "viewBox=\"0 0 %d %d\">\n<title>",
		      WIDTH, height, WIDTH, height);
	painter.svg = svg;
	add_title(&painter);
	put_text(&painter);
	buffer_printf(svg, "</title>\n<style><![CDATA[\n%s]]></style>\n", flame_style);
	buffer_add_text(svg, "<rect class=\"paper\" width=\"100%\" height=\"100%\"/>\n");
	buffer_add(svg, picture.bytes, picture.size);
	TRY(write_data(graph, output));
	buffer_printf(svg, "<script><![CDATA[\n'use strict';\n%s]]></script>\n</svg>\n",
		      flame_script);
	return NULL;
}
