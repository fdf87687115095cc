/*
 * libdwarf, the same in its release of 20210528 and in those numbered 0.x and 2.x. Include this
 * instead of its own headers, and keep to calls that all of them have.
 */
#pragma once

#include <dwarf.h>
#include <libdwarf.h>

#include "base/cursor.h"

#ifdef DW_LIBDWARF_VERSION_MAJOR
#define LIBDWARF_IS_NUMBERED 1
#else
#define LIBDWARF_IS_NUMBERED 0
#define dwarf_dealloc_fde_cie_list dwarf_fde_cie_list_dealloc
#endif

/* The offset of a register rule whose type is DW_EXPR_OFFSET or DW_EXPR_VAL_OFFSET. */
static inline Dwarf_Signed libdwarf_rule_offset(const Dwarf_Regtable_Entry3 *rule)
{
#if LIBDWARF_IS_NUMBERED
	return (Dwarf_Signed)rule->dw_offset;
#else
	return (Dwarf_Signed)rule->dw_offset_or_block_len;
#endif
}

/* The code of a register rule whose type is DW_EXPR_EXPRESSION or DW_EXPR_VAL_EXPRESSION. */
static inline struct cursor libdwarf_rule_expression(const Dwarf_Regtable_Entry3 *rule)
{
#if LIBDWARF_IS_NUMBERED
	return cursor_over(rule->dw_block.bl_data, rule->dw_block.bl_len);
#else
	return cursor_over(rule->dw_block_ptr, rule->dw_offset_or_block_len);
#endif
}
