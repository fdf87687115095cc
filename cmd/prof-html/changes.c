#include "changes.h"

#include "gate/gate.h"
#include "gate/wording.h"

static void add_finding(struct buffer *json, const struct wording_row *row,
			const struct page_functions *functions)
{
	json_open(json_new_line(json), NULL, '{');
	json_add_integer(json, "callee", page_functions_find(functions, row->cells[SUBJECT]));
	json_add_name(json, "path", row->path);
	json_open(json, "cells", '[');
	for (size_t i = 0; i < COLUMNS; i++)
		json_add_name(json, NULL, row->cells[i]);
	json_close(json, "]}");
}

void add_changes(struct buffer *json, const struct html_page *page,
		 const struct page_functions *functions)
{
	SCOPED(gate) gate;
	SCOPED(wording) wording = { 0 };
	/* What the gate refuses to judge can still be drawn. */
	AUTO(error) refusal = gate_compare_profiles(&gate, page->base, page->timeline->profile,
						    page->options->share);

	if (!refusal)
		wording_init(&wording, &gate.result);
	json_open(json_new_line(json), "changes", '{');
	json_add_name(json, "headline", refusal ? "no verdict" : wording.headline);
	json_open(json, "notes", '[');
	if (refusal)
		json_add_name(json, NULL, refusal->message);
	for (size_t i = 0; !refusal && i < gate.result.doubts.count; i++)
		json_add_name(json, NULL, gate.result.doubts.items[i]);
	for (size_t i = 0; !refusal && i < gate.result.notes.count; i++)
		json_add_name(json, NULL, gate.result.notes.items[i]);
	json_close(json, "]");
	json_open(json, "rows", '[');
	for (size_t i = 0; i < wording.rows.count; i++)
		add_finding(json, &wording.rows.items[i], functions);
	json_close(json, "]}");
}
