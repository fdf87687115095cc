/* Looks at one thread through /proc, without disturbing it. False means that it cannot be read. */
#pragma once

#include "arch/ptrace.h"
#include "host/procfs.h"

/* The scheduler's counters. They move when the thread gets or leaves a CPU, and at its ticks. */
struct schedstat {
	int64_t ran;
	int64_t waited; /* for a CPU */
	int64_t turns;
};

static inline bool schedstat_equals(const struct schedstat *first, const struct schedstat *second)
{
	return first->ran == second->ran && first->waited == second->waited &&
	       first->turns == second->turns;
}

/* Where a thread that wants no CPU has entered the kernel. */
struct blocked_syscall {
	int64_t syscall; /* negative if it is in none */
	uint64_t arguments[SYSCALL_ARGUMENT_COUNT];
	uint64_t sp;
	uint64_t pc;
};

struct task_probe {
	struct host *host; /* NULL in a zeroed probe, which may be deinitialized */
	int32_t pid;
	int32_t tid;
	int schedule_descriptor; /* kept open while descriptors are plentiful, or -1 */
};

void task_probe_init(struct task_probe *probe, struct host *host, int32_t pid, int32_t tid);
void task_probe_deinit(struct task_probe *probe);

bool task_probe_schedstat(const struct task_probe *probe, struct schedstat *schedule);

/* Sets errno to EAGAIN if the thread wants a CPU. Needs the same permission as ptrace. */
bool task_probe_syscall(struct host *host, int32_t pid, int32_t tid,
			struct blocked_syscall *blockage);
