/*
 * The instructions are described in DWARF 5, sections 6.4.2 and 7.24. They are not left to
 * libdwarf, which gives a wrong CFA where DW_CFA_def_cfa_register follows an expression, as in
 * libgcrypt.
 */
#include "unwind/cfi_row.h"

#include <dwarf.h>

#include "base/memory.h"

enum {
	MAX_INSTRUCTIONS_SIZE = 1 << 18,
	MAX_REMEMBERED_ROWS = 1024,
	MAX_COLUMNS = 256, /* DWARF numbers the registers of both processors below this */
	/* An instruction with either of these bits has its first operand in the other six. */
	PRIMARY_OPCODE = 0xc0,
};

struct column {
	enum { COLUMN_SAME, COLUMN_UNDEFINED, COLUMN_HAS_RECIPE } state;
	struct recipe recipe;
};

struct row {
	uint64_t cfa_column;
	uint64_t cfa_offset;
	struct recipe cfa_expression; /* if it is known, it replaces the two above */
	/* By DWARF's numbers. Rules for higher ones all go to the last, which is never used. */
	struct column columns[REGISTER_COUNT + 1];
};

/* Any fault fails `code`, which ends the run. */
struct interpreter {
	const struct register_map *registers;
	const struct fde *fde;
	struct cursor code;
	uint64_t location; /* as the last instruction has left it */
	struct row row;
	struct row initial; /* what the CIE's instructions give */
	LIST_OF(struct row) remembered;
};

static struct recipe offset_recipe(enum recipe_kind kind, unsigned base, uint64_t offset)
{
	if (base == REGISTER_NONE || (int64_t)offset != (int32_t)offset)
		return (struct recipe){ .kind = RECIPE_UNKNOWN };
	return (struct recipe){ .kind = (uint8_t)kind,
				.base = (uint8_t)base,
				.offset = (int32_t)offset };
}

static struct recipe register_recipe(const struct interpreter *state, uint64_t column,
				     uint64_t offset)
{
	return offset_recipe(RECIPE_VALUE, register_map_find(state->registers, column), offset);
}

static uint64_t read_column(struct cursor *code)
{
	uint64_t column = cursor_uleb(code);

	if (column >= MAX_COLUMNS)
		cursor_fail(code);
	return column;
}

static uint64_t read_factored_offset(struct interpreter *state, bool is_signed)
{
	uint64_t number =
		is_signed ? (uint64_t)cursor_sleb(&state->code) : cursor_uleb(&state->code);

	return number * (uint64_t)state->fde->data_alignment;
}

static struct recipe read_expression(struct cursor *code, enum recipe_kind kind)
{
	struct cursor expression = cursor_slice(code, cursor_uleb(code));

	return (struct recipe){ .kind = (uint8_t)kind,
				.expression = expression.next,
				.expression_size = (uint32_t)cursor_left(&expression) };
}

/* Reads the last operand of an instruction that says where a register is. */
static struct recipe read_recipe(struct interpreter *state, uint8_t opcode)
{
	switch (opcode) {
	case DW_CFA_offset:
	case DW_CFA_offset_extended:
	case DW_CFA_offset_extended_sf:
		return offset_recipe(
			RECIPE_SAVED, BASE_CFA,
			read_factored_offset(state, opcode == DW_CFA_offset_extended_sf));
	case DW_CFA_val_offset:
	case DW_CFA_val_offset_sf:
		return offset_recipe(RECIPE_VALUE, BASE_CFA,
				     read_factored_offset(state, opcode == DW_CFA_val_offset_sf));
	case DW_CFA_register:
		return register_recipe(state, read_column(&state->code), 0);
	case DW_CFA_expression:
		return read_expression(&state->code, RECIPE_EXPRESSION_SAVED);
	case DW_CFA_val_expression:
		return read_expression(&state->code, RECIPE_EXPRESSION_VALUE);
	default:
		cursor_fail(&state->code);
		return (struct recipe){ .kind = RECIPE_UNKNOWN };
	}
}

static void set_column(struct interpreter *state, uint8_t opcode, uint64_t number)
{
	size_t index = MIN(number, REGISTER_COUNT);
	struct column *column = &state->row.columns[index];

	if (opcode == DW_CFA_restore || opcode == DW_CFA_restore_extended)
		*column = state->initial.columns[index];
	else if (opcode == DW_CFA_same_value)
		*column = (struct column){ .state = COLUMN_SAME };
	else if (opcode == DW_CFA_undefined)
		*column = (struct column){ .state = COLUMN_UNDEFINED };
	else
		*column = (struct column){ COLUMN_HAS_RECIPE, read_recipe(state, opcode) };
}

/* As in libgcc, a register replaces an expression, and the offset from before that holds again. */
static void define_cfa(struct interpreter *state, uint8_t opcode)
{
	struct row *row = &state->row;

	if (opcode != DW_CFA_def_cfa_offset && opcode != DW_CFA_def_cfa_offset_sf) {
		row->cfa_column = read_column(&state->code);
		row->cfa_expression.kind = RECIPE_UNKNOWN;
	}
	if (opcode == DW_CFA_def_cfa || opcode == DW_CFA_def_cfa_offset)
		row->cfa_offset = cursor_uleb(&state->code);
	else if (opcode != DW_CFA_def_cfa_register)
		row->cfa_offset = read_factored_offset(state, true);
}

static void execute(struct interpreter *state, uint8_t byte)
{
	uint8_t opcode = byte & PRIMARY_OPCODE ?: byte;
	uint64_t step = state->fde->code_alignment;
	struct cursor *code = &state->code;

	switch (opcode) {
	case DW_CFA_nop:
	case DW_CFA_GNU_window_save: /* on aarch64, DW_CFA_AARCH64_negate_ra_state */
		break;
	case DW_CFA_GNU_args_size:
		cursor_uleb(code);
		break;
	case DW_CFA_set_loc:
		state->location = cursor_u64(code);
		break;
	case DW_CFA_advance_loc:
		state->location += step * (uint8_t)(byte - opcode);
		break;
	case DW_CFA_advance_loc1 ... DW_CFA_advance_loc4:
		state->location += step * cursor_fixed(code, 1U << (opcode - DW_CFA_advance_loc1));
		break;
	case DW_CFA_remember_state:
		*PUSH(&state->remembered) = state->row;
		if (state->remembered.count > MAX_REMEMBERED_ROWS)
			cursor_fail(code);
		break;
	case DW_CFA_restore_state:
		if (state->remembered.count)
			state->row = state->remembered.items[--state->remembered.count];
		else
			cursor_fail(code);
		break;
	case DW_CFA_def_cfa:
	case DW_CFA_def_cfa_sf:
	case DW_CFA_def_cfa_register:
	case DW_CFA_def_cfa_offset:
	case DW_CFA_def_cfa_offset_sf:
		define_cfa(state, opcode);
		break;
	case DW_CFA_def_cfa_expression:
		state->row.cfa_expression = read_expression(code, RECIPE_EXPRESSION_VALUE);
		break;
	default:
		set_column(state, opcode,
			   byte & PRIMARY_OPCODE ? (uint8_t)(byte - opcode) : read_column(code));
	}
}

/* Runs `code` until it moves past `address`, and narrows `extent` to the row of that address. */
static bool run(struct interpreter *state, struct cursor code, uint64_t address,
		struct range *extent)
{
	state->code = code;
	while (cursor_left(&state->code) && state->location <= address) {
		execute(state, cursor_u8(&state->code));
		if (state->location < extent->start)
			return false;
		if (state->location <= address)
			extent->start = state->location;
		else
			extent->end = state->location;
	}
	return !state->code.failed;
}

static void reduce_row(const struct interpreter *state, struct unwind_rule *rule)
{
	const struct fde *fde = state->fde;
	const struct row *row = &state->row;

	*rule = (struct unwind_rule){ .kind = fde->signal_frame ? RULE_SIGNAL : RULE_CALL };
	if (row->columns[fde->return_column].state == COLUMN_UNDEFINED) {
		rule->kind = RULE_ROOT;
		return;
	}
	rule->cfa = row->cfa_expression.kind != RECIPE_UNKNOWN ?
			    row->cfa_expression :
			    register_recipe(state, row->cfa_column, row->cfa_offset);
	for (unsigned index = 0; index < state->registers->count; index++) {
		unsigned number = register_map_find(state->registers, index);
		const struct column *column =
			&row->columns[number == REGISTER_PC ? fde->return_column : index];

		if (number == REGISTER_LINK && !fde->signal_frame)
			continue;
		if (column->state != COLUMN_SAME)
			rule_add(rule, number, column->recipe);
		else if (number == REGISTER_PC && fde->return_column != index)
			rule_add(rule, number, register_recipe(state, fde->return_column, 0));
	}
}

bool cfi_row_rule(const struct arch *arch, const struct fde *fde, uint64_t address,
		  struct unwind_rule *rule, struct range *extent)
{
	struct interpreter state = { &arch->dwarf_registers, fde, .location = fde->start,
				     .row.cfa_column = MAX_COLUMNS };

	if (fde->return_column >= arch->dwarf_registers.count ||
	    cursor_left(&fde->initial_instructions) + cursor_left(&fde->instructions) >
		    MAX_INSTRUCTIONS_SIZE)
		return false;
	*extent = (struct range){ .start = fde->start, .end = fde->start + fde->size };
	bool is_sound = run(&state, fde->initial_instructions, address, extent);

	state.initial = state.row;
	is_sound = is_sound && run(&state, fde->instructions, address, extent);
	free(state.remembered.items);
	reduce_row(&state, rule);
	return is_sound;
}
