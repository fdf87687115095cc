/* The parts of arch_aarch64, for the files of this folder. */
#pragma once

#include "arch/aarch64/registers.h"
#include "arch/arch.h"
#include "arch/ptrace.h"

enum { AARCH64_INSTRUCTION_SIZE = 4, AARCH64_SYSCALL_COUNT = 295 };

#define AARCH64_SVC_0 UINT32_C(0xd4000001)

extern const char *const aarch64_syscall_names[AARCH64_SYSCALL_COUNT];
extern const struct ptrace_operations aarch64_ptrace;
