#include "data.h"

#include "base/escape.h"
#include "base/json_writer.h"
#include "layout.h"

/* XML parsers refuse a text of ten million bytes, so a list is spread over several elements. */
enum { ELEMENT_SIZE = 1 << 20 };

typedef void row_writer(struct buffer *json, const struct graph *graph, size_t index);

static void add_settings(struct buffer *json, const struct graph *graph, UNUSED size_t index)
{
	const struct profile *measured =
		graph->base && graph->profile->stacks.count == 0 ? graph->base : graph->profile;
	SCOPED(buffer) unit = { 0 };

	escape_printable(&unit, measured->header.unit);
	json_open(json, NULL, '{');
	json_add_text(json, "unit", buffer_text(&unit));
	json_add_bool(json, "counted", has_own_counts(measured));
	json_add_bool(json, "reverse", graph->options->reverse);
	json_add_bool(json, "diff", graph->base);
	json_add_format(json, "baseScale", "%.17g", graph->base_scale);
	json_close(json, "}");
}

static void add_caption(struct buffer *json, const struct graph *graph, size_t index)
{
	const struct caption *caption = &graph->captions.items[index];

	json_open(json, NULL, '[');
	json_add_text(json, NULL, caption->name);
	json_add_text(json, NULL, kind_paint(caption->kind));
	json_add_count(json, NULL, caption_shade(caption));
	json_add_text(json, NULL, text_basename(caption->module ?: ""));
	json_add_text(json, NULL, caption->file ? path_tail(caption->file, 2) : "");
	json_add_count(json, NULL, caption->in_base && caption->in_profile);
	json_close(json, "]");
}

static void add_stack(struct buffer *json, const struct graph *graph, size_t index)
{
	const struct drawn_stack *stack = &graph->stacks.items[index];

	json_open(json, NULL, '[');
	json_add_count(json, NULL, stack->measures.count);
	json_add_count(json, NULL, stack->measures.weight);
	json_add_count(json, NULL, stack->measures.blocked);
	json_add_count(json, NULL, stack->measures.base);
	json_add_count(json, NULL, stack->shared);
	for (size_t row = stack->shared; row < stack->height; row++)
		json_add_count(json, NULL, stack->captions[row]);
	json_close(json, "]");
}

static struct error *write_list(const struct graph *graph, const char *name, size_t count,
				row_writer *add_row, struct output *output)
{
	struct buffer *json = &output->buffer;

	for (size_t next = 0; next < count;) {
		buffer_printf(json, "<metadata class=\"%s\">[", name);
		do
			add_row(json, graph, next++);
		while (next < count && json->size < ELEMENT_SIZE);
		buffer_add_text(json, "]</metadata>\n");
		TRY(output_flush(output));
	}
	return NULL;
}

struct error *write_data(const struct graph *graph, struct output *output)
{
	TRY(write_list(graph, "settings", 1, add_settings, output));
	TRY(write_list(graph, "captions", graph->captions.count, add_caption, output));
	return write_list(graph, "stacks", graph->stacks.count, add_stack, output);
}
