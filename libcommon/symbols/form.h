/*
 * The encoded values of DWARF, in entries and in the headers of line tables.
 *
 * libdwarf finds an attribute and this reads it. Its own readers follow a value into other
 * sections, which would all have to be loaded whole, and they differ between its releases.
 */
#pragma once

#include "base/cursor.h"

struct dwarf_encoding {
	uint16_t version;
	uint8_t offset_size; /* 4, or 8 in 64-bit DWARF */
	uint8_t address_size;
};

enum value_kind {
	VALUE_ABSENT,
	VALUE_NUMBER, /* also an offset into the section that the attribute implies */
	VALUE_ADDRESS,
	VALUE_ADDRESS_INDEX,
	VALUE_RANGES_INDEX,
	VALUE_TEXT,
	VALUE_STRING,		 /* in .debug_str */
	VALUE_LINE_STRING,	 /* in .debug_line_str */
	VALUE_SUPPLEMENT_STRING, /* in the .debug_str of the supplementary file */
	VALUE_STRING_INDEX,
	VALUE_UNIT_REFERENCE,
	VALUE_FILE_REFERENCE,
	VALUE_SUPPLEMENT_REFERENCE,
	VALUE_OTHER,
};

struct form_value {
	enum value_kind kind;
	uint64_t number;
	const char *text; /* for VALUE_TEXT; it points into the bytes that were read */
};

/* Reads one value. A form that is not known fails the cursor. */
struct form_value form_read(struct cursor *cursor, uint64_t form,
			    const struct dwarf_encoding *encoding);

/* Whether all values of the form have one size, to which `size` is then set. */
bool form_has_fixed_size(uint64_t form, const struct dwarf_encoding *encoding, uint32_t *size);

/* Reads the length that begins a unit or a table, and tells 32-bit DWARF from 64-bit by it. */
uint64_t form_read_length(struct cursor *cursor, struct dwarf_encoding *encoding);
