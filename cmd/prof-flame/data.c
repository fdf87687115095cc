#include "data.h"

#include "base/escape.h"
#include "layout.h"

/* XML parsers refuse a text of ten million bytes, so a list is spread over several elements. */
enum { ELEMENT_SIZE = 1 << 20 };

typedef void row_writer(struct buffer *json, const struct graph *graph, size_t index);

static void add_number(struct buffer *json, uint8_t before, uint64_t number)
{
	buffer_add_byte(json, before);
	buffer_add_digits(json, number, 10, 1);
}

static void add_settings(struct buffer *json, const struct graph *graph, UNUSED size_t index)
{
	const struct profile *measured =
		graph->base && graph->profile->stacks.count == 0 ? graph->base : graph->profile;
	SCOPED(buffer) unit = { 0 };

	escape_printable(&unit, measured->header.unit);
	buffer_add_text(json, "{\"unit\":");
	escape_json(json, buffer_text(&unit));
	buffer_printf(json, ",\"counted\":%s,\"reverse\":%s,\"diff\":%s,\"baseScale\":%.17g}",
		      has_own_counts(measured) ? "true" : "false",
		      graph->options->reverse ? "true" : "false", graph->base ? "true" : "false",
		      graph->base_scale);
}

static void add_caption(struct buffer *json, const struct graph *graph, size_t index)
{
	const struct caption *caption = &graph->captions.items[index];

	buffer_add_byte(json, '[');
	escape_json(json, caption->name);
	buffer_printf(json, ",\"%s\",%u,", kind_paint(caption->kind), caption_shade(caption));
	escape_json(json, text_basename(caption->module ?: ""));
	buffer_add_byte(json, ',');
	escape_json(json, caption->file ? path_tail(caption->file, 2) : "");
	buffer_printf(json, ",%d]", caption->in_base && caption->in_profile);
}

static void add_tower(struct buffer *json, const struct graph *graph, size_t index)
{
	const struct tower *tower = &graph->towers.items[index];

	add_number(json, '[', tower->measures.count);
	add_number(json, ',', tower->measures.weight);
	add_number(json, ',', tower->measures.blocked);
	add_number(json, ',', tower->measures.base);
	add_number(json, ',', tower->shared);
	for (size_t row = tower->shared; row < tower->height; row++)
		add_number(json, ',', tower->captions[row]);
	buffer_add_byte(json, ']');
}

static struct error *write_list(const struct graph *graph, const char *name, size_t count,
				row_writer *add_row, struct output *output)
{
	struct buffer *json = &output->buffer;

	for (size_t next = 0; next < count;) {
		buffer_printf(json, "<metadata class=\"%s\">[", name);
		add_row(json, graph, next++);
		while (next < count && json->size < ELEMENT_SIZE) {
			buffer_add_byte(json, ',');
			add_row(json, graph, next++);
		}
		buffer_add_text(json, "]</metadata>\n");
		TRY(output_flush(output));
	}
	return NULL;
}

struct error *write_data(const struct graph *graph, struct output *output)
{
	TRY(write_list(graph, "settings", 1, add_settings, output));
	TRY(write_list(graph, "captions", graph->captions.count, add_caption, output));
	return write_list(graph, "towers", graph->towers.count, add_tower, output);
}
