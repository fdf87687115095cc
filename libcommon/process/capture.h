/*
 * Reads from a live process what no copy by the kernel holds: the frames of an interpreter, which
 * lie in its heap, and the stack of a thread that is blocked. It is for the caller to prove that
 * the thread stayed off-CPU meanwhile.
 */
#pragma once

#include "host/live_stack.h"
#include "process/tasks.h"

/* Holds what the last capture has read, for one thread of ours. A zeroed one is ready. */
struct capture {
	struct live_stack stack;
	struct runtime_stack script;
	struct buffer moved_callers;
	struct buffer kernel_stack;
};

void capture_deinit(struct capture *capture);

/*
 * If the process runs an interpreter, sets the script frames of `sample`, which must have
 * registers; if it is Go, the goroutine; and for a JVM's CAUSE_KERNEL, the registers and stack of
 * the last Java frame. `task` may be NULL. The caller must hold the process's lock, and the frames
 * last as long as that.
 */
void capture_script(struct capture *capture, struct process *process, struct task *task,
		    int32_t tid, struct observed_sample *sample);

/*
 * For the model's thread: a SAMPLE that is `sample` with the task's script frames, as of when they
 * have been read. The caller frees it.
 */
struct observation *capture_task(struct capture *capture, struct task *task,
				 struct observed_sample sample);

/*
 * The same for a blocked task, whose registers, stacks and system call it reads too. If that is
 * forbidden the sample is a gap. Otherwise it returns NULL where task_probe_syscall() fails.
 */
struct observation *capture_blocked(struct capture *capture, struct task *task,
				    struct observed_sample sample, bool adds_kernel_stack);
