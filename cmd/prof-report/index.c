#include "index.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/embed.h"
#include "base/escape.h"
#include "base/output.h"
#include "base/quantity.h"
#include "folder.h"
#include "profile/summary.h"

EMBED_TEXT(index_style, "cmd/prof-report/browser/index.css");
EMBED_TEXT(index_script, "cmd/prof-report/browser/index.js");

/* The table of functions has this many of the costliest by each of its two orders. */
enum { MAX_FUNCTIONS = 200, MAX_PROCESSES = 1000 };

struct page {
	const struct profile *profile;
	struct buffer *html;
	struct buffer text; /* what is about to be escaped */
};

struct function_row {
	const struct function *function;
	struct tally tally;
};

static void page_deinit(struct page *page)
{
	buffer_deinit(&page->text);
}

/* Writes the text between two pieces of markup. */
static void put_text(struct page *page, const char *before, const char *after)
{
	buffer_add_text(page->html, before);
	escape_markup(page->html, buffer_text(&page->text));
	buffer_add_text(page->html, after);
	page->text.size = 0;
}

static void put(struct page *page, const char *before, const char *text, const char *after)
{
	buffer_add_text(&page->text, text ? text : "");
	put_text(page, before, after);
}

/* Writes the text under `name`, if there is any. */
static void put_fact(struct page *page, const char *name)
{
	if (page->text.size == 0)
		return;
	buffer_printf(page->html, "<div><dt>%s</dt>", name);
	put_text(page, "<dd>", "</dd></div>\n");
}

static void add_date(struct buffer *text, int64_t nanoseconds)
{
	time_t seconds = nanoseconds / SECOND;
	struct tm fields;
	char date[64];

	if (localtime_r(&seconds, &fields) && strftime(date, sizeof(date), "%F %R %Z", &fields))
		buffer_add_text(text, date);
}

static void put_facts(struct page *page, const struct index_contents *contents)
{
	const struct header *header = &page->profile->header;
	struct buffer *text = &page->text;

	profile_describe_totals(page->profile, text);
	put_fact(page, "Measured");
	if (page->profile->duration > 0)
		quantity_add_weight(text, (double)page->profile->duration, UNIT_NANOSECONDS);
	put_fact(page, "Duration");
	if (header->rate)
		buffer_printf(text, "%" PRIu64 " Hz", header->rate);
	put_fact(page, "Rate");
	if (contents->processes->count > 1)
		quantity_add_count(text, contents->processes->count);
	put_fact(page, "Processes");
	if (contents->command_status)
		buffer_printf(text, "%d", contents->command_status);
	put_fact(page, "Exit status");
	if (header->wall_origin)
		add_date(text, header->wall_origin);
	put_fact(page, "Began");
	if (header->host)
		buffer_add_text(text, header->host);
	put_fact(page, "Host");
}

static void put_heading(struct page *page, const struct index_contents *contents)
{
	const char *command = page->profile->header.command;
	const char *title = contents->title ? contents->title : command ? command : "Profile";

	buffer_add_text(page->html,
			INDEX_START "<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
				    "<meta name=\"viewport\" content=\"width=device-width\">\n");
	put(page, "<title>", title, "</title>\n");
	buffer_printf(page->html, "<style>\n%s</style>\n<script>\n%s</script>\n", index_style,
		      index_script);
	put(page, "<h1>", title, "</h1>\n<dl>\n");
	put_facts(page, contents);
	buffer_add_text(page->html, "</dl>\n");
	profile_describe_gaps(page->profile, &page->text);
	if (page->text.size > 0)
		put_text(page, "<p class=\"gaps\">⚠ ", "</p>\n");
}

static void put_graphs(struct page *page, bool by_process)
{
	buffer_add_text(page->html, "<section id=\"graphs\">\n<nav>\n"
				    "<a href=\"" FLAME_FILE
				    "\" target=\"graph\" class=\"shown\">Flame graph</a>\n"
				    "<a href=\"" REVERSE_FILE "\" target=\"graph\">Callers</a>\n");
	if (by_process)
		buffer_add_text(page->html, "<a href=\"" BY_PROCESS_FILE
					    "\" target=\"graph\">By process</a>\n");
	buffer_add_text(page->html,
			"<a href=\"" FLAME_FILE "\" id=\"alone\">Full window</a>\n</nav>\n"
			"<iframe name=\"graph\" title=\"Flame graph\" src=\"" FLAME_FILE
			"\"></iframe>\n</section>\n");
}

/* Two cells: the share, on a bar, and the amount. A cost of nothing is left blank. */
static void put_cost(struct page *page, struct cost cost)
{
	double whole = (double)page->profile->totals.weight;

	buffer_printf(page->html, "<td class=\"share\" style=\"--share:%.6g%%\">",
		      whole > 0 ? 100 * (double)cost.weight / whole : 0);
	if (cost.weight > 0)
		quantity_add_share(&page->text, (double)cost.weight, whole);
	put_text(page, "", "</td>");
	if (cost.weight > 0)
		quantity_add_weight(&page->text, (double)cost.weight, page->profile->header.unit);
	put_text(page, "<td class=\"amount\">", "</td>");
}

static int compare_totals(const void *first, const void *second)
{
	const struct function_row *left = first;
	const struct function_row *right = second;

	if (left->tally.total.weight != right->tally.total.weight)
		return left->tally.total.weight < right->tally.total.weight ? 1 : -1;
	return left->function->index < right->function->index ? -1 : 1;
}

static int compare_selves(const void *first, const void *second)
{
	uint64_t left = ((const struct function_row *)first)->tally.self.weight;
	uint64_t right = ((const struct function_row *)second)->tally.self.weight;

	return left == right ? compare_totals(first, second) : left < right ? 1 : -1;
}

/* Puts the rows to show first, in order of their own cost, and returns how many they are. */
static size_t choose_functions(struct function_row *rows, size_t count)
{
	qsort(rows, count, sizeof(*rows), compare_selves);
	if (count <= 2 * MAX_FUNCTIONS)
		return count;
	qsort(rows + MAX_FUNCTIONS, count - MAX_FUNCTIONS, sizeof(*rows), compare_totals);
	qsort(rows + MAX_FUNCTIONS, MAX_FUNCTIONS, sizeof(*rows), compare_selves);
	return 2 * MAX_FUNCTIONS;
}

static void put_table_end(struct page *page, size_t shown, size_t count, const char *command)
{
	buffer_add_text(page->html, "</tbody></table></div>\n");
	if (shown < count)
		buffer_printf(page->html,
			      "<p>The costliest %zu of %zu. For all: <code>%s " STREAM_FILE
			      "</code></p>\n",
			      shown, count, command);
	buffer_add_text(page->html, "</section>\n");
}

static void put_functions(struct page *page)
{
	size_t count = page->profile->functions.count;
	AUTO_FREE struct tally *tallies = profile_tally_functions(page->profile);
	AUTO_FREE struct function_row *rows = memory_allocate(count, sizeof(*rows));

	for (size_t i = 0; i < count; i++)
		rows[i] = (struct function_row){ page->profile->functions.items[i], tallies[i] };
	size_t shown = choose_functions(rows, count);
	buffer_add_text(
		page->html,
		"<section id=\"functions\">\n<h2>Hot functions</h2>\n<div><table><thead><tr>"
		"<th colspan=\"2\"><button class=\"shown\" value=\"0\">Self</button></th>"
		"<th colspan=\"2\"><button value=\"2\">Total</button></th>"
		"<th>Function</th><th>Module</th></tr></thead><tbody>\n");
	for (size_t i = 0; i < shown; i++) {
		const struct module *module = rows[i].function->module;

		buffer_add_text(page->html, "<tr>");
		put_cost(page, rows[i].tally.self);
		put_cost(page, rows[i].tally.total);
		put(page, "<td class=\"name\"><a href=\"" FLAME_FILE "\" target=\"graph\">",
		    rows[i].function->name, "</a></td>");
		put(page, "<td class=\"origin\">", module ? module_name(module) : NULL,
		    "</td></tr>\n");
	}
	put_table_end(page, shown, count, "prof-top");
}

static void put_process(struct page *page, const struct process *process)
{
	buffer_add_text(page->html, "<tr>");
	put_cost(page, process->cost);
	buffer_add_text(page->html, "<td class=\"name\"><a target=\"graph\" href=\"");
	if (process->has_graph)
		buffer_printf(page->html, PROCESS_FILE, process->pid);
	else
		buffer_printf(page->html, BY_PROCESS_FILE "#search=(%%5E%%7C-)%d(@.*)?$",
			      process->pid);
	put(page, "\">", process->name ? process->name : "[unknown]", "</a></td>");
	buffer_printf(&page->text, "%d", process->pid);
	if (process->shares_pid && process->host)
		buffer_printf(&page->text, "@%s", process->host);
	put_text(page, "<td class=\"origin\">", "</td></tr>\n");
}

static void put_processes(struct page *page, const struct processes *processes)
{
	size_t shown = processes->count < MAX_PROCESSES ? processes->count : MAX_PROCESSES;

	buffer_add_text(
		page->html,
		"<section id=\"processes\">\n<h2>Processes</h2>\n<div><table><thead><tr>"
		"<th colspan=\"2\">Total</th><th>Name</th><th>PID</th></tr></thead><tbody>\n");
	for (size_t i = 0; i < shown; i++)
		put_process(page, &processes->items[i]);
	put_table_end(page, shown, processes->count, "prof-flame --by-pid");
}

static void put_files(struct page *page)
{
	static const char *const files[][2] = {
		{ STREAM_FILE, "every sample, for <code>prof-top</code> and the other commands" },
		{ FOLDED_FILE, "folded stacks, as text" },
		{ CALLGRIND_FILE, "for <code>kcachegrind</code>" },
		{ PPROF_FILE, "for <code>go tool pprof</code>" },
	};

	buffer_add_text(page->html, "<dl id=\"files\">\n");
	for (size_t i = 0; i < COUNT_OF(files); i++)
		buffer_printf(page->html, "<div><dt><a href=\"%s\">%s</a></dt><dd>%s</dd></div>\n",
			      files[i][0], files[i][0], files[i][1]);
	buffer_add_text(page->html, "</dl>\n");
}

struct error *write_index(const struct index_contents *contents, const char *path)
{
	AUTO(output) output = NULL;
	bool by_process = contents->processes->count > 1;

	TRY(output_open(path, OUTPUT_PRIVATE, &output));
	SCOPED(page) page = { contents->profile, .html = &output->buffer };
	put_heading(&page, contents);
	put_graphs(&page, by_process);
	buffer_add_text(page.html, "<main>\n");
	put_functions(&page);
	if (by_process)
		put_processes(&page, contents->processes);
	buffer_add_text(page.html, "</main>\n");
	put_files(&page);
	buffer_add_text(page.html, "</html>\n");
	return output_commit(output);
}
