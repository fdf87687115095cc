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

		if (section->flags & SHF_EXECINSTR) {
			bounds.start = MIN(bounds.start, section->address);
			bounds.end = MAX(bounds.end, section->address + section->size);
		}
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

static uint64_t read_indexed_address(struct range_list *list)
{
	return unit_read_address(list->unit,
				 form_read(&list->entries, DW_FORM_addrx, &list->unit->encoding));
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
static void read_tagged_entry(struct range_list *list)
{
	uint8_t kind = cursor_u8(&list->entries);
	uint64_t start = 0;
	uint64_t end = 0;

	if (kind == DW_RLE_base_addressx || kind == DW_RLE_startx_endx ||
	    kind == DW_RLE_startx_length)
		start = read_indexed_address(list);
	if (kind == DW_RLE_base_address || kind == DW_RLE_start_end || kind == DW_RLE_start_length)
		start = read_address(list);
	switch (kind) {
	case DW_RLE_end_of_list:
		list->ended = true;
		return;
	case DW_RLE_base_address:
	case DW_RLE_base_addressx:
		/* A base of 0 that the list itself sets is that of a discarded function. */
		list->base = start ? start : UINT64_MAX;
		return;
	case DW_RLE_offset_pair:
		start = cursor_uleb(&list->entries);
		add_relative_range(list, start, cursor_uleb(&list->entries));
		return;
	case DW_RLE_startx_endx:
		end = read_indexed_address(list);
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
}

/* `attribute` is a DW_AT_ranges. */
static void collect_list(struct range_collector *collector, const struct dwarf_unit *unit,
			 struct form_value attribute, uint64_t value)
{
	enum section_id section = unit->encoding.version < 5 ? SECTION_RANGES : SECTION_RNGLISTS;
	/* Before DWARF 5, the lists of a split unit stay in the file of its skeleton. */
	const struct dwarf_file *file =
		unit->skeleton && section == SECTION_RANGES ? unit->skeleton->file : unit->file;
	struct range_list list = { collector, unit, dwarf_file_seek(file, section, 0),
				   .base = unit->base_address, .value = value };
	uint8_t size = unit->encoding.offset_size;
	uint64_t offset = attribute.number;

	if (attribute.kind == VALUE_RANGES_INDEX) {
		cursor_seek(&list.entries, unit->ranges_base + attribute.number * size);
		offset = unit->ranges_base + cursor_fixed(&list.entries, size);
	} else if (section == SECTION_RANGES) {
		offset += unit->ranges_base;
	}
	cursor_seek(&list.entries, offset);
	while (!list.ended && !file->pool->damage) {
		if (section == SECTION_RANGES)
			read_pair(&list);
		else
			read_tagged_entry(&list);
		if (list.entries.failed || ++collector->seen > MAX_RANGES)
			dwarf_file_fail(file, section);
	}
}

void collect_die_ranges(struct range_collector *collector, struct die die, uint64_t value)
{
	struct form_value high = die_value(die, DW_AT_high_pc);

	if (high.kind == VALUE_ABSENT) {
		struct form_value list = die_value(die, DW_AT_ranges);

		if (list.kind != VALUE_ABSENT)
			collect_list(collector, die.unit, list, value);
		return;
	}
	uint64_t start = unit_read_address(die.unit, die_value(die, DW_AT_low_pc));
	uint64_t end = unit_read_address(die.unit, high);

	add_range(collector, start, high.kind == VALUE_NUMBER ? start + end : end, value);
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

void collect_listed_ranges(struct range_collector *collector, const struct dwarf_file *file,
			   struct table *units)
{
	struct cursor section = dwarf_file_seek(file, SECTION_ARANGES, 0);

	while (cursor_left(&section) && !file->pool->damage)
		if (!collect_listed_unit(collector, &section, units))
			dwarf_file_fail(file, SECTION_ARANGES);
}
