#include "unwind/cfi_row.h"

#include "base/buffer.h"
#include "elf/libdwarf_session.h"
#include "unwind/cfi_operands.h"

enum {
	/* Some releases of libdwarf fill this many columns however few they are asked for. */
	ROW_CAPACITY = 256,
	MAX_INSTRUCTIONS_SIZE = 1 << 18,
};

/*
 * A .debug_frame of one CIE and one FDE, in the plainest encoding. Only the instructions are the
 * module's own bytes, so they are all that libdwarf has to be trusted with.
 */
struct excerpt {
	struct buffer bytes;
	const struct register_map *columns;
	unsigned column_count;
	const struct fde *fde;
	size_t initial_offset;
	size_t instructions_offset;
};

static void excerpt_deinit(struct excerpt *excerpt)
{
	buffer_deinit(&excerpt->bytes);
}

static void add_sleb(struct buffer *buffer, int64_t value)
{
	for (; value < -64 || value > 63; value >>= 7)
		buffer_add_byte(buffer, (uint8_t)(value | 0x80));
	buffer_add_byte(buffer, (uint8_t)(value & 0x7f));
}

/* Ends the entry that begins at `start`, and returns the offset of its instructions. */
static size_t end_entry(struct buffer *bytes, size_t start, const struct cursor *instructions)
{
	size_t offset = bytes->size;

	buffer_add(bytes, instructions->next, cursor_left(instructions));
	do
		buffer_add_byte(bytes, DW_CFA_nop);
	while (bytes->size % sizeof(uint64_t));
	uint32_t length = (uint32_t)(bytes->size - start - sizeof(length));

	memcpy(bytes->bytes + start, &length, sizeof(length));
	return offset;
}

static void excerpt_init(struct excerpt *excerpt, const struct fde *fde)
{
	enum { CIE_VERSION = 3, NO_AUGMENTATION = 0 };
	struct buffer *bytes = &excerpt->bytes;

	excerpt->fde = fde;
	buffer_add_fixed(bytes, 0, 4);
	buffer_add_fixed(bytes, UINT32_MAX, 4);
	buffer_add_byte(bytes, CIE_VERSION);
	buffer_add_byte(bytes, NO_AUGMENTATION);
	buffer_add_uleb(bytes, fde->code_alignment);
	add_sleb(bytes, fde->data_alignment);
	buffer_add_uleb(bytes, fde->return_column);
	excerpt->initial_offset = end_entry(bytes, 0, &fde->initial_instructions);

	size_t start = bytes->size;

	buffer_add_fixed(bytes, 0, 8); /* the length, and the offset of the CIE */
	buffer_add_fixed(bytes, fde->start, 8);
	buffer_add_fixed(bytes, fde->size, 8);
	excerpt->instructions_offset = end_entry(bytes, start, &fde->instructions);
}

/* Finds an expression of the excerpt again in the module's own bytes, which outlive it. */
static struct recipe expression_recipe(const struct excerpt *excerpt,
				       const Dwarf_Regtable_Entry3 *column, enum recipe_kind kind)
{
	struct cursor copy = libdwarf_rule_expression(column);
	size_t offset = (uintptr_t)copy.next - (uintptr_t)excerpt->bytes.bytes;
	bool initial = offset < excerpt->instructions_offset;
	struct cursor original =
		initial ? excerpt->fde->initial_instructions : excerpt->fde->instructions;

	cursor_seek(&original,
		    offset - (initial ? excerpt->initial_offset : excerpt->instructions_offset));
	const uint8_t *expression = cursor_bytes(&original, cursor_left(&copy));

	if (original.failed)
		return (struct recipe){ .kind = RECIPE_UNKNOWN };
	return (struct recipe){ .kind = (uint8_t)kind,
				.expression = expression,
				.expression_size = (uint32_t)cursor_left(&copy) };
}

static struct recipe offset_recipe(enum recipe_kind kind, unsigned base, int64_t offset)
{
	if (offset != (int32_t)offset)
		return (struct recipe){ .kind = RECIPE_UNKNOWN };
	return (struct recipe){ .kind = (uint8_t)kind,
				.base = (uint8_t)base,
				.offset = (int32_t)offset };
}

static struct recipe register_recipe(const struct excerpt *excerpt, unsigned column, int64_t offset)
{
	unsigned number = register_map_find(excerpt->columns, column);

	return offset_recipe(number < REGISTER_COUNT ? RECIPE_VALUE : RECIPE_UNKNOWN, number,
			     offset);
}

static struct recipe cfa_recipe(const struct excerpt *excerpt, const Dwarf_Regtable_Entry3 *column)
{
	if (column->dw_value_type == DW_EXPR_OFFSET)
		return register_recipe(excerpt, column->dw_regnum, libdwarf_rule_offset(column));
	return expression_recipe(excerpt, column, RECIPE_EXPRESSION_VALUE);
}

static struct recipe column_recipe(const struct excerpt *excerpt,
				   const Dwarf_Regtable_Entry3 *column)
{
	switch (column->dw_value_type) {
	case DW_EXPR_OFFSET:
		if (!column->dw_offset_relevant)
			return register_recipe(excerpt, column->dw_regnum, 0);
		return offset_recipe(RECIPE_SAVED, BASE_CFA, libdwarf_rule_offset(column));
	case DW_EXPR_VAL_OFFSET:
		return offset_recipe(RECIPE_VALUE, BASE_CFA, libdwarf_rule_offset(column));
	case DW_EXPR_EXPRESSION:
		return expression_recipe(excerpt, column, RECIPE_EXPRESSION_SAVED);
	default:
		return expression_recipe(excerpt, column, RECIPE_EXPRESSION_VALUE);
	}
}

/* `state` is DW_FRAME_SAME_VAL or DW_FRAME_UNDEFINED_VAL. */
static bool column_is(const Dwarf_Regtable_Entry3 *column, unsigned state)
{
	return column->dw_value_type == DW_EXPR_OFFSET && !column->dw_offset_relevant &&
	       column->dw_regnum == state;
}

static void reduce_row(const struct excerpt *excerpt, const Dwarf_Regtable3 *row,
		       struct unwind_rule *rule)
{
	const struct fde *fde = excerpt->fde;

	*rule = (struct unwind_rule){ .kind = fde->signal_frame ? RULE_SIGNAL : RULE_CALL };
	if (column_is(&row->rt3_rules[fde->return_column], DW_FRAME_UNDEFINED_VAL)) {
		rule->kind = RULE_ROOT;
		return;
	}
	rule->cfa = cfa_recipe(excerpt, &row->rt3_cfa_rule);
	for (unsigned index = 0; index < excerpt->columns->count; index++) {
		unsigned number = register_map_find(excerpt->columns, index);
		const Dwarf_Regtable_Entry3 *column =
			&row->rt3_rules[number == REGISTER_PC ? fde->return_column : index];

		if (number == REGISTER_LINK && !fde->signal_frame)
			continue;
		if (!column_is(column, DW_FRAME_SAME_VAL))
			rule_add(rule, number, column_recipe(excerpt, column));
		else if (number == REGISTER_PC && fde->return_column != index)
			rule_add(rule, number,
				 register_recipe(excerpt, (unsigned)fde->return_column, 0));
	}
}

static bool read_row(Dwarf_Debug handle, const struct excerpt *excerpt, uint64_t address,
		     struct unwind_rule *rule, uint64_t *start)
{
	Dwarf_Regtable_Entry3 columns[ROW_CAPACITY];
	Dwarf_Regtable3 row = { .rt3_reg_table_size = (Dwarf_Half)excerpt->columns->count,
				.rt3_rules = columns };
	Dwarf_Cie *cies = NULL;
	Dwarf_Fde *fdes = NULL;
	Dwarf_Signed cie_count = 0;
	Dwarf_Signed fde_count = 0;
	Dwarf_Addr row_start = 0;
	Dwarf_Error failure = NULL;

	/* The default of older releases has no room for aarch64's vector registers. */
	dwarf_set_frame_rule_table_size(handle, (Dwarf_Half)excerpt->column_count);
	int status = dwarf_get_fde_list(handle, &cies, &cie_count, &fdes, &fde_count, &failure);

	if (status == DW_DLV_OK) {
		status = fde_count == 1 ? dwarf_get_fde_info_for_all_regs3(fdes[0], address, &row,
									   &row_start, &failure) :
					  DW_DLV_NO_ENTRY;
		if (status == DW_DLV_OK)
			reduce_row(excerpt, &row, rule);
		dwarf_dealloc_fde_cie_list(handle, cies, cie_count, fdes, fde_count);
	}
	if (status == DW_DLV_ERROR)
		dwarf_dealloc_error(handle, failure);
	*start = row_start;
	return status == DW_DLV_OK;
}

bool cfi_row_rule(const struct arch *arch, const struct fde *fde, uint64_t address,
		  struct unwind_rule *rule, uint64_t *row_start)
{
	SCOPED(excerpt) excerpt = { .columns = &arch->dwarf_registers,
				    .column_count = arch->dwarf_column_count };
	AUTO(libdwarf_session) session = NULL;

	if (fde->return_column >= arch->dwarf_registers.count ||
	    cursor_left(&fde->initial_instructions) + cursor_left(&fde->instructions) >
		    MAX_INSTRUCTIONS_SIZE ||
	    !cfi_operands_are_sound(fde->initial_instructions, arch->dwarf_column_count) ||
	    !cfi_operands_are_sound(fde->instructions, arch->dwarf_column_count))
		return false;
	excerpt_init(&excerpt, fde);
	struct memory_section section = { ".debug_frame", excerpt.bytes.bytes, excerpt.bytes.size,
					  0 };
	AUTO(error) error = libdwarf_session_open(&section, 1, sizeof(uint64_t), &session);

	return !error && read_row(libdwarf_handle(session), &excerpt, address, rule, row_start);
}
