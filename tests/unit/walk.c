/* Walks from states of an aarch64 thread that last for too few instructions to be sampled at will.
 */
#include "unwind/walk.h"

#include <elf.h>

#include "arch/aarch64/aarch64.h"
#include "check.h"

enum { SP = 0x7000, STACK_WORDS = 128 };

static const struct image {
	Elf64_Ehdr header;
	Elf64_Phdr segment;
	uint32_t leaf[2];
	uint32_t trampoline[3];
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

enum { LEAF = offsetof(struct image, leaf), TRAMPOLINE = offsetof(struct image, trampoline) };

struct image_map {
	struct code_map map;
	struct site_table *table;
};

static bool locate(struct code_map *map, uint64_t pc, struct code_place *place)
{
	*place = (struct code_place){ .table = CONTAINER_OF(map, struct image_map, map)->table,
				      .address = pc,
				      .has_address = true };
	return pc >= LEAF && pc < sizeof(image);
}

static struct walked_frame frames[4];

/* The frame pointer is zero. */
static struct walk walk_from(uint64_t pc, uint64_t link, const uint64_t stack[STACK_WORDS])
{
	AUTO(elf_file) elf = NULL;

	CHECK_OK(elf_file_from_memory(&image, sizeof(image), "image", &elf));
	AUTO(site_table) table = site_table_create(elf);
	struct image_map code = { { locate }, table };
	struct walk walk = { .arch = &arch_aarch64,
			     .frames = frames,
			     .capacity = COUNT_OF(frames) };
	struct registers registers = registers_from_sp_and_pc(SP, pc);
	struct stack_copy copy = { SP, (const uint8_t *)stack, STACK_WORDS * sizeof(*stack) };

	registers_set(&registers, REGISTER_FP, 0);
	registers_set(&registers, REGISTER_LINK, link);
	walk_stack(&walk, &code.map, &registers, &(struct stack_memory){ .first = copy });
	return walk;
}

static const uint64_t zeros[STACK_WORDS];

TEST(code_that_would_return_to_null_is_a_root)
{
	CHECK_EQUAL(walk_from(LEAF, 0, zeros).end, WALK_AT_ROOT);
}

TEST(zeros_in_place_of_a_signal_frame_are_no_root)
{
	CHECK_EQUAL(walk_from(TRAMPOLINE, 0, zeros).end, WALK_OUT_OF_RULES);
}

enum { SAVED_X30 = 69, SAVED_SP, SAVED_PC, FIRST_RECORD = 74, OLD_LINK = 0x5000 };

#define SAVED_REGISTERS [SAVED_X30] = OLD_LINK, [SAVED_SP] = 2 * (uint64_t)SP, [SAVED_PC] = LEAF + 4

static const uint64_t signal_frame[STACK_WORDS] = { SAVED_REGISTERS, [FIRST_RECORD] = 0x46508001 };

TEST(a_handler_is_not_entered_until_the_kernel_has_set_its_link_register)
{
	CHECK_EQUAL(walk_from(LEAF, OLD_LINK, signal_frame).depth, 1);
	CHECK_EQUAL(frames[0].pc, LEAF + 4);
	CHECK_EQUAL(walk_from(LEAF, TRAMPOLINE, signal_frame).depth, 3);
	CHECK_EQUAL(frames[0].pc, LEAF);
	CHECK_EQUAL(frames[2].pc, LEAF + 4);
}

TEST(during_sigreturn_the_signal_frame_counts_until_the_stack_pointer_has_left_it)
{
	static const uint64_t other_frames[STACK_WORDS] = { SAVED_REGISTERS };

	CHECK_EQUAL(walk_from(TRAMPOLINE + 8, TRAMPOLINE, signal_frame).depth, 2);
	CHECK_EQUAL(frames[1].pc, LEAF + 4);
	CHECK_EQUAL(walk_from(TRAMPOLINE + 8, OLD_LINK, other_frames).depth, 1);
}
