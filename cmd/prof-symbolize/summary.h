/* What the user is told at the end: the totals, and each module that lacks symbols. */
#pragma once

#include "base/table.h"
#include "stream/model.h"
#include "symbolizer.h"

/* A zeroed summary is empty. */
struct summary {
	struct totals totals;
	struct {
		struct module_report **items;
		size_t count;
		size_t capacity;
	} reports;
	struct table reports_by_module;
	bool overflowed; /* more modules lack symbols than are reported */
	struct arena arena;
};

void summary_deinit(struct summary *summary);

/* Counts a frame as it was left by the `reply` about its module. */
void summary_add_frame(struct summary *summary, const struct frame *frame,
		       const struct lookup_reply *reply);

void summary_print(struct summary *summary);
