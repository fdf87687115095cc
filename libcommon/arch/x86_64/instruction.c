/* The encodings are those of the Intel 64 Software Developer's Manual, volume 2, appendix A. */
#include "arch/x86_64/x86_64.h"

enum { REX_B = 1, REX_X = 2, REX_R = 4, REX_W = 8 };

/*
 * What follows each opcode:
 *
 *   .  nothing       b  1 byte     z  4 bytes, or 2 after 66    m  ModRM
 *   x  (invalid)     w  2 bytes    q  as z, or 8 after REX.W    B  ModRM, then as b
 *   p  (a prefix)    e  3 bytes    a  8 bytes                   Z  ModRM, then as z
 *   v  (an escape)   d  4 bytes    g  ModRM, then an immediate for TEST alone
 */
static const char one_byte_forms[] = "mmmmbzxxmmmmbzxv"
				     "mmmmbzxxmmmmbzxx"
				     "mmmmbzpxmmmmbzpx"
				     "mmmmbzpxmmmmbzpx"
				     "pppppppppppppppp"
				     "................"
				     "xxvmppppzZbB...."
				     "bbbbbbbbbbbbbbbb"
				     "BZxBmmmmmmmmmmmm"
				     "..........x....."
				     "aaaa....bz......"
				     "bbbbbbbbqqqqqqqq"
				     "BBw.vvBZe.w..bx."
				     "mmmmxxx.mmmmmmmm"
				     "bbbbbbbbddxb...."
				     "p.pp..gg......mm";

static const char two_byte_forms[] = "mmmmx.....x.xm.B"
				     "mmmmmmmmmmmmmmmm"
				     "mmmmxxxxmmmmmmmm"
				     "......x.vxvxxxxx"
				     "mmmmmmmmmmmmmmmm"
				     "mmmmmmmmmmmmmmmm"
				     "mmmmmmmmmmmmmmmm"
				     "BBBBmmm.mmmmmmmm"
				     "dddddddddddddddd"
				     "mmmmmmmmmmmmmmmm"
				     "...mBmmm...mBmmm"
				     "mmmmmmmmmmBmmmmm"
				     "mmBmBBBm........"
				     "mmmmmmmmmmmmmmmm"
				     "mmmmmmmmmmmmmmmm"
				     "mmmmmmmmmmmmmmmm";

enum opcode_map { MAP_ONE_BYTE, MAP_0F, MAP_0F38, MAP_0F3A };

/* An instruction taken apart. Registers have our numbers. */
struct encoding {
	unsigned map;
	uint8_t opcode;
	uint8_t rex;
	bool narrow;	   /* 16-bit operands */
	uint8_t extension; /* ModRM's middle field, as part of the opcode */
	uint8_t middle;	   /* the same field as a register */
	uint8_t direct;	   /* the other operand, if that is a register */
	uint8_t base;	   /* its register, if it is memory at a register plus a displacement */
	bool pc_relative;
	int32_t displacement;
	int32_t immediate;
};

static uint8_t register_number(unsigned field, bool extended)
{
	static const uint8_t numbers[] = { X86_RAX, X86_RCX, X86_RDX, X86_RBX,
					   X86_RSP, X86_RBP, X86_RSI, X86_RDI };

	return extended ? (uint8_t)(X86_R8 + (field & 7)) : numbers[field & 7];
}

static void read_prefixes(struct cursor *bytes, struct encoding *encoding)
{
	while (one_byte_forms[encoding->opcode = cursor_u8(bytes)] == 'p') {
		encoding->rex = encoding->opcode >> 4 == 4 ? encoding->opcode : 0;
		encoding->narrow |= encoding->opcode == 0x66;
	}
	encoding->narrow &= !(encoding->rex & REX_W);
}

/* Reads the rest of an escape: 0F, or a VEX or EVEX prefix. Returns the map that it selects. */
static unsigned read_escape(struct cursor *bytes, uint8_t first)
{
	if (first == 0x0f) {
		struct cursor ahead = *bytes;
		uint8_t second = cursor_u8(&ahead);

		if (two_byte_forms[second] != 'v')
			return MAP_0F;
		*bytes = ahead;
		return second == 0x38 ? MAP_0F38 : MAP_0F3A;
	}
	unsigned map = cursor_u8(bytes) & 7;

	if (first == 0xc5)
		return MAP_0F;
	cursor_bytes(bytes, first == 0xc4 ? 1 : 2);
	if (map == MAP_ONE_BYTE)
		cursor_fail(bytes);
	return map;
}

/* Returns the opcode's form. */
static int read_opcode(struct cursor *bytes, struct encoding *encoding)
{
	read_prefixes(bytes, encoding);
	if (one_byte_forms[encoding->opcode] != 'v')
		return one_byte_forms[encoding->opcode];
	encoding->map = read_escape(bytes, encoding->opcode);
	encoding->opcode = cursor_u8(bytes);
	if (encoding->map == MAP_0F)
		return two_byte_forms[encoding->opcode];
	return encoding->map == MAP_0F3A ? 'B' : 'm';
}

static void read_modrm(struct cursor *bytes, struct encoding *encoding)
{
	uint8_t modrm = cursor_u8(bytes);
	unsigned mode = modrm >> 6;
	unsigned base = modrm & 7;
	bool indexed = false;

	encoding->extension = modrm >> 3 & 7;
	encoding->middle = register_number(encoding->extension, encoding->rex & REX_R);
	if (mode == 3) {
		encoding->direct = register_number(base, encoding->rex & REX_B);
		return;
	}
	encoding->pc_relative = mode == 0 && base == 5;
	if (base == 4) {
		uint8_t sib = cursor_u8(bytes);

		indexed = register_number(sib >> 3, encoding->rex & REX_X) != X86_RSP;
		base = sib & 7;
	}
	bool baseless = mode == 0 && base == 5;

	if (mode != 0 || baseless)
		encoding->displacement = (int32_t)cursor_signed(bytes, mode == 1 ? 1 : 4);
	if (!baseless && !indexed)
		encoding->base = register_number(base, encoding->rex & REX_B);
}

static size_t immediate_size(int form, const struct encoding *encoding)
{
	size_t full = encoding->narrow ? 2 : 4;

	switch (form) {
	case 'b':
	case 'B':
		return 1;
	case 'w':
		return 2;
	case 'e':
		return 3;
	case 'd':
		return 4;
	case 'a':
		return 8;
	case 'z':
	case 'Z':
		return full;
	case 'q':
		return encoding->rex & REX_W ? 8 : full;
	case 'g':
		if (encoding->extension > 1)
			return 0;
		return encoding->opcode == 0xf6 ? 1 : full;
	default:
		return 0;
	}
}

static struct encoding read_encoding(struct cursor *bytes)
{
	struct encoding encoding = { .direct = OPERAND_OTHER, .base = OPERAND_OTHER };
	int form = read_opcode(bytes, &encoding);

	if (form == 'x' || form == 'v')
		cursor_fail(bytes);
	if (form == 'm' || form == 'B' || form == 'Z' || form == 'g')
		read_modrm(bytes, &encoding);
	size_t size = immediate_size(form, &encoding);

	if (size)
		encoding.immediate = (int32_t)cursor_signed(bytes, size);
	return encoding;
}

/* Opcodes 81 and 83: arithmetic with a constant. */
static struct instruction classify_arithmetic(const struct encoding *encoding)
{
	enum { ADD = 0, SUBTRACT = 5, COMPARE = 7 };
	uint8_t target = encoding->direct;

	if (encoding->extension == ADD)
		return instruction_with(OPERATION_MOVE, target, target, encoding->immediate);
	if (encoding->extension == SUBTRACT && encoding->immediate != INT32_MIN)
		return instruction_with(OPERATION_MOVE, target, target, -encoding->immediate);
	return encoding->extension == COMPARE ? instruction_plain(OPERATION_OTHER, 0) :
						instruction_overwrite(target);
}

/* Instructions on whole 64-bit registers. */
static struct instruction classify_wide(const struct encoding *encoding)
{
	bool direct = encoding->direct != OPERAND_OTHER;

	switch (encoding->opcode) {
	case 0x01: /* add */
	case 0x21: /* and */
	case 0x29: /* sub */
	case 0x87: /* xchg */
		return instruction_overwrite(
			encoding->middle == X86_RSP && encoding->opcode == 0x87 ? X86_RSP :
										  encoding->direct);
	case 0x03:
	case 0x23:
	case 0x2b:
		return instruction_overwrite(encoding->middle);
	case 0x81:
	case 0x83:
		return classify_arithmetic(encoding);
	case 0x89:
		return instruction_with(direct ? OPERATION_MOVE : OPERATION_STORE,
					direct ? encoding->direct : encoding->base,
					encoding->middle, encoding->displacement);
	case 0x8b:
		return instruction_with(direct ? OPERATION_MOVE : OPERATION_LOAD, encoding->middle,
					direct ? encoding->direct : encoding->base,
					encoding->displacement);
	case 0x8d: /* lea */
		return instruction_with(OPERATION_MOVE, encoding->middle, encoding->base,
					encoding->displacement);
	default:
		return instruction_plain(OPERATION_OTHER, 0);
	}
}

/* Opcode FF, whose operand may be anywhere. */
static struct instruction classify_indirect(const struct encoding *encoding)
{
	enum { CALL = 2, JUMP = 4, PUSH = 6 };

	switch (encoding->extension) {
	case CALL:
		return instruction_indirect_call();
	case JUMP:
		return instruction_plain(
			encoding->pc_relative ? OPERATION_RETURN : OPERATION_COMPUTED_JUMP, 0);
	case PUSH:
		return instruction_with(OPERATION_PUSH, OPERAND_OTHER, encoding->direct, 0);
	default:
		return instruction_plain(OPERATION_OTHER, 0);
	}
}

static struct instruction classify_one_byte(const struct encoding *encoding)
{
	uint8_t embedded = register_number(encoding->opcode, encoding->rex & REX_B);

	switch (encoding->opcode) {
	case 0x50 ... 0x57:
		return instruction_with(OPERATION_PUSH, OPERAND_OTHER, embedded, 0);
	case 0x58 ... 0x5f:
		return instruction_with(OPERATION_POP, embedded, OPERAND_OTHER, 0);
	case 0x68:
	case 0x6a:
	case 0x9c:
		return instruction_plain(OPERATION_PUSH, 0);
	case 0x8f:
	case 0x9d:
		return instruction_plain(OPERATION_POP, 0);
	case 0x70 ... 0x7f:
	case 0xe0 ... 0xe3:
		return instruction_plain(OPERATION_BRANCH, encoding->immediate);
	case 0x90:
		return instruction_plain(OPERATION_PADDING, 0);
	case 0xc2:
	case 0xc3:
		return instruction_plain(OPERATION_RETURN, 0);
	case 0xc8: /* enter */
		return instruction_overwrite(X86_RSP);
	case 0xc9:
		return instruction_plain(OPERATION_LEAVE, 0);
	case 0xcc:
	case 0xf4:
		return instruction_plain(OPERATION_TRAP, 0);
	case 0xe8:
		return instruction_plain(OPERATION_CALL, encoding->immediate);
	case 0xe9:
	case 0xeb:
		return instruction_plain(OPERATION_JUMP, encoding->immediate);
	case 0xff:
		return classify_indirect(encoding);
	default:
		return encoding->rex & REX_W ? classify_wide(encoding) :
					       instruction_plain(OPERATION_OTHER, 0);
	}
}

static struct instruction classify_two_byte(const struct encoding *encoding)
{
	switch (encoding->opcode) {
	case 0x05:
		return instruction_plain(OPERATION_SYSTEM_CALL, 0);
	case 0x0b:
		return instruction_plain(OPERATION_TRAP, 0);
	case 0x1f:
		return instruction_plain(OPERATION_PADDING, 0);
	case 0x80 ... 0x8f:
		return instruction_plain(OPERATION_BRANCH, encoding->immediate);
	default:
		return instruction_plain(OPERATION_OTHER, 0);
	}
}

/*
 * A large frame is probed a page at a time, in a loop that ends with `cmp %r11, %rsp; jne`. All
 * that the loop leaves behind is the one register equal to the other.
 */
static bool read_end_of_probe_loop(struct cursor *bytes)
{
	struct cursor ahead = *bytes;

	if (cursor_u32(&ahead) != 0x75dc394c || cursor_signed(&ahead, 1) >= 0)
		return false;
	*bytes = ahead;
	return true;
}

struct instruction x86_64_decode(struct cursor *bytes)
{
	if (read_end_of_probe_loop(bytes))
		return instruction_with(OPERATION_MOVE, X86_RSP, X86_R11, 0);
	struct encoding encoding = read_encoding(bytes);

	if (bytes->failed)
		return instruction_plain(OPERATION_TRAP, 0);
	if (encoding.map == MAP_ONE_BYTE)
		return classify_one_byte(&encoding);
	return encoding.map == MAP_0F ? classify_two_byte(&encoding) :
					instruction_plain(OPERATION_OTHER, 0);
}
