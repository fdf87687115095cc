/* A thread's general registers, of which any may be unknown. A zeroed set knows none. */
#pragma once

#include "base/cursor.h"

struct arch;

/*
 * The registers that have a role in unwinding have the same numbers on every processor. The others
 * follow them, as x86_64/registers.h and aarch64/registers.h say.
 */
enum {
	REGISTER_PC,
	REGISTER_SP,
	REGISTER_FP,
	REGISTER_LINK, /* never known on x86-64, where a call pushes the return address */
	REGISTER_FIRST_OTHER,
	REGISTER_COUNT = 33, /* on the processor that has the most */
	REGISTER_NONE = 0xff,
};

struct registers {
	uint64_t known; /* a bit for each */
	bool foreign;	/* the thread runs code of another ABI, as 32-bit programs do */
	uint64_t values[REGISTER_COUNT];
};

/* `number` may be anything. */
static inline bool registers_have(const struct registers *registers, uint64_t number)
{
	return number < REGISTER_COUNT && (registers->known >> number & 1);
}

static inline void registers_set(struct registers *registers, unsigned number, uint64_t value)
{
	registers->values[number] = value;
	registers->known |= UINT64_C(1) << number;
}

static inline void registers_forget(struct registers *registers, unsigned number)
{
	registers->known &= ~(UINT64_C(1) << number);
}

static inline uint64_t registers_pc(const struct registers *registers)
{
	return registers->values[REGISTER_PC];
}

static inline uint64_t registers_sp(const struct registers *registers)
{
	return registers->values[REGISTER_SP];
}

/* 0 if it is not known. */
static inline uint64_t registers_fp(const struct registers *registers)
{
	return registers_have(registers, REGISTER_FP) ? registers->values[REGISTER_FP] : 0;
}

/* All that /proc shows of a blocked thread. */
static inline struct registers registers_from_sp_and_pc(uint64_t sp, uint64_t pc)
{
	struct registers registers = { 0 };

	registers_set(&registers, REGISTER_SP, sp);
	registers_set(&registers, REGISTER_PC, pc);
	return registers;
}

/* The value for perf_event_attr.sample_regs_user that asks for every general register. */
uint64_t registers_perf_mask(const struct arch *arch);

/*
 * Reads a sample's PERF_SAMPLE_REGS_USER field, from its ABI word on. It may hold no register.
 * `mask` is the event's sample_regs_user, whoever chose it.
 */
struct registers registers_from_perf(const struct arch *arch, uint64_t mask, struct cursor *sample);
