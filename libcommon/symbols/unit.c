#include "symbols/unit.h"

#include <stdlib.h>

enum {
	MAX_HELD_BYTES = 16 << 20,
	SESSION_BYTES = 48 << 10, /* about what libdwarf keeps for a unit */
	MIN_OPEN_UNITS = 16,	  /* however large they are, or one lookup would evict the next's */
};

static void close_unit(struct dwarf_unit *unit)
{
	unit->file->pool->held_bytes -= unit->storage.size + SESSION_BYTES;
	libdwarf_session_destroy(TAKE(unit->session));
	buffer_deinit(&unit->storage);
	abbreviation_table_deinit(&unit->abbreviations);
	range_map_deinit(&unit->parents);
	unit->has_parents = false;
}

void unit_pool_deinit(struct unit_pool *pool)
{
	while (pool->open.count)
		close_unit(pool->open.items[--pool->open.count]);
	free(pool->open.items);
	arena_deinit(&pool->arena);
}

static int compare_newest_first(const void *left, const void *right)
{
	const struct dwarf_unit *first = *(struct dwarf_unit *const *)left;
	const struct dwarf_unit *second = *(struct dwarf_unit *const *)right;

	return COMPARE(second->last_use, first->last_use);
}

void unit_pool_trim(struct unit_pool *pool)
{
	struct unit_list *open = &pool->open;

	if (pool->held_bytes <= MAX_HELD_BYTES || open->count <= MIN_OPEN_UNITS)
		return;
	SORT_LIST(open, compare_newest_first);
	while (pool->held_bytes > MAX_HELD_BYTES / 4 * 3 && open->count > MIN_OPEN_UNITS)
		close_unit(open->items[--open->count]);
}

struct dwarf_unit *unit_at(struct dwarf_file *file, uint64_t offset)
{
	struct dwarf_unit *unit = table_get(&file->units, offset);

	if (!unit) {
		unit = arena_allocate(&file->pool->arena, 1, sizeof(*unit));
		unit->file = file;
		unit->offset = offset;
		table_put(&file->units, offset, unit);
	}
	return unit;
}

struct error *unit_around(struct dwarf_file *file, uint64_t offset, struct dwarf_unit **unit)
{
	TRY(dwarf_file_list_units(file, offset));
	const struct range *extent = range_map_find(&file->extents, offset);

	if (!extent)
		return dwarf_file_damaged(file, SECTION_INFO);
	*unit = unit_at(file, extent->start);
	return NULL;
}

static bool read_header(struct dwarf_unit *unit)
{
	struct dwarf_encoding *encoding = &unit->encoding;
	struct cursor header = unit->bytes;

	form_read_length(&header, encoding);
	encoding->version = cursor_u16(&header);
	if (encoding->version >= 5) {
		unit->type = cursor_u8(&header);
		encoding->address_size = cursor_u8(&header);
		unit->abbrev_offset = cursor_fixed(&header, encoding->offset_size);
	} else {
		unit->type = DW_UT_compile;
		unit->abbrev_offset = cursor_fixed(&header, encoding->offset_size);
		encoding->address_size = cursor_u8(&header);
	}
	if (unit->type == DW_UT_skeleton || unit->type == DW_UT_split_compile)
		unit->split_id = cursor_u64(&header);
	if (unit->type == DW_UT_type || unit->type == DW_UT_split_type)
		cursor_bytes(&header, 8U + encoding->offset_size);
	unit->root_offset = cursor_offset(&header);
	return !header.failed && encoding->version >= 2 && encoding->version <= 5 &&
	       (encoding->address_size == 4 || encoding->address_size == 8);
}

static struct error *open_session(struct dwarf_unit *unit)
{
	struct dwarf_file *file = unit->file;
	struct cursor abbreviations;
	struct cursor addresses;

	TRY(dwarf_file_read_table(file, SECTION_INFO, unit->offset, &unit->storage, &unit->bytes));
	if (!read_header(unit))
		return dwarf_file_damaged(file, SECTION_INFO);
	TRY(dwarf_file_seek(file, SECTION_ABBREV, unit->abbrev_base, &abbreviations));
	TRY(dwarf_file_seek(file, SECTION_ADDR, 0, &addresses));
	const struct memory_section sections[] = {
		{ ".debug_info", unit->bytes.next, cursor_left(&unit->bytes) },
		{ ".debug_abbrev", abbreviations.next, cursor_left(&abbreviations) },
		{ ".debug_addr", addresses.next, cursor_left(&addresses) },
	};

	return error_wrap(libdwarf_session_open(sections, COUNT_OF(sections),
						unit->encoding.address_size, &unit->session),
			  "%s", file->elf->name);
}

struct error *unit_open(struct dwarf_unit *unit)
{
	struct unit_pool *pool = unit->file->pool;

	unit->last_use = ++pool->clock;
	if (unit->session)
		return NULL;
	struct error *error = open_session(unit);

	if (error) {
		buffer_deinit(&unit->storage);
		return error;
	}
	pool->held_bytes += unit->storage.size + SESSION_BYTES;
	*PUSH(&pool->open) = unit;
	return NULL;
}

/* Places `entries` at `offset`, or at the root for 0. */
static struct error *begin_scan(struct dwarf_unit *unit, uint64_t offset, struct cursor *entries)
{
	struct cursor abbreviations;

	TRY(unit_open(unit));
	TRY(dwarf_file_seek(unit->file, SECTION_ABBREV, unit->abbrev_base + unit->abbrev_offset,
			    &abbreviations));
	if (!unit->abbreviations.by_code.count &&
	    !abbreviation_table_init(&unit->abbreviations, abbreviations, &unit->encoding)) {
		abbreviation_table_deinit(&unit->abbreviations);
		return dwarf_file_damaged(unit->file, SECTION_ABBREV);
	}
	*entries = unit->bytes;
	cursor_seek(entries, offset ? offset : unit->root_offset);
	return NULL;
}

struct error *unit_list_relatives(struct dwarf_unit *unit, uint64_t offset,
				  enum die_relatives relatives, struct offset_list *offsets)
{
	struct cursor entries = { 0 };

	TRY(begin_scan(unit, offset, &entries));
	if (!die_scan_relatives(&unit->abbreviations, entries, relatives, offsets))
		return dwarf_file_damaged(unit->file, SECTION_INFO);
	return NULL;
}

struct error *unit_find_parent(struct dwarf_unit *unit, uint64_t offset, uint64_t *parent)
{
	struct cursor entries = { 0 };

	TRY(begin_scan(unit, 0, &entries));
	if (!unit->has_parents && !die_scan_parents(&unit->abbreviations, entries, &unit->parents))
		return dwarf_file_damaged(unit->file, SECTION_INFO);
	unit->has_parents = true;
	const struct range *range = range_map_find(&unit->parents, offset);

	*parent = range ? range->value : 0;
	return NULL;
}

static struct error *read_table_entry(struct dwarf_file *file, enum section_id section,
				      uint64_t offset, uint8_t size, uint64_t *entry)
{
	struct cursor table;

	TRY(dwarf_file_seek(file, section, offset, &table));
	*entry = cursor_fixed(&table, size);
	return table.failed ? dwarf_file_damaged(file, section) : NULL;
}

struct error *unit_read_string(const struct dwarf_unit *unit, struct form_value value,
			       struct arena *arena, const char **text)
{
	struct dwarf_file *file = unit->file;
	uint8_t size = unit->encoding.offset_size;
	uint64_t offset = value.number;

	*text = "";
	switch (value.kind) {
	case VALUE_TEXT:
		*text = arena_text(arena, value.text);
		return NULL;
	case VALUE_STRING_INDEX:
		TRY(read_table_entry(file, SECTION_STR_OFFSETS,
				     unit->string_offsets_base + value.number * size, size,
				     &offset));
		return dwarf_file_read_string(file, SECTION_STR, offset, arena, text);
	case VALUE_STRING:
		return dwarf_file_read_string(file, SECTION_STR, offset, arena, text);
	case VALUE_LINE_STRING:
		return dwarf_file_read_string(file, SECTION_LINE_STR, offset, arena, text);
	case VALUE_SUPPLEMENT_STRING:
		if (!file->supplement)
			return NULL;
		return dwarf_file_read_string(file->supplement, SECTION_STR, offset, arena, text);
	default:
		return NULL;
	}
}

struct error *unit_read_address(const struct dwarf_unit *unit, struct form_value value,
				uint64_t *address)
{
	const struct dwarf_unit *owner = unit->skeleton ? unit->skeleton : unit;
	uint8_t size = unit->encoding.address_size;

	*address = value.number;
	if (value.kind != VALUE_ADDRESS_INDEX)
		return NULL;
	return read_table_entry(owner->file, SECTION_ADDR,
				owner->address_base + value.number * size, size, address);
}
