#include "prof-dump/core/threads.h"

#include <signal.h>

#include "prof-dump/locks.h"

enum { MAX_OVERSHOOT = 1 << 24 };

/* The signals that dump core, which have the same numbers on both processors. */
static const char *const signal_names[] = {
	[SIGQUIT] = "SIGQUIT", [SIGILL] = "SIGILL", [SIGTRAP] = "SIGTRAP", [SIGABRT] = "SIGABRT",
	[SIGBUS] = "SIGBUS",   [SIGFPE] = "SIGFPE", [SIGSEGV] = "SIGSEGV", [SIGXCPU] = "SIGXCPU",
	[SIGXFSZ] = "SIGXFSZ", [SIGSYS] = "SIGSYS",
};

/* Whether the thread was in a system call, which the dump has interrupted. */
static bool was_blocked(struct core *core, const struct ptrace_state *state)
{
	uint32_t code[2] = { 0 };

	core_read(core, registers_pc(&state->registers) - sizeof(*code), code, sizeof(code));
	return core->host.arch->ptrace->was_interrupted(state, code);
}

/* A thread that has overflowed its stack has its stack pointer below all that can be read of it. */
static struct stack_copy copy_overflowed_stack(struct dump *dump, const struct core *core,
					       const struct ptrace_state *state)
{
	uint64_t sp = registers_sp(&state->registers);

	for (size_t i = 0; i < core->regions.count; i++) {
		const struct core_region *region = &core->regions.items[i];

		if (region->dumped && region->start - sp <= MAX_OVERSHOOT)
			return proc_maps_copy_stack(&dump->process->maps, dump->pid, region->start,
						    state->thread_pointer,
						    &dump->capture.stack.first);
	}
	return (struct stack_copy){ .address = sp };
}

static void sample_thread(struct dump *dump, struct core *core, struct dumped_thread *thread)
{
	const struct ptrace_state *state =
		&core->threads.items[table_get_number(&core->by_tid, (uint32_t)thread->tid) - 1]
			 .state;
	struct observed_sample sample = { .registers = &state->registers, .state = STATE_RUNNING };
	struct task *task = dump_task(dump, thread);
	struct blocked_syscall call = { .syscall = state->syscall.number };

	if (was_blocked(core, state)) {
		memcpy(call.arguments, state->syscall.arguments, sizeof(call.arguments));
		sample.state = STATE_BLOCKED;
		sample.syscall = arch_syscall_name(core->host.arch, call.syscall);
	}
	thread->wait = find_lock_wait(dump, thread, sample.state == STATE_BLOCKED ? &call : NULL);
	live_stack_read(&dump->capture.stack, &task->process->maps, thread->tid,
			state->thread_pointer, &sample);
	if (!sample.stack.size)
		sample.stack = copy_overflowed_stack(dump, core, state);

	AUTO_FREE struct observation *observation = capture_task(&dump->capture, task, sample);

	dump_take_sample(dump, observation);
}

/* Ids are given out in order from the process's own on, and begin anew at the kernel's limit. */
static int compare_ages(const void *first, const void *second, void *pid)
{
	uint32_t left = *(const uint32_t *)first - *(const uint32_t *)pid;
	uint32_t right = *(const uint32_t *)second - *(const uint32_t *)pid;

	return COMPARE(left, right);
}

static void add_threads(struct dump *dump, struct core *core)
{
	size_t count = core->threads.count;
	AUTO_FREE int32_t *tids = memory_allocate(count, sizeof(*tids));

	for (size_t i = 0; i < count; i++)
		tids[i] = core->threads.items[i].tid;
	qsort_r(tids, count, sizeof(*tids), compare_ages, &core->pid);
	for (size_t i = 0; i < count; i++)
		task_rename(dump_task(dump, dump_add_thread(dump, tids[i], tids[i])), core->comm);
}

void dump_core_threads(struct dump *dump, struct core *core)
{
	dump_begin(dump, &core->host, core->pid, "core");
	dump_describe_process(dump, core->threads.items[0].tid, core->comm);
	add_threads(dump, core);
	for (size_t i = 0; i < dump->threads.count; i++)
		sample_thread(dump, core, dump->threads.items[i]);

	struct dumped_thread *first =
		table_get(&dump->by_tid, (uint32_t)core->threads.items[0].tid);

	if ((size_t)core->signal < COUNT_OF(signal_names) && signal_names[core->signal])
		first->state_label = (struct label){ "signal", signal_names[core->signal] };
	mark_deadlocks(dump, false);
	dump_name_threads(dump);
	dump->is_partial = core->flaw;
}
