/* The parts of arch_aarch64, for the code that is specific to it. */
#pragma once

#include "arch/aarch64/registers.h"
#include "arch/arch.h"
#include "arch/ptrace.h"

enum { AARCH64_INSTRUCTION_SIZE = 4, AARCH64_SYSCALL_COUNT = 295 };

#define AARCH64_SVC_0 UINT32_C(0xd4000001)
#define AARCH64_NOP UINT32_C(0xd503201f)

/* DWARF, perf, ptrace and signal frames all have the registers in this order. */
extern const uint8_t aarch64_register_order[AARCH64_REGISTER_COUNT];
extern const char *const aarch64_syscall_names[AARCH64_SYSCALL_COUNT];
extern const struct ptrace_operations aarch64_ptrace;

struct instruction aarch64_decode(struct cursor *bytes);
