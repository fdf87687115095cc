#include "symbols/dwp_index.h"

#include <dwarf.h>

enum { HEADER_SIZE = 16, ID_SIZE = 8, CELL_SIZE = 4 };

/* The hash table has the ids of all its slots, and then their rows. Rows count from 1. */
static uint32_t find_row(struct cursor index, uint64_t slot_count, uint64_t split_id)
{
	uint64_t mask = slot_count - 1;
	uint64_t step = (split_id >> 32 & mask) | 1;

	for (uint64_t probe = 0; probe < slot_count; probe++) {
		uint64_t slot = (split_id + probe * step) & mask;

		cursor_seek(&index, HEADER_SIZE + slot * ID_SIZE);
		uint64_t id = cursor_u64(&index);

		cursor_seek(&index, HEADER_SIZE + slot_count * ID_SIZE + slot * CELL_SIZE);
		uint32_t row = cursor_u32(&index);

		if (!row || id == split_id)
			return row;
	}
	return 0;
}

bool dwp_index_find(struct cursor index, uint64_t split_id, struct contributions *found)
{
	uint32_t version = cursor_u32(&index);
	uint64_t column_count = cursor_u32(&index);
	uint32_t row_count = cursor_u32(&index);
	uint64_t slot_count = cursor_u32(&index);
	uint32_t row = find_row(index, slot_count, split_id);

	if ((version != 2 && version != 5) || !row || row > row_count)
		return false;
	cursor_bytes(&index, slot_count * (ID_SIZE + CELL_SIZE));
	struct cursor headings = cursor_slice(&index, column_count * CELL_SIZE);

	cursor_bytes(&index, (row - 1) * column_count * CELL_SIZE);
	*found = (struct contributions){ 0 };
	while (cursor_left(&headings)) {
		uint32_t section = cursor_u32(&headings);
		uint32_t offset = cursor_u32(&index);

		if (section == DW_SECT_INFO)
			found->info = offset;
		else if (section == DW_SECT_ABBREV)
			found->abbrev = offset;
		else if (section == DW_SECT_STR_OFFSETS)
			found->string_offsets = offset;
		else if (section == DW_SECT_RNGLISTS && version == 5)
			found->range_lists = offset;
	}
	return !index.failed;
}
