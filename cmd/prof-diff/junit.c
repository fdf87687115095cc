/* A test case for each row, and one for the evidence, which is an error if it is too little. */
#include "base/escape.h"
#include "formats.h"

/* `element` is "failure" or "error", or NULL for a case that passed. */
static void add_case(struct buffer *document, const char *name, const char *element,
		     const char *message)
{
	buffer_add_text(document, "    <testcase classname=\"prof-diff\" name=\"");
	escape_markup(document, name);
	buffer_add_text(document, "\">\n");
	if (element) {
		buffer_printf(document, "      <%s message=\"", element);
		escape_markup(document, message);
		buffer_add_text(document, "\"/>\n");
	}
	buffer_add_text(document, "      <system-out>");
	escape_markup(document, message);
	buffer_add_text(document, "</system-out>\n    </testcase>\n");
}

static void add_row(struct buffer *document, const struct wording_row *row, bool failed)
{
	const char *const *cells = row->cells;
	AUTO_FREE char *name = text_format("%s (%s)", cells[SUBJECT], cells[METRIC]);
	SCOPED(buffer) message = { 0 };

	buffer_printf(&message, "%s: ", cells[FINDING]);
	if (*cells[BASE_VALUE])
		buffer_printf(&message, "from %s to %s, %s", cells[BASE_VALUE], cells[NEW_VALUE],
			      cells[EFFECT]);
	else
		buffer_add_text(&message, cells[NEW_VALUE]);
	buffer_printf(&message, " (%s)", cells[INTERVAL]);
	if (row->path)
		buffer_printf(&message, ", called by %s", row->path);
	add_case(document, name, failed ? "failure" : NULL, buffer_text(&message));
}

static void add_evidence(struct buffer *document, const struct gate_result *result,
			 const char *basis, bool lacking)
{
	SCOPED(buffer) message = { 0 };

	for (size_t i = 0; i < result->doubts.count; i++)
		buffer_printf(&message, "%s ", result->doubts.items[i]);
	buffer_add_text(&message, basis);
	for (size_t i = 0; i < result->notes.count; i++)
		buffer_printf(&message, " %s", result->notes.items[i]);
	add_case(document, "evidence", lacking ? "error" : NULL, buffer_text(&message));
}

void write_junit(const struct wording *wording, struct buffer *document)
{
	const struct gate_result *result = wording->result;
	SCOPED(buffer) cases = { 0 };
	enum verdict verdict = result_verdict(result);
	size_t failures = 0;

	for (size_t i = 0; i < wording->rows.count; i++) {
		const struct wording_row *row = &wording->rows.items[i];
		bool failed = verdict == VERDICT_REGRESSION && row->verdict == VERDICT_REGRESSION;

		add_row(&cases, row, failed);
		failures += failed;
	}
	add_evidence(&cases, result, wording->basis, verdict == VERDICT_INCONCLUSIVE);
	buffer_printf(
		document,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
		"  <testsuite name=\"prof-diff\" tests=\"%zu\" failures=\"%zu\" errors=\"%d\">\n"
		"%s  </testsuite>\n</testsuites>\n",
		wording->rows.count + 1, failures, verdict == VERDICT_INCONCLUSIVE,
		buffer_text(&cases));
}
