#include "layout.h"

#include <math.h>
#include <stdlib.h>

#include "base/hash.h"

/* In pixels. A crowd is closed at this width, so that zooming to it magnifies. */
enum { WIDEST_CROWD = 60 };

/* A function that is blocked for this part of its time has the colour of waiting. */
#define MOSTLY_BLOCKED 0.95

/* The narrowest box grows with the number placed, which bounds that number whatever the input. */
static double narrowest_width(size_t placed)
{
	return fmin(1 + pow((double)placed / 2000, 2), 128);
}

static double width_of(const struct layout *layout, const struct graph *graph, struct box box)
{
	return graph_drawn_weight(graph, box.first, box.end) * layout->scale;
}

/* Places the crowd, unless it is too narrow to see, and begins the next one after it. */
static void close_crowd(struct layout *layout, const struct graph *graph, struct box *crowd)
{
	if (width_of(layout, graph, *crowd) >= 1)
		*PUSH(layout) = *crowd;
	crowd->first = crowd->end;
}

static void place_children(struct layout *layout, const struct graph *graph, struct box parent,
			   double narrowest)
{
	const struct drawn_stack *stacks = graph->stacks.items;
	struct box crowd = { parent.first, parent.first, parent.row + 1, true };

	while (crowd.end < parent.end && stacks[crowd.end].height > parent.row) {
		struct box child = { crowd.end, crowd.end + 1, crowd.row, false };

		while (child.end < parent.end && stacks[child.end].shared > parent.row)
			child.end++;
		bool is_narrow = width_of(layout, graph, child) < narrowest;
		if (!is_narrow || width_of(layout, graph, crowd) >= WIDEST_CROWD)
			close_crowd(layout, graph, &crowd);
		if (!is_narrow) {
			*PUSH(layout) = child;
			crowd.first = child.end;
		}
		crowd.end = child.end;
	}
	close_crowd(layout, graph, &crowd);
}

void layout_init(struct layout *layout, const struct graph *graph, double width)
{
	double weight = graph_drawn_weight(graph, 0, graph->stacks.count);

	*layout = (struct layout){ 0 };
	if (weight <= 0)
		return;
	layout->scale = width / weight;
	*PUSH(layout) = (struct box){ .end = graph->stacks.count };
	for (size_t next = 0; next < layout->count;) {
		size_t placed = layout->count;

		for (; next < placed; next++)
			if (!layout->items[next].crowd)
				place_children(layout, graph, layout->items[next],
					       narrowest_width(placed));
	}
}

void layout_deinit(struct layout *layout)
{
	free(layout->items);
}

const struct caption *box_caption(const struct graph *graph, const struct box *box)
{
	static const struct caption root = { .name = "all", .kind = KIND_THREAD };
	static const struct caption crowd = { .name = "narrow frames", .kind = KIND_MARKER };

	if (box->row == 0)
		return &root;
	if (box->crowd)
		return &crowd;
	return &graph->captions.items[graph->stacks.items[box->first].captions[box->row - 1]];
}

static const char *change_paint(const struct caption *caption, double before, double after)
{
	static const char *const paints[2][3] = { { "less1", "less2", "less3" },
						  { "more1", "more2", "more3" } };

	if ((before <= 0 || after <= 0) && caption->in_base && caption->in_profile)
		return "moved";
	if (before <= 0 || after <= 0)
		return after > 0 ? "new" : "gone";
	double factor = fmax(after / before, before / after);
	return factor < 1.05 ? "same" : paints[after > before][(factor >= 1.25) + (factor >= 2)];
}

const char *box_paint(const struct graph *graph, const struct box *box)
{
	struct measures measures = graph_measure(graph, box->first, box->end);
	enum box_kind kind = box_caption(graph, box)->kind;

	if (box->crowd)
		return "crowd";
	if (graph->base)
		return change_paint(box_caption(graph, box),
				    graph->base_scale * (double)measures.base,
				    (double)measures.weight);
	if (kind < KIND_MARKER &&
	    (double)measures.blocked >= MOSTLY_BLOCKED * (double)measures.weight)
		kind = KIND_BLOCKED;
	return kind_paint(kind);
}

const char *kind_paint(enum box_kind kind)
{
	static const char *const paints[KIND_COUNT] = {
		[KIND_USER] = "user",	      [KIND_INLINED] = "inlined",
		[KIND_KERNEL] = "kernel",     [KIND_JIT] = "jit",
		[KIND_SCRIPT] = "script",     [KIND_BLOCKED] = "blocked",
		[KIND_RUNNABLE] = "runnable", [KIND_MARKER] = "marker",
		[KIND_THREAD] = "thread",
	};

	return paints[kind];
}

unsigned caption_shade(const struct caption *caption)
{
	return (unsigned)(hash_text(0, caption->name) % 4);
}
