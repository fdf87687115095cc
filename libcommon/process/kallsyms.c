#include "process/kallsyms.h"

#include <stdlib.h>

#include "symbols/cache_folder.h"

#define CACHE_NAME "kallsyms-1"

/* Sizes are not listed. This keeps the last function of a module from claiming all that follows. */
enum { MAX_FUNCTION_SIZE = 64 << 10 };

void kallsyms_deinit(struct kallsyms *list)
{
	range_map_deinit(&list->functions);
	buffer_deinit(&list->names);
	*list = (struct kallsyms){ 0 };
}

/* A line is "ADDRESS TYPE NAME", and perhaps a tab and a module. Hidden addresses are 0. */
static void add_line(struct kallsyms *list, const char *line, size_t size)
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
		list->sched_text[text_has_prefix(line + NAME_OFFSET, "__sched_text_end")] = address;
	} else if (address) {
		range_map_add(&list->functions, address, address + MAX_FUNCTION_SIZE,
			      list->names.size);
		buffer_add(&list->names, line + NAME_OFFSET, size - NAME_OFFSET);
	}
}

/* Reads on until the list has so many functions. */
static void add_lines(struct kallsyms *list, FILE *text, size_t count)
{
	AUTO_FREE char *line = NULL;
	size_t capacity = 0;

	for (ssize_t size;
	     list->functions.count < count && (size = getline(&line, &capacity, text)) > 0;)
		add_line(list, line, (size_t)size);
}

/*
 * The cache has the boot's id, the section's bounds, the number of functions, two offsets for each,
 * and the names. Addresses count from the first function's, so it does not tell where the kernel
 * is.
 */
static void save_image(const struct kallsyms *list, const struct buffer *boot)
{
	AUTO_FREE char *folder = cache_folder_find(true);
	SCOPED(buffer) content = { 0 };
	SCOPED(buffer) names = { 0 };
	const struct range *functions = list->functions.items;
	uint64_t first = functions[0].start;
	size_t count = 0;

	while (count < list->functions.count && functions[count].start - first <= UINT32_MAX &&
	       kallsyms_is_of_image((const char *)list->names.bytes + functions[count].value))
		count++;
	buffer_add(&content, boot->bytes, boot->size);
	for (size_t i = 0; i < COUNT_OF(list->sched_text); i++)
		buffer_add_fixed(&content, list->sched_text[i] ? list->sched_text[i] - first : 0,
				 4);
	buffer_add_fixed(&content, count, 4);
	for (size_t i = 0; i < count; i++) {
		const char *name = (const char *)list->names.bytes + functions[i].value;

		buffer_add_fixed(&content, functions[i].start - first, 4);
		buffer_add_fixed(&content, names.size, 4);
		buffer_add(&names, name, strcspn(name, "\n") + 1);
	}
	buffer_add(&content, names.bytes, names.size);
	if (folder)
		cache_folder_write(folder, CACHE_NAME, &content);
}

/* The list has the first function. Returns false, and leaves it so, if the cache is of no use. */
static bool restore_image(struct kallsyms *list, const struct buffer *boot)
{
	AUTO_FREE char *folder = cache_folder_find(false);
	SCOPED(buffer) content = { 0 };
	uint64_t first = list->functions.items[0].start;

	if (!folder || !cache_folder_read(folder, CACHE_NAME, &content))
		return false;

	struct cursor bytes = cursor_over(content.bytes, content.size);
	const uint8_t *saved_boot = cursor_bytes(&bytes, boot->size);
	struct cursor bounds = cursor_slice(&bytes, 2 * sizeof(uint32_t));
	struct cursor offsets = cursor_slice(&bytes, 2 * sizeof(uint32_t) * cursor_u32(&bytes));

	if (bytes.failed || !cursor_left(&offsets) ||
	    memcmp(saved_boot, boot->bytes, boot->size) != 0)
		return false;
	kallsyms_deinit(list);
	list->lacks_modules = true;
	for (size_t i = 0; i < COUNT_OF(list->sched_text); i++)
		list->sched_text[i] = first + cursor_u32(&bounds);
	buffer_add(&list->names, bytes.next, cursor_left(&bytes));
	RESERVE(list->functions.items, list->functions.capacity,
		cursor_left(&offsets) / (2 * sizeof(uint32_t)));
	while (cursor_left(&offsets)) {
		uint64_t start = first + cursor_u32(&offsets);
		uint64_t name = cursor_u32(&offsets);

		range_map_add(&list->functions, start, start + MAX_FUNCTION_SIZE,
			      MIN(name, list->names.size));
	}
	buffer_add_byte(&list->names, '\0');
	return true;
}

void kallsyms_load(struct kallsyms *list, struct host *host, bool needs_modules)
{
	FILE *text = host->open_kernel_symbols ? host->open_kernel_symbols(host) : NULL;
	SCOPED(buffer) boot = { 0 };
	char block[4096];

	if (!text)
		return;
	/* The kernel gives a page at a time, though it suggests a quarter of that. */
	setvbuf(text, block, _IOFBF, sizeof(block));
	add_lines(list, text, 1);

	bool uses_cache = list->functions.count && !needs_modules && host->read_file &&
			  !host->tape &&
			  host->read_file(host, "/proc/sys/kernel/random/boot_id", &boot);

	if (!uses_cache || !restore_image(list, &boot)) {
		add_lines(list, text, SIZE_MAX);
		buffer_add_byte(&list->names, '\0');
		/* A search finds the last that starts at or before an address, so they may overlap.
		 */
		range_map_sort(&list->functions);
	}
	fclose(text);
	if (uses_cache && !list->lacks_modules)
		save_image(list, &boot);
}

const char *kallsyms_find(const struct kallsyms *list, uint64_t address)
{
	const struct range *function = range_map_find(&list->functions, address);

	return function ? (const char *)list->names.bytes + function->value : NULL;
}
