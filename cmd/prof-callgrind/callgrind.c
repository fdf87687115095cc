#include "callgrind.h"

#include "base/escape.h"
#include "charges.h"
#include "header.h"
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
	bool weighted;
	/* A name is spelled once, and is a number from then on. These are by its address. */
	struct table objects;
	struct table files;
	struct table routines;
	/* What the following lines belong to. */
	const struct routine *routine;
	const char *file;
	const struct source_site *site;
};

static void printer_deinit(struct printer *printer)
{
	table_deinit(&printer->objects);
	table_deinit(&printer->files);
	table_deinit(&printer->routines);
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

static void add_object(struct printer *printer, const char *key, const char *object)
{
	add_name(printer, key, &printer->objects, object, object);
}

static void add_file(struct printer *printer, const char *key, const char *file)
{
	add_name(printer, key, &printer->files, file, file);
}

static void add_routine(struct printer *printer, const char *key, const struct routine *routine)
{
	add_name(printer, key, &printer->routines, routine, routine->name);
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
	const struct routine *routine = site->routine;

	if (routine != printer->routine) {
		buffer_add_byte(printer->text, '\n');
		add_object(printer, "ob", routine->object);
		add_file(printer, "fl", routine->file);
		add_routine(printer, "fn", routine);
		printer->routine = routine;
		printer->file = routine->file;
	}
	if (site->file != printer->file)
		add_file(printer, site->file == routine->file ? "fe" : "fi", site->file);
	printer->file = site->file;
	printer->site = site;
}

/* A call that is said to have happened 0 times would be read as the caller's own cost. */
static void add_call(struct printer *printer, const struct routine *callee, uint64_t calls)
{
	if (callee->object != printer->routine->object)
		add_object(printer, "cob", callee->object);
	if (callee->file != printer->file || callee->file != printer->routine->file)
		add_file(printer, "cfi", callee->file);
	add_routine(printer, "cfn", callee);
	buffer_add_text(printer->text, "calls=");
	buffer_add_digits(printer->text, calls ? calls : 1, 10, 1);
	buffer_add_byte(printer->text, ' ');
	add_position(printer, callee->address, callee->line);
	buffer_add_byte(printer->text, '\n');
}

static void add_charge(struct printer *printer, const struct site_charge *charge,
		       const struct costs *costs)
{
	const struct source_site *site = charge->site;

	if (site != printer->site) {
		move_to(printer, site);
		/* callgrind_annotate shows only lines with a cost of their own, be it 0. */
		if (charge->callee && site->line) {
			add_position(printer, site->address, site->line);
			buffer_add_text(printer->text, " 0\n");
		}
	}
	if (charge->callee)
		add_call(printer, charge->callee, costs->calls);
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

		if (charge->site != charges->site || charge->callee != charges->callee)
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

static void add_totals(struct printer *printer, const char *key, const struct profile *profile,
		       const struct columns *columns)
{
	struct costs costs = { .all = { profile->totals.samples, profile->totals.weight } };

	for (size_t i = 0; i < columns->list.count; i++)
		costs.threads[costs.thread_count++] = columns->list.items[i].weight;
	buffer_add_text(printer->text, key);
	add_costs(printer, &costs);
}

static struct error *write_charges(struct printer *printer, const struct charges *charges,
				   struct output *output)
{
	struct costs costs;

	for (size_t done = 0; done < charges->count;) {
		const struct site_charge *charge = &charges->items[done];

		done += gather_costs(charge, charges->count - done, &costs);
		add_charge(printer, charge, &costs);
		TRY(output_drain(output));
	}
	return NULL;
}

struct error *write_callgrind(const struct profile *profile, bool by_thread, struct output *output)
{
	static const struct routine no_routine;
	static const struct source_site no_site;
	SCOPED(printer) printer = {
		.text = &output->buffer,
		.weighted = profile_is_weighted(profile),
		.routine = &no_routine,
		.site = &no_site,
	};
	SCOPED(columns) columns = { 0 };
	SCOPED(sites) sites = { 0 };
	SCOPED(charges) charges = { 0 };

	if (by_thread)
		columns_init(&columns, profile);
	sites_init(&sites, profile);

	add_header(printer.text, profile, &columns);
	add_totals(&printer, "summary:", profile, &columns);
	while (charges_next(&charges, profile, &sites, &columns))
		TRY(write_charges(&printer, &charges, output));
	add_totals(&printer, "\ntotals:", profile, &columns);
	return NULL;
}
