#include "host/live_stack.h"

#include <errno.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/cli.h"
#include "base/clock.h"
#include "host/permissions.h"
#include "host/task_probe.h"
#include "unwind/idiom.h"

enum {
	MAX_HANDLER_STACK = 64 << 10, /* how far up the frame of a signal handler is looked for */
	OVERLAP_SIZE = 4096,	      /* how much of the kernel's copy is read again, to compare */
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

	sample->flags |= OBSERVED_STILL;
	sample->stack = proc_maps_copy_stack(maps, tid, sp, top, &space->first);

	struct stack_copy nearest = sample->stack;

	nearest.size = LESSER(nearest.size, MAX_HANDLER_STACK);
	uint64_t interrupted = idiom_interrupted_stack(arch_host(), &nearest, sp);

	if (interrupted)
		sample->continuation =
			proc_maps_copy_stack(maps, tid, interrupted, top, &space->second);
}

/*
 * glibc keeps a thread's list of robust mutexes just above its stack. Where stacks lie side by
 * side without guard pages, nothing else tells where one ends.
 */
static uint64_t find_stack_top(int32_t tid)
{
	uint64_t list = 0;
	size_t size = 0;

	syscall(SYS_get_robust_list, tid, &list, &size);
	return list;
}

bool live_stack_read_blocked(struct live_stack *space, struct proc_maps *maps, int32_t tid,
			     struct observed_sample *sample)
{
	struct blocked_syscall call;

	if (!task_probe_syscall(maps->pid, tid, &call)) {
		struct task_status status;
		int code = errno;
		bool is_denied = code == EACCES || code == EPERM;

		/* The files of a thread that has given up its memory belong to root. */
		errno = is_denied && (!procfs_read_status(maps->pid, tid, &status) ||
				      status.is_exiting) ?
				EAGAIN :
				code;
		return false;
	}
	proc_maps_refresh(maps, tid, call.sp, clock_now());
	space->registers = registers_from_sp_and_pc(call.sp, call.pc);
	space->registers.foreign = proc_maps_are_32_bit(maps);
	sample->registers = &space->registers;
	sample->state = STATE_BLOCKED;
	sample->syscall =
		space->registers.foreign ? NULL : arch_syscall_name(arch_host(), call.syscall);
	live_stack_read(space, maps, tid, find_stack_top(tid), sample);
	return true;
}

struct stack_copy live_stack_continue(struct live_stack *space, struct proc_maps *maps, int32_t tid,
				      const struct stack_copy *copy)
{
	/* An empty copy leaves nothing to compare. */
	if (!copy->size)
		return (struct stack_copy){ 0 };

	uint64_t interrupted = idiom_interrupted_stack(arch_host(), copy, copy->address);

	if (interrupted) {
		proc_maps_cover(maps, tid, interrupted, clock_now());
		return proc_maps_copy_stack(maps, tid, interrupted, 0, &space->first);
	}

	struct stack_copy live = proc_maps_copy_stack(maps, tid, copy->address, 0, &space->first);
	size_t overlap = LESSER(copy->size, OVERLAP_SIZE);
	uint64_t start = copy->address + copy->size - overlap;
	struct cursor rest = stack_copy_at(&live, start);

	if (cursor_left(&rest) <= overlap)
		return (struct stack_copy){ 0 };
	return (struct stack_copy){ start, rest.next, cursor_left(&rest) };
}

bool live_stack_is_unchanged(struct live_stack *space, int32_t tid, const struct stack_copy *copy)
{
	struct iovec here = { buffer_room(&space->first, copy->size), copy->size };
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): the address is the target's */
	struct iovec there = { (void *)(uintptr_t)copy->address, copy->size };

	return copy->size && process_vm_readv(tid, &here, 1, &there, 1, 0) == (ssize_t)copy->size &&
	       memcmp(here.iov_base, copy->bytes, copy->size) == 0;
}

void live_stack_explain_refusal(int32_t pid)
{
	AUTO(error) cause = permission_check(pid, ACCESS_READ);

	cli_notice("process %d could not always be read, and shows as " MARKER_UNSAMPLED "; %s",
		   pid,
		   cause ? cause->message : "it may have changed its user, or have another tracer");
	if (cause && cause->remedy)
		cli_notice("%s", cause->remedy);
}
