/*
 * The optional fields that `perf script -F` prints round a sample's address, none of which is kept:
 *
 *     ... EVENT: trace addr data_src weight   IP SYMBOL (MODULE)   regs brstack insn phys_addr ...
 *
 * The address is told from other numbers by its column, which is 17 wide with the space before it.
 */
#pragma once

#include "formats/text.h"

/* Removes the fields that follow the symbol and module. */
void perf_drop_trailing_fields(struct cursor *line);

/* Removes and returns the last address column and the text after it. Empty if there is none. */
struct cursor perf_take_frame_column(struct cursor *line);

/* Whether `word`, which lies within `line`, fills a column that is as wide as an address. */
bool perf_is_address_column(struct cursor line, struct cursor word);

/* Whether the line only continues a sample with such fields, source code or disassembly. */
bool perf_is_detail_line(struct cursor line);
