#include "symbols/code_ranges.h"

struct range_list {
	struct range_collector *collector;
	const struct dwarf_unit *unit;
	struct cursor entries;
	uint64_t base;
	uint64_t value;
	bool ended;
};

struct code_bounds code_bounds_of(const struct elf_file *elf)
{
	struct code_bounds bounds = { .start = UINT64_MAX };

	for (size_t i = 0; i < elf->section_count; i++) {
		const struct elf_section *section = &elf->sections[i];

		if (!(section->flags & SHF_EXECINSTR))
			continue;
		if (section->address < bounds.start)
			bounds.start = section->address;
		if (section->address + section->size > bounds.end)
			bounds.end = section->address + section->size;
	}
	return bounds;
}

static void add_range(struct range_collector *collector, uint64_t start, uint64_t end,
		      uint64_t value)
{
	if (code_bounds_hold(collector->bounds, start))
		range_map_add(collector->map, start, end, value);
}

/* Offsets from the base of a discarded function can reach real code too. */
static void add_relative_range(struct range_list *list, uint64_t start, uint64_t end)
{
	if (list->base == 0 || code_bounds_hold(list->collector->bounds, list->base))
		add_range(list->collector, list->base + start, list->base + end, list->value);
}

static uint64_t read_address(struct range_list *list)
{
	return cursor_fixed(&list->entries, list->unit->encoding.address_size);
}

static struct error *read_indexed_address(struct range_list *list, uint64_t *address)
{
	struct form_value index = { .kind = VALUE_ADDRESS_INDEX,
				    .number = cursor_uleb(&list->entries) };

	return unit_read_address(list->unit, index, address);
}

/* A base of 0 that the list itself sets is that of a discarded function. */
static void set_base(struct range_list *list, uint64_t base)
{
	list->base = base ? base : UINT64_MAX;
}

/* An entry of .debug_ranges, before DWARF 5. */
static void read_pair(struct range_list *list)
{
	uint64_t all_ones = UINT64_MAX >> (64 - 8 * list->unit->encoding.address_size);
	uint64_t start = read_address(list);
	uint64_t end = read_address(list);

	if (start == all_ones)
		list->base = end;
	else if (start || end)
		add_relative_range(list, start, end);
	else
		list->ended = true;
}

/* An entry of .debug_rnglists. */
static struct error *read_tagged_entry(struct range_list *list)
{
	uint8_t kind = cursor_u8(&list->entries);
	uint64_t start = 0;
	uint64_t end = 0;

	if (kind == DW_RLE_base_addressx || kind == DW_RLE_startx_endx ||
	    kind == DW_RLE_startx_length)
		TRY(read_indexed_address(list, &start));
	if (kind == DW_RLE_base_address || kind == DW_RLE_start_end || kind == DW_RLE_start_length)
		start = read_address(list);
	switch (kind) {
	case DW_RLE_end_of_list:
		list->ended = true;
		return NULL;
	case DW_RLE_base_address:
	case DW_RLE_base_addressx:
		set_base(list, start);
		return NULL;
	case DW_RLE_offset_pair:
		start = cursor_uleb(&list->entries);
		add_relative_range(list, start, cursor_uleb(&list->entries));
		return NULL;
	case DW_RLE_startx_endx:
		TRY(read_indexed_address(list, &end));
		break;
	case DW_RLE_start_end:
		end = read_address(list);
		break;
	case DW_RLE_start_length:
	case DW_RLE_startx_length:
		end = start + cursor_uleb(&list->entries);
		break;
	default:
		cursor_fail(&list->entries);
	}
	add_range(list->collector, start, end, list->value);
	return NULL;
}

/* Before DWARF 5, the lists of a split unit stay in the file of its skeleton. */
static struct dwarf_file *file_of_lists(const struct dwarf_unit *unit)
{
	return unit->skeleton && unit->encoding.version < 5 ? unit->skeleton->file : unit->file;
}

static struct error *find_list(const struct dwarf_unit *unit, enum section_id section,
			       struct form_value attribute, struct cursor *entries)
{
	uint8_t size = unit->encoding.offset_size;
	uint64_t offset = attribute.number;

	TRY(dwarf_file_seek(file_of_lists(unit), section, 0, entries));
	if (attribute.kind == VALUE_RANGES_INDEX) {
		cursor_seek(entries, unit->ranges_base + attribute.number * size);
		offset = unit->ranges_base + cursor_fixed(entries, size);
	} else if (section == SECTION_RANGES) {
		offset += unit->ranges_base;
	}
	cursor_seek(entries, offset);
	return NULL;
}

struct error *collect_range_list(struct range_collector *collector, const struct dwarf_unit *unit,
				 struct form_value attribute, uint64_t value)
{
	enum section_id section = unit->encoding.version < 5 ? SECTION_RANGES : SECTION_RNGLISTS;
	struct range_list list = {
		.collector = collector,
		.unit = unit,
		.base = unit->base_address,
		.value = value,
	};

	TRY(find_list(unit, section, attribute, &list.entries));
	while (!list.ended) {
		if (section == SECTION_RANGES)
			read_pair(&list);
		else
			TRY(read_tagged_entry(&list));
		if (list.entries.failed || ++collector->seen > MAX_RANGES)
			return dwarf_file_damaged(file_of_lists(unit), section);
	}
	return NULL;
}

struct error *collect_die_ranges(struct range_collector *collector, const struct die *die,
				 uint64_t value)
{
	struct form_value low;
	struct form_value high;
	uint64_t start;
	uint64_t end;

	TRY(die_read(die, DW_AT_high_pc, &high));
	if (high.kind == VALUE_ABSENT) {
		struct form_value list;

		TRY(die_read(die, DW_AT_ranges, &list));
		if (list.kind == VALUE_ABSENT)
			return NULL;
		return collect_range_list(collector, die->unit, list, value);
	}
	TRY(die_read(die, DW_AT_low_pc, &low));
	TRY(unit_read_address(die->unit, low, &start));
	TRY(unit_read_address(die->unit, high, &end));
	add_range(collector, start, high.kind == VALUE_NUMBER ? start + end : end, value);
	return NULL;
}

static bool collect_listed_unit(struct range_collector *collector, struct cursor *section,
				struct table *units)
{
	struct dwarf_encoding encoding;
	size_t start = cursor_offset(section);
	struct cursor set = cursor_slice(section, form_read_length(section, &encoding));
	size_t length_size = cursor_offset(section) - start - cursor_left(&set);
	uint16_t version = cursor_u16(&set);
	uint64_t unit = cursor_fixed(&set, encoding.offset_size);
	size_t size = cursor_u8(&set);

	if (cursor_u8(&set) != 0 || version != 2 || (size != 4 && size != 8))
		return false;
	cursor_bytes(&set, -(length_size + cursor_offset(&set)) & (2 * size - 1));
	while (cursor_left(&set) >= 2 * size) {
		uint64_t address = cursor_fixed(&set, size);

		add_range(collector, address, address + cursor_fixed(&set, size), unit);
	}
	table_put_number(units, unit, true);
	return !set.failed;
}

struct error *collect_listed_ranges(struct range_collector *collector, struct dwarf_file *file,
				    struct table *units)
{
	struct cursor section;

	TRY(dwarf_file_seek(file, SECTION_ARANGES, 0, &section));
	while (cursor_left(&section))
		if (!collect_listed_unit(collector, &section, units))
			return dwarf_file_damaged(file, SECTION_ARANGES);
	return NULL;
}
