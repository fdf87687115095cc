/* The encodings are from "A64 instruction set encoding" in Arm's reference manual. */
#include "arch/aarch64/aarch64.h"

enum { FIELD_LINK = 30 };

/* How a load or a store changes the register that holds the address. */
enum { POST_INDEX = 1, PRE_INDEX = 3 };

static bool matches(uint32_t word, uint32_t mask, uint32_t pattern)
{
	return (word & mask) == pattern;
}

static unsigned bits(uint32_t word, unsigned lowest, unsigned count)
{
	return word >> lowest & ((1U << count) - 1);
}

static int32_t signed_bits(uint32_t word, unsigned lowest, unsigned count)
{
	return (int32_t)(word << (32 - lowest - count)) >> (32 - count);
}

/* As a register field, 31 is the stack pointer in some instructions, and zero in the others. */
static unsigned register_or_sp(uint32_t word, unsigned lowest)
{
	return arch_aarch64.dwarf_registers.numbers[bits(word, lowest, 5)];
}

static unsigned register_or_zero(uint32_t word, unsigned lowest)
{
	unsigned number = register_or_sp(word, lowest);

	return number == REGISTER_SP ? OPERAND_OTHER : number;
}

/* `distance` is in instructions, from the one that jumps. */
static struct instruction relative(enum operation operation, int32_t distance)
{
	return instruction_plain(operation, (distance - 1) * AARCH64_INSTRUCTION_SIZE);
}

/* br, blr and ret, with or without pointer authentication. */
static struct instruction classify_register_branch(uint32_t word)
{
	enum { BLR = 1, RET = 2 };
	unsigned opcode = bits(word, 21, 3);

	if (opcode == BLR)
		return instruction_indirect_call();
	/* retaa and retab have 31 there, and use the link register. */
	if (opcode == RET && bits(word, 5, 5) >= FIELD_LINK)
		return instruction_plain(OPERATION_RETURN, 0);
	return instruction_plain(OPERATION_COMPUTED_JUMP, 0);
}

static struct instruction classify_control(uint32_t word)
{
	if (matches(word, 0x7c000000, 0x14000000)) /* b, bl */
		return relative(word >> 31 ? OPERATION_CALL : OPERATION_JUMP,
				signed_bits(word, 0, 26));
	if (matches(word, 0xff000000, 0x54000000) || /* b.cond */
	    matches(word, 0x7e000000, 0x34000000))   /* cbz, cbnz */
		return relative(OPERATION_BRANCH, signed_bits(word, 5, 19));
	if (matches(word, 0x7e000000, 0x36000000)) /* tbz, tbnz */
		return relative(OPERATION_BRANCH, signed_bits(word, 5, 14));
	if (matches(word, 0xfe000000, 0xd6000000))
		return classify_register_branch(word);
	if (matches(word, 0xff000000, 0xd4000000)) /* svc, brk, hlt */
		return instruction_plain(
			word == AARCH64_SVC_0 ? OPERATION_SYSTEM_CALL : OPERATION_TRAP, 0);
	/* paciasp and autiasp are among the rest. They leave the address in x30 as it is. */
	return instruction_plain(word == AARCH64_NOP ? OPERATION_PADDING : OPERATION_OTHER, 0);
}

static struct instruction classify_immediate(uint32_t word)
{
	if (matches(word, 0xbf800000, 0x91000000)) { /* 64-bit add and sub, also as mov */
		int32_t amount = (int32_t)(bits(word, 10, 12) << 12 * bits(word, 22, 1));

		return instruction_with(OPERATION_MOVE, register_or_sp(word, 0),
					register_or_sp(word, 5),
					bits(word, 30, 1) ? -amount : amount);
	}
	if (matches(word, 0x7f800000, 0x12000000)) /* and, which realigns a frame */
		return instruction_overwrite(register_or_sp(word, 0));
	return instruction_overwrite(register_or_zero(word, 0));
}

static struct instruction classify_registers(uint32_t word)
{
	if (matches(word, 0xffe0ffe0, 0xaa0003e0)) /* mov */
		return instruction_with(OPERATION_MOVE, register_or_zero(word, 0),
					register_or_zero(word, 16), 0);
	if (matches(word, 0x3fe00000, 0x0b200000)) /* add and sub, extended */
		return instruction_overwrite(register_or_sp(word, 0));
	if (matches(word, 0x1fe00000, 0x1a400000) || /* ccmp, ccmn */
	    matches(word, 0xffff0000, 0xdac10000))   /* pointer authentication */
		return instruction_plain(OPERATION_OTHER, 0);
	return instruction_overwrite(register_or_zero(word, 0));
}

/* A load or a store of one whole general register. */
static struct instruction transfer(uint32_t word, bool is_load, unsigned indexing, int32_t offset)
{
	unsigned base = register_or_sp(word, 5);
	unsigned value = register_or_zero(word, 0);
	struct instruction instruction =
		is_load ? instruction_with(OPERATION_LOAD, value, base, offset) :
			  instruction_with(OPERATION_STORE, base, value, offset);

	if (indexing == PRE_INDEX || indexing == POST_INDEX)
		instruction.writeback = offset;
	if (indexing == POST_INDEX)
		instruction.offset = 0;
	return instruction;
}

/* Of one that moves anything else, only the change to its base register counts. */
static struct instruction other_transfer(uint32_t word, unsigned indexing, int32_t offset)
{
	unsigned base = register_or_sp(word, 5);

	if (indexing == PRE_INDEX || indexing == POST_INDEX)
		return instruction_with(OPERATION_MOVE, base, base, offset);
	return instruction_plain(OPERATION_OTHER, 0);
}

static struct instruction classify_pair(uint32_t word)
{
	unsigned size = bits(word, 30, 2);
	unsigned indexing = bits(word, 23, 2);
	bool is_vector = bits(word, 26, 1);
	int32_t offset = signed_bits(word, 15, 7) * (4 << (is_vector ? size : size / 2));

	if (is_vector || size != 2)
		return other_transfer(word, indexing, offset);
	struct instruction instruction = transfer(word, bits(word, 22, 1), indexing, offset);

	instruction.is_pair = true;
	instruction.second = (uint8_t)register_or_zero(word, 10);
	return instruction;
}

static struct instruction classify_memory(uint32_t word)
{
	bool is_whole = matches(word, 0xc4800000, 0xc0000000);
	bool is_load = bits(word, 22, 1);

	if (matches(word, 0x3a000000, 0x28000000))
		return classify_pair(word);
	if (matches(word, 0x3b000000, 0x39000000) && is_whole) /* an unsigned offset */
		return transfer(word, is_load, 0, (int32_t)bits(word, 10, 12) * 8);
	if (!matches(word, 0x3b200000, 0x38000000))
		return instruction_plain(OPERATION_OTHER, 0);
	unsigned indexing = bits(word, 10, 2);
	int32_t offset = signed_bits(word, 12, 9);

	return is_whole ? transfer(word, is_load, indexing, offset) :
			  other_transfer(word, indexing, offset);
}

static struct instruction classify(uint32_t word)
{
	if (matches(word, 0x1c000000, 0x14000000))
		return classify_control(word);
	if (matches(word, 0x1c000000, 0x10000000))
		return classify_immediate(word);
	if (matches(word, 0x0e000000, 0x0a000000))
		return classify_registers(word);
	if (matches(word, 0x0a000000, 0x08000000))
		return classify_memory(word);
	if (matches(word, 0xffa0f800, 0x04205000)) /* addvl and addpl, for a frame of SVE vectors */
		return instruction_overwrite(register_or_sp(word, 0));
	return instruction_plain(word >> 16 ? OPERATION_OTHER : OPERATION_TRAP, 0);
}

/* gcc makes and frees a large frame with `mov xN, #SIZE` and then `sub sp, sp, xN` or `add`. */
static bool read_large_adjustment(uint32_t move, struct cursor *bytes, int32_t *amount)
{
	struct cursor ahead = *bytes;
	uint32_t word = cursor_u32(&ahead);

	if (!matches(move, 0xffe00000, 0xd2800000) ||
	    !matches(word, 0xbfffffff, 0x8b2063ff | bits(move, 0, 5) << 16))
		return false;
	*amount = (int32_t)bits(move, 5, 16) * (bits(word, 30, 1) ? -1 : 1);
	*bytes = ahead;
	return true;
}

struct instruction aarch64_decode(struct cursor *bytes)
{
	uint32_t word = cursor_u32(bytes);
	int32_t amount;

	if (read_large_adjustment(word, bytes, &amount))
		return instruction_with(OPERATION_MOVE, REGISTER_SP, REGISTER_SP, amount);
	return classify(word);
}
