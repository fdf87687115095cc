/* The parts of arch_x86_64, for the files of this folder. */
#pragma once

#include "arch/arch.h"
#include "arch/ptrace.h"
#include "arch/x86_64/registers.h"

enum { X86_64_SYSCALL_COUNT = 336 };

extern const char *const x86_64_syscall_names[X86_64_SYSCALL_COUNT];
extern const struct ptrace_operations x86_64_ptrace;

struct instruction x86_64_decode(struct cursor *bytes);
