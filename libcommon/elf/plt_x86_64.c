/* A stub jumps through a slot of the global offset table; the slot's relocation names its target.
 */
#include "base/table.h"
#include "elf/plt.h"
#include "elf/symbol_entries.h"

/* The first bytes of instructions, read as little-endian numbers. */
enum {
	JUMP_THROUGH_SLOT = 0x25ff, /* jmp *slot(%rip) */
	TWO_BYTE_NOP = 0x9066,
	PUSH_NUMBER = 0x68,
};
#define ENDBR64 UINT32_C(0xfa1e0ff3)

struct relocations {
	struct cursor lazy;   /* .rela.plt */
	struct table by_slot; /* to the bytes of an Elf64_Rela */
	struct symbol_entries symbols;
};

static void relocations_deinit(struct relocations *relocations)
{
	table_deinit(&relocations->by_slot);
}

static void index_slots(struct relocations *relocations, struct cursor entries)
{
	while (cursor_left(&entries) >= sizeof(Elf64_Rela)) {
		struct cursor entry = cursor_slice(&entries, sizeof(Elf64_Rela));
		uint64_t slot = cursor_u64(&entry);
		uint32_t type = cursor_u32(&entry);

		if (type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT ||
		    type == R_X86_64_IRELATIVE)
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

/* Linkers put various prefixes before the jump, so it is looked for at each offset. */
static const uint8_t *find_relocation(const struct relocations *relocations, struct cursor code,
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

static void add_stub(const struct relocations *relocations, struct cursor code, uint64_t address,
		     struct plt_stubs *stubs)
{
	struct plt_stub stub = { .address = address, .size = cursor_left(&code) };
	struct cursor relocation =
		cursor_over(find_relocation(relocations, code, address), sizeof(Elf64_Rela));

	cursor_u64(&relocation); /* slot */
	uint32_t type = cursor_u32(&relocation);
	const char *name = symbol_entries_get(&relocations->symbols, cursor_u32(&relocation)).name;

	if (type == R_X86_64_IRELATIVE)
		stub.resolver = cursor_u64(&relocation);
	else if (*name && !relocation.failed)
		stub.target = name;
	if (stub.target || stub.resolver)
		*PUSH(stubs) = stub;
}

/* The section's entry size is often 0, so the short form is told by its padding. */
static size_t stub_size(struct cursor code)
{
	cursor_seek(&code, 6);
	return cursor_u16(&code) == TWO_BYTE_NOP ? 8 : 16;
}

struct error *plt_find_stubs(struct elf_file *elf, struct plt_stubs *stubs)
{
	static const char *const names[] = { ".plt", ".plt.sec", ".plt.got", ".iplt" };
	SCOPED(relocations) relocations = { 0 };

	if (elf->machine != EM_X86_64 || elf->word_size != 8)
		return NULL;
	TRY(relocations_load(elf, &relocations));
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		struct elf_section *section = elf_find_section(elf, names[i]);
		struct cursor code;

		TRY(elf_section_load(elf, section, &code));
		for (size_t size = stub_size(code); cursor_left(&code) >= size;) {
			uint64_t address = section->address + cursor_offset(&code);

			add_stub(&relocations, cursor_slice(&code, size), address, stubs);
		}
	}
	return NULL;
}
