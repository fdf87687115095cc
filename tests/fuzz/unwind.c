/* An ELF file's call frame information and code, unwound from places after its entry point. */
#include "unwind/walk.h"

enum { PLACES = 12, STRIDE = 67, MAX_FRAMES = 4, SP = 0x7000 };

struct one_file {
	struct code_map map;
	struct site_table *table;
	const struct arch *arch;
};

static bool locate(struct code_map *map, uint64_t pc, struct code_place *place)
{
	*place = (struct code_place){ .table = CONTAINER_OF(map, struct one_file, map)->table,
				      .address = pc,
				      .has_address = true };
	return true;
}

static void walk_from(struct one_file *file, uint64_t entry, uint64_t index)
{
	uint64_t words[PLACES];
	struct walked_frame frames[MAX_FRAMES];
	struct walk walk = { .arch = file->arch,
			     .method = index % 3 ? UNWIND_AUTO : UNWIND_FRAME_POINTERS,
			     .frames = frames,
			     .capacity = MAX_FRAMES };
	struct stack_memory stack = { .first = { SP, (const uint8_t *)words, sizeof(words) } };

	for (uint64_t i = 0; i < PLACES; i++)
		words[i] = entry + STRIDE * i;

	struct registers registers = registers_from_sp_and_pc(SP, words[index]);
	if (index % 2)
		registers_set(&registers, REGISTER_FP, SP + 16);
	walk_stack(&walk, &file->map, &registers, &stack);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	AUTO(elf_file) elf = NULL;
	AUTO(error) error = elf_file_from_memory(bytes, size, "input", &elf);

	if (error)
		return 0;

	AUTO(site_table) table = site_table_create(elf);
	struct one_file file = { { locate }, table, arch_by_machine(elf->machine) };
	for (uint64_t index = 0; table && index < PLACES; index++)
		walk_from(&file, elf->entry, index);
	return 0;
}
