#include "symbols/unit.h"

enum {
	MAX_HELD_BYTES = 16 << 20,
	ABBREVIATIONS_BYTES = 48 << 10, /* about what those of a unit take */
	MIN_OPEN_UNITS = 16, /* however large they are, or one lookup would evict the next's */
};

static void close_unit(struct dwarf_unit *unit)
{
	unit->file->pool->held_bytes -= unit->storage.size + ABBREVIATIONS_BYTES;
	buffer_deinit(&unit->storage);
	abbreviation_table_deinit(&unit->abbreviations);
	range_map_deinit(&unit->parents);
	unit->is_open = false;
}

void dwarf_pool_deinit(struct dwarf_pool *pool)
{
	for (size_t i = 0; i < pool->open_units.count; i++)
		close_unit(pool->open_units.items[i]);
	for (size_t i = 0; i < pool->files.count; i++) {
		struct dwarf_file *file = pool->files.items[i];

		table_deinit(&file->units);
		range_map_deinit(&file->extents);
		if (file->is_split)
			elf_file_destroy(file->elf);
	}
	free(pool->open_units.items);
	free(pool->files.items);
	error_destroy(pool->damage);
	arena_deinit(&pool->arena);
}

static int compare_newest_first(const void *left, const void *right)
{
	const struct dwarf_unit *first = *(struct dwarf_unit *const *)left;
	const struct dwarf_unit *second = *(struct dwarf_unit *const *)right;

	return COMPARE(second->last_use, first->last_use);
}

void dwarf_pool_trim(struct dwarf_pool *pool)
{
	if (pool->held_bytes <= MAX_HELD_BYTES || pool->open_units.count <= MIN_OPEN_UNITS)
		return;
	SORT_LIST(&pool->open_units, compare_newest_first);
	while (pool->held_bytes > MAX_HELD_BYTES / 4 * 3 && pool->open_units.count > MIN_OPEN_UNITS)
		close_unit(pool->open_units.items[--pool->open_units.count]);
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

static bool read_header(struct dwarf_unit *unit)
{
	struct dwarf_encoding *encoding = &unit->encoding;
	struct cursor header = unit->bytes;
	uint8_t type = DW_UT_compile;

	form_read_length(&header, encoding);
	encoding->version = cursor_u16(&header);
	if (encoding->version >= 5) {
		type = cursor_u8(&header);
		encoding->address_size = cursor_u8(&header);
	}
	uint64_t abbreviations = unit->abbrev_base + cursor_fixed(&header, encoding->offset_size);

	if (encoding->version < 5)
		encoding->address_size = cursor_u8(&header);
	if (type == DW_UT_skeleton || type == DW_UT_split_compile)
		unit->split_id = cursor_u64(&header);
	if (type == DW_UT_type || type == DW_UT_split_type)
		cursor_bytes(&header, 8U + encoding->offset_size);
	unit->root_offset = cursor_offset(&header);
	unit->abbreviations = (struct abbreviation_table){
		.encoding = *encoding,
		.unread = dwarf_file_seek(unit->file, SECTION_ABBREV, abbreviations),
	};
	return !header.failed && encoding->version >= 2 && encoding->version <= 5 &&
	       (encoding->address_size == 4 || encoding->address_size == 8);
}

struct form_value unit_read_value(struct dwarf_unit *unit, uint64_t offset, uint16_t attribute)
{
	struct cursor entry = unit->bytes;

	cursor_seek(&entry, offset);
	struct form_value value = abbreviation_read_value(&unit->abbreviations, &entry, attribute);

	if (entry.failed)
		dwarf_file_fail(unit->file, SECTION_INFO);
	return value;
}

/* The other entries of a unit cannot be understood without these attributes of its root. */
static void read_bases(struct dwarf_unit *unit)
{
	uint64_t root = unit->root_offset;

	unit->string_offsets_base = unit_read_value(unit, root, DW_AT_str_offsets_base).number;
	unit->address_base = unit_read_value(unit, root, DW_AT_addr_base).number;
	unit->ranges_base = unit_read_value(unit, root, DW_AT_rnglists_base).number;
	unit->base_address = unit_read_address(unit, unit_read_value(unit, root, DW_AT_low_pc));
}

bool unit_open(struct dwarf_unit *unit)
{
	struct dwarf_file *file = unit->file;
	struct dwarf_pool *pool = file->pool;

	unit->last_use = ++pool->clock;
	if (unit->is_open || pool->damage)
		return !pool->damage;
	unit->bytes = dwarf_file_read_table(file, SECTION_INFO, unit->offset, &unit->storage);
	pool->held_bytes += unit->storage.size + ABBREVIATIONS_BYTES;
	if (!read_header(unit))
		dwarf_file_fail(file, SECTION_INFO);
	else if (!file->is_split)
		read_bases(unit);
	unit->is_open = !pool->damage;
	if (unit->is_open)
		*PUSH(&pool->open_units) = unit;
	else
		close_unit(unit);
	return unit->is_open;
}

static uint64_t read_table_entry(const struct dwarf_file *file, enum section_id section,
				 uint64_t offset, uint8_t size)
{
	struct cursor table = dwarf_file_seek(file, section, offset);
	uint64_t entry = cursor_fixed(&table, size);

	if (table.failed)
		dwarf_file_fail(file, section);
	return entry;
}

const char *unit_read_string(const struct dwarf_unit *unit, struct form_value value,
			     struct arena *arena)
{
	const struct dwarf_file *file = unit->file;
	uint8_t size = unit->encoding.offset_size;
	uint64_t offset = value.number;

	switch (value.kind) {
	case VALUE_TEXT:
		return arena_text(arena, value.text);
	case VALUE_STRING_INDEX:
		offset = read_table_entry(file, SECTION_STR_OFFSETS,
					  unit->string_offsets_base + value.number * size, size);
		return dwarf_file_read_string(file, SECTION_STR, offset, arena);
	case VALUE_STRING:
		return dwarf_file_read_string(file, SECTION_STR, offset, arena);
	case VALUE_LINE_STRING:
		return dwarf_file_read_string(file, SECTION_LINE_STR, offset, arena);
	case VALUE_SUPPLEMENT_STRING:
		if (!file->supplement)
			return "";
		return dwarf_file_read_string(file->supplement, SECTION_STR, offset, arena);
	default:
		return "";
	}
}

uint64_t unit_read_address(const struct dwarf_unit *unit, struct form_value value)
{
	const struct dwarf_unit *owner = unit->skeleton ? unit->skeleton : unit;
	uint8_t size = unit->encoding.address_size;

	if (value.kind != VALUE_ADDRESS_INDEX)
		return value.number;
	return read_table_entry(owner->file, SECTION_ADDR,
				owner->address_base + value.number * size, size);
}
