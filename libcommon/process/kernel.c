#include "process/kernel.h"

#include "elf/symbol_name.h"
#include "symbols/cache_folder.h"

#define KERNEL_MODULE "[kernel.kallsyms]"
#define CACHE_NAME "kallsyms-1"

/* Sizes are not listed. This keeps the last function of a module from claiming all that follows. */
enum { MAX_FUNCTION_SIZE = 64 << 10 };

static void drop_list(struct kernel_symbols *symbols)
{
	range_map_deinit(&symbols->functions);
	buffer_deinit(&symbols->names);
	*symbols = (struct kernel_symbols){ .host = symbols->host, .frames = symbols->frames };
}

void kernel_symbols_deinit(struct kernel_symbols *symbols)
{
	drop_list(symbols);
	table_deinit(&symbols->frames);
}

/* A line is "ADDRESS TYPE NAME", and perhaps a tab and a module. Hidden addresses are 0. */
static void add_line(struct kernel_symbols *symbols, const char *line, size_t size)
{
	enum { ADDRESS_SIZE = 16, TYPE_OFFSET = 17, NAME_OFFSET = 19 };
	uint64_t address = 0;

	/* The padding before each function has a symbol of its own. */
	if (size <= NAME_OFFSET || !strchr("tTwW", line[TYPE_OFFSET]) ||
	    text_has_prefix(line + NAME_OFFSET, "__pfx_"))
		return;
	for (size_t i = 0; i < ADDRESS_SIZE; i++)
		address = address << 4 | (uint64_t)(line[i] - (line[i] < 'a' ? '0' : 'a' - 10));
	if (text_has_prefix(line + NAME_OFFSET, "__sched_text_")) {
		symbols->sched_text[text_has_prefix(line + NAME_OFFSET, "__sched_text_end")] =
			address;
	} else if (address) {
		range_map_add(&symbols->functions, address, address + MAX_FUNCTION_SIZE,
			      symbols->names.size);
		buffer_add(&symbols->names, line + NAME_OFFSET, size - NAME_OFFSET);
	}
}

/* Reads on until the list has so many functions. */
static void add_lines(struct kernel_symbols *symbols, FILE *text, size_t count)
{
	AUTO_FREE char *line = NULL;
	size_t capacity = 0;

	for (ssize_t size;
	     symbols->functions.count < count && (size = getline(&line, &capacity, text)) > 0;)
		add_line(symbols, line, (size_t)size);
}

/* The rest of the function's line: its name, and perhaps a module. NULL for NULL. */
static const char *line_of(const struct kernel_symbols *symbols, const struct range *function)
{
	return function ? (const char *)symbols->names.bytes + function->value : NULL;
}

static bool is_of_image(const struct kernel_symbols *symbols, const struct range *function)
{
	const char *line = line_of(symbols, function);

	return line && line[strcspn(line, "\t\n")] == '\n';
}

/*
 * The cache has the boot's id, the bounds of sched_text, the number of functions, two offsets for
 * each, and the names. Addresses count from the first function's, so the cache does not tell where
 * the kernel is. The list must still be in the kernel's order, which has the image first.
 */
static void save_image(const struct kernel_symbols *symbols, const struct buffer *boot)
{
	AUTO_FREE char *folder = cache_folder_find(true);
	SCOPED(buffer) content = { 0 };
	const struct range *functions = symbols->functions.items;
	uint64_t first = functions[0].start;
	size_t count = 0;

	while (count < symbols->functions.count && functions[count].start - first <= UINT32_MAX &&
	       is_of_image(symbols, &functions[count]))
		count++;
	buffer_add(&content, boot->bytes, boot->size);
	for (size_t i = 0; i < COUNT_OF(symbols->sched_text); i++)
		buffer_add_fixed(&content, MAX(symbols->sched_text[i], first) - first, 4);
	buffer_add_fixed(&content, count, 4);
	for (size_t i = 0; i < count; i++) {
		buffer_add_fixed(&content, functions[i].start - first, 4);
		buffer_add_fixed(&content, functions[i].value, 4);
	}
	buffer_add(&content, symbols->names.bytes,
		   count < symbols->functions.count ? functions[count].value : symbols->names.size);
	if (folder)
		cache_folder_write(folder, CACHE_NAME, &content);
}

/* Needs the address of the first function. Returns false if the cache is of no use. */
static bool restore_image(struct kernel_symbols *symbols, const struct buffer *boot)
{
	AUTO_FREE char *folder = cache_folder_find(false);
	SCOPED(buffer) content = { 0 };
	uint64_t first = symbols->functions.items[0].start;

	if (!folder || !cache_folder_read(folder, CACHE_NAME, &content))
		return false;

	struct cursor bytes = cursor_over(content.bytes, content.size);
	const uint8_t *saved_boot = cursor_bytes(&bytes, boot->size);
	struct cursor bounds = cursor_slice(&bytes, 2 * sizeof(uint32_t));
	struct cursor offsets = cursor_slice(&bytes, 2 * sizeof(uint32_t) * cursor_u32(&bytes));

	if (bytes.failed || !cursor_left(&offsets) ||
	    memcmp(saved_boot, boot->bytes, boot->size) != 0)
		return false;
	symbols->functions.count = symbols->names.size = 0;
	symbols->lacks_modules = true;
	for (size_t i = 0; i < COUNT_OF(symbols->sched_text); i++)
		symbols->sched_text[i] = first + cursor_u32(&bounds);
	buffer_add(&symbols->names, bytes.next, cursor_left(&bytes));
	RESERVE(symbols->functions.items, symbols->functions.capacity,
		cursor_left(&offsets) / (2 * sizeof(uint32_t)));
	while (cursor_left(&offsets)) {
		uint64_t start = first + cursor_u32(&offsets);
		uint64_t name = cursor_u32(&offsets);

		range_map_add(&symbols->functions, start, start + MAX_FUNCTION_SIZE,
			      MIN(name, symbols->names.size));
	}
	buffer_add_byte(&symbols->names, '\0');
	return true;
}

static uint64_t identify_modules(struct host *host)
{
	return host->identify_kernel_modules ? host->identify_kernel_modules(host) : 0;
}

/* The list stays empty if the addresses are hidden. */
static void load(struct kernel_symbols *symbols, bool needs_modules)
{
	struct host *host = symbols->host;
	SCOPED(buffer) boot = { 0 };
	char block[4096];

	drop_list(symbols);
	symbols->is_loaded = true;
	symbols->modules = identify_modules(host);

	FILE *text = host->open_kernel_symbols ? host->open_kernel_symbols(host) : NULL;

	if (!text)
		return;
	/* The kernel gives a page at a time, though it suggests a quarter of that. */
	setvbuf(text, block, _IOFBF, sizeof(block));
	add_lines(symbols, text, 1);

	bool uses_cache = symbols->functions.count && !needs_modules && host->read_file &&
			  !host->tape &&
			  host->read_file(host, "/proc/sys/kernel/random/boot_id", &boot);

	if (!uses_cache || !restore_image(symbols, &boot)) {
		add_lines(symbols, text, SIZE_MAX);
		buffer_add_byte(&symbols->names, '\0');
		if (uses_cache)
			save_image(symbols, &boot);
		/* Ranges may overlap: a search finds the last that starts up to an address. */
		range_map_sort(&symbols->functions);
	}
	fclose(text);
}

void kernel_symbols_refresh(struct kernel_symbols *symbols)
{
	if (symbols->functions.count && !symbols->lacks_modules &&
	    identify_modules(symbols->host) != symbols->modules)
		kernel_symbols_deinit(symbols);
}

static const char *plain_name(const char *symbol, size_t size, struct catalog *catalog)
{
	const char *name = catalog_text_from(catalog, symbol, size);

	return name ? catalog_text_from(catalog, name, symbol_name_stem(name)) : NULL;
}

static const struct frame *make_frame(struct kernel_place place, struct catalog *catalog)
{
	struct frame frame = {
		.module = catalog_module(catalog,
					 &(struct module){ .path = place.module ?: KERNEL_MODULE }),
		.kind = FRAME_KERNEL,
		.symbols = &(struct symbol){ .function = place.function },
		.symbol_count = place.function != NULL,
	};

	return catalog_frame(catalog, &frame);
}

const struct frame *kernel_frame_named(const char *name, size_t size, struct catalog *catalog)
{
	return make_frame((struct kernel_place){ .function = plain_name(name, size, catalog) },
			  catalog);
}

const struct frame *kernel_frame(struct kernel_symbols *symbols, uint64_t address,
				 struct catalog *catalog)
{
	const struct frame *frame = table_get(&symbols->frames, address);
	struct host *host = symbols->host;

	if (frame)
		return frame;
	if (!is_of_image(symbols, range_map_find(&symbols->functions, address)))
		kernel_symbols_refresh(symbols);
	if (!symbols->is_loaded)
		load(symbols, false);
	if (symbols->lacks_modules && !range_map_find(&symbols->functions, address))
		load(symbols, true);

	const char *line = line_of(symbols, range_map_find(&symbols->functions, address));
	struct kernel_place place = host->locate_kernel_code ?
					    host->locate_kernel_code(host, address) :
					    (struct kernel_place){ 0 };

	if (line && !place.function)
		place.function = plain_name(line, strcspn(line, "\t\n"), catalog);
	frame = make_frame(place, catalog);
	table_put(&symbols->frames, address, frame);
	return frame;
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
