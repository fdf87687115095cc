/* Where the Go runtime keeps what we read. Fields are named after the struct and member there. */
#pragma once

#include "elf/file.h"

/* Within a g's `stack`, which is its first member, and within its `sched`, a gobuf. */
enum { GO_STACK_LOW = 0, GO_STACK_HIGH = 8 };
enum { GOBUF_SP = 0, GOBUF_PC = 8, GOBUF_G = 16 };

/* No offset within a g is larger. */
enum { GO_MAX_G_OFFSET = 1016 };

/* Byte offsets, but for `minor`. */
struct go_layout {
	unsigned minor; /* 26 for Go 1.26 */
	uint16_t g_m;
	uint16_t g_sched;
	uint16_t g_sched_lr;
	uint16_t g_syscallsp;
	uint16_t g_syscallpc;
	uint16_t g_atomicstatus;
	uint16_t g_goid;
	uint16_t g_waitreason;
	uint16_t g_tracking_seq;
	uint16_t g_startpc;
	uint16_t g_labels;
	uint16_t m_curg;
	uint16_t m_procid;
	uint16_t m_vdso_sp;
	uint16_t m_vdso_pc;
};

/* Needs neither symbols nor DWARF. `elf` is a file for which elf_is_go() holds. */
MUST_CHECK struct error *go_layout_find(struct elf_file *elf, struct go_layout *layout);
