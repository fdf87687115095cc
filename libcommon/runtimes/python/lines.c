/* The three formats in which code objects map instructions to lines. */
#include "runtimes/python/python.h"

enum { INSTRUCTION_SIZE = 2, NO_LINE_IN_3_10 = -128 };

/* The kinds of entry from 3.11 on. Those below ONE_LINE stay on the line. */
enum { ONE_LINE = 10, NO_COLUMNS = 13, LONG_FORM = 14, NO_LOCATION = 15 };

static uint32_t advance(uint32_t line, int64_t step)
{
	return (uint32_t)(line + step);
}

/* Pairs of bytes: how far on the next line starts, and how far on its number is. */
static uint32_t line_in_3_9(struct cursor table, uint32_t line, uint64_t offset)
{
	for (uint64_t start = 0; cursor_left(&table) >= 2;) {
		start += cursor_u8(&table);
		if (start > offset)
			break;
		line = advance(line, (int8_t)cursor_u8(&table));
	}
	return line;
}

/* Pairs of bytes: the size of a range, and how far on its line is. */
static uint32_t line_in_3_10(struct cursor table, uint32_t line, uint64_t offset)
{
	for (uint64_t end = 0; cursor_left(&table) >= 2;) {
		end += cursor_u8(&table);
		int8_t step = (int8_t)cursor_u8(&table);

		if (step != NO_LINE_IN_3_10)
			line = advance(line, step);
		if (end > offset)
			return step == NO_LINE_IN_3_10 ? 0 : line;
	}
	return 0;
}

/* Six bits a byte, low bits first; the lowest bit of the result is the sign. */
static uint32_t read_signed_varint(struct cursor *table)
{
	uint32_t value = 0;
	uint8_t byte = 0x40;

	for (unsigned shift = 0; (byte & 0x40) && shift < 32; shift += 6) {
		byte = cursor_u8(table);
		value |= (byte & 0x3fU) << shift;
	}
	return value & 1 ? -(value >> 1) : value >> 1;
}

/* Only the first byte of an entry has its top bit set. It holds the kind and the length. */
static uint32_t line_in_locations(struct cursor table, uint32_t line, uint64_t offset)
{
	for (uint64_t end = 0; cursor_left(&table);) {
		uint8_t byte = cursor_u8(&table);
		unsigned kind = byte >> 3 & 0xf;

		if (!(byte & 0x80))
			continue;
		if (kind == NO_COLUMNS || kind == LONG_FORM)
			line += read_signed_varint(&table);
		else if (kind >= ONE_LINE && kind < NO_COLUMNS)
			line += kind - ONE_LINE;
		end += ((byte & 7U) + 1) * (uint64_t)INSTRUCTION_SIZE;
		if (end > offset)
			return kind == NO_LOCATION ? 0 : line;
	}
	return 0;
}

uint32_t python_line_at(struct cursor table, unsigned minor, uint32_t first_line, uint64_t offset)
{
	if (minor == 9)
		return line_in_3_9(table, first_line, offset);
	if (minor == 10)
		return line_in_3_10(table, first_line, offset);
	return line_in_locations(table, first_line, offset);
}
