/* A thread's registers, by DWARF number, of which any may be unknown. A zeroed set knows none. */
#pragma once

#include <sys/user.h>

#include "base/cursor.h"
#include "unwind/x86_64.h"

struct registers {
	uint64_t values[REGISTER_COUNT];
	uint32_t known; /* a bit for each */
	bool foreign;	/* the thread runs code of another ABI, as 32-bit programs do */
};

/* `number` may be anything. */
static inline bool registers_have(const struct registers *registers, uint64_t number)
{
	return number < REGISTER_COUNT && (registers->known >> number & 1);
}

static inline void registers_set(struct registers *registers, unsigned number, uint64_t value)
{
	registers->values[number] = value;
	registers->known |= 1U << number;
}

static inline void registers_forget(struct registers *registers, unsigned number)
{
	registers->known &= ~(1U << number);
}

static inline uint64_t registers_pc(const struct registers *registers)
{
	return registers->values[REGISTER_PC];
}

static inline uint64_t registers_sp(const struct registers *registers)
{
	return registers->values[REGISTER_SP];
}

/* All that the kernel shows of a blocked thread. */
static inline struct registers registers_from_sp_and_pc(uint64_t sp, uint64_t pc)
{
	struct registers registers = { 0 };

	registers_set(&registers, REGISTER_SP, sp);
	registers_set(&registers, REGISTER_PC, pc);
	return registers;
}

/* The value for perf_event_attr.sample_regs_user that registers_from_perf() expects. */
uint64_t registers_perf_mask(void);

/* Reads a sample's PERF_SAMPLE_REGS_USER field, from its ABI word on. It may hold no register. */
struct registers registers_from_perf(struct cursor *sample);

/* Takes the NT_PRSTATUS set of PTRACE_GETREGSET, of which the kernel filled `size` bytes. */
struct registers registers_from_ptrace(const struct user_regs_struct *set, size_t size);
