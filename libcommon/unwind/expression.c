#include "unwind/expression.h"

#include <dwarf.h>

enum { MAX_OPERANDS = 32, MAX_OPERATIONS = 256 };

/* Any fault fails `code`, which ends the run. */
struct machine {
	struct cursor code;
	const struct arch *arch;
	const struct registers *registers;
	struct stack_memory *stack;
	uint64_t operands[MAX_OPERANDS];
	size_t count;
};

static uint64_t fault(struct machine *machine)
{
	cursor_fail(&machine->code);
	return 0;
}

static void push(struct machine *machine, uint64_t value)
{
	if (machine->count == MAX_OPERANDS)
		fault(machine);
	else
		machine->operands[machine->count++] = value;
}

static uint64_t pop(struct machine *machine)
{
	return machine->count ? machine->operands[--machine->count] : fault(machine);
}

static uint64_t pick(struct machine *machine, size_t depth)
{
	return depth < machine->count ? machine->operands[machine->count - 1 - depth] :
					fault(machine);
}

/* Moves the top operand beneath the `depth` below it. */
static void bury(struct machine *machine, size_t depth)
{
	if (depth >= machine->count) {
		fault(machine);
		return;
	}
	uint64_t *bottom = &machine->operands[machine->count - 1 - depth];
	uint64_t top = bottom[depth];

	memmove(bottom + 1, bottom, depth * sizeof(*bottom));
	*bottom = top;
}

static void jump(struct machine *machine, bool taken)
{
	int16_t distance = (int16_t)cursor_u16(&machine->code);

	if (taken)
		cursor_seek(&machine->code, cursor_offset(&machine->code) + (uint64_t)distance);
}

static uint64_t load(struct machine *machine, size_t size)
{
	uint64_t value;

	return stack_read(machine->stack, pop(machine), size, &value) ? value : fault(machine);
}

static uint64_t register_plus_offset(struct machine *machine, uint64_t column)
{
	unsigned number = register_map_find(&machine->arch->dwarf_registers, column);

	if (!registers_have(machine->registers, number))
		return fault(machine);
	return machine->registers->values[number] + (uint64_t)cursor_sleb(&machine->code);
}

static uint64_t compare(struct machine *machine, uint8_t operation, int64_t left, int64_t right)
{
	switch (operation) {
	case DW_OP_eq:
		return left == right;
	case DW_OP_ne:
		return left != right;
	case DW_OP_lt:
		return left < right;
	case DW_OP_le:
		return left <= right;
	case DW_OP_gt:
		return left > right;
	case DW_OP_ge:
		return left >= right;
	default:
		return fault(machine);
	}
}

static uint64_t combine(struct machine *machine, uint8_t operation)
{
	uint64_t right = pop(machine);
	uint64_t left = pop(machine);

	switch (operation) {
	case DW_OP_plus:
		return left + right;
	case DW_OP_minus:
		return left - right;
	case DW_OP_mul:
		return left * right;
	case DW_OP_div:
		if (right == UINT64_MAX) /* the one division that can overflow */
			return -left;
		return right ? (uint64_t)((int64_t)left / (int64_t)right) : fault(machine);
	case DW_OP_mod:
		return right ? left % right : fault(machine);
	case DW_OP_and:
		return left & right;
	case DW_OP_or:
		return left | right;
	case DW_OP_xor:
		return left ^ right;
	case DW_OP_shl:
		return right < 64 ? left << right : 0;
	case DW_OP_shr:
		return right < 64 ? left >> right : 0;
	case DW_OP_shra:
		return (uint64_t)((int64_t)left >> (right < 64 ? right : 63));
	default:
		return compare(machine, operation, (int64_t)left, (int64_t)right);
	}
}

/* DW_OP_const1u to DW_OP_const8s come in pairs, unsigned then signed, of doubling size. */
static uint64_t fixed_constant(struct machine *machine, unsigned index)
{
	size_t size = (size_t)1 << index / 2;

	return index % 2 ? (uint64_t)cursor_signed(&machine->code, size) :
			   cursor_fixed(&machine->code, size);
}

/* The operations that end by pushing a value. */
static uint64_t compute(struct machine *machine, uint8_t operation)
{
	switch (operation) {
	case DW_OP_lit0 ... DW_OP_lit31:
		return (uint64_t)(operation - DW_OP_lit0);
	case DW_OP_const1u ... DW_OP_const8s:
		return fixed_constant(machine, (unsigned)(operation - DW_OP_const1u));
	case DW_OP_constu:
		return cursor_uleb(&machine->code);
	case DW_OP_consts:
		return (uint64_t)cursor_sleb(&machine->code);
	case DW_OP_breg0 ... DW_OP_breg31:
		return register_plus_offset(machine, (uint64_t)(operation - DW_OP_breg0));
	case DW_OP_bregx:
		return register_plus_offset(machine, cursor_uleb(&machine->code));
	case DW_OP_dup:
		return pick(machine, 0);
	case DW_OP_over:
		return pick(machine, 1);
	case DW_OP_pick:
		return pick(machine, cursor_u8(&machine->code));
	case DW_OP_deref:
		return load(machine, sizeof(uint64_t));
	case DW_OP_deref_size:
		return load(machine, cursor_u8(&machine->code));
	case DW_OP_plus_uconst:
		return pop(machine) + cursor_uleb(&machine->code);
	case DW_OP_abs:
		return (int64_t)pick(machine, 0) < 0 ? -pop(machine) : pop(machine);
	case DW_OP_neg:
		return -pop(machine);
	case DW_OP_not:
		return ~pop(machine);
	default:
		return combine(machine, operation);
	}
}

static void execute(struct machine *machine, uint8_t operation)
{
	switch (operation) {
	case DW_OP_nop:
		break;
	case DW_OP_drop:
		pop(machine);
		break;
	case DW_OP_swap:
		bury(machine, 1);
		break;
	case DW_OP_rot:
		bury(machine, 2);
		break;
	case DW_OP_skip:
		jump(machine, true);
		break;
	case DW_OP_bra:
		jump(machine, pop(machine) != 0);
		break;
	default:
		push(machine, compute(machine, operation));
	}
}

bool expression_evaluate(const struct arch *arch, struct cursor code,
			 const struct registers *registers, struct stack_memory *stack,
			 const uint64_t *initial, uint64_t *result)
{
	struct machine machine = {
		.arch = arch, .code = code, .registers = registers, .stack = stack
	};

	if (initial)
		push(&machine, *initial);
	for (int done = 0; cursor_left(&machine.code); done++) {
		if (done == MAX_OPERATIONS)
			return false;
		execute(&machine, cursor_u8(&machine.code));
	}
	*result = pop(&machine);
	return !machine.code.failed;
}
