#include "runtimes/collector.h"

static bool is_named(const char *symbol, const char *const *functions)
{
	for (; *functions; functions++) {
		size_t size = strlen(*functions);

		if (strncmp(symbol, *functions, size) == 0 &&
		    (!symbol[size] || symbol[size] == '.' || text_has_prefix(symbol, "_Z")))
			return true;
	}
	return false;
}

static void add_functions(struct collector *collector, struct runtime_image *image,
			  const char *const *functions)
{
	struct elf_section *section = elf_find_section(image->elf, ".symtab");
	struct symbol_entries symbols = { 0 };

	error_destroy(symbol_entries_load(
		image->elf, section ? section : elf_find_section(image->elf, ".dynsym"), &symbols));
	for (size_t i = 0; i < symbols.count && collector->count < MAX_COLLECTOR_RANGES; i++) {
		struct symbol_entry entry = symbol_entries_get(&symbols, i);
		uint64_t start = image->bias + entry.value;

		if (entry.type == STT_FUNC && entry.size && is_named(entry.name, functions))
			collector->ranges[collector->count++] =
				(struct address_range){ start, start + entry.size };
	}
}

/* Each note has the probe's address, two more addresses, and the names of provider and probe. */
static uint64_t find_probe(struct elf_file *elf, const char *name)
{
	enum { ALIGNMENT = 4 };
	struct cursor notes;
	AUTO(error) unreadable =
		elf_section_load(elf, elf_find_section(elf, ".note.stapsdt"), &notes);

	while (!unreadable && cursor_left(&notes) && !notes.failed) {
		uint64_t owner_size = cursor_u32(&notes);
		uint64_t size = cursor_u32(&notes);

		cursor_bytes(&notes, sizeof(uint32_t) + owner_size + -owner_size % ALIGNMENT);

		struct cursor probe = cursor_slice(&notes, size + -size % ALIGNMENT);
		uint64_t address = cursor_u64(&probe);

		cursor_bytes(&probe, 2 * sizeof(uint64_t));
		cursor_string(&probe);
		if (strcmp(cursor_string(&probe), name) == 0)
			return address;
	}
	return 0;
}

/* A compiler moves a probe out of its function, as a nop and then a jump back. */
static uint64_t follow_jump_back(const struct runtime_image *image, uint64_t probe)
{
	enum { X86_JUMP = 0xe9, X86_NOP_AND_JUMP_SIZE = 6, AARCH64_BRANCH = 0x05 };
	uint8_t code[8] = { 0 };
	struct cursor bytes = cursor_over(code, sizeof(code));

	runtime_image_read(image, image->bias + probe, code, sizeof(code));
	if (image->elf->machine == EM_X86_64) {
		cursor_u8(&bytes);
		return cursor_u8(&bytes) == X86_JUMP ?
			       probe + X86_NOP_AND_JUMP_SIZE +
				       (uint64_t)(int32_t)cursor_u32(&bytes) :
			       probe;
	}
	uint32_t next = (uint32_t)(cursor_u64(&bytes) >> 32);

	/* Its low 26 bits count instructions. */
	return next >> 26 == AARCH64_BRANCH ? probe + 4 + (uint64_t)((int32_t)(next << 6) >> 4) :
					      probe;
}

struct collector collector_find(struct runtime_image *image, const struct collector_names *names)
{
	struct collector collector = { 0 };

	if (names->functions)
		add_functions(&collector, image, names->functions);
	if (!collector.count && names->probe)
		collector.probe = find_probe(image->elf, names->probe);
	if (collector.probe)
		collector.probe = follow_jump_back(image, collector.probe);
	return collector;
}

bool collector_holds(const struct collector *collector, const struct walked_frame *frame)
{
	for (size_t i = 0; i < collector->count; i++)
		if (address_range_holds(collector->ranges[i], frame->pc - frame->in_call))
			return true;
	return collector->probe && frame->site && frame->site->function_start &&
	       frame->site->function_start ==
		       site_table_find(frame->place.table, collector->probe, false)->function_start;
}
