#include "process/capture.h"

#include "host/permissions.h"

enum { USUAL_COPY_SIZE = 48 << 10, MAX_COPY_SIZE = 8 << 20 };

void capture_deinit(struct capture *capture)
{
	live_stack_deinit(&capture->stack);
	runtime_stack_deinit(&capture->script);
	buffer_deinit(&capture->moved_callers);
	buffer_deinit(&capture->kernel_stack);
}

static int32_t find_inner_tid(const struct process *process, struct task *task, int32_t tid)
{
	if (!process->has_own_pid_namespace)
		return tid;
	if (task && task->inner_tid)
		return task->inner_tid;

	int32_t inner_tid = procfs_inner_tid(process->host, tid);

	if (task)
		task->inner_tid = inner_tid;
	return inner_tid;
}

/* Copies as much of the goroutine's stack as the kernel would, unless stacks are read whole. */
static void capture_goroutine(struct capture *capture, struct process *process, int32_t tid,
			      const struct runtime_thread *thread, struct observed_sample *sample)
{
	const struct arch *arch = process->host->arch;
	bool is_whole = sample->continuation.size || (sample->flags & OBSERVED_WHOLE_STACK);

	target_memory_refresh(&process->runtime.memory);
	sample->go = go_context_read(&process->runtime.go, arch, thread);

	struct address_range needed = go_context_needed_stack(&sample->go, arch, thread);

	if (needed.start)
		sample->continuation = proc_maps_copy(
			&process->maps, tid, needed.start,
			MIN(needed.end - needed.start, is_whole ? MAX_COPY_SIZE : USUAL_COPY_SIZE),
			&capture->stack.second);
}

/* Gives a sample in the kernel the registers and the stack of the thread's last Java frame. */
static bool capture_from_anchor(struct capture *capture, struct task *task,
				struct runtime_thread *thread, struct observed_sample *sample)
{
	struct runtime *runtime = task->process->runtime.runtime;
	struct registers *registers = &capture->stack.registers;
	uint64_t top = runtime->kind->find_anchor(runtime, thread->tid, task->script_sp, registers);
	uint64_t sp = registers_sp(registers);

	if (!top)
		return false;
	sample->registers = thread->registers = registers;
	sample->continuation = proc_maps_copy(&task->process->maps, task->tid, sp,
					      MIN(top - sp, MAX_COPY_SIZE), &capture->stack.second);
	sample->flags = OBSERVED_WHOLE_STACK;
	sample->program = task->process->program_serial;
	return true;
}

void capture_script(struct capture *capture, struct process *process, struct task *task,
		    int32_t tid, struct observed_sample *sample)
{
	struct runtime *runtime = process->runtime.runtime;
	struct buffer *callers = &capture->moved_callers;
	struct runtime_thread thread = { find_inner_tid(process, task, tid), sample->registers,
					 &sample->stack, .is_main = tid == process->pid };

	if (process->runtime.go.memory)
		capture_goroutine(capture, process, tid, &thread, sample);
	if (!runtime)
		return;
	if (sample->cause == CAUSE_KERNEL && runtime->kind->find_anchor &&
	    !(task && task->script_sp && capture_from_anchor(capture, task, &thread, sample)))
		return;
	if (process_runtime_captures_callers(&process->runtime)) {
		callers->size = 0;
		runtime->kind->capture_callers(runtime, &thread, callers);
		sample->moved_callers =
			(struct stack_copy){ .bytes = callers->bytes, .size = callers->size };
	}
	if (!process_runtime_captures(&process->runtime))
		return;

	const struct stack_copy *again = &sample->continuation;

	if (again->address <= sample->stack.address &&
	    again->address + again->size > sample->stack.address + sample->stack.size)
		thread.stack = again;
	capture->script.count = 0;
	capture->script.is_truncated = false;
	target_memory_refresh(runtime->memory);
	runtime->kind->capture(runtime, &thread, &capture->script);
	sample->script_frames = capture->script.items;
	sample->script_depth = capture->script.count;
	sample->program = process->program_serial;
	sample->flags |=
		OBSERVED_CAPTURED | (capture->script.is_truncated ? OBSERVED_SCRIPT_CUT : 0);
}

static struct observation *observe(struct capture *capture, struct task *task,
				   struct observed_sample *sample)
{
	struct process *process = task->process;

	if (sample->registers)
		capture_script(capture, process, task, task->tid, sample);
	return observation_of_sample(host_now(process->host), process->pid, task->tid, sample);
}

struct observation *capture_task(struct capture *capture, struct task *task,
				 struct observed_sample sample)
{
	pthread_mutex_lock(&task->process->lock);
	struct observation *observation = observe(capture, task, &sample);

	pthread_mutex_unlock(&task->process->lock);
	return observation;
}

struct observation *capture_blocked(struct capture *capture, struct task *task,
				    struct observed_sample sample, bool adds_kernel_stack)
{
	struct process *process = task->process;
	struct observation *observation = NULL;

	pthread_mutex_lock(&process->lock);
	if (live_stack_read_blocked(&capture->stack, &process->maps, task->tid, &sample)) {
		if (adds_kernel_stack &&
		    procfs_read(process->host, &capture->kernel_stack, "/proc/%d/task/%d/stack",
				process->pid, task->tid))
			sample.kernel_stack = buffer_text(&capture->kernel_stack);
		observation = observe(capture, task, &sample);
	} else if (is_denial(errno)) {
		sample.gap = GAP_UNSAMPLED;
		observation = observe(capture, task, &sample);
	}
	pthread_mutex_unlock(&process->lock);
	return observation;
}
