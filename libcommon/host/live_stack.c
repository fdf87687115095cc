#include "host/live_stack.h"

#include <errno.h>

#include "host/permissions.h"
#include "unwind/idiom.h"

enum {
	MAX_HANDLER_STACK = 64 << 10, /* how far up the frame of a signal handler is looked for */
	OVERLAP_SIZE = 2048,	      /* how much of the kernel's copy is read again, to compare */
};

void live_stack_deinit(struct live_stack *space)
{
	buffer_deinit(&space->first);
	buffer_deinit(&space->second);
}

void live_stack_read(struct live_stack *space, const struct proc_maps *maps, int32_t tid,
		     uint64_t top, struct observed_sample *sample)
{
	uint64_t sp = registers_sp(sample->registers);

	sample->flags |= OBSERVED_WHOLE_STACK;
	sample->stack = proc_maps_copy_stack(maps, tid, sp, top, &space->first);

	struct stack_copy nearest = sample->stack;

	nearest.size = MIN(nearest.size, MAX_HANDLER_STACK);
	uint64_t interrupted = idiom_interrupted_stack(maps->host->arch, &nearest, sp);

	if (interrupted)
		sample->continuation =
			proc_maps_copy_stack(maps, tid, interrupted, top, &space->second);
}

bool live_stack_read_blocked(struct live_stack *space, struct proc_maps *maps, int32_t tid,
			     struct observed_sample *sample)
{
	struct blocked_syscall *call = &space->call;

	if (!task_probe_syscall(maps->host, maps->pid, tid, call)) {
		struct task_status status;
		int code = errno;

		/* The files of a thread that has given up its memory belong to root. */
		errno = is_denial(code) &&
					(!procfs_read_status(maps->host, maps->pid, tid, &status) ||
					 status.is_exiting) ?
				EAGAIN :
				code;
		return false;
	}

	int64_t now = host_now(maps->host);

	proc_maps_refresh(maps, tid, call->sp, now);
	/* This one stack may stand for a long wait, so its code must be known now. */
	proc_maps_cover_code(maps, tid, call->pc, now);
	space->registers = registers_from_sp_and_pc(call->sp, call->pc);
	/* On x86-64, vfork() keeps its return address there. */
	if (call->syscall >= 0)
		registers_set(&space->registers, maps->host->arch->argument_register,
			      call->arguments[0]);
	space->registers.foreign = proc_maps_are_32_bit(maps);
	sample->registers = &space->registers;
	sample->state = STATE_BLOCKED;
	sample->syscall = space->registers.foreign ?
				  NULL :
				  arch_syscall_name(maps->host->arch, call->syscall);
	live_stack_read(space, maps, tid, maps->host->find_stack_top(maps->host, tid), sample);
	return true;
}

struct stack_copy live_stack_read_again(struct live_stack *space, struct proc_maps *maps,
					int32_t tid, const struct stack_copy *copy)
{
	struct host *host = maps->host;
	uint64_t end = copy->address + copy->size;
	uint64_t top = end == maps->first_stack_end ? end : host->find_stack_top(host, tid);

	/* The maps of a process with many threads take long to read, and are seldom needed. */
	if (top <= copy->address || top > end) {
		uint64_t interrupted =
			idiom_interrupted_stack(maps->host->arch, copy, copy->address);
		uint64_t sp = interrupted ? interrupted : copy->address;

		/* A range that ends below the stack's top may be an older mapping's. */
		if (top > proc_maps_end_of(maps, sp))
			proc_maps_refresh(maps, tid, sp, host_now(host));
		else
			proc_maps_cover(maps, tid, sp, host_now(host));
		if (interrupted || proc_maps_end_of(maps, sp) > end)
			return proc_maps_copy_stack(maps, tid, sp, top, &space->first);
	}
	return proc_maps_copy(maps, tid, copy->address, MIN(copy->size, OVERLAP_SIZE),
			      &space->first);
}

void live_stack_explain_refusal(int32_t pid, void (*notice)(const char *format, ...) PRINTF_LIKE(1))
{
	AUTO(error) cause = permission_check(pid, ACCESS_READ);

	notice("process %d could not always be read, and shows as " MARKER_UNSAMPLED "; %s", pid,
	       cause ? cause->message : "it may have changed its user, or have another tracer");
	if (cause && cause->remedy)
		notice("%s", cause->remedy);
}
