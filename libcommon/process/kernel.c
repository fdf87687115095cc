#include "process/kernel.h"

#include <stdio.h>

#include "elf/symbol_name.h"

#define KERNEL_MODULE "[kernel.kallsyms]"

/* Sizes are not listed. This keeps the last function of a module from claiming all that follows. */
enum { MAX_FUNCTION_SIZE = 64 << 10 };

void kernel_symbols_deinit(struct kernel_symbols *symbols)
{
	range_map_deinit(&symbols->functions);
	buffer_deinit(&symbols->names);
	table_deinit(&symbols->frames);
}

/* A line is "ADDRESS TYPE NAME", and perhaps a tab and a module. Hidden addresses are 0. */
static void add_line(struct kernel_symbols *symbols, const char *line, size_t size)
{
	enum { ADDRESS_SIZE = 16, TYPE_OFFSET = 17, NAME_OFFSET = 19 };
	uint64_t address = 0;

	/* The padding before each function has a symbol of its own. */
	if (size <= NAME_OFFSET || !strchr("tTwW", line[TYPE_OFFSET]) ||
	    strncmp(line + NAME_OFFSET, "__pfx_", 6) == 0)
		return;
	for (size_t i = 0; i < ADDRESS_SIZE; i++)
		address = address << 4 | (uint64_t)(line[i] - (line[i] < 'a' ? '0' : 'a' - 10));
	if (!address)
		return;
	if (text_has_prefix(line + NAME_OFFSET, "__sched_text_")) {
		symbols->sched_text[text_has_prefix(line + NAME_OFFSET, "__sched_text_end")] =
			address;
		return;
	}
	range_map_add(&symbols->functions, address, address + MAX_FUNCTION_SIZE,
		      symbols->names.size);
	buffer_add(&symbols->names, line + NAME_OFFSET, size - NAME_OFFSET);
}

static uint64_t identify_modules(struct host *host)
{
	return host->identify_kernel_modules ? host->identify_kernel_modules(host) : 0;
}

void kernel_symbols_refresh(struct kernel_symbols *symbols)
{
	if (!symbols->functions.count || identify_modules(symbols->host) == symbols->modules)
		return;
	kernel_symbols_deinit(symbols);
	*symbols = (struct kernel_symbols){ .host = symbols->host };
}

static bool is_in_kernel_image(const struct kernel_symbols *symbols, uint64_t address)
{
	const struct range *function = range_map_find(&symbols->functions, address);
	const char *rest = function ? (const char *)symbols->names.bytes + function->value : "";

	return rest[strcspn(rest, "\t\n")] == '\n';
}

static void load(struct kernel_symbols *symbols)
{
	struct host *host = symbols->host;

	symbols->modules = identify_modules(host);

	FILE *list = host->open_kernel_symbols ? host->open_kernel_symbols(host) : NULL;
	AUTO_FREE char *line = NULL;
	size_t capacity = 0;
	char block[4096];

	symbols->is_loaded = true;
	if (!list)
		return;
	/* The kernel gives a page at a time, though it suggests a quarter of that. */
	setvbuf(list, block, _IOFBF, sizeof(block));
	for (ssize_t size; (size = getline(&line, &capacity, list)) > 0;)
		add_line(symbols, line, (size_t)size);
	fclose(list);
	buffer_add_byte(&symbols->names, '\0');
	/* A search finds the last that starts at or before an address, so they may overlap. */
	range_map_sort(&symbols->functions);
}

static const char *plain_name(const char *symbol, size_t size, struct catalog *catalog)
{
	const char *name = catalog_text_from(catalog, symbol, size);

	return name ? catalog_text_from(catalog, name, symbol_name_stem(name)) : NULL;
}

const struct frame *kernel_frame_named(const char *name, size_t size, struct catalog *catalog)
{
	struct symbol symbol = { .function = plain_name(name, size, catalog) };
	struct frame frame = {
		.module = catalog_module(catalog, &(struct module){ .path = KERNEL_MODULE }),
		.kind = FRAME_KERNEL,
		.symbols = &symbol,
		.symbol_count = 1,
	};

	return catalog_frame(catalog, &frame);
}

static const struct frame *make_frame(const struct kernel_symbols *symbols, uint64_t address,
				      struct catalog *catalog)
{
	const struct range *function = range_map_find(&symbols->functions, address);
	struct host *host = symbols->host;
	struct kernel_place place = host->locate_kernel_code ?
					    host->locate_kernel_code(host, address) :
					    (struct kernel_place){ 0 };
	struct module module = { .path = place.module ? place.module : KERNEL_MODULE };
	struct symbol symbol = { .function = place.function };
	struct frame frame = {
		.module = catalog_module(catalog, &module),
		.kind = FRAME_KERNEL,
		.symbols = &symbol,
		.symbol_count = place.function != NULL,
	};

	if (function && !place.function) {
		const char *rest = (const char *)symbols->names.bytes + function->value;

		symbol.function = plain_name(rest, strcspn(rest, "\t\n"), catalog);
		frame.symbol_count = 1;
	}
	return catalog_frame(catalog, &frame);
}

const struct frame *kernel_frame(struct kernel_symbols *symbols, uint64_t address,
				 struct catalog *catalog)
{
	const struct frame *frame = table_get(&symbols->frames, address);

	if (frame)
		return frame;
	if (!is_in_kernel_image(symbols, address))
		kernel_symbols_refresh(symbols);
	if (!symbols->is_loaded)
		load(symbols);
	frame = make_frame(symbols, address, catalog);
	table_put(&symbols->frames, address, frame);
	return frame;
}

void kernel_symbols_forget(struct kernel_symbols *symbols)
{
	table_deinit(&symbols->frames);
}

const char *kernel_frame_syscall(const struct frame *frame, const struct arch *arch)
{
	/* Which of these is on the stack depends on the processor, on aliases and on tail calls. */
	static const char *const prefixes[] = { "__x64_sys_", "__arm64_sys_", "__ia32_sys_",
						"__do_sys_",  "__se_sys_",    "__sys_",
						"ksys_" };

	for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
		size_t size = strlen(prefixes[i]);

		if (strncmp(frame->name, prefixes[i], size) != 0)
			continue;
		for (size_t number = 0; number < arch->syscall_count; number++) {
			const char *name = arch_syscall_name(arch, (int64_t)number);

			if (name && name[0] == frame->name[size] &&
			    !strcmp(name, frame->name + size))
				return name;
		}
	}
	return NULL;
}

bool kernel_frame_is_scheduler(const struct frame *frame)
{
	static const char *const words[] = { "schedule", "perf_", "trace", "wake", "ttwu" };

	for (size_t i = 0; i < COUNT_OF(words); i++)
		if (strstr(frame->name, words[i]))
			return true;
	return false;
}

bool kernel_frame_discards_stack(const struct frame *frame)
{
	return strcmp(frame->name, "do_exit") == 0 || strcmp(frame->name, "bprm_execve") == 0;
}
