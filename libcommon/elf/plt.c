/* A stub jumps through a slot of the global offset table, whose relocation names the target. */
#include "elf/plt.h"

#include "base/table.h"
#include "elf/symbol_entries.h"

/* The first bytes of x86-64 instructions, read as little-endian numbers. */
enum {
	JUMP_THROUGH_SLOT = 0x25ff, /* jmp *slot(%rip) */
	TWO_BYTE_NOP = 0x9066,
	PUSH_NUMBER = 0x68,
};
#define ENDBR64 UINT32_C(0xfa1e0ff3)

/* AArch64 instructions, and the bits of them that are not an operand. */
#define ADRP_X16 UINT32_C(0x90000010)
#define ADRP_MASK UINT32_C(0x9f00001f)
#define LDR_X17_FROM_X16 UINT32_C(0xf9400211)
#define LDR_MASK UINT32_C(0xffc003ff)
#define BR_X17 UINT32_C(0xd61f0220)
#define BTI_C UINT32_C(0xd503245f)
#define A64_NOP UINT32_C(0xd503201f)

struct relocations {
	struct cursor lazy;   /* .rela.plt */
	struct table by_slot; /* to the bytes of an Elf64_Rela */
	struct symbol_entries symbols;
};

static void relocations_deinit(struct relocations *relocations)
{
	table_deinit(&relocations->by_slot);
}

/* The two processors use different numbers for their types of relocation. */
static bool is_indirect(uint32_t type)
{
	enum { AARCH64_IRELATIVE = 1032 }; /* which musl's header lacks */

	return type == R_X86_64_IRELATIVE || type == AARCH64_IRELATIVE;
}

static void index_slots(struct relocations *relocations, struct cursor entries)
{
	while (cursor_left(&entries) >= sizeof(Elf64_Rela)) {
		struct cursor entry = cursor_slice(&entries, sizeof(Elf64_Rela));
		uint64_t slot = cursor_u64(&entry);
		uint32_t type = cursor_u32(&entry);

		if (type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT ||
		    type == R_AARCH64_JUMP_SLOT || type == R_AARCH64_GLOB_DAT || is_indirect(type))
			table_put(&relocations->by_slot, slot, entry.start);
	}
}

static struct error *relocations_load(struct elf_file *elf, struct relocations *relocations)
{
	struct cursor eager;

	TRY(symbol_entries_load(elf, elf_find_section(elf, ".dynsym"), &relocations->symbols));
	TRY(elf_section_load(elf, elf_find_section(elf, ".rela.plt"), &relocations->lazy));
	TRY(elf_section_load(elf, elf_find_section(elf, ".rela.dyn"), &eager));
	index_slots(relocations, relocations->lazy);
	index_slots(relocations, eager);
	return NULL;
}

/* `entry` is the relocation of the stub's slot, or NULL. */
static void add_stub(const struct relocations *relocations, const uint8_t *entry,
		     struct plt_stub stub, struct plt_stubs *stubs)
{
	struct cursor relocation = cursor_over(entry, sizeof(Elf64_Rela));

	cursor_u64(&relocation); /* slot */
	uint32_t type = cursor_u32(&relocation);
	const char *name = symbol_entries_get(&relocations->symbols, cursor_u32(&relocation)).name;

	if (is_indirect(type))
		stub.resolver = cursor_u64(&relocation);
	else if (*name && !relocation.failed)
		stub.target = name;
	if (stub.target || stub.resolver)
		*PUSH(stubs) = stub;
}

/* Linkers put various prefixes before the jump, so it is looked for at each offset. */
static const uint8_t *x86_64_relocation(const struct relocations *relocations, struct cursor code,
					uint64_t address)
{
	for (struct cursor rest = code; cursor_left(&rest); cursor_u8(&rest)) {
		struct cursor jump = rest;

		if (cursor_u16(&jump) != JUMP_THROUGH_SLOT)
			continue;
		int64_t distance = (int32_t)cursor_u32(&jump);
		uint64_t slot = address + cursor_offset(&jump) + (uint64_t)distance;
		const uint8_t *relocation = table_get(&relocations->by_slot, slot);

		if (relocation && !jump.failed)
			return relocation;
	}
	/* Beside .plt.sec, the stubs in .plt only push the number of their relocation. */
	if (cursor_u32(&code) != ENDBR64 || cursor_u8(&code) != PUSH_NUMBER)
		return NULL;
	struct cursor lazy = relocations->lazy;

	cursor_seek(&lazy, cursor_u32(&code) * sizeof(Elf64_Rela));
	return cursor_bytes(&lazy, sizeof(Elf64_Rela));
}

/* The section's entry size is often 0, so the short form is told by its padding. */
static size_t x86_64_stub_size(struct cursor code)
{
	cursor_seek(&code, 6);
	return cursor_u16(&code) == TWO_BYTE_NOP ? 8 : 16;
}

static void add_x86_64_stubs(const struct relocations *relocations, struct cursor code,
			     uint64_t address, struct plt_stubs *stubs)
{
	for (size_t size = x86_64_stub_size(code); cursor_left(&code) >= size; address += size)
		add_stub(relocations,
			 x86_64_relocation(relocations, cursor_slice(&code, size), address),
			 (struct plt_stub){ .address = address, .size = size }, stubs);
}

static bool take_instruction(struct cursor *code, uint32_t wanted)
{
	struct cursor rest = *code;

	if (cursor_u32(&rest) != wanted)
		return false;
	*code = rest;
	return true;
}

/* The address from which `adrp x16, PAGE` at `address`, and then `ldr x17, [x16, OFFSET]`, load. */
static uint64_t aarch64_slot(uint64_t address, uint32_t adrp, uint32_t ldr)
{
	const uint64_t sign = 1 << 20;
	uint64_t pages = (((adrp >> 3 & 0x1ffffc) | (adrp >> 29 & 3)) ^ sign) - sign;

	return (((address >> 12) + pages) << 12) + (uint64_t)(ldr >> 10 & 0xfff) * sizeof(uint64_t);
}

/* Branch protection puts a landing pad before a stub, a check before its jump, or padding after. */
static void add_aarch64_stubs(const struct relocations *relocations, struct cursor code,
			      uint64_t address, struct plt_stubs *stubs)
{
	while (cursor_left(&code)) {
		struct plt_stub stub = { .address = address + cursor_offset(&code) };

		take_instruction(&code, BTI_C);
		uint64_t place = address + cursor_offset(&code);
		uint32_t adrp = cursor_u32(&code);

		if ((adrp & ADRP_MASK) != ADRP_X16)
			continue;
		uint32_t ldr = cursor_u32(&code);

		while (cursor_left(&code) && cursor_u32(&code) != BR_X17)
			continue;
		while (take_instruction(&code, A64_NOP))
			continue;
		stub.size = address + cursor_offset(&code) - stub.address;
		if ((ldr & LDR_MASK) == LDR_X17_FROM_X16)
			add_stub(relocations,
				 table_get(&relocations->by_slot, aarch64_slot(place, adrp, ldr)),
				 stub, stubs);
	}
}

struct error *plt_find_stubs(struct elf_file *elf, struct plt_stubs *stubs)
{
	static const char *const names[] = { ".plt", ".plt.sec", ".plt.got", ".iplt" };
	SCOPED(relocations) relocations = { 0 };

	if ((elf->machine != EM_X86_64 && elf->machine != EM_AARCH64) || elf->word_size != 8)
		return NULL;
	TRY(relocations_load(elf, &relocations));
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		struct elf_section *section = elf_find_section(elf, names[i]);
		struct cursor code;

		TRY(elf_section_load(elf, section, &code));
		if (section && elf->machine == EM_X86_64)
			add_x86_64_stubs(&relocations, code, section->address, stubs);
		else if (section)
			add_aarch64_stubs(&relocations, code, section->address, stubs);
	}
	return NULL;
}
