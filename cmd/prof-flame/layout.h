/*
 * Which boxes the still picture has, and their colours. It has to stand without a script;
 * libcommon/browser/tree.js follows the same rules for every other width and zoom.
 */
#pragma once

#include "graph.h"

/* The stacks from `first` up to `end`, as far as `row`. Row 0 holds them all, under no caption. */
struct box {
	size_t first;
	size_t end;
	uint32_t row;
	bool crowd; /* stands for neighbours that are each too narrow to draw */
};

/* Row by row, left to right. */
struct layout {
	struct box *items;
	size_t count;
	size_t capacity;
	double scale; /* pixels for each unit of weight */
};

/* A graph that weighs nothing has no boxes. */
void layout_init(struct layout *layout, const struct graph *graph, double width);
void layout_deinit(struct layout *layout);

const struct caption *box_caption(const struct graph *graph, const struct box *box);

/* A class of browser/flame.css: the box's kind, or in a comparison how it has changed. */
const char *box_paint(const struct graph *graph, const struct box *box);

const char *kind_paint(enum box_kind kind);

/* Which of four shades the name has, in every graph. */
unsigned caption_shade(const struct caption *caption);
