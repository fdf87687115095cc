#include "callgrind.h"

#include "base/escape.h"
#include "charges.h"
#include "profile/summary.h"

/* The numbers of one line. */
struct costs {
	struct cost all;
	uint64_t calls;
	uint32_t thread_count; /* zeros at the end of a line are left out */
	uint64_t threads[MAX_THREAD_COLUMNS];
};

struct printer {
	struct buffer *text;
	struct charges charges;
	bool weighted;
	/* A name is spelled once, and is a number from then on. These are by its address. */
	struct table objects;
	struct table files;
	struct table functions;
	/* What the following lines belong to. */
	const struct function *function;
	const char *file;
	const struct source_site *site;
};

static void printer_deinit(struct printer *printer)
{
	charges_deinit(&printer->charges);
	table_deinit(&printer->objects);
	table_deinit(&printer->files);
	table_deinit(&printer->functions);
}

static void add_name(struct printer *printer, const char *key, struct table *numbers,
		     const void *identity, const char *name)
{
	struct buffer *text = printer->text;
	size_t known = numbers->count;
	size_t index = table_index(numbers, (uintptr_t)identity);

	buffer_add_text(text, key);
	buffer_add_text(text, "=(");
	buffer_add_digits(text, index + 1, 10, 1);
	buffer_add_byte(text, ')');
	if (index == known) {
		name = name ? name : "???";
		/* Readers skip the spaces before a name, and might find nothing left. */
		buffer_add_text(text, name[0] == ' ' ? " \\x20" : " ");
		escape_printable(text, name + (name[0] == ' '));
	}
	buffer_add_byte(text, '\n');
}

static const struct function *numbered_function(const struct printer *printer, uint32_t number)
{
	static const struct function all = { .name = "[all]" };

	return number ? printer->charges.profile->functions.items[number - 1] : &all;
}

static const char *object_of(const struct function *function)
{
	return function->module ? function->module->path : NULL;
}

static void add_file(struct printer *printer, const char *key, const char *file)
{
	add_name(printer, key, &printer->files, file, file);
}

/* The viewers tell namesakes apart by their objects and files, but by nothing finer. */
static void add_function(struct printer *printer, const char *key, const struct function *function)
{
	bool is_plain = function->file && !function->distinction.by_line;

	add_name(printer, key, &printer->functions, function,
		 is_plain ? function->plain_name : function->name);
}

static void add_number(struct printer *printer, uint64_t number)
{
	buffer_add_byte(printer->text, ' ');
	buffer_add_digits(printer->text, number, 10, 1);
}

static void add_position(struct printer *printer, uint64_t address, uint32_t line)
{
	buffer_add_text(printer->text, "0x");
	buffer_add_digits(printer->text, address, 16, 1);
	add_number(printer, line);
}

static void add_costs(struct printer *printer, const struct costs *costs)
{
	if (printer->weighted)
		add_number(printer, costs->all.weight);
	add_number(printer, costs->all.count);
	for (size_t i = 0; i < costs->thread_count; i++)
		add_number(printer, costs->threads[i]);
	buffer_add_byte(printer->text, '\n');
}

static void move_to(struct printer *printer, const struct source_site *site)
{
	const struct function *function = numbered_function(printer, site->function);

	if (function != printer->function) {
		buffer_add_byte(printer->text, '\n');
		add_name(printer, "ob", &printer->objects, object_of(function),
			 object_of(function));
		add_file(printer, "fl", function->file);
		add_function(printer, "fn", function);
		printer->function = function;
		printer->file = function->file;
	}
	if (site->file != printer->file)
		add_file(printer, site->file == function->file ? "fe" : "fi", site->file);
	printer->file = site->file;
	printer->site = site;
}

/* A call that is said to have happened 0 times would be read as the caller's own cost. */
static void add_call(struct printer *printer, uint32_t number, uint64_t calls)
{
	const struct function *callee = numbered_function(printer, number);

	if (object_of(callee) != object_of(printer->function))
		add_name(printer, "cob", &printer->objects, object_of(callee), object_of(callee));
	if (callee->file != printer->file || callee->file != printer->function->file)
		add_file(printer, "cfi", callee->file);
	add_function(printer, "cfn", callee);
	buffer_add_text(printer->text, "calls=");
	buffer_add_digits(printer->text, calls ? calls : 1, 10, 1);
	buffer_add_byte(printer->text, ' ');
	add_position(printer, printer->charges.starts[number], callee->start_line);
	buffer_add_byte(printer->text, '\n');
}

static void add_charge(struct printer *printer, const struct site_charge *charge,
		       const struct costs *costs)
{
	const struct source_site *site = &printer->charges.sites.items[charge->keys[KEY_SITE]];
	uint32_t callee = charge->keys[KEY_CALLEE];

	if (site != printer->site) {
		move_to(printer, site);
		/* callgrind_annotate shows only lines with a cost of their own, be it 0. */
		if (callee && site->line) {
			add_position(printer, site->address, site->line);
			buffer_add_text(printer->text, " 0\n");
		}
	}
	if (callee)
		add_call(printer, callee, costs->calls);
	add_position(printer, site->address, site->line);
	add_costs(printer, costs);
}

/* Adds up the leading charges that differ only in their column. Returns how many those are. */
static size_t gather_costs(const struct site_charge *charges, size_t count, struct costs *costs)
{
	size_t taken = 0;

	costs->all = (struct cost){ 0 };
	costs->calls = costs->thread_count = 0;
	for (; taken < count; taken++) {
		const struct site_charge *charge = &charges[taken];

		if (memcmp(charge->keys, charges->keys, sizeof(charge->keys)) != 0)
			break;
		cost_add(&costs->all, charge->cost);
		costs->calls += charge->calls;
		while (costs->thread_count < charge->column)
			costs->threads[costs->thread_count++] = 0;
		if (charge->column)
			costs->threads[charge->column - 1] = charge->cost.weight;
	}
	return taken;
}

static void add_totals(struct printer *printer, const char *key)
{
	const struct totals *totals = &printer->charges.profile->totals;
	const struct columns *columns = printer->charges.columns;
	struct costs costs = { .all = { totals->samples, totals->weight } };

	for (size_t i = 0; i < columns->list.count; i++)
		costs.threads[costs.thread_count++] = columns->list.items[i].weight;
	buffer_add_text(printer->text, key);
	add_costs(printer, &costs);
}

static void add_field(struct buffer *text, const char *key, const char *value)
{
	if (!value || !*value)
		return;
	buffer_printf(text, "%s: ", key);
	escape_printable(text, value);
	buffer_add_byte(text, '\n');
}

static void add_header(struct buffer *text, const struct profile *profile)
{
	SCOPED(buffer) gaps = { 0 };

	buffer_add_text(text, "# callgrind format\n"
			      "version: 1\n"
			      "creator: prof-callgrind (profpipe) " PROFPIPE_VERSION "\n");
	add_field(text, "cmd", profile->header.command);
	add_field(text, "desc: Host", profile->header.host);
	profile_describe_gaps(profile, &gaps);
	add_field(text, "desc: Warning", buffer_text(&gaps));
	buffer_add_text(text, "positions: instr line\n");
}

struct error *write_callgrind(const struct profile *profile, bool by_thread, struct output *output)
{
	SCOPED(columns) columns = { 0 };
	SCOPED(printer) printer = { &output->buffer, .weighted = profile_is_weighted(profile) };
	struct charges *charges = &printer.charges;
	struct costs costs;

	if (by_thread)
		columns_add_threads(&columns, profile);
	charges_init(charges, profile, &columns);
	add_header(printer.text, profile);
	columns_describe(&columns, profile, printer.text);
	add_totals(&printer, "summary:");
	while (charges_next(charges)) {
		for (size_t done = 0; done < charges->batch.count;) {
			const struct site_charge *charge = &charges->batch.items[done];

			done += gather_costs(charge, charges->batch.count - done, &costs);
			add_charge(&printer, charge, &costs);
			TRY(output_drain(output));
		}
	}
	add_totals(&printer, "\ntotals:");
	return NULL;
}
