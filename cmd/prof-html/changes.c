#include "changes.h"

#include "gate/gate.h"

static void add_finding(struct buffer *json, const struct wording_row *row,
			const struct page_functions *functions)
{
	json_separate(json);
	buffer_printf(json, "\n{\"callee\":%td,\"path\":",
		      page_functions_find(functions, row->cells[SUBJECT]));
	json_add_name(json, row->path);
	buffer_add_text(json, ",\"cells\":[");
	for (size_t i = 0; i < COLUMNS; i++)
		json_add_name(json, row->cells[i]);
	buffer_add_text(json, "]}");
}

void add_changes(struct buffer *json, const struct html_page *page,
		 const struct page_functions *functions)
{
	SCOPED(wording) wording = { 0 };
	/* What the gate refuses to judge can still be drawn. */
	AUTO(error) refusal = gate_compare_profiles(page->base, page->timeline->profile,
						    page->options->share, &wording);

	buffer_add_text(json, ",\n\"changes\":{\"headline\":");
	json_add_name(json, refusal ? "no verdict" : wording.headline);
	buffer_add_text(json, ",\"notes\":[");
	if (refusal)
		json_add_name(json, refusal->message);
	for (size_t i = 0; i < wording.doubts.count; i++)
		json_add_name(json, wording.doubts.items[i]);
	for (size_t i = 0; i < wording.notes.count; i++)
		json_add_name(json, wording.notes.items[i]);
	buffer_add_text(json, "],\"rows\":[");
	for (size_t i = 0; i < wording.rows.count; i++)
		add_finding(json, &wording.rows.items[i], functions);
	buffer_add_text(json, "]}");
}
