#include "unwind/cfi_index.h"

#include <dwarf.h>

#include "elf/file_search.h"
#include "elf/mini_debug_info.h"

/* The one form of .eh_frame_hdr's table that linkers write: pairs of offsets from its start. */
enum { SEARCH_TABLE_ENCODING = DW_EH_PE_datarel | DW_EH_PE_sdata4, SEARCH_ENTRY_SIZE = 8 };

void cfi_index_deinit(struct cfi_index *index)
{
	range_map_deinit(&index->eh_frame.offsets);
	range_map_deinit(&index->debug_frame.offsets);
	range_map_deinit(&index->separate_debug_frame.offsets);
	elf_file_destroy(index->debug_file);
	free(index->header_block);
	free(index->eh_frame_block);
}

static struct cursor read_block(const struct elf_file *elf, uint64_t offset, uint64_t size,
				uint8_t **block)
{
	if (size <= CFI_MAX_SECTION_SIZE)
		error_destroy(elf_read_block(elf, offset, size, block));
	return cursor_over(*block, size);
}

static void index_entries(const struct elf_file *elf, struct indexed_section *indexed)
{
	struct fde fde;

	for (uint64_t offset = 0, next = 0; cfi_skip_entry(&indexed->section, &next); offset = next)
		/* Linkers leave the FDEs of discarded functions behind, at address 0. */
		if (cfi_read_fde(&indexed->section, offset, &fde) && fde.start &&
		    elf_segment_at(elf, fde.start))
			range_map_add(&indexed->offsets, fde.start, fde.start + fde.size, offset);
	range_map_seal(&indexed->offsets);
}

/* Sets the search table, if there is one. Returns the address of .eh_frame, or 0. */
static uint64_t load_header(struct cfi_index *index)
{
	const struct elf_segment *segment = elf_find_segment(index->elf, PT_GNU_EH_FRAME);

	if (!segment)
		return 0;
	struct cursor header =
		read_block(index->elf, segment->offset, segment->file_size, &index->header_block);
	uint8_t version = cursor_u8(&header);
	uint8_t address_encoding = cursor_u8(&header);
	uint8_t count_encoding = cursor_u8(&header);
	uint8_t table_encoding = cursor_u8(&header);
	uint64_t address = cfi_read_pointer(&header, address_encoding, segment->address);
	uint64_t count = cfi_read_pointer(&header, count_encoding, segment->address);

	if (version != 1)
		return 0;
	if (table_encoding == SEARCH_TABLE_ENCODING &&
	    count <= cursor_left(&header) / SEARCH_ENTRY_SIZE) {
		index->eh_frame.search_table = cursor_slice(&header, count * SEARCH_ENTRY_SIZE);
		index->eh_frame.search_base = segment->address;
	}
	return address;
}

static void load_eh_frame(struct cfi_index *index)
{
	const struct elf_section *named = elf_find_section(index->elf, ".eh_frame");
	struct indexed_section *indexed = &index->eh_frame;
	uint64_t address = load_header(index);

	if (!address && named)
		address = named->address;
	const struct elf_segment *segment = address ? elf_segment_at(index->elf, address) : NULL;

	indexed->loaded = true;
	if (!segment)
		return;
	/* Without section headers, only the segment tells where it must end. */
	uint64_t within = address - segment->address;
	uint64_t size =
		named && named->address == address ? named->size : segment->file_size - within;

	indexed->section.address = address;
	indexed->section.bytes =
		read_block(index->elf, segment->offset + within, size, &index->eh_frame_block);
	if (!indexed->search_base)
		index_entries(index->elf, indexed);
}

/* `file` is the binary or its debug file, or NULL. */
static void load_debug_frame(const struct cfi_index *index, struct elf_file *file,
			     struct indexed_section *indexed)
{
	struct elf_section *named = file ? elf_find_section(file, ".debug_frame") : NULL;

	indexed->loaded = true;
	indexed->section.is_debug_frame = true;
	if (!named || named->size > CFI_MAX_SECTION_SIZE)
		return;
	AUTO(error) error = elf_section_load(file, named, &indexed->section.bytes);

	if (!error)
		index_entries(index->elf, indexed);
}

/* From the debug file, or else from MiniDebugInfo. */
static void load_separate_debug_frame(struct cfi_index *index)
{
	const struct search_paths paths = { .sysroot = index->elf->root };
	SCOPED(file_search) search = { .paths = &paths, .wanted.path = index->elf->name };

	file_search_try_debug_file(&search, index->elf);
	index->debug_file = TAKE(search.best);
	if (!index->debug_file)
		error_destroy(mini_debug_info_open(index->elf, &index->debug_file));
	load_debug_frame(index, index->debug_file, &index->separate_debug_frame);
	if (index->debug_file)
		elf_file_close(index->debug_file);
}

/* Column 0 is a function's address and column 1 its FDE's. */
static uint64_t search_entry(const struct indexed_section *indexed, size_t row, size_t column)
{
	struct cursor entry = indexed->search_table;

	cursor_bytes(&entry, row * SEARCH_ENTRY_SIZE + column * SEARCH_ENTRY_SIZE / 2);
	return indexed->search_base + (uint64_t)cursor_signed(&entry, SEARCH_ENTRY_SIZE / 2);
}

/* Sets `offset` to the only FDE that can hold `address`. */
static bool find_candidate(const struct indexed_section *indexed, uint64_t address,
			   uint64_t *offset)
{
	if (!indexed->search_base) {
		const struct range *range = range_map_find(&indexed->offsets, address);

		*offset = range ? range->value : 0;
		return range;
	}
	size_t low = 0;

	for (size_t high = cursor_left(&indexed->search_table) / SEARCH_ENTRY_SIZE; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (search_entry(indexed, middle, 0) <= address)
			low = middle + 1;
		else
			high = middle;
	}
	if (low)
		*offset = search_entry(indexed, low - 1, 1) - indexed->section.address;
	return low;
}

static bool find_in(const struct indexed_section *indexed, uint64_t address, struct fde *fde)
{
	uint64_t offset;

	return indexed->section.bytes.start && find_candidate(indexed, address, &offset) &&
	       cfi_read_fde(&indexed->section, offset, fde) && address - fde->start < fde->size;
}

bool cfi_index_find(struct cfi_index *index, uint64_t address, struct fde *fde)
{
	if (!index->eh_frame.loaded)
		load_eh_frame(index);
	if (find_in(&index->eh_frame, address, fde))
		return true;
	if (!index->debug_frame.loaded)
		load_debug_frame(index, index->elf, &index->debug_frame);
	if (index->debug_frame.section.bytes.start)
		return find_in(&index->debug_frame, address, fde);
	if (!index->separate_debug_frame.loaded)
		load_separate_debug_frame(index);
	return find_in(&index->separate_debug_frame, address, fde);
}
