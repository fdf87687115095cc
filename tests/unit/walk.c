/* Walks from states of an aarch64 thread that last for too few instructions to be sampled at will.
 */
#include "unwind/walk.h"

#include <elf.h>

#include "arch/aarch64/aarch64.h"
#include "check.h"

enum { SP = 0x7000 };

static const struct image {
	Elf64_Ehdr header;
	Elf64_Phdr segment;
	uint32_t leaf[2];
	uint32_t trampoline[2];
} image = {
	.header = { .e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
				 EV_CURRENT },
		    .e_type = ET_DYN,
		    .e_machine = EM_AARCH64,
		    .e_phoff = offsetof(struct image, segment),
		    .e_phentsize = sizeof(Elf64_Phdr),
		    .e_phnum = 1 },
	.segment = { .p_type = PT_LOAD,
		     .p_flags = PF_R | PF_X,
		     .p_filesz = sizeof(struct image),
		     .p_memsz = sizeof(struct image) },
	.leaf = { 0xd2800000, 0xd65f03c0 },	  /* mov x0, 0; ret */
	.trampoline = { 0xd2801168, 0xd4000001 }, /* mov x8, rt_sigreturn; svc 0 */
};

struct image_map {
	struct code_map map;
	struct site_table *table;
};

static bool locate(struct code_map *map, uint64_t pc, struct code_place *place)
{
	*place = (struct code_place){ .table = CONTAINER_OF(map, struct image_map, map)->table,
				      .address = pc,
				      .has_address = true };
	return pc >= offsetof(struct image, leaf) && pc < sizeof(image);
}

/* The frame pointer, the link register and the stack all hold zeros. */
static enum walk_end walk_zeros_from(uint64_t pc)
{
	static const uint8_t zeros[1024];
	AUTO(elf_file) elf = NULL;

	CHECK_OK(elf_file_from_memory(&image, sizeof(image), "image", &elf));
	AUTO(site_table) table = site_table_create(elf);
	struct image_map code = { { locate }, table };
	struct walked_frame frames[4];
	struct walk walk = { .arch = &arch_aarch64,
			     .frames = frames,
			     .capacity = COUNT_OF(frames) };
	struct registers registers = registers_from_sp_and_pc(SP, pc);

	registers_set(&registers, REGISTER_FP, 0);
	registers_set(&registers, REGISTER_LINK, 0);
	walk_stack(&walk, &code.map, &registers,
		   &(struct stack){ .first = { SP, zeros, sizeof(zeros) } });
	CHECK_EQUAL(walk.depth, 1);
	return walk.end;
}

TEST(code_that_would_return_to_null_is_a_root)
{
	CHECK_EQUAL(walk_zeros_from(offsetof(struct image, leaf)), WALK_AT_ROOT);
}

/* The kernel rewrites the registers one at a time as it delivers a signal or returns from one. */
TEST(zeros_in_place_of_a_signal_frame_are_no_root)
{
	CHECK_EQUAL(walk_zeros_from(offsetof(struct image, trampoline)), WALK_OUT_OF_RULES);
}
