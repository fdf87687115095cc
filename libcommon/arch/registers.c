#include "arch/registers.h"

#include <linux/perf_event.h>

#include "arch/arch.h"

uint64_t registers_perf_mask(const struct arch *arch)
{
	uint64_t mask = 0;

	for (unsigned bit = 0; bit < arch->perf_registers.count; bit++)
		if (register_map_find(&arch->perf_registers, bit) != REGISTER_NONE)
			mask |= UINT64_C(1) << bit;
	return mask;
}

struct registers registers_from_perf(const struct arch *arch, uint64_t mask, struct cursor *sample)
{
	uint64_t abi = cursor_u64(sample);
	struct registers registers = { .foreign = abi == PERF_SAMPLE_REGS_ABI_32 };

	if (abi == PERF_SAMPLE_REGS_ABI_NONE)
		return registers;
	/* The values come in the order of the mask's bits. */
	for (; mask; mask &= mask - 1) {
		unsigned bit = (unsigned)__builtin_ctzll(mask);
		unsigned number = register_map_find(&arch->perf_registers, bit);
		uint64_t value = cursor_u64(sample);

		if (number != REGISTER_NONE)
			registers_set(&registers, number, value);
	}
	if (sample->failed)
		registers.known = 0;
	return registers;
}
