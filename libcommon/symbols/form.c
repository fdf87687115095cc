#include "symbols/form.h"

#include <dwarf.h>

#include "base/memory.h"

/* Widths that are not a number of bytes. */
enum { WIDTH_ULEB = 100, WIDTH_SLEB, WIDTH_OFFSET, WIDTH_ADDRESS };

struct form_layout {
	uint8_t kind;
	uint8_t width;
	bool is_block; /* the number is the size of the bytes that follow */
};

static const struct form_layout layouts[] = {
	[DW_FORM_addr] = { VALUE_ADDRESS, WIDTH_ADDRESS, false },
	[DW_FORM_addrx] = { VALUE_ADDRESS_INDEX, WIDTH_ULEB, false },
	[DW_FORM_addrx1] = { VALUE_ADDRESS_INDEX, 1, false },
	[DW_FORM_addrx2] = { VALUE_ADDRESS_INDEX, 2, false },
	[DW_FORM_addrx3] = { VALUE_ADDRESS_INDEX, 3, false },
	[DW_FORM_addrx4] = { VALUE_ADDRESS_INDEX, 4, false },
	[DW_FORM_block] = { VALUE_OTHER, WIDTH_ULEB, true },
	[DW_FORM_block1] = { VALUE_OTHER, 1, true },
	[DW_FORM_block2] = { VALUE_OTHER, 2, true },
	[DW_FORM_block4] = { VALUE_OTHER, 4, true },
	[DW_FORM_data1] = { VALUE_NUMBER, 1, false },
	[DW_FORM_data2] = { VALUE_NUMBER, 2, false },
	[DW_FORM_data4] = { VALUE_NUMBER, 4, false },
	[DW_FORM_data8] = { VALUE_NUMBER, 8, false },
	[DW_FORM_data16] = { VALUE_OTHER, 16, false },
	[DW_FORM_exprloc] = { VALUE_OTHER, WIDTH_ULEB, true },
	[DW_FORM_flag] = { VALUE_OTHER, 1, false },
	[DW_FORM_flag_present] = { VALUE_OTHER, 0, false },
	[DW_FORM_implicit_const] = { VALUE_OTHER, 0, false },
	[DW_FORM_line_strp] = { VALUE_LINE_STRING, WIDTH_OFFSET, false },
	[DW_FORM_loclistx] = { VALUE_OTHER, WIDTH_ULEB, false },
	[DW_FORM_ref1] = { VALUE_UNIT_REFERENCE, 1, false },
	[DW_FORM_ref2] = { VALUE_UNIT_REFERENCE, 2, false },
	[DW_FORM_ref4] = { VALUE_UNIT_REFERENCE, 4, false },
	[DW_FORM_ref8] = { VALUE_UNIT_REFERENCE, 8, false },
	[DW_FORM_ref_addr] = { VALUE_FILE_REFERENCE, WIDTH_OFFSET, false },
	[DW_FORM_ref_sig8] = { VALUE_OTHER, 8, false },
	[DW_FORM_ref_sup4] = { VALUE_SUPPLEMENT_REFERENCE, 4, false },
	[DW_FORM_ref_sup8] = { VALUE_SUPPLEMENT_REFERENCE, 8, false },
	[DW_FORM_ref_udata] = { VALUE_UNIT_REFERENCE, WIDTH_ULEB, false },
	[DW_FORM_rnglistx] = { VALUE_RANGES_INDEX, WIDTH_ULEB, false },
	[DW_FORM_sdata] = { VALUE_NUMBER, WIDTH_SLEB, false },
	[DW_FORM_sec_offset] = { VALUE_NUMBER, WIDTH_OFFSET, false },
	[DW_FORM_strp] = { VALUE_STRING, WIDTH_OFFSET, false },
	[DW_FORM_strp_sup] = { VALUE_SUPPLEMENT_STRING, WIDTH_OFFSET, false },
	[DW_FORM_strx] = { VALUE_STRING_INDEX, WIDTH_ULEB, false },
	[DW_FORM_strx1] = { VALUE_STRING_INDEX, 1, false },
	[DW_FORM_strx2] = { VALUE_STRING_INDEX, 2, false },
	[DW_FORM_strx3] = { VALUE_STRING_INDEX, 3, false },
	[DW_FORM_strx4] = { VALUE_STRING_INDEX, 4, false },
	[DW_FORM_udata] = { VALUE_NUMBER, WIDTH_ULEB, false },
};

static struct form_layout layout_of(uint64_t form, const struct dwarf_encoding *encoding)
{
	switch (form) {
	case DW_FORM_GNU_addr_index:
		return layouts[DW_FORM_addrx];
	case DW_FORM_GNU_str_index:
		return layouts[DW_FORM_strx];
	case DW_FORM_GNU_strp_alt:
		return layouts[DW_FORM_strp_sup];
	case DW_FORM_GNU_ref_alt:
		return (struct form_layout){ VALUE_SUPPLEMENT_REFERENCE, WIDTH_OFFSET, false };
	default:
		if (form == DW_FORM_ref_addr && encoding->version == 2)
			return (struct form_layout){ VALUE_FILE_REFERENCE, WIDTH_ADDRESS, false };
		return form < COUNT_OF(layouts) ? layouts[form] : (struct form_layout){ 0 };
	}
}

static uint64_t read_number(struct cursor *cursor, uint8_t width,
			    const struct dwarf_encoding *encoding)
{
	switch (width) {
	case WIDTH_ULEB:
		return cursor_uleb(cursor);
	case WIDTH_SLEB:
		return (uint64_t)cursor_sleb(cursor);
	case WIDTH_OFFSET:
		return cursor_fixed(cursor, encoding->offset_size);
	case WIDTH_ADDRESS:
		return cursor_fixed(cursor, encoding->address_size);
	case 16:
		cursor_bytes(cursor, width);
		return 0;
	default:
		return cursor_fixed(cursor, width);
	}
}

struct form_value form_read(struct cursor *cursor, uint64_t form,
			    const struct dwarf_encoding *encoding)
{
	if (form == DW_FORM_indirect)
		form = cursor_uleb(cursor);
	if (form == DW_FORM_string)
		return (struct form_value){ .kind = VALUE_TEXT, .text = cursor_string(cursor) };
	struct form_layout layout = layout_of(form, encoding);
	uint64_t number = read_number(cursor, layout.width, encoding);

	if (layout.kind == VALUE_ABSENT)
		cursor_fail(cursor);
	if (layout.is_block)
		cursor_bytes(cursor, number);
	return (struct form_value){ .kind = layout.kind, .number = number };
}

bool form_has_fixed_size(uint64_t form, const struct dwarf_encoding *encoding, uint32_t *size)
{
	struct form_layout layout = layout_of(form, encoding);

	*size = layout.width == WIDTH_OFFSET  ? encoding->offset_size :
		layout.width == WIDTH_ADDRESS ? encoding->address_size :
						layout.width;
	return layout.kind != VALUE_ABSENT && !layout.is_block && *size < WIDTH_ULEB;
}

uint64_t form_read_length(struct cursor *cursor, struct dwarf_encoding *encoding)
{
	uint32_t length = cursor_u32(cursor);

	encoding->offset_size = length == UINT32_MAX ? 8 : 4;
	return length == UINT32_MAX ? cursor_u64(cursor) : length;
}
