#include "unwind/registers.h"

#include <asm/perf_regs.h>
#include <linux/perf_event.h>

#include "base/memory.h"

/* The selector of 64-bit user code, and the one that Xen's paravirtual guests use. */
enum { CODE_SEGMENT_64 = 0x33, CODE_SEGMENT_XEN_64 = 0xe033 };

#define PLACE(dwarf, perf, field) \
	{ \
		dwarf, PERF_REG_X86_##perf, offsetof(struct user_regs_struct, field) \
	}

/* In the order of perf's numbers, which is the order of the values in a sample. */
static const struct {
	uint8_t number;
	uint8_t perf_number;
	uint8_t ptrace_offset;
} places[] = {
	PLACE(X86_RAX, AX, rax),  PLACE(X86_RBX, BX, rbx),  PLACE(X86_RCX, CX, rcx),
	PLACE(X86_RDX, DX, rdx),  PLACE(X86_RSI, SI, rsi),  PLACE(X86_RDI, DI, rdi),
	PLACE(X86_RBP, BP, rbp),  PLACE(X86_RSP, SP, rsp),  PLACE(X86_RIP, IP, rip),
	PLACE(X86_R8, R8, r8),	  PLACE(X86_R9, R9, r9),    PLACE(X86_R10, R10, r10),
	PLACE(X86_R11, R11, r11), PLACE(X86_R12, R12, r12), PLACE(X86_R13, R13, r13),
	PLACE(X86_R14, R14, r14), PLACE(X86_R15, R15, r15),
};

uint64_t registers_perf_mask(void)
{
	uint64_t mask = 0;

	for (size_t i = 0; i < COUNT_OF(places); i++)
		mask |= UINT64_C(1) << places[i].perf_number;
	return mask;
}

struct registers registers_from_perf(struct cursor *sample)
{
	uint64_t abi = cursor_u64(sample);
	struct registers registers = { .foreign = abi == PERF_SAMPLE_REGS_ABI_32 };

	if (abi == PERF_SAMPLE_REGS_ABI_NONE)
		return registers;
	for (size_t i = 0; i < COUNT_OF(places); i++)
		registers_set(&registers, places[i].number, cursor_u64(sample));
	return sample->failed ? (struct registers){ 0 } : registers;
}

struct registers registers_from_ptrace(const struct user_regs_struct *set, size_t size)
{
	struct cursor fields = cursor_over(set, size);
	struct registers registers = { 0 };

	/* A 32-bit thread fills a smaller set, which is laid out differently. */
	if (size != sizeof(*set))
		return (struct registers){ .foreign = true };
	for (size_t i = 0; i < COUNT_OF(places); i++) {
		cursor_seek(&fields, places[i].ptrace_offset);
		registers_set(&registers, places[i].number, cursor_u64(&fields));
	}
	registers.foreign = set->cs != CODE_SEGMENT_64 && set->cs != CODE_SEGMENT_XEN_64;
	return registers;
}
