#include "process/kernel.h"

#include "elf/symbol_name.h"

#define KERNEL_MODULE "[kernel.kallsyms]"

void kernel_symbols_deinit(struct kernel_symbols *symbols)
{
	kallsyms_deinit(&symbols->list);
	table_deinit(&symbols->frames);
}

static uint64_t identify_modules(struct host *host)
{
	return host->identify_kernel_modules ? host->identify_kernel_modules(host) : 0;
}

void kernel_symbols_refresh(struct kernel_symbols *symbols)
{
	if (!symbols->list.functions.count || symbols->list.lacks_modules ||
	    identify_modules(symbols->host) == symbols->modules)
		return;
	kernel_symbols_deinit(symbols);
	symbols->is_loaded = false;
}

static void load(struct kernel_symbols *symbols, bool needs_modules)
{
	kallsyms_deinit(&symbols->list);
	symbols->modules = identify_modules(symbols->host);
	symbols->is_loaded = true;
	kallsyms_load(&symbols->list, symbols->host, needs_modules);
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
	const char *line = kallsyms_find(&symbols->list, address);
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

	if (line && !place.function) {
		symbol.function = plain_name(line, strcspn(line, "\t\n"), catalog);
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
	if (!kallsyms_is_of_image(kallsyms_find(&symbols->list, address)))
		kernel_symbols_refresh(symbols);
	if (!symbols->is_loaded)
		load(symbols, false);
	if (symbols->list.lacks_modules && !kallsyms_find(&symbols->list, address))
		load(symbols, true);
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
