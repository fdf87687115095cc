/*
 * What differs between processors. Each has a folder here, and all are built on every host, so that
 * a recording from one can be read on another.
 */
#pragma once

#include "arch/instruction.h"

/* From somebody else's numbers for the registers to ours. */
struct register_map {
	const uint8_t *numbers;
	unsigned count;
};

/* REGISTER_NONE unless `index` stands for a general register. */
static inline unsigned register_map_find(const struct register_map *map, uint64_t index)
{
	return index < map->count ? map->numbers[index] : REGISTER_NONE;
}

struct arch {
	const char *name; /* as uname -m prints it */
	uint16_t machine; /* EM_ */

	unsigned register_count;
	uint64_t preserved_registers; /* a bit for each that a call leaves as it was */
	struct register_map dwarf_registers;
	struct register_map perf_registers;

	unsigned argument_register; /* the first of a system call */
	unsigned result_register;   /* of a call; it also hands an exception to its handler */

	/* 8, or 0 where a call leaves the return address in the link register. */
	unsigned call_push_size;
	unsigned red_zone;	    /* how many bytes below the stack pointer a function may use */
	uint64_t code_address_mask; /* the other bits of a return address may be a signature */

	/*
	 * Reads one instruction, but does not set its `next`. A write to a register other than the
	 * stack pointer may be reported as OPERATION_OTHER.
	 */
	struct instruction (*decode)(struct cursor *bytes);
	unsigned instruction_alignment;
	unsigned max_call_size;

	const char *const *syscall_names; /* see arch_syscall_name() */
	size_t syscall_count;

	const struct ptrace_operations *ptrace; /* see ptrace.h */
};

extern const struct arch arch_x86_64;
extern const struct arch arch_aarch64;

static inline bool arch_has_link_register(const struct arch *arch)
{
	return arch->call_push_size == 0;
}

/* These return NULL for a processor whose stacks cannot be unwound. */
const struct arch *arch_host(void);
const struct arch *arch_by_machine(unsigned machine);
const struct arch *arch_by_name(const char *name);

/* Static text, or NULL if the number is not that of a known system call. */
const char *arch_syscall_name(const struct arch *arch, int64_t number);
